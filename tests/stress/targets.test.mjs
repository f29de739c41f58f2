// Targets that end, exec, fork, stop or crowd in the middle of a sample.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect, sampled } from '../e2e/support/cdp.mjs';
import { assertRefused, dump, report, untilSampled } from '../e2e/support/cli.mjs';
import {
  run,
  serveWick,
  start,
  startWick,
  startWorkload,
  tempDir,
  until,
  WICK,
} from '../e2e/support/processes.mjs';
import { defaultPython, pythons } from '../e2e/support/pythons.mjs';
import { startRecording } from '../e2e/support/sampling.mjs';
import { NATIVE, onEveryRuntime, PYTHON, startJob, workload } from './support/jobs.mjs';
import { seeded, sized } from './support/seed.mjs';
import { openFiles, stateOf, usageOf } from './support/usage.mjs';

const random = seeded();
const SCENES = workload('restless_processes.py');
const names = ({ functions }) => functions.map(({ name }) => name);

/** Waits for a recording to end well, and gives its report. */
async function finished(wick) {
  const { status, stderr } = await wick.wait();
  assert.equal(status, 0, stderr);
  const summary = await report([wick.file, '--clock', 'wall']);
  assert.equal(summary.cutOff, false);
  return summary;
}

onEveryRuntime('a target ends or is killed at any moment', async (t, _, command) => {
  for (let round = 0; round < sized(2, 20); round++) {
    const job = await startJob(t, command);
    const file = join(tempDir(t), 'ended.wick');
    const wick = startWick(t, ['record', '-p', job.pid, '-o', file, '--types']);
    await sleep(random.below(random.pick([30, 100, 600])));
    await (round % 2 ? job.stop('SIGKILL') : job.finish());
    const { status, stderr } = await wick.wait();
    // It may have ended before Wick had it, or before it had an agent.
    if (status === 0) assert.equal((await report([file])).cutOff, false);
    else assert.deepEqual([status, /^wick: .*(process|pid) \d+/m.test(stderr)], [2, true], stderr);
  }
});

onEveryRuntime('a target is stopped and continued, and only by its user', async (t, _, command) => {
  const job = await startJob(t, command);
  const wick = await startRecording(t, job.pid, { args: ['--types'] });
  for (let round = 0; round < sized(30, 300); round++) {
    job.kill(round % 2 ? 'SIGCONT' : 'SIGSTOP');
    await sleep(random.below(30));
  }
  job.kill('SIGSTOP');
  await until(async () => (await report([wick.file])).states.stopped > 0);
  wick.kill();
  await wick.wait();
  assert.equal((await report([wick.file])).cutOff, false);
  assert.ok((await dump([job.pid])).processes[0].stacks.length > 0);
  await until(() => stateOf(job.pid) === 'T');
  job.kill('SIGCONT');
  await job.finish();
});

for (const args of [[], ['--types'], ['--no-perf-events'], ['--native']]) {
  const skip = args.includes('--native') && NATIVE.skip;
  test(`a target is followed through a chain of execs ${args}`, { skip }, async (t) => {
    const job = await startWorkload(t, SCENES, ['execs', sized(6, 60)]);
    const wick = await startRecording(t, job.pid, { args });
    job.process.stdin.write('\n');
    await until(async () => names(await report([wick.file, '--clock', 'wall'])).includes('arrive'));
    job.process.stdin.end();
    assert.deepEqual([(await job.wait()).status, job.stderr], [0, '']);
    const { status, stderr } = await wick.wait();
    assert.ok([0, args.includes('--types') && 2].includes(status), stderr);
    assert.equal((await report([wick.file])).cutOff, false);
  });
}

test('a fork storm leaves Wick bounded, and takes no source from a live target', async (t) => {
  const storm = await startWorkload(t, SCENES, ['storm', sized(600, 4000)]);
  const job = await startJob(t, PYTHON.build(t));
  const wick = await serveWick(t, ['attach', storm.pid, job.pid]);
  const client = await connect(t, wick.controlUrl);
  await sampled(client, 'begin');
  const before = usageOf(wick.pid);
  storm.process.stdin.end('\n');
  assert.equal((await storm.wait({ timeoutMs: 300_000 })).status, 0);
  const live = async () =>
    (await client.send('Wick.getThreads')).processes.filter(({ endNs }) => endNs === undefined);
  await until(async () => (await live()).length === 1);
  t.diagnostic(`${(await client.send('Wick.getThreads')).processes.length} processes were seen`);
  // The roots of the last 256 stay open, for their sources, and so do the few programs that they ran.
  const isBounded = () => usageOf(wick.pid).descriptors <= before.descriptors + 256 + 16;
  await until(isBounded).catch(() => assert.fail(openFiles(wick.pid).join('\n')));

  const late = join(tempDir(t), 'late.py');
  await run('cp', [PYTHON.source, late]);
  const expression = `threading.Thread(target=eval, args=(compile("ended.wait()", "${late}", "eval"), globals())).start()`;
  await client.send('Runtime.evaluate', { expression, pid: job.pid });
  await client.send('Debugger.enable');
  const { scriptId } = await until(async () => {
    await client.send('Wick.getFlameTree', { clock: 'wall' });
    await client.send('Debugger.enable');
    return client.events('Debugger.scriptParsed').find(({ url }) => url.endsWith('late.py'));
  });
  const { scriptSource } = await client.send('Debugger.getScriptSource', { scriptId });
  assert.equal(scriptSource, readFileSync(late, 'utf8'));
  await job.finish();
});

