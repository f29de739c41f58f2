// Each of these formats is opened by the program that it is for.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import Ajv from 'ajv';
import { launchBrowser, newPage } from './support/browser.mjs';
import { readPprof, runPprof, WITH_GO } from './support/pprof.mjs';
import { ROOT, runWickOk, tempDir, wickJson } from './support/processes.mjs';
import { JOB, streamOf } from './support/scenes.mjs';
import { stacksOf } from './support/stacks.mjs';

const SPEEDSCOPE = join(ROOT, 'tests/node_modules/speedscope/dist/release');
const TASK = { name: 'task', kind: 'task', spans: [[0, 77, 'run:2 parse:10']] };
const STREAM = streamOf([...JOB, TASK]);

const CPU_MS = {
  'Compositor;late': 150,
  'MainThread;run': 50,
  'MainThread;run;parse': 361,
  'MainThread;run;render': 329,
};
const WALL_MS = {
  ...CPU_MS,
  'MainThread;run;(waiting: io)': 250,
  'ThreadPoolExecutor-0_0;worker;(waiting: lock)': 1000,
};

const ODD_NAME = '</text><script>alert("x")</script>&amp;]]>Vec<名前>(a)';
const ODD = streamOf([{ name: '<b>\u0001\uffff', spans: [[0, 9, 'odd:1']] }]).replace(
  '"odd"',
  JSON.stringify(ODD_NAME),
);
const DEEP = streamOf([{ name: 'deep', spans: [[0, 5, `${'descend:1 '.repeat(3000)}bottom:9`]] }]);
const DEEP_MS = { [`deep;${'descend;'.repeat(3000)}bottom`]: 5 };

async function write(t, input, extension, clock = 'cpu') {
  const path = join(tempDir(t), `job${extension}`);
  await runWickOk(['convert', '-', '-o', path, '--clock', clock], { input });
  return path;
}

function add(sums, names, ms) {
  if (ms) sums[names.join(';')] = (sums[names.join(';')] ?? 0) + ms;
}

test('a round trip keeps stacks and their times, or counts', async (t) => {
  const timed = await stacksOf('-', { input: STREAM });
  for (const extension of ['.speedscope.json', '.pb.gz']) {
    assert.deepEqual(await stacksOf(await write(t, STREAM, extension, 'wall')), timed, extension);
    const counted = await write(t, 'main;parse 3\nmain 4\n', extension);
    const { unit, total } = await wickJson(['report', '--json', counted]);
    assert.deepEqual([unit, total], ['samples', 7], extension);
  }
});

test('go tool pprof', WITH_GO, async (t) => {
  const timesOf = async (input, clock) => {
    const { samples } = await readPprof(t, await write(t, input, '.pb.gz', clock));
    const sums = {};
    for (const { labels, stack, values } of samples) {
      const names = stack.map((place) => place.replace(/ \/app.*/, ''));
      add(sums, [labels.thread, ...names], values[1] / 1e6);
    }
    return sums;
  };

  await t.test('has our stacks and times under both clocks', async () => {
    assert.deepEqual(await timesOf(STREAM, 'cpu'), CPU_MS);
    assert.deepEqual(await timesOf(STREAM, 'wall'), WALL_MS);
    assert.deepEqual(await timesOf(DEEP), DEEP_MS);
    assert.deepEqual(await timesOf(streamOf([])), {});
  });

  await t.test('has lines, labels, counts and the date', async () => {
    const { text, samples } = await readPprof(t, await write(t, STREAM, '.pb.gz'));
    assert.match(text, /^PeriodType: cpu nanoseconds\nPeriod: 1000000\nTime: 2023-11-1/m);
    assert.match(text, /^Duration: 1s\nSamples:\nsamples\/count cpu\/nanoseconds$/m);
    assert.deepEqual(
      samples.find(({ stack }) => stack.at(-1).endsWith(':11')),
      {
        values: [21, 21e6],
        stack: ['run /app/job.py:2', 'parse /app/job.py:11'],
        labels: { pid: '100', process: 'python job.py', thread: 'MainThread', tid: '100' },
      },
    );
  });

  await t.test('picks a thread by its label, and keeps a name whole', async () => {
    const path = await write(t, STREAM, '.pb.gz');
    const { stdout } = await runPprof(t, ['-top', '-tagfocus=thread=Compositor', path]);
    assert.match(stdout, /accounting for 150ms, .* of 890ms total/);
    const odd = await runPprof(t, ['-top', await write(t, ODD, '.pb.gz')]);
    assert.ok(odd.stdout.includes(ODD_NAME), odd.stdout);
  });
});

/** Self time by stack, from the events in which speedscope saves what it has imported. */
function replay({ profiles, shared }) {
  const sums = {};
  for (const { name, events, unit } of profiles) {
    assert.equal(unit, 'nanoseconds');
    const stack = [name];
    for (const [i, event] of events.entries()) {
      if (i) add(sums, stack, (event.at - events[i - 1].at) / 1e6);
      if (event.type === 'O') stack.push(shared.frames[event.frame].name);
      else stack.pop();
    }
  }
  return sums;
}

