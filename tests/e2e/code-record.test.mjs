// `wick record --code`, above all on Node, whose compiler writes files.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { readdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import test from 'node:test';
import { connect, sampled } from './support/cdp.mjs';
import { assertRefused, PYTHON, report } from './support/cli.mjs';
import { codeViews, textAt } from './support/code-views.mjs';
import { ANY_NODE, NODES } from './support/nodes.mjs';
import {
  runWickOk,
  serveWick,
  start,
  startWorkload,
  tempDir,
  WICK,
  workloadPath,
} from './support/processes.mjs';

const JOB = workloadPath('node/compiled.js');
const DONE = 'done []\n';
const { skip } = ANY_NODE;

/**
 * `setup` is a shell command to run first, and `prefix` a command to run that shell. The child gains
 * `output`, and `litter()` for what is in its working and temporary folder.
 */
function record(t, pattern, scene, options = {}) {
  const { node = ANY_NODE, job = [node.path, JOB, scene], flags = [], setup = ':' } = options;
  const [cwd, output] = [tempDir(t), join(tempDir(t), 'job.wick')];
  const args = ['record', '--code', pattern, '-o', output, ...flags, '--', ...job];
  const [command, ...words] = [...(options.prefix ?? []), 'sh', '-c', `${setup} && exec "$@"`];
  const env = { TMPDIR: cwd, PATH: `${dirname(node.path)}:${process.env.PATH}`, ...options.env };
  const wick = start(t, command, [...words, 'sh', WICK, ...args], { cwd, env, endWith: 'SIGTERM' });
  return Object.assign(wick, { output, litter: () => readdirSync(cwd) });
}

async function finish(wick, stdout = DONE) {
  const result = await wick.wait();
  assert.deepEqual([result.status, result.stdout], [0, stdout], result.stderr);
  assert.deepEqual(wick.litter(), []);
  return result;
}

for (const node of NODES) {
  test(`${node.name}: a worker and a child have views, and only the job prints`, {
    skip: node.skip,
  }, async (t) => {
    const wick = record(t, '[gm][ui][ex]*', 'family', { node });
    await finish(wick, DONE.repeat(3));
    const views = await codeViews(wick.output);
    const [mix, guess] = ['mix', 'guess'].map((name) => views.find((it) => it.function === name));
    assert.ok(mix && guess, wick.stderr);

    const { functions } = await report([wick.output]);
    const frame = functions.find(({ name }) => name === 'mix');
    assert.deepEqual([mix.file, mix.line], [frame.file, frame.line]);
    // The report rounds to microseconds.
    assert.ok(Math.abs(mix.heat.cpuNs / 1000 - frame.self) < 20, `${mix.heat.cpuNs} ${frame.self}`);
    const [{ firstLine, text }] = mix.sources;
    const lines = text.split('\n');
    assert.equal(lines[0], 'function mix(count) {');
    const inLoop = mix.lines
      .filter(({ source, line }) => source === 0 && /\bi\b|\|=/.test(lines[line - firstLine]))
      .reduce((sum, { heat }) => sum + heat.samples, 0);
    assert.ok(inLoop > mix.heat.samples / 2, JSON.stringify(mix.lines));
    const root = mix.instructions.find((each) => /sqrtsd/.test(each.text));
    assert.equal(textAt(mix, root.place), 'sqrt');
  });

  test(`${node.name}: values from the environment and the rest of the file stay out of a view`, {
    skip: node.skip,
  }, async (t) => {
    const env = { PASSWORD: 'swordfish', PIN: String(0x845fed) };
    const wick = record(t, 'guess', 'guess', { node, env });
    await finish(wick);
    const views = await codeViews(wick.output);
    assert.doesNotMatch(JSON.stringify(views), /swordfish|marlinspike|8675309|8\.67531|0x845fed/);
    const listing = views[0].instructions.map(({ text }) => text).join('\n');
    assert.match(listing, /cmpl \w+,…/);
    assert.match(listing, /cmpl \w+,0x1e240/);
  });
}

