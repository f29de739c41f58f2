// What a recording of Node shows.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { connect, sampled } from './support/cdp.mjs';
import { ANY_NODE, hasAgent, listeningPorts, NODES, startScene } from './support/nodes.mjs';
import {
  run,
  runWick,
  runWickOk,
  serveWick,
  start,
  startWick,
  tempDir,
  until,
  wickJson,
  workloadPath,
} from './support/processes.mjs';

const SCENES = workloadPath('node/scenes.js');

function lineOf(file, text) {
  return (
    readFileSync(file, 'utf8')
      .split('\n')
      .findIndex((line) => line.includes(text)) + 1
  );
}

function named(rows, name) {
  return (
    rows.find((row) => row.name === name) ??
    assert.fail(`no ${name} in ${rows.map((row) => row.name)}`)
  );
}

async function folded(file) {
  return (await runWickOk(['convert', file, '--format', 'folded', '-o', '-'])).stdout;
}

for (const node of NODES) {
  const { skip } = node;

  test(`${node.name}: threads, lines, collection and WebAssembly arrive live`, {
    skip,
  }, async (t) => {
    const job = await startScene(t, node, 'threads');
    const wick = await serveWick(t, ['attach', job.pid]);
    const client = await connect(t, wick.controlUrl);
    for (const name of ['mainWork', 'workerWork', '(garbage collector)', '(idle)'])
      await sampled(client, name, 1);
    const { nodes } = await client.send('Wick.getFlameTree', {});
    assert.ok(nodes.some(({ name }) => /^\$?count$/.test(name)));
    const { threads } = await client.send('Wick.getThreads', {});
    assert.equal(named(threads, 'MainThread').tid, job.pid);
    assert.notEqual(named(threads, 'resizer').tid, job.pid);
    assert.deepEqual(listeningPorts(job.pid), []);
    assert.equal((await job.finish()).debugPort, 9229);
    assert.doesNotMatch(job.stderr, /Waiting for the debugger/);
  });

  test(`${node.name}: a job and its child get agents with no signal`, { skip }, async (t) => {
    const file = join(tempDir(t), 'job.wick');
    const env = { ...process.env, NODE_OPTIONS: '--title=kept' };
    const result = await runWick(
      ['record', '-o', file, '--', node.path, workloadPath('node/brief.js')],
      { env },
    );
    assert.deepEqual([result.status, result.stdout], [3, 'kept\n']);
    assert.doesNotMatch(result.stderr, /debugger/i);
    const { threads } = await wickJson(['report', file, '--json']);
    const mains = threads.filter(({ name }) => name === 'MainThread');
    assert.equal(mains.length, 2);
    for (const { functions } of mains) assert.ok(named(functions, 'briefWork').total > 10_000);
  });

  test(`${node.name}: types, with no getter or trap run`, { skip }, async (t) => {
    const job = await startScene(t, node, 'types');
    const wick = await serveWick(t, ['attach', job.pid]);
    const client = await connect(t, wick.controlUrl);
    await client.send('Profiler.enable');
    await client.send('Profiler.startTypeProfile');
    const source = readFileSync(SCENES, 'utf8');
    const after = (text) => source.indexOf(text) + text.length;
    const seen = new Map();
    const expected = [
      [after('function weigh(cart'), ['Cart', 'null']],
      [after('function weigh(cart, items'), ['list[list[Proxy]]', 'list[number | string]']],
      [after('function weigh(cart, items, note'), ['string', 'undefined']],
      [after('items.length;\n}'), ['Cart', 'number']],
      [after('function wrap({ id }'), ['Object']],
      [after('trap, ...rest'), ['bigint', 'boolean']],
      [after('null : undefined;\n}'), ['null']],
    ];
    await until(async () => {
      const { result } = await client.send('Profiler.takeTypeProfile');
      for (const { offset, types } of result.flatMap(({ entries }) => entries))
        seen.set(offset, new Set([...(seen.get(offset) ?? []), ...types.map(({ name }) => name)]));
      return expected.every(([offset, types]) => seen.get(offset)?.size >= types.length);
    });
    for (const [offset, types] of expected) assert.deepEqual([...seen.get(offset)].sort(), types);
    await client.send('Profiler.stopTypeProfile');
    await job.finish();
  });
}

const RESULTS = [
  'function error(): Mine',
  'function behindProxy(): Object',
  'function made(): Cart',
  'function items(): Array<number>',
  'function size(cart: Cart): number',
  'function getter(): number',
  'function found(key: number): Cart | null',
  'function forwarded(n: number): string',
  'function pair(n: number): Array<number | string>',
  'function unknown(text: string): unknown',
  'function twice(n: number): unknown',
  'function summed(tree: Array<string>): number',
  'function swapped(): unknown',
  'function skipped(cart: null): undefined',
  'function failed(cart: null): unknown',
  'function first(items: Array<string>): string',
  'function nothing(n: number): undefined',
  'function* counts(n: number): Generator<number, string>',
  'async function later(n: number): Promise<boolean>',
  'function inWorker(n: number): bigint',
  'function inContext(n: number): Array<number>',
];

