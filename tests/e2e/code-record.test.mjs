// `wick record --code`, above all on Node, whose compiler writes files.
import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { connect, sampled } from './support/cdp.mjs';
import { assertRefused, PYTHON, report } from './support/cli.mjs';
import { codeViews, textAt } from './support/code-views.mjs';
import { ANY_NODE, NODES } from './support/nodes.mjs';
import {
  runWickOk,
  serveWick,
  startWick,
  startWorkload,
  tempDir,
  workloadPath,
} from './support/processes.mjs';

const JOB = workloadPath('node/compiled.js');
const DONE = 'done []\n';
const { skip } = ANY_NODE;

/** The child gains `output`, and `litter()` for what is in its working and temporary folder. */
function record(t, pattern, scene, { node = ANY_NODE, env = {} } = {}) {
  const [cwd, output] = [tempDir(t), join(tempDir(t), 'job.wick')];
  const args = ['record', '--code', pattern, '-o', output, '--', node.path, JOB, scene];
  const wick = startWick(t, args, { cwd, env: { TMPDIR: cwd, ...env } });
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

  test(`${node.name}: values from the job's environment stay out of a view`, {
    skip: node.skip,
  }, async (t) => {
    const env = { PASSWORD: 'swordfish', PIN: String(0x845fed) };
    const wick = record(t, 'guess', 'guess', { node, env });
    await finish(wick);
    const views = await codeViews(wick.output);
    assert.doesNotMatch(JSON.stringify(views), /swordfish|8675309|8\.67531|0x845fed/);
    const listing = views[0].instructions.map(({ text }) => text).join('\n');
    assert.match(listing, /cmpl \w+,…/);
    assert.match(listing, /cmpl \w+,0x1e240/);
  });
}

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
  await runWickOk(['convert', recording, '-o', page]);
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
