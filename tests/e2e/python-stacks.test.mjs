// Stacks, names and lines, on every interpreter that the machine has.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { dump, report } from './support/cli.mjs';
import { startWorkload, until } from './support/processes.mjs';
import { pythonOfVersion, pythons, VERSIONS } from './support/pythons.mjs';
import {
  assertWithin,
  recordScene,
  stacksOf,
  startParked,
  startRecording,
  weightOf,
} from './support/sampling.mjs';

/** Runs a test on one interpreter of each minor version. */
function onEveryVersion(title, body) {
  for (const version of VERSIONS) {
    const python = pythonOfVersion(version);
    const skip = !python && `no CPython ${version}; \`make pythons\` adds it`;
    test(`${title} on ${version}`, { skip }, (t) => body(t, python));
  }
}

/** Records a workload until it has this many samples. */
async function recordSamples(t, workload, args, python, count, options = []) {
  const job = await startWorkload(t, workload, args, { python });
  const wick = await startRecording(t, job.pid, { args: options });
  await until(async () => (await report([wick.file])).samples >= count);
  await wick.stop();
  job.kill('SIGKILL');
  return { stacks: await stacksOf(wick.file), summary: await report([wick.file]) };
}

for (const python of pythons()) {
  const traits = `${python.shared ? 'shared' : 'static'}${python.stripped ? ', stripped' : ''}`;
  test(`stacks are the interpreter's own on ${python.name}, ${traits}`, async (t) => {
    const job = await startParked(t, { python });
    const [process] = (await dump([job.pid])).processes;
    assert.equal(process.runtime, `CPython ${python.release}`);
    for (const [name, truth] of Object.entries(job.truth)) {
      const group = process.stacks.find((stack) => stack.threads.some((x) => x.name === name));
      assert.ok(group, `no thread named "${name}"`);
      assert.equal(group.threads.find((x) => x.name === name).tid, truth.tid);
      assert.equal(group.state, truth.state, name);
      assert.equal(group.frames[0].name, truth.function);
      assert.deepEqual(
        group.frames.map(({ name, file, line }) => ({ bare: name.split('.').at(-1), file, line })),
        truth.stack,
      );
      assert.equal(group.frames.at(-1).name, 'Thread._bootstrap');
      assert.equal(group.frames.at(-1).category, 'stdlib');
      assert.equal(group.frames[0].category, truth.function === 'very_long' ? 'unknown' : 'own');
    }
  });
}

onEveryVersion('rapid calls give no torn stacks', async (t, python) => {
  const { stacks, summary } = await recordSamples(t, 'churn.py', [600], python, 3000, ['-r', 3000]);
  const isReal = ([module, main, ...chain]) =>
    module === '<module>' &&
    main === 'main' &&
    chain.every((name, index) => name === `${chain[0][0]}${index + 1}`);
  const total = weightOf(stacks);
  assert.ok(weightOf(stacks, (frames) => !isReal(frames)) < 0.01 * total, JSON.stringify(stacks));
  assert.ok(summary.dropped < 0.01 * summary.samples);
  // Dropping or cutting torn stacks would leave them shallow: the true mean depth is near 3.7.
  const depth = stacks.reduce((sum, s) => sum + s.weight * (s.frames.length - 2), 0) / total;
  assert.ok(depth > 3 && depth < 4.5, `mean depth ${depth}`);
});