for (const [node, flags] of NODES.map((each, i) => [each, i ? ['--inspect=127.0.0.1:0'] : []]))
  test(`${node.name}: results of every kind, with none of the job's code run`, {
    skip: node.skip,
  }, async (t) => {
    const job = start(t, node.path, [...flags, workloadPath('node/results.js')]);
    await job.waitFor('stdout', /ready/);
    const file = join(tempDir(t), 'types.wick');
    startWick(t, ['record', '--types', '-p', job.pid, '-o', file]);
    await until(async () => {
      assert.equal(job.process.exitCode, null);
      const { stdout } = await runWick(['types', file]);
      return RESULTS.every((signature) => stdout.includes(`\n${signature}  #`));
    });
    job.process.stdin.end();
    assert.equal((await job.wait()).status, 0);
  });

const { skip } = ANY_NODE;

test('a source map leads to TypeScript files and lines', { skip }, async (t) => {
  const [script, file] = ['mapped.js', 'mapped.wick'].map((name) => join(tempDir(t), name));
  const source = workloadPath('node/mapped.ts');
  assert.equal((await run('esbuild', [source, '--sourcemap', `--outfile=${script}`])).status, 0);
  await runWickOk(['record', '-o', file, '--', ANY_NODE.path, script]);
  const scramble = named((await wickJson(['report', file, '--json'])).functions, 'scramble');
  assert.deepEqual([scramble.file, scramble.line], [source, lineOf(source, 'function scramble')]);
  const { stdout } = await runWickOk(['convert', file, '--format', 'cpuprofile', '-o', '-']);
  const ticks = JSON.parse(stdout)
    .nodes.filter(({ callFrame }) => callFrame.functionName === 'scramble')
    .flatMap(({ positionTicks = [] }) => positionTicks);
  assert.equal(ticks.sort((a, b) => b.ticks - a.ticks)[0].line, lineOf(source, 'state * 31'));
});

test('a short job has its types, in the notation of TypeScript', { skip }, async (t) => {
  const file = join(tempDir(t), 'types.wick');
  await runWickOk([
    'record',
    '--types',
    '-o',
    file,
    '--',
    ANY_NODE.path,
    workloadPath('node/brief.js'),
    'child',
  ]);
  assert.match((await runWickOk(['types', file])).stdout, /function twice\(n: number\): number/);
});

test('types do not parse a large script again for every function', { skip }, async (t) => {
  const [script, file] = ['large.js', 'large.wick'].map((name) => join(tempDir(t), name));
  const names = Array.from({ length: 500 }, (_, i) => `f${i}`);
  const body = `(a) { return [${'a,'.repeat(300)}]; }`;
  const functions = names.map((name) => `function ${name}${body}\n`).join('');
  writeFileSync(script, `0;\n${functions}for (const each of [${names}]) each(1);`);
  await runWickOk(['record', '--types', '-o', file, '--', ANY_NODE.path, script]);
  const { length } = (await wickJson(['types', file, '--json'])).functions;
  assert.ok(length > 0 && length < 50, `${length} functions, at 15 ms each`);
});

test('a script that begins with a function has the types of its first calls', {
  skip,
}, async (t) => {
  const [script, file] = ['first.js', 'first.wick'].map((name) => join(tempDir(t), name));
  writeFileSync(
    script,
    'function inner(n) { return n; }\nconst outer = (n) => inner(n);\nouter(1);\n',
  );
  await runWickOk(['record', '--types', '-o', file, '--', ANY_NODE.path, script]);
  const { stdout } = await runWickOk(['types', file]);
  for (const name of ['inner', 'outer'])
    assert.ok(stdout.includes(`${name}(n: number): number`), stdout);
});

test('idle time is waiting, and CPU time is no more than the kernel counts', {
  skip,
}, async (t) => {
  const job = await startScene(t, ANY_NODE, 'plain');
  const kernelUs = () => readFileSync(`/proc/${job.pid}/schedstat`, 'utf8').split(' ')[0] / 1000;
  const file = join(tempDir(t), 'idle.wick');
  const before = kernelUs();
  await runWickOk(['record', '-p', job.pid, '-d', 3, '-o', file]);
  const used = kernelUs() - before;
  const main = named((await wickJson(['report', file, '--json'])).threads, 'MainThread');
  assert.ok(main.cpu <= used * 1.02 && main.cpu > used / 2, `${main.cpu} of ${used}`);
  assert.ok(main.states.io > 0);
  assert.doesNotMatch(await folded(file), /\(idle\)/);
  await until(() => !hasAgent(job.pid));
});

test('a dump shows JavaScript', { skip }, async (t) => {
  const job = await startScene(t, ANY_NODE, 'busy', { args: [join(tempDir(t), 'never')] });
  await until(async () => /busy.*scenes\.js/.test((await runWickOk(['dump', job.pid])).stdout));
  assert.deepEqual(listeningPorts(job.pid), []);
});