for (const node of NODES)
  test(`${node.name}: its test runner runs on, and the test files have views`, {
    skip: node.skip,
  }, async (t) => {
    const file = join(tempDir(t), 'a.test.cjs');
    writeFileSync(file, `process.argv[2] = 'mix'; require(${JSON.stringify(JOB)});`);
    const job = ['node', '--test', '--test-reporter=dot', file];
    const wick = record(t, 'mix', '', { node, job, env: { NODE_TEST_CONTEXT: undefined } });
    await finish(wick, '.\n');
    assert.equal((await codeViews(wick.output))[0].function, 'mix');
  });

test('a job that is killed keeps its views and leaves no files', { skip }, async (t) => {
  const wick = record(t, 'mix', 'killed');
  assert.equal((await wick.wait()).signal, 'SIGKILL');
  assert.equal((await codeViews(wick.output))[0].function, 'mix');
  assert.deepEqual(wick.litter(), []);
});

test('Ctrl-C keeps the views and leaves no files', { skip }, async (t) => {
  const wick = record(t, 'mix', 'wait');
  await wick.waitFor('stdout', /ready/);
  assert.equal(wick.litter().length, 1);
  wick.kill('SIGINT');
  await wick.wait();
  assert.equal((await codeViews(wick.output))[0].function, 'mix');
  assert.deepEqual(wick.litter(), []);
});

test('if Wick is killed, its files go and the job compiles on', { skip }, async (t) => {
  const wick = record(t, '[gm][ui][ex]*', 'wait');
  await wick.waitFor('stdout', /ready/);
  // The job's input ends with Wick, and the job then waits for the files to go.
  wick.kill('SIGKILL');
  const { stdout, stderr } = await wick.wait();
  assert.equal(stdout, `ready\n${DONE}${DONE}`, stderr);
  assert.deepEqual(wick.litter(), []);
});

test('a job that uses every file descriptor runs on', { skip }, async (t) => {
  const wick = record(t, 'mix', 'crowded', { setup: 'ulimit -n 1024' });
  assert.match((await finish(wick)).stderr, /used half of its file descriptors/);
});

test('tracing ends with the recording', { skip }, async (t) => {
  await finish(record(t, 'mix', 'outlast', { flags: ['-d', '1'], setup: 'ulimit -n 1024' }));
});

test('a job that changes its user is told why it has no views', {
  skip: skip || (process.getuid() !== 0 && 'it needs root'),
}, async (t) => {
  const { stderr } = await finish(record(t, 'mix', 'nobody'));
  assert.match(stderr, /changed its user/);
  assert.doesNotMatch(stderr, /ran too little/);
});

const PRIVATE_MOUNTS = ['unshare', '--map-root-user', '--mount'];
const canMount = spawnSync('unshare', [
  ...PRIVATE_MOUNTS.slice(1),
  'mount',
  '-ttmpfs',
  'a',
  '/mnt',
]);

test('a full temporary folder is named as the reason', {
  skip: skip || (canMount.status !== 0 && 'it needs a mount namespace'),
}, async (t) => {
  const setup = 'mount -t tmpfs -o size=8k small "$TMPDIR"';
  const { stderr } = await finish(record(t, 'mix', 'mix', { prefix: PRIVATE_MOUNTS, setup }));
  assert.match(stderr, /temporary folder is nearly full/);
  assert.doesNotMatch(stderr, /ran too little|two threads/);
});

test("children never show Wick's flags, and keep their own traces", { skip }, async (t) => {
  await finish(record(t, 'mix', 'unusual'), `2\n4 true\n${DONE}`);
});

test('a Node under its permission model gets no flags', { skip: NODES[1].skip }, async (t) => {
  const job = [NODES[1].path, '--permission', '-p', 'process.execArgv.length'];
  await finish(record(t, 'mix', '', { job }), '3\n');
});