test('targets that follow one another share their modules', { skip: NATIVE.skip }, async (t) => {
  const command = await NATIVE.build(t);
  const wick = await serveWick(t, ['serve']);
  const client = await connect(t, wick.controlUrl);
  for (let round = 0; round < 3; round++) {
    const job = await startJob(t, command);
    await client.send('Wick.attach', { pid: job.pid });
    await sampled(client, 'main', 10);
    await client.send('Wick.detach', { pid: job.pid });
    await job.finish();
  }
  assert.equal(openFiles(wick.pid).filter((path) => path === command[0]).length, 1);
});

for (const runtime of [PYTHON, NATIVE]) {
  test(`${runtime.name}: 1,000 threads are all seen`, { skip: runtime.skip }, async (t) => {
    const job = await startJob(t, [...(await runtime.build(t)), 1000]);
    const count = usageOf(job.pid).threads;
    const [{ stacks }] = (await dump([job.pid])).processes;
    assert.equal(stacks.flatMap(({ threads }) => threads).length, count);
    for (const prefix of [[], ['prlimit', '--nofile=1024']]) {
      const wick = await startRecording(t, job.pid, { prefix });
      const idle = runtime === PYTHON ? 'Event.wait' : 'idle';
      const waiting = ({ threads }) => threads.filter((each) => names(each).includes(idle)).length;
      await until(async () => waiting(await report([wick.file, '--clock', 'wall'])) === 1000);
      wick.kill();
      await finished(wick);
    }
    await job.finish();
  });
}

test('a zombie is refused, and a target that becomes one has ended', async (t) => {
  const forks = 'import os, time\npid = os.fork()\nif pid: print(pid, flush=True)\ntime.sleep(600)';
  const parent = start(t, defaultPython().path, ['-c', forks]);
  const pid = Number((await parent.waitFor('stdout', /\d+\n/))[0]);
  const wick = await startRecording(t, pid);
  process.kill(pid, 'SIGKILL');
  await finished(wick);
  await until(() => stateOf(pid) === 'Z');
  await assertRefused(['dump', pid], /has already exited/);
  await assertRefused(['record', '-p', pid, '-o', wick.file], /has already exited/);
});

test('a process that takes the pid of a target is not taken for it', async (t) => {
  // With the same addresses in both, whatever Wick knows of the first would fit the second.
  const prefix = ['unshare', '--map-root-user', '--pid', '--fork', '--mount-proc', 'setarch', '-R'];
  if ((await run(prefix[0], [...prefix.slice(1), 'true'])).status !== 0) {
    return t.skip('this user cannot make namespaces');
  }
  for (const args of [[], ['--no-perf-events']]) {
    const file = join(tempDir(t), 'reused.wick');
    const command = ['reuse', WICK, 'record', '-o', file, ...args];
    const scene = await startWorkload(t, SCENES, command, { prefix });
    await untilSampled(file);
    await until(async () => names(await report([file, '--clock', 'wall'])).includes('original'));
    scene.process.stdin.end('\n');
    assert.ok(!names(await finished(Object.assign(scene, { file }))).includes('successor'));
  }
});

const shared = pythons().find((python) => python.shared);
const skip = !shared && 'no CPython here has a libpython';
test('of several mapped interpreters, the one that runs is read', { skip }, async (t) => {
  const program = `
import ctypes, mmap, shutil, sys
library = next(line.split()[-1] for line in open("/proc/self/maps") if "/libpython3" in line)
unused = ctypes.CDLL(shutil.copy(library, "."))
with open(library, "rb") as file:
    data = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
def nap(): input("ready\\n")
nap()`;
  const job = await startJob(t, [shared.path, '-c', program], { cwd: tempDir(t) });
  const [{ stacks }] = (await dump([job.pid])).processes;
  assert.equal(stacks[0].frames[0].name, 'nap');
});
