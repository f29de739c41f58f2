// Wick reads what real tools write. The truth comes from the file itself, or from the tool.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { launchBrowser, newPage } from './support/browser.mjs';
import { assertRefused, PYTHON, report } from './support/cli.mjs';
import { openDevTools, record } from './support/devtools.mjs';
import { perfRefusal } from './support/native.mjs';
import { run, runWickOk, serveWick, tempDir, workloadPath } from './support/processes.mjs';
import { stacksOf, sumsByName } from './support/stacks.mjs';

async function runOk(command, args, options) {
  const result = await run(command, args, options);
  assert.equal(result.status, 0, `${command}: ${result.stderr}`);
  return result.stdout;
}

function countOf(names) {
  const counts = {};
  for (const name of names) counts[name] = (counts[name] ?? 0) + 1;
  return counts;
}

const utf16 = (text) => Buffer.from(`\ufeff${text}`, 'utf16le');

/** Asserts the same report however the file comes, and one that is marked when it is cut off. */
async function assertReadsEveryWay(file, { isText = true, keep = 0.9 } = {}) {
  const bytes = readFileSync(file);
  const expected = await report([file]);
  const text = `\r\n${bytes.toString().replaceAll('\n', '\r\n\r\n')}\r\n`;
  const resaved = [`\ufeff${text}`, utf16(text), gzipSync(utf16(text).swap16())];
  for (const input of [bytes, gzipSync(bytes), ...(isText ? resaved : [])]) {
    assert.deepEqual(await report(['-'], { input }), expected);
  }
  const elsewhere = `${file} ?#%41 профиль`;
  writeFileSync(elsewhere, bytes);
  assert.deepEqual(await report([elsewhere]), expected);

  const packed = gzipSync(bytes, { level: 0 });
  const cut = await report(['-'], { input: packed.subarray(0, Math.floor(packed.length * keep)) });
  assert.ok(cut.cutOff && !expected.cutOff);
  assert.ok(cut.total > 0, 'what it holds');
  return expected;
}

const SPIN = `function spin() {
  let sum = 0;
  for (let i = 0; i < 1e8; i++) sum += i % 7;
  return sum;
}
spin();`;

test('node --cpu-prof', async (t) => {
  const cwd = tempDir(t);
  writeFileSync(join(cwd, 'my job.cjs'), SPIN);
  await runOk(process.execPath, ['--cpu-prof', '--cpu-prof-name=p', 'my job.cjs'], { cwd });
  const { nodes, samples, timeDeltas } = JSON.parse(readFileSync(join(cwd, 'p')));
  const json = await assertReadsEveryWay(join(cwd, 'p'), { keep: 0.99 });
  assert.equal(json.samples, samples.length);
  let [now, span] = [0, 0];
  for (const delta of timeDeltas.slice(1)) {
    now += delta;
    span = Math.max(span, now);
  }
  assert.equal(json.total, span);
  const ids = nodes.filter((node) => node.callFrame.functionName === 'spin').map(({ id }) => id);
  const spin = json.functions.find(({ name }) => name === 'spin');
  assert.deepEqual(
    [spin.file, spin.line, spin.category, spin.samples],
    [join(cwd, 'my job.cjs'), 1, 'own', samples.filter((id) => ids.includes(id)).length],
  );
});

test("Go's pprof", async (t) => {
  const cwd = tempDir(t);
  await runOk('go', ['run', workloadPath('two_functions.go'), 'cpu', 'heap'], { cwd });
  const flat = async (file, unit) => {
    const args = ['-top', '-nodefraction=0', `-unit=${unit}`, '-symbolize=none', file];
    const table = await runOk('go', ['tool', 'pprof', ...args], { cwd });
    const rows = table.matchAll(/^ *(\d+)(?:us|B) .*% +(\S+)(?: \(.*inline\))?$/gm);
    return Object.fromEntries([...rows].map(([, weight, name]) => [name, Number(weight)]));
  };
  const cpu = await assertReadsEveryWay(join(cwd, 'cpu'), { isText: false, keep: 0.95 });
  assert.deepEqual(sumsByName(cpu), await flat('cpu', 'us'));
  assert.ok(sumsByName(cpu)['main.large'] > 0);
  const heap = await report([join(cwd, 'heap')]);
  assert.deepEqual(sumsByName(heap), await flat('heap', 'B'));
  assert.equal(heap.unit, 'samples');
  assert.match(heap.notices[0], /inuse_space, in bytes/);
});