test("a script of npm's has views", {
  skip: skip || (spawnSync('sh', ['-c', 'command -v npm']).status !== 0 && 'it needs npm'),
}, async (t) => {
  const home = tempDir(t);
  const scripts = { start: `NODE_ENV=production node '${JOB}' mix` };
  writeFileSync(join(home, 'package.json'), JSON.stringify({ scripts }));
  const job = ['npm', 'start', '--silent', '--offline', '--no-update-notifier', '--prefix', home];
  const env = { npm_config_cache: home, NODE_DISABLE_COMPILE_CACHE: '1' };
  const wick = record(t, "mi[x']", '', { job, env });
  await finish(wick);
  assert.equal((await codeViews(wick.output))[0].function, 'mix');
});

test('a script has its lines however they end, and no earlier statement', { skip }, async (t) => {
  const script = join(tempDir(t), 'job');
  const text = [
    '#!/usr/bin/env node\n// one\r// two\u2028',
    "const key = 'marlinspike'; function hot(n) {\r\n",
    '  let sum = 0;\r',
    '  for (let i = 0; i < n; i++) sum = (sum * 31 + i) | 0;\r\n',
    '  return sum;\n}\n',
    'for (let i = 0; i < 10000; i++) hot(10000);',
  ];
  writeFileSync(script, text.join(''), { mode: 0o755 });
  const wick = record(t, 'hot', '', { job: [script] });
  await finish(wick, '');
  const [view] = await codeViews(wick.output);
  assert.deepEqual([view.line, view.sources[0].firstLine], [4, 4]);
  assert.match(view.sources[0].text, /^function hot\(n\) \{\r\n {2}let sum = 0;\n/);
  assert.ok(view.lines.some(({ line, heat }) => line === 6 && heat.samples));
});

test('a name that has no view is told why', { skip }, async (t) => {
  for (const [pattern, reason] of [
    ['area', /V8 needs a name from its start; give --code 'Shape\.area'/],
    ['Maths.mix', /matched no function that was sampled; did you mean 'mix'\?/],
  ])
    assert.match((await finish(record(t, pattern, 'method'))).stderr, reason);
});

test('an output that cannot hold views is refused before the job starts', async (t) => {
  const output = join(tempDir(t), 'a.folded');
  await assertRefused(['record', '--code', 'a', '-o', output, '--', 'echo'], /\.html/, 125);
});

test('the views of a job that has ended survive convert and view', async (t) => {
  const [recording, page] = ['a.wick', 'a.html'].map((name) => join(tempDir(t), name));
  const job = [PYTHON, workloadPath('split.py'), 1];
  await runWickOk(['record', '--code', 'hot_s*', '-o', recording, '--', ...job]);
  const views = await codeViews(recording);
  assert.deepEqual(
    views.map((view) => view.function),
    ['hot_sixty'],
  );
  assert.match(views[0].sources[0].text, /^def hot_sixty/);
  const { stderr } = await runWickOk(['convert', recording, '-o', page]);
  assert.match(stderr, /code views, which hold the source/);
  const client = await connect(t, (await serveWick(t, ['view', page])).controlUrl);
  assert.deepEqual(await client.send('Wick.getCode', { function: 'hot_sixty' }), { views });
});

test('a live job gives the view of any function that was sampled', async (t) => {
  const job = await startWorkload(t, 'split.py', [120]);
  const client = await connect(t, (await serveWick(t, ['attach', job.pid])).controlUrl);
  await sampled(client, 'hot_thirty', 20);
  const [view] = (await client.send('Wick.getCode', { function: 'hot_thirty' })).views;
  assert.match(view.sources[0].text, /^def hot_thirty/);
  assert.ok(view.instructions.some(({ heat }) => heat));
  const { message } = await client.refusal('Wick.getCode', { function: 'absent' });
  assert.match(message, /no such function has been sampled/);
});