onEveryVersion(
  'calls through C, generators and coroutines keep their callers',
  async (t, python) => {
    const truth = await (await startWorkload(t, 'edges.py', [0], { python })).result();
    const real = new Set([...truth.edges.map(String), '<module>,main', 'main,one_round']);
    const { stacks } = await recordSamples(t, 'edges.py', [600], python, 3000, ['-r', 3000]);
    const isReal = (frames) => {
      const bare = frames.map((name) => name.split('.').at(-1));
      if (bare.includes('(callers not seen)')) bare.length = bare.indexOf('(callers not seen)');
      return bare[0] === '<module>' && bare.slice(1).every((x, i) => real.has(`${bare[i]},${x}`));
    };
    const total = weightOf(stacks);
    const unreal = stacks.filter((stack) => !isReal(stack.frames));
    assert.ok(weightOf(unreal) < 0.02 * total, JSON.stringify(unreal));
    assert.ok(
      weightOf(stacks, (frames) => frames.length < 4) < 0.08 * total,
      'stacks are cut short',
    );
    for (const path of ['drive_generator_from_c,relay,numbers', 'outer,inner', 'key,work']) {
      assert.ok(weightOf(stacks, (frames) => String(frames).includes(path)) > 0, path);
    }
  },
);

onEveryVersion('a reused address does not name the wrong function', async (t, python) => {
  const { truth, summary } = await recordScene(t, 'reused_code', { python });
  assert.ok(truth.reuses > 0, 'the workload reused no address');
  const made = summary.functions.filter((each) => each.name.startsWith('made_'));
  assert.ok(made.length >= 27, `${made.length} of 30 functions`);
  for (const { name, file, total } of made) {
    assert.equal(file, `<${name.slice('made_'.length)}>`);
    assert.ok(total < 60_000, `${name} ran for 20 ms, not ${total} us`);
  }
});

onEveryVersion('frames that have ended get no time', async (t, python) => {
  const stacks = await stacksOf((await recordScene(t, 'leftovers', { python })).file);
  const under = stacks.filter(({ frames }) => frames.some((name) => name.includes('.after_')));
  const atLeaf = weightOf(under, (frames) => frames.at(-1).includes('.after_'));
  assert.ok(atLeaf > 0.97 * weightOf(under), JSON.stringify(under));
});

onEveryVersion('tracers, finalisers and throw() hide no work', async (t, python) => {
  const { file } = await recordScene(t, 'unusual_callers', { python });
  const stacks = await stacksOf(file);
  for (const caller of ['Finalised.__del__', 'catcher', 'callee']) {
    const isBurning = (frames) => frames[frames.indexOf('burn') - 1]?.endsWith(caller);
    assert.ok(weightOf(stacks, isBurning) > 120_000, `${caller}: ${JSON.stringify(stacks)}`);
  }
});

onEveryVersion('short steps of many coroutines keep their time', async (t, python) => {
  const { truth, summary } = await recordScene(t, 'coroutines', { python });
  const { self } = summary.functions.find(({ name }) => name.endsWith('step'));
  assertWithin(self, truth.step * 1e6, 0.25, 'CPU time of step');
});

onEveryVersion('a stack 5,000 deep is whole', async (t, python) => {
  const { stacks } = await recordSamples(t, 'deep.py', [600, 5000], python, 20);
  const whole = weightOf(stacks, (frames) => frames.length === 5003 && frames.at(-1) === 'bottom');
  assert.equal(whole, weightOf(stacks));
});

onEveryVersion('a deep stack shows a change at its outer end', async (t, python) => {
  const { stacks } = await recordSamples(t, 'switchback.py', [], python, 600, ['-r', 3000]);
  const total = weightOf(stacks);
  const from = (side, leaf) => weightOf(stacks, (f) => f[2] === side && f[43] === `${leaf}_leaf`);
  assert.ok(from('left', 'right') + from('right', 'left') < 0.02 * total, JSON.stringify(stacks));
  for (const side of ['left', 'right']) assert.ok(from(side, side) > 0.1 * total, side);
});

test('a stack past the limit keeps its inner end and says so', async (t) => {
  const { stacks, summary } = await recordSamples(t, 'deep.py', [600, 17000], undefined, 5);
  assert.equal(summary.truncated, summary.samples);
  for (const { frames } of stacks) {
    assert.deepEqual([frames[0], frames[1], frames.at(-1)], ['(truncated)', 'descend', 'bottom']);
  }
});