test('perf script', { skip: await perfRefusal() }, async (t) => {
  const cwd = tempDir(t);
  const options = { cwd, env: { HOME: cwd, DEBUGINFOD_URLS: '' } };
  const job = [PYTHON, '-c', 'sum(range(10**7))'];
  await runOk('perf', ['record', '-NB', '-e', 'cpu-clock:u', '-c', 1e6, '-g', ...job], options);
  const script = (...args) => runOk('perf', ['script', '--no-inline', ...args], options);
  const leaves = (await script('-G', '-F', 'ip,sym')).trim().split('\n');
  const expected = countOf(leaves.map((line) => line.trim().replace(/^\S+ /, '')));

  writeFileSync(join(cwd, 'text'), await script('--header'));
  const json = await assertReadsEveryWay(join(cwd, 'text'));
  assert.deepEqual([json.unit, json.total], ['microseconds', leaves.length * 1000]);
  assert.deepEqual(sumsByName(json, 'samples'), expected);
  for (const args of [['-G'], ['--ns', '--show-task-events', '--show-mmap-events']]) {
    const other = await report(['-'], { input: await script(...args) });
    assert.deepEqual([other.total, sumsByName(other, 'samples')], [json.total, expected]);
  }
  const counted = await report(['-'], { input: await script('-F', 'comm,pid,tid,ip,sym') });
  assert.deepEqual([counted.unit, sumsByName(counted)], ['samples', expected]);
});

// In microseconds. "range" begins in one brief call, and ends in another.
const CALLS = [
  [1, 15, 60, 'range'],
  [1, -5, 200, 'ProfilerStep#7'],
  [1, 0, 100, 'scanner.py(3): train'],
  [1, 10, 16, 'torch/autograd/profiler.py(630): __enter__'],
  [1, 20, 30, 'aten::add'],
  [1, 22, 25, 'aclnnAdd'],
  [1, 30, 40, 'aten::add'],
  [1, 58, 70, 'torch/autograd/profiler.py(634): __exit__'],
  [1, 80, 80, 'torchlight'],
  [1, 90, null, 'unfinished'],
  [2, 21, 27, 'Dequeue@HcclAllreduce'],
];

async function writeDatabase(path, pid, calls = CALLS) {
  const rows = calls.map(([tid, from, to, name]) => [tid, from * 1000, to && to * 1000, name]);
  const input = JSON.stringify(rows);
  await runOk(PYTHON, [workloadPath('ascend_database.py'), path, pid], { input });
  return path;
}

test('Ascend databases', async (t) => {
  const folder = tempDir(t);
  const file = await writeDatabase(join(folder, 'rank 0.db'), 4_000_001);
  const bytes = readFileSync(file);
  const json = await report([file]);
  assert.deepEqual(
    json.functions.map((row) => [row.name, row.category, row.self, row.calls]),
    [
      ['train', 'own', 40, 1],
      ['range', 'unknown', 23, 1],
      ['aten::add', 'library', 17, 2],
      ['__exit__', 'library', 12, 1],
      ['Dequeue@HcclAllreduce', 'accelerator', 6, 1],
      ['__enter__', 'library', 5, 1],
      ['aclnnAdd', 'accelerator', 3, 1],
      ['torchlight', 'unknown', 0, 1],
    ],
  );
  assert.deepEqual(
    json.threads.map(({ pid, tid, total }) => `${pid}:${tid} ${total}`),
    ['4000001:1 100', '4000001:2 6'],
  );
  assert.equal((await stacksOf(file)).get('train (scanner.py:3);range;aten::add;aclnnAdd'), 3);
  assert.deepEqual([readdirSync(folder), readFileSync(file)], [['rank 0.db'], bytes]);

  const ranks = await report([file, await writeDatabase(join(folder, 'rank 1.db'), 4_000_001)]);
  assert.deepEqual(
    [ranks.processes.map(({ name }) => name), ranks.total, ranks.notices.length],
    [['rank 0.db', 'rank 1.db'], 212, 1],
  );

  const many = Array.from({ length: 3000 }, (_, i) => [1, 2 * i + 1, 2 * i + 2, 'aten::add']);
  const long = await writeDatabase(join(folder, 'long.db'), 7, many);
  assert.equal((await assertReadsEveryWay(long, { isText: false })).total, 3000);

  const other = join(folder, 'other.db');
  const create = 'import sqlite3, sys; sqlite3.connect(sys.argv[1]).execute("CREATE TABLE t (a)")';
  await runOk(PYTHON, ['-c', create, other]);
  await assertRefused(['report', other], /other\.db: .*not one of the Ascend PyTorch profiler/);
});

