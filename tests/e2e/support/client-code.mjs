// Real compiler output, and the code view used as a person does.
import assert from 'node:assert/strict';
import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { openClient } from './client.mjs';
import { run, runWickOk, tempDir, until } from './processes.mjs';

/** The largest graph takes 5 s of CPU time. */
const LAYOUT_MS = 240_000;

/** Runs a script that has `name` optimised, and returns the path of the file that V8 wrote. */
export async function traceTurbo(t, node, script, name) {
  const cwd = tempDir(t);
  const flags = ['--allow-natives-syntax', '--trace-turbo', `--trace-turbo-filter=${name}`];
  const { status, stderr } = await run(node.path, [...flags, script], { cwd });
  assert.equal(status, 0, stderr);
  return join(
    cwd,
    readdirSync(cwd).find((file) => file.endsWith('.json')),
  );
}

/** The same, for a function whose first phase has over 5,000 nodes. */
export function traceLargeFunction(t, node) {
  const script = join(tempDir(t), 'large.js');
  const steps = Array.from(
    { length: 230 },
    (_, i) => `  if (a[${i % 8}] > ${i % 5}) x = (x + ${i + 1}) | 0; else x ^= ${i};`,
  );
  const lines = [
    ...['function large(a, x) {', ...steps, '  return x;', '}'],
    '%PrepareFunctionForOptimization(large);',
    'for (let k = 0; k < 9; k++) large(Array(8).fill(k), 1);',
    '%OptimizeFunctionOnNextCall(large);',
    'large(Array(8).fill(1), 1);',
  ];
  writeFileSync(script, lines.join('\n'));
  return traceTurbo(t, node, script, 'large');
}

/** Opens the page that `wick code -o` writes. */
export async function openCode(t, browser, file) {
  const report = join(tempDir(t), 'code.html');
  await runWickOk(['code', file, '-o', report]);
  const view = new CodeView(await openClient(t, browser, report));
  await view.opened();
  return view;
}

/** The middle of each stretch of the canvas that has the colour of a marked node. */
function markedPoints(canvas) {
  const wanted = Number.parseInt(
    getComputedStyle(canvas).getPropertyValue('--picked').slice(1),
    16,
  );
  const { width, height } = canvas;
  const { data } = canvas.getContext('2d').getImageData(0, 0, width, height);
  const { left, top } = canvas.getBoundingClientRect();
  const isMarked = (at) =>
    ((data[4 * at] << 16) | (data[4 * at + 1] << 8) | data[4 * at + 2]) === wanted;
  const seen = new Set();
  const points = [];
  for (let start = 0; start < width * height; start++) {
    if (!isMarked(start) || seen.has(start)) continue;
    const area = new Set([start]);
    for (const at of area) {
      seen.add(at);
      for (const next of [at - 1, at + 1, at - width, at + width])
        if (isMarked(next)) area.add(next);
    }
    const mean = (of) => [...area].reduce((sum, at) => sum + of(at), 0) / area.size;
    // The inside of a letter is an area too.
    if (area.size > 100)
      points.push([left + mean((at) => at % width), top + mean((at) => Math.floor(at / width))]);
  }
  return points;
}

export class CodeView {
  constructor(client) {
    this.client = client;
    this.page = client.page;
  }

  opened() {
    return this.client.waitForText('#phase-pane h2', /./);
  }

  async laidOut() {
    // It waits in the page, but briefly, since a message to the browser has a time limit.
    const isReady = (panes) =>
      new Promise((done) => {
        const test = () =>
          panes.checkVisibility() &&
          panes.querySelector('#phase-graph[hidden], #nodes[aria-busy=false]') !== null;
        if (test()) return done(true);
        const watcher = new MutationObserver(() => test() && settle());
        const settle = () => {
          watcher.disconnect();
          done(false);
        };
        watcher.observe(document.body, { attributes: true, subtree: true });
        setTimeout(settle, 1000);
      });
    await until(() => this.client.read('#panes', isReady), {
      what: 'the layout',
      timeoutMs: LAYOUT_MS,
    });
  }

  /** The texts of all that match. */
  texts(selector) {
    const read = (body, all) => [...body.querySelectorAll(all)].map((each) => each.textContent);
    return this.client.read('body', read, selector);
  }

  /** Chooses the last phase whose name matches. */
  async choosePhase(pattern) {
    const index = (await this.texts('#phase option')).findLastIndex((name) => pattern.test(name));
    assert.ok(index >= 0, `a phase matches ${pattern}`);
    await this.page.select('#phase', String(index));
    await this.laidOut();
  }

  /** The window positions of the two ends of some text in a pane's rows, which it scrolls to. */
  async endsOf(pane, text) {
    const find = (rows, wanted) => {
      const row = [...rows.querySelectorAll('code')].find((each) =>
        each.textContent.includes(wanted),
      );
      if (!row) return void rows.scrollBy(0, rows.clientHeight);
      row.scrollIntoView({ block: 'center' });
      rows.scrollLeft = 0;
      const range = document.createRange();
      const walker = document.createTreeWalker(row, NodeFilter.SHOW_TEXT);
      let start = row.textContent.indexOf(wanted);
      for (let node = walker.nextNode(); node; start -= node.length, node = walker.nextNode()) {
        const end = start + wanted.length;
        if (start >= 0 && start < node.length) range.setStart(node, start);
        if (end > 0 && end <= node.length) range.setEnd(node, end);
      }
      rows.scrollLeft =
        range.getBoundingClientRect().right - rows.getBoundingClientRect().right + 40;
      const { left, right, top, height } = range.getBoundingClientRect();
      return [left + 1, right - 1].map((x) => [x, top + height / 2]);
    };
    await this.client.read(`#${pane}-rows`, (rows) => rows.scrollTo(0, 0));
    const ends = await until(() => this.client.read(`#${pane}-rows`, find, text), {
      what: `${text} in the ${pane} pane`,
    });
    await this.client.drawn();
    return ends;
  }

  /** Clicks the start of the first such text. */
  async click(pane, text) {
    await this.page.mouse.click(...(await this.endsOf(pane, text))[0]);
    await this.laidOut();
  }

  async selectSource(text) {
    const [from, to] = await this.endsOf('source', text);
    const { mouse } = this.page;
    await mouse.move(...from);
    await mouse.down();
    await mouse.move(...to, { steps: 2 });
    await mouse.up();
    await this.laidOut();
  }

  async markedSource() {
    return (await this.texts('#source-rows span.picked')).join('');
  }

  /** Those in sight, one a line. */
  async markedRows(pane) {
    return (await this.texts(`#${pane}-rows .picked code`)).join('\n');
  }

  /** The marked nodes in sight, each with its place in the window and the name in its tooltip. */
  async markedNodes() {
    await this.laidOut();
    const nodes = [];
    for (const point of await this.client.read('#nodes', markedPoints)) {
      await this.page.mouse.move(...point);
      const [name] = await this.texts('#tooltip:not([hidden]) .name');
      if (name) nodes.push({ point, name });
    }
    return nodes;
  }

  /** A number in the phase's footer, by the word after it. */
  async count(word) {
    const text = await this.client.text('#phase-count');
    return Number(text.match(new RegExp(`([\\d,]+) ${word}`))?.[1].replaceAll(',', '') ?? 0);
  }
}
