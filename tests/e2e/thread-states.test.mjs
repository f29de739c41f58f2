// States and CPU time, from context-switch records and by polling.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { dump, PYTHON, report } from './support/cli.mjs';
import { startWorkload, until, workloadPath } from './support/processes.mjs';
import { pythonOfVersion } from './support/pythons.mjs';
import {
  assertWithin,
  recordScene,
  stacksOf,
  startParked,
  startRecording,
  weightOf,
} from './support/sampling.mjs';

const SOURCES = {
  'switch records': [],
  polling: [PYTHON, workloadPath('without_perf_events.py')],
};

function assertCpuIsTrue({ truth, thread }, share = 0.03) {
  for (const [name, seconds] of Object.entries(truth)) {
    assertWithin(thread(name).cpu, seconds * 1e6, share, `CPU time of ${name}`);
  }
}

for (const [source, prefix] of Object.entries(SOURCES)) {
  test(`waits are told apart, by ${source}`, async (t) => {
    const job = await startParked(t);
    const wick = await startRecording(t, job.pid, { prefix });
    await wick.stop();
    const { threads, notices, ticks } = await report([wick.file]);
    if (prefix.length)
      assert.match(notices.join(), /thread states are polled.*perf_event_paranoid/);
    for (const [name, { state }] of Object.entries(job.truth)) {
      const thread = threads.find((each) => each.name === name);
      assert.deepEqual([thread.states[state], thread.cpu], [thread.wall, 0], name);
      assert.equal(thread.samples, ticks);
    }
  });

  test(`waiting for the GIL is no work, and C without it is, by ${source}`, async (t) => {
    const scene = await recordScene(t, 'gil', { prefix });
    assertCpuIsTrue(scene);
    const [first, second, hashing] = ['first', 'second', 'hashing'].map(scene.thread);
    assert.ok(first.states.gil + second.states.gil > 200_000, JSON.stringify(first.states));
    assert.ok(first.states.lock + second.states.lock < 20_000, JSON.stringify(first.states));
    assert.ok(hashing.states.running > 300_000, JSON.stringify(hashing.states));
  });

  test(`threads on one core wait for it, by ${source}`, async (t) => {
    const scene = await recordScene(t, 'gil', { prefix, jobPrefix: ['taskset', '-c', '0'] });
    assertCpuIsTrue(scene);
    const { running, runnable } = scene.thread('hashing').states;
    // A pause of Wick's of up to 250 ms goes to the one state that it sees next.
    const missed = Math.min(
      Math.max(scene.summary.duration - scene.summary.ticks * 1000, 0),
      250_000,
    );
    const used = scene.truth.hashing * 1e6;
    assertWithin(running, used, 0.3 + missed / used, 'time on the core');
    assert.ok(runnable > 100_000, `${runnable} us runnable`);
  });

  test(`short bursts are charged to the work and not the sleep, by ${source}`, async (t) => {
    const scene = await recordScene(t, 'bursts', { prefix });
    assertCpuIsTrue(scene);
    const stacks = (await stacksOf(scene.file)).filter(({ thread }) => thread === 'bursty');
    assert.ok(weightOf(stacks, (frames) => frames.includes('burn')) > 0.6 * weightOf(stacks));
  });

  test(`threads come, go and are renamed, by ${source}`, async (t) => {
    const scene = await recordScene(t, 'comings_and_goings', { prefix });
    assertCpuIsTrue(scene, 0.2);
    assert.ok(scene.thread('visitor-0').wall < scene.thread('MainThread').wall / 3);
    assert.ok(scene.thread('new name').states.sleep > 1e6);
  });

  test(`threads too brief to be seen still count, by ${source}`, async (t) => {
    const { truth, summary } = await recordScene(t, 'mayflies', { prefix });
    assertWithin(summary.cpu, truth.process * 1e6, 0.06, 'CPU time of the process');
  });

  test(`a stopped job shows as stopped, and then as it was, by ${source}`, async (t) => {
    const job = await startWorkload(t, 'threads.py', [600, 4]);
    const wick = await startRecording(t, job.pid, { prefix });
    const everyThread = async (holds) => (await report([wick.file])).threads.every(holds);
    job.kill('SIGSTOP');
    await until(() => everyThread(({ states }) => states.stopped > 200_000));
    const stopped = (await dump([job.pid])).processes[0].stacks;
    assert.deepEqual([...new Set(stopped.map(({ state }) => state))], ['stopped']);
    const main = async () => (await report([wick.file])).threads.find((x) => x.tid === job.pid);
    const before = (await main()).states;
    job.kill('SIGCONT');
    await until(async () => (await main()).states.sleep > before.sleep + 200_000);
  });
}

test('CPU time stays true when switch records overflow', async (t) => {
  assertCpuIsTrue(await recordScene(t, 'ping_pong'), 0.08);
});

for (const version of ['3.9', '3.12', '3.15']) {
  const python = pythonOfVersion(version);
  const skip = !python && `no CPython ${version}; \`make pythons\` adds it`;
  test(`the GIL is found on ${version}`, { skip }, async (t) => {
    const { summary } = await recordScene(t, 'gil', { python });
    assert.ok(summary.states.gil > 200_000, JSON.stringify(summary.states));
  });
}

test('time during which Wick was suspended is not given to one stack', async (t) => {
  const job = await startWorkload(t, 'split.py', [600]);
  const wick = await startRecording(t, job.pid);
  wick.kill('SIGSTOP');
  await (await startWorkload(t, 'split.py', [0.6])).result();
  wick.kill('SIGCONT');
  await until(async () => {
    const stacks = await stacksOf(wick.file, 'wall');
    return weightOf(stacks, ([frame]) => frame === '(not sampled)') > 500_000;
  });
});

test('children of threads that have just started are found', async (t) => {
  assert.equal((await recordScene(t, 'children')).summary.processes.length, 9);
});

test('a low rate invents no thread', async (t) => {
  const job = await startWorkload(t, 'split.py', [600]);
  const wick = await startRecording(t, job.pid, { args: ['-r', 3] });
  await until(async () => (await report([wick.file])).ticks >= 4);
  await wick.stop();
  assert.deepEqual(
    (await report([wick.file])).threads.map(({ name }) => name),
    ['MainThread'],
  );
});

test('--thread records only the threads that match', async (t) => {
  const job = await startWorkload(t, 'threads.py', [600, 5]);
  const wick = await startRecording(t, job.pid, { args: ['--thread', 'worker-sleep-*'] });
  await wick.stop();
  const names = (await report([wick.file])).threads.map(({ name }) => name);
  assert.deepEqual(names.sort(), ['worker-sleep-0', 'worker-sleep-1']);
});