test('files without times merge only with their like', async (t) => {
  const folder = tempDir(t);
  const [folded, trace] = [join(folder, 'a.txt'), join(folder, 'b.json')];
  writeFileSync(folded, 'main;work 3\nmain 1\n');
  writeFileSync(trace, '[{"ph":"X","name":"work","ts":0,"dur":5}]');
  await assertReadsEveryWay(folded, { keep: 0.7 });
  await runWickOk(['convert', folded, folded, '-o', join(folder, 'both.wick')]);
  const both = await report([join(folder, 'both.wick')]);
  assert.deepEqual([both.unit, both.total, both.processes.length], ['samples', 8, 2]);
  const cut = await report([folded, '-'], { input: 'main;work 3\nmain;wo' });
  assert.deepEqual([cut.cutOff, cut.notices], [true, ['standard input was cut off']]);
  await assertRefused(['report', folded, trace], /cannot merge .*b\.json: it has times/);
});

test('a name where tar has its signature is a name', async () => {
  assert.equal((await report(['-'], { input: `${'a'.repeat(255)};mustard 3\n` })).total, 3);
});

test('a file that does not count its samples is not said to have none', async () => {
  const input = '[{"ph":"X","name":"work","ts":0,"dur":5}]';
  const copy = await runWickOk(['convert', '-', '--format', 'speedscope', '-o', '-'], { input });
  const { stdout } = await runWickOk(['report', '-'], { input: copy.stdout });
  assert.match(stdout, /^1 thread; the file has times, but no count of samples$/m);
});

test('the report of a large build is short', async () => {
  const events = Array.from({ length: 500 }, (_, index) => [
    { ph: 'M', name: 'process_name', pid: index + 1, args: { name: index % 5 ? 'cc1' : 'as' } },
    { ph: 'X', name: 'work', pid: index + 1, ts: index, dur: 1000 },
  ]);
  const { stdout } = await runWickOk(['report', '-'], { input: JSON.stringify(events.flat()) });
  assert.match(stdout, /^500 processes, by program:\n.* 80\.0% +400 x cc1\n.* 100 x as\n/);
  assert.match(stdout, /and 470 more threads/);
  assert.ok(stdout.split('\n').length < 200);
});

test('in Chromium', async (t) => {
  const browser = await launchBrowser(t);
  const folder = tempDir(t);
  const { page } = await newPage(browser);
  const trace = async (name, categories) => {
    const path = join(folder, name);
    await page.tracing.start({ path, categories: ['-*', ...categories] });
    await page.evaluate(SPIN);
    await page.tracing.stop();
    return [path, JSON.parse(readFileSync(path)).traceEvents];
  };

  await t.test('a trace gives its CPU profiles', async () => {
    const [file, events] = await trace('profiled', ['v8', 'disabled-by-default-v8.cpu_profiler']);
    const json = await report([file]);
    const chunks = events.filter(({ name }) => name === 'ProfileChunk');
    const samples = chunks.flatMap(({ args }) => args.data.cpuProfile?.samples ?? []);
    assert.equal(json.samples, samples.length);
    const thread = json.threads.find(({ functions }) => sumsByName({ functions }).spin);
    assert.equal(thread.name, 'CrRendererMain');
    const input = JSON.stringify([...events].reverse());
    assert.deepEqual(sumsByName(await report(['-'], { input })), sumsByName(json));
  });

  await t.test('a trace without profiles gives its calls', async () => {
    const [file, events] = await trace('plain', ['toplevel', 'v8']);
    const json = await assertReadsEveryWay(file, { keep: 0.5 });
    const calls = events.filter(({ ph }) => ph === 'X' || ph === 'B');
    assert.deepEqual(sumsByName(json, 'calls'), countOf(calls.map(({ name }) => name)));
  });

  await t.test('DevTools shows a viewed file', async (subtest) => {
    const database = await writeDatabase(join(folder, 'rank.db'), 9);
    const wick = await serveWick(subtest, ['view', database]);
    const devtools = await openDevTools(browser, wick.devtoolsUrl);
    const tracks = await record(devtools.page, () => {});
    assert.deepEqual(
      tracks.map(({ name, functions }) => [name, functions.sort().join(' ')]),
      [
        ['thread-1', '__enter__ __exit__ aclnnAdd aten::add range train'],
        ['thread-2', 'Dequeue@HcclAllreduce'],
      ],
    );
    assert.deepEqual(devtools.errors, []);
  });
});