/** Opens a file as speedscope's own command does, and gives what its Export then saves. */
async function importInSpeedscope(browser, path) {
  const script = `${path}.js`;
  const content = readFileSync(path, 'base64');
  writeFileSync(script, `speedscope.loadFileFromBase64('unnamed', '${content}')`);
  const { page, errors } = await newPage(browser);
  await page.goto(`${pathToFileURL(join(SPEEDSCOPE, 'index.html'))}#localProfilePath=${script}`);
  await page.waitForFunction(() => document.title.endsWith(' - speedscope'));
  const saved = await page.evaluate(
    () =>
      new Promise((resolve) => {
        HTMLAnchorElement.prototype.click = () => {};
        URL.createObjectURL = (blob) => resolve(blob.text());
        window.dispatchEvent(new KeyboardEvent('keydown', { key: 's', ctrlKey: true }));
      }),
  );
  await page.close();
  assert.deepEqual(errors, []);
  return JSON.parse(saved);
}

// Runs in the page.
function readPicture() {
  const boxes = [...document.querySelectorAll('g')].map((group) => {
    const { x, y, width } = group.querySelector('rect').getBBox();
    const label = group.querySelector('text');
    const fits = !label || label.getBBox().x + label.getBBox().width <= x + width;
    const title = group.querySelector('title').textContent;
    return { x, y, width, title, label: label?.textContent, fits };
  });
  const elements = new Set([...document.querySelectorAll('*')].map((each) => each.localName));
  return { boxes, elements: [...elements].sort() };
}

test('in Chromium', async (t) => {
  const browser = await launchBrowser(t);

  await t.test('speedscope imports our stacks and times, and opens the busiest', async () => {
    const path = await write(t, STREAM, '.speedscope.json', 'wall');
    const schema = JSON.parse(readFileSync(join(SPEEDSCOPE, 'file-format-schema.json')));
    const validate = new Ajv({ strict: false }).compile(schema);
    assert.ok(validate(JSON.parse(readFileSync(path))), JSON.stringify(validate.errors));
    const saved = await importInSpeedscope(browser, path);
    assert.deepEqual(replay(saved), WALL_MS);
    assert.equal(saved.profiles[saved.activeProfileIndex].name, 'ThreadPoolExecutor-0_0');
    assert.deepEqual(saved.shared.frames[0], { name: 'run', file: '/app/job.py', line: 1 });
    for (const [input, expected] of [
      [STREAM, CPU_MS],
      [streamOf([]), {}],
    ]) {
      const other = await write(t, input, '.speedscope.json');
      assert.deepEqual(replay(await importInSpeedscope(browser, other)), expected);
    }
  });

  await t.test('the page of a diff opens as a comparison', async () => {
    const slower = streamOf([{ name: 'MainThread', spans: [[0, 900, 'run:2 parse:10']] }]);
    const [old, changed] = await Promise.all(
      [STREAM, slower].map((each) => write(t, each, '.wick')),
    );
    await runWickOk(['diff', old, changed, '-o', `${changed}.html`]);
    const { page: client, errors } = await newPage(browser);
    await client.goto(pathToFileURL(`${changed}.html`).href);
    await client.waitForSelector('#stop-comparing', { visible: true });
    await client.close();
    assert.deepEqual(errors, []);
  });

  const { page } = await newPage(browser);
  await page.setJavaScriptEnabled(false);
  const show = async (input, clock) => {
    await page.goto(pathToFileURL(await write(t, input, '.svg', clock)).href);
    const { boxes, elements } = await page.evaluate(readPicture);
    assert.deepEqual(elements, ['g', 'rect', 'svg', 'text', 'title']);
    assert.ok(boxes.every((box) => box.fits));
    return boxes;
  };

  await t.test('an SVG draws each stack under its caller, as wide as its time', async () => {
    const boxes = await show(STREAM, 'wall');
    const sums = {};
    for (const box of boxes) {
      const middle = box.x + box.width / 2;
      const path = boxes.filter(
        ({ x, y, width }) => y <= box.y && x < middle && middle < x + width,
      );
      const [, total, self] = box.title.match(/\n([\d.]+) ms, .*self ([\d.]+) ms$/).map(Number);
      assert.ok(Math.abs(box.width - (1180 * total) / 2140) < 0.6, box.title);
      const names = path.sort((a, b) => a.y - b.y).map(({ title }) => title.split(/ \(\/|\n/)[0]);
      add(sums, names.slice(1), self);
    }
    assert.deepEqual(sums, WALL_MS);
  });

  await t.test('an SVG keeps names as text, and cuts a label to its box', async () => {
    const labels = (await show(ODD)).map((box) => box.label);
    assert.deepEqual(labels, ['all', '<b> \ufffd', ODD_NAME]);
    const spans = [
      [0, 95, 'wide:1'],
      [0, 5, 'much_too_long_for_its_box:1'],
    ];
    assert.equal((await show(streamOf([{ name: 'main', spans }]))).at(-1).label, 'much_t…');
  });
});
