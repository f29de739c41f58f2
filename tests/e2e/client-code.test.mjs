import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { launchBrowser } from './support/browser.mjs';
import { openClient } from './support/client.mjs';
import { CodeView, openCode, traceLargeFunction, traceTurbo } from './support/client-code.mjs';
import { compile, perfRefusal, startReady } from './support/native.mjs';
import { ANY_NODE, NODES } from './support/nodes.mjs';
import { runWickOk, serveWick, tempDir, until, workloadPath } from './support/processes.mjs';
import { defaultPython } from './support/pythons.mjs';

const SCRIPT = workloadPath('node/optimised.js');
const MARKUP = '<img src=x onerror=alert(1)>';
const NEEDS_NODE = { skip: ANY_NODE.skip };

/** By V8's own file: the ids of the first phase's nodes that come from the start of this text. */
function idsAt(file, text) {
  const offset = readFileSync(SCRIPT, 'utf8').indexOf(text);
  const { nodes } = JSON.parse(readFileSync(file, 'utf8')).phases.find(
    ({ type }) => type === 'graph',
  ).data;
  return nodes.filter((node) => node.sourcePosition?.scriptOffset === offset).map(({ id }) => id);
}

async function linksItsPanes(t, browser, node) {
  const file = await traceTurbo(t, node, SCRIPT, 'total');
  const view = await openCode(t, browser, file);
  const { client, page } = view;
  assert.match(await client.text('#source-rows'), /^total .* square inlined .* return x \* x;/);

  await view.click('source', '>> 3');
  const ids = idsAt(file, '>> 3');
  const marked = await view.markedNodes();
  assert.equal(await view.count('selected'), ids.length);
  for (const { name } of marked) assert.ok(ids.includes(Number.parseInt(name, 10)), name);
  assert.match(marked.map(({ name }) => name).join(), /SpeculativeNumberShiftRight/);
  const shift = await view.markedRows('instruction');
  assert.match(shift, /^sarl \w+, ?3$/m);
  assert.doesNotMatch(shift, /imul|push/);

  await view.choosePhase(/^schedule/);
  assert.match(await view.markedRows('phase'), /^Word32Sar/m);
  assert.equal(await view.markedSource(), '>>');
  assert.equal(await view.markedRows('instruction'), shift);

  // From an instruction back to inlined source, and to the last graph, which is the most changed.
  await view.choosePhase(/^V8\./);
  await view.click('instruction', 'imull');
  assert.equal(await view.markedSource(), '*');
  assert.match(await client.text('#source-rows .caller'), /square\(point\.x\)/);
  const behind = await view.markedNodes();
  const multiply = behind.find(({ name }) => /Int32MulWithOverflow|Binop\[signed mul/.test(name));
  assert.ok(multiply, JSON.stringify(behind));
  for (const { name } of behind) assert.doesNotMatch(name, /Add|Sar|Shift|Load|Branch/);

  // A node leads to its instructions, and to what it was in an earlier phase.
  await page.mouse.click(...multiply.point);
  assert.match(await view.markedRows('instruction'), /^imull /m);
  assert.doesNotMatch(await view.markedRows('instruction'), /sarl/);
  await view.choosePhase(/TFInlining/);
  assert.match(
    (await view.markedNodes()).map(({ name }) => name).join(),
    /SpeculativeNumberMultiply/,
  );
  assert.equal(await view.markedSource(), '*');

  await view.selectSource('points.length; i');
  assert.equal(await view.markedSource(), 'length');
  await view.selectSource('point.y >> 3');
  assert.equal(await view.markedSource(), 'y>>');
  await view.click('source', '>> 3');
  assert.equal(await view.markedSource(), '>>', 'a click in selected text picks its own place');
}

async function exploresAGraph(t, browser) {
  const view = await openCode(t, browser, await traceTurbo(t, ANY_NODE, SCRIPT, 'total'));
  const { client, page } = view;
  assert.match(await client.text('#edge-key'), /^control effect value/);
  const widthOf = async (pane) => (await client.box(`#${pane}-pane`)).width;
  const source = await widthOf('source');
  await client.drag(0.5, -29.5, '#splitter-0');
  assert.ok(Math.abs((await widthOf('source')) - source + 210) < 4);

  await view.laidOut();
  await page.keyboard.type('/ShiftRight\n');
  assert.equal(await client.text('#code-matches'), '1');
  assert.equal(await view.markedSource(), '>>');
  const { right } = await client.box('#source-rows span.picked');
  assert.ok(right < (await widthOf('source')), 'a narrow pane scrolls to what is marked');
  await view.laidOut();
  const hidden = await view.count('hidden');
  for (const side of ['inputs', 'uses']) {
    const before = await view.count('hidden');
    await page.click(`#toggle-${side}`);
    assert.ok((await view.count('hidden')) < before, `${side} appear`);
    await page.click(`#toggle-${side}`);
    assert.ok((await view.count('hidden')) >= hidden, `${side} go`);
  }

  const [{ point }] = await view.markedNodes();
  await client.drag(0.02, 0.06, '#nodes', 5);
  const [moved] = await view.markedNodes();
  const { width } = await client.box('#nodes');
  assert.ok(Math.abs(moved.point[0] - point[0] - 0.04 * width) < 3, 'a drag pans');
  const picture = () => client.read('#nodes', (it) => it.toDataURL());
  await page.click('#fit');
  const fitted = await picture();
  await page.click('#zoom-in');
  assert.notEqual(await picture(), fitted);
  await page.click('#fit');
  assert.equal(await picture(), fitted);

  await page.click('#fold-instructions');
  assert.ok((await widthOf('instruction')) < 40);

  await view.choosePhase(/\(text\)/);
  assert.match(await client.text('#phase-rows'), /ShiftRightSmi/);
}

async function staysAwake(t, browser) {
  const view = await openCode(t, browser, await traceLargeFunction(t, ANY_NODE));
  const { client, page } = view;
  assert.ok((await view.count('nodes')) > 5000);
  // What the page has painted: were the layout on its thread, it would show no progress.
  await page.$eval('#layout-text', (status) => {
    globalThis.painted = new Set();
    const note = () => globalThis.painted.add(status.textContent);
    const watcher = new MutationObserver(() => requestAnimationFrame(note));
    watcher.observe(status, { childList: true, characterData: true, subtree: true });
  });
  await client.press('a');
  await view.laidOut();
  const painted = await page.evaluate(() => [...globalThis.painted]);
  assert.ok(
    painted.filter((text) => /^Laying out 5,\d+ nodes… [1-9]\d?%/.test(text)).length > 1,
    `${painted}`,
  );
  assert.equal(await view.count('hidden'), 0);
  await view.click('source', '+ 200)');
  assert.match((await view.markedNodes()).map(({ name }) => name).join(), /Speculative\w+Add/);
}

async function keepsNamesAsText(t, browser) {
  const file = join(tempDir(t), 'turbo-older.json');
  const node = { id: 1, label: MARKUP, title: MARKUP, opcode: MARKUP, control: false, pos: 0 };
  const phases = [
    { name: MARKUP, type: 'graph', data: { nodes: [node], edges: [] } },
    { name: 'notes', type: MARKUP, data: MARKUP },
  ];
  const source = `${MARKUP}</script>`;
  writeFileSync(
    file,
    JSON.stringify({
      function: MARKUP,
      source,
      sourcePosition: 0,
      nodePositions: { 1: 0 },
      phases,
    }),
  );
  const view = await openCode(t, browser, file);
  await view.click('source', MARKUP);
  assert.deepEqual(
    (await view.markedNodes()).map(({ name }) => name),
    [`1: ${MARKUP}`],
  );
  await view.choosePhase(/notes/);
  for (const id of ['code-function', 'source-rows', 'phase', 'phase-rows'])
    assert.ok((await view.texts(`#${id}`))[0].includes(MARKUP), id);
  assert.equal(await view.page.$('img'), null);

  await view.client.drop(file);
  await view.client.waitForText('#remark', /turbo-older.json: .* wick code FILE/);
}

async function opensDroppedFiles(t, browser) {
  const whole = readFileSync(await traceTurbo(t, ANY_NODE, SCRIPT, 'total'));
  const [cut, wrong] = ['turbo-cut.json', 'turbo-wrong.json'].map((name) => join(tempDir(t), name));
  writeFileSync(cut, whole.subarray(0, whole.indexOf('"V8.TFTyper"') + 500));
  writeFileSync(wrong, '{"name": "app", "version": "1.0.0"}');
  const client = await openClient(t, browser, (await serveWick(t, ['serve'])).clientUrl);
  await client.drop(wrong);
  await client.waitForText('#remark', /turbo-wrong.json.*node --trace-turbo/);
  await client.drop(cut);
  const view = new CodeView(client);
  await view.laidOut();
  assert.match(
    (await view.texts('#phase option')).join(),
    /^V8.TFBytecodeGraphBuilder .*V8.TFInlining /,
  );
  assert.match(await client.text('#code-notices'), /cut off|ends early/);
}

/** The share that a block's heading shows, by an instruction in it. */
async function shareOfBlock(view, instruction) {
  const rows = await view.texts('#instruction-rows .line');
  const above = rows.slice(
    0,
    rows.findIndex((row) => instruction.test(row)),
  );
  const index = above.findLastIndex((row) => /^B\d/.test(row));
  const shares = await view.texts(`#instruction-rows .line:nth-child(${index + 1}) .where`);
  return Number.parseFloat(shares[0].replace('>', ''));
}

/** Moves along a row of the flame graph until the pointer is on the function. */
async function pointAt(client, name) {
  let tries = 0;
  const spotOf = (i) => [1 + (i % 7), [0.5, 0.3, 0.7][Math.floor(i / 7) % 3]];
  await until(async () => (await client.hover(...spotOf(tries++))).startsWith(`${name} `));
  return client.point(...spotOf(tries - 1));
}

async function showsLiveMachineCode(t, browser) {
  const job = await startReady(t, [await compile(t, 'split.c'), '600']);
  const client = await openClient(t, browser, (await serveWick(t, ['attach', job.pid])).clientUrl);
  await client.waitForText('#extent', /^([3-9]\d\d ms|[\d.]+ s) of CPU time/);
  await client.press('Space');
  await pointAt(client, 'hot_sixty');
  assert.match(await client.text('#tooltip'), /Press 7 for its code view$/);
  await client.press('7');
  const view = new CodeView(client);
  await view.laidOut();
  await job.stop();
  assert.ok((await shareOfBlock(view, /shr \w+, 7/)) > 50);
  assert.match(await client.text('#source-rows'), /\d% \d+ HOT\(hot_sixty, 60\)/);
  await view.click('instruction', 'shr ');
  assert.equal(await view.count('selected'), 1);

  // A saved report opens on the same view, and has no source text.
  const instructions = await client.text('#instruction-rows');
  const saved = new CodeView(await openClient(t, browser, await client.save(t)));
  await saved.laidOut();
  assert.equal(await saved.client.text('#instruction-rows'), instructions);
  assert.match(await saved.markedRows('instruction'), /^shr /);
  assert.match(await saved.client.text('#source-rows'), /no source text \S+% \d+$/);
}

async function showsRecordedBytecode(t, browser) {
  const report = join(tempDir(t), 'report.html');
  const command = [defaultPython().path, workloadPath('split.py'), '1'];
  await runWickOk(['record', '--code', 'hot_sixty', '--sources', '-o', report, '--', ...command]);
  const client = await openClient(t, browser, report);
  const point = await pointAt(client, 'hot_sixty');
  await client.page.mouse.click(...point, { count: 2 });
  const view = new CodeView(client);
  await view.laidOut();
  assert.match(await client.text('#source-rows'), /\d% \d+ x = \(x \+ 7\) & 127/);
  await view.click('source', 'return x');
  assert.match(await view.markedRows('instruction'), /RETURN_VALUE/);
  assert.doesNotMatch(await view.markedRows('instruction'), /BINARY/);

  await client.press('1', '0');
  await pointAt(client, 'main');
  await client.press('7');
  assert.match(await client.text('#code-message'), /^No code view of main .* wick record --code/);
}

test('the code view', async (t) => {
  // A window without tabs and toolbar costs less to draw.
  const browser = await launchBrowser(t, { args: ['--kiosk'] });
  const scenario = (name, options, body, ...rest) =>
    t.test(name, options, (t) => body(t, browser, ...rest));
  for (const node of NODES)
    await scenario(
      `links source, nodes and instructions, from ${node.name}`,
      { skip: node.skip },
      linksItsPanes,
      node,
    );
  await scenario('searches, unfolds, pans, zooms and resizes', NEEDS_NODE, exploresAGraph);
  await scenario('goes on painting while it lays out 5,000 nodes', NEEDS_NODE, staysAwake);
  await scenario('opens the older layout, and keeps names as text', {}, keepsNamesAsText);
  await scenario(
    'opens a dropped file that is cut off, and explains a wrong one',
    NEEDS_NODE,
    opensDroppedFiles,
  );
  await scenario(
    'opens from a live native frame, heats its loop and is saved',
    { skip: await perfRefusal() },
    showsLiveMachineCode,
  );
  await scenario('opens from a Python frame of a report', {}, showsRecordedBytecode);
});
