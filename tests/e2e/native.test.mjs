// Native programs, recorded as an ordinary user unless a test says otherwise.
import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import test from 'node:test';
import { dump, PYTHON, report, untilSampled } from './support/cli.mjs';
import {
  compile,
  ORDINARY,
  openDir,
  perfRefusal,
  publicWick,
  startReady,
} from './support/native.mjs';
import {
  run,
  runWickOk,
  start,
  until,
  WICK,
  wickJson,
  workloadPath,
} from './support/processes.mjs';
import { pythons } from './support/pythons.mjs';
import { assertWithin, stacksOf, weightOf } from './support/sampling.mjs';

const has = (name) => (frames) => frames.some((frame) => `${frame} `.startsWith(`${name} `));
const shareOf = (stacks, matches) => weightOf(stacks, matches) / weightOf(stacks);

function assertShare(stacks, name, least, most = 1) {
  const share = shareOf(stacks, has(name));
  assert.ok(share >= least && share <= most, `${name} has ${share}, not ${least} to ${most}`);
}

test('native code', async (t) => {
  const [split, scenes] = await Promise.all(
    ['split.c', 'native_scenes.c'].map((s) => compile(t, s)),
  );
  const ordinaryWick = [...ORDINARY, publicWick(t)];
  const skip = await perfRefusal(ordinaryWick);

  /** Runs a job under wick: {file, stdout, stderr, stacks}. */
  async function launch(t, job, { args = [], wick = ordinaryWick } = {}) {
    const file = join(openDir(t), 'a.wick');
    const [command, ...words] = [...wick, 'record', '-o', file, ...args, '--', ...job];
    const result = await run(command, words, { input: '\n' });
    assert.equal(result.status, 0, result.stderr);
    return { ...result, file, stacks: await stacksOf(file) };
  }

  /** Attaches to a scene before it plays: {truth, file, stderr, stacks}. */
  async function attach(t, scene, { args = [], wick = ordinaryWick, meanwhile } = {}) {
    const job = await startReady(t, [...ORDINARY, scenes, ...scene]);
    const file = join(openDir(t), 'a.wick');
    const [command, ...words] = [...wick, 'record', '-p', job.pid, '-o', file, ...args];
    const recorder = start(t, command, words, { endWith: 'SIGTERM' });
    await untilSampled(file);
    job.process.stdin.end('\n');
    await meanwhile?.(recorder, job);
    const truth = await job.result();
    const { status, stderr } = await recorder.wait();
    assert.equal(status, 0, stderr);
    return { truth, file, stderr, stacks: await stacksOf(file) };
  }

  await t.test('stacks reach main without frame pointers, in true shares', { skip }, async (t) => {
    const { stdout, stacks, file } = await launch(t, [split, 1.5], { args: ['--types'] });
    const { share, cpu_s } = JSON.parse(stdout.split('\n')[1]);
    // A Wick that waits for a core drops samples, and a last sample in exit gets the periods that
    // are still owed. An unwinding that stops short shows as (truncated), and counts below.
    assertShare(stacks, '(unreadable stack)', 0, 0.25);
    assertShare(stacks, 'exit', 0, 0.03 / cpu_s);
    const others = ['(kernel)', '(unreadable stack)'];
    const user = stacks.filter(({ frames }) => !others.includes(frames[0]) && !has('exit')(frames));
    // Loading takes a few milliseconds, which count where the job gets little of a core.
    assertShare(user, 'main', 0.98 - 0.005 / cpu_s);
    const margin = 0.02 + 2 / Math.sqrt(weightOf(user) / 1000);
    for (const [name, part] of Object.entries(share)) {
      assertShare(user, name, part - margin, part + margin);
    }
    const { functions } = await wickJson(['types', '--json', file]);
    const hot = functions.find(({ name }) => name === 'hot_sixty');
    assert.deepEqual(
      [hot.kind, hot.arguments[0].name, hot.arguments[0].types[0].name, hot.returns[0].name],
      ['declared', 'n', 'uint64_t', 'void'],
    );
    const { stdout: text } = await runWickOk(['types', file]);
    assert.match(text, /^hot_sixty\(n: uint64_t\) -> void {2}# line \d+, declared$/m);
  });

  await t.test("Wick's own code before the exec is not the job's", { skip }, async (t) => {
    // A long search for the program keeps the forked child in Wick's code for many periods.
    const wick = ['env', `PATH=${'/none:'.repeat(15000)}${dirname(split)}`, WICK];
    const { stacks } = await launch(t, ['split', 0.1], { wick });
    assert.equal(weightOf(stacks, has('wk_launch_watched')), 0);
    assert.ok(weightOf(stacks, has('hot_sixty')) > 0);
  });

  await t.test('time in the kernel is not lost', { skip }, async (t) => {
    const { truth, stacks } = await attach(t, ['kernel', 0.8]);
    assertWithin(weightOf(stacks) / 1e6, truth.cpu_s, 0.03, 'CPU seconds');
    assertShare(stacks, '(kernel)', 0.38, 0.62);
    assertShare(stacks, 'work_for', 0.38, 0.62);
  });

  const unprivileged = skip || (process.getuid() !== 0 && 'it takes root');
  await t.test('with privilege it shows under its caller', { skip: unprivileged }, async (t) => {
    const { stacks } = await attach(t, ['kernel', 0.5], { wick: [WICK] });
    const share = shareOf(stacks, (frames) => has('read_zeros')(frames) && has('(kernel)')(frames));
    assert.ok(share > 0.35 && share < 0.6, `${share}`);
  });

  await t.test('the period does not lock on to periodic work', { skip }, async (t) => {
    assertShare((await attach(t, ['periodic', 0.6])).stacks, 'first_quarter', 0.15, 0.35);
  });

  await t.test('a deep stack is completed, and one past the limit says so', { skip }, async (t) => {
    const { stacks, file } = await attach(t, ['deep', 0.6]);
    const whole = stacks.filter(({ frames }) => has('far_past_the_copy')(frames));
    const depths = whole
      .filter(({ frames }) => has('work_for')(frames))
      .map(({ frames }) => frames.filter((frame) => frame === 'descend').length);
    assert.deepEqual([...new Set(depths)], [201]);
    assertShare(stacks, 'far_past_the_copy', 0.25, 0.55);
    assertShare(stacks, '(truncated)', 0.25, 0.7);
    assertShare(stacks, 'past_the_limit', 0, 0.03);
    assert.ok((await report([file])).truncated > 0);
  });

  await t.test('blocked threads have stacks and states, and no EINTR', { skip }, async (t) => {
    const { truth, file } = await attach(t, ['waiters', 0.3]);
    assert.equal(truth.interruptions, 0);
    const stacks = await stacksOf(file, 'wall');
    for (const [thread, caller, state] of [
      ['locker', 'wait_for_lock', '(waiting: lock)'],
      ['poller', 'wait_for_events', '(waiting: io)'],
      ['sleeper', 'nap', '(waiting: sleep)'],
    ]) {
      const own = stacks.filter((stack) => stack.thread.startsWith(thread));
      const share = shareOf(own, (frames) => has(caller)(frames) && frames.at(-1) === state);
      assert.ok(share > 0.3, `${thread}: ${JSON.stringify(own)}`);
    }
  });

  await t.test('a dump shows running threads too', { skip }, async (t) => {
    const job = await startReady(t, [scenes, 'waiters']);
    await until(async () => {
      const text = JSON.stringify(await dump([job.pid]));
      return ['wait_for_line', 'wait_for_lock', 'nap', 'work_for'].every((n) =>
        text.includes(`"${n}"`),
      );
    });
  });

  await t.test('500 threads fit the default limit on locked memory', { skip }, async (t) => {
    const { truth, stacks, file, stderr } = await attach(t, ['crowd', 2]);
    assert.doesNotMatch(stderr, /no stacks|not sampled|polled/);
    assert.ok((await report([file])).threads.length >= 501);
    assertWithin(weightOf(stacks) / 1e6, truth.cpu_s, 0.1, 'CPU seconds');
    assertShare(stacks, 'take_turn', 0.7);
  });

  await t.test('threads that are born later are sampled from their start', { skip }, async (t) => {
    const { truth, stacks } = await attach(t, ['births', 0.4]);
    assertWithin(weightOf(stacks, has('newcomer')) / 1e6, truth.cpu_s, 0.2, 'CPU seconds');
  });

  await t.test('a thread is still sampled after its events were reopened', { skip }, async (t) => {
    const { stacks } = await attach(t, ['chatter', 0.5]);
    assertWithin(weightOf(stacks, has('after_chatter')) / 1e6, 0.5, 0.2, 'CPU seconds');
  });

  await t.test('a signal handler shows under what it interrupted', { skip }, async (t) => {
    const { stacks } = await attach(t, ['handler', 0.2]);
    const share = shareOf(stacks, (frames) => /main;handler;.*;on_signal;/.test(frames.join(';')));
    assert.ok(share > 0.8, `${share}`);
  });

  await t.test('a library that is loaded later is named', { skip }, async (t) => {
    const { stacks } = await attach(t, ['library', 0.3]);
    assert.ok(
      shareOf(stacks, (frames) => has('late_library')(frames) && has('deflate')(frames)) > 0.7,
    );
  });

  await t.test('samples that the kernel had no room for count as dropped', { skip }, async (t) => {
    const meanwhile = async (recorder, job) => {
      recorder.kill('SIGSTOP');
      const cpuSeconds = async () =>
        (await run('cat', [`/proc/${job.pid}/schedstat`])).stdout.split(' ')[0] / 1e9;
      await until(async () => (await cpuSeconds()) > 0.4);
      recorder.kill('SIGCONT');
    };
    const { truth, stacks, file } = await attach(t, ['handler', 1], { meanwhile });
    assertWithin(weightOf(stacks) / 1e6, truth.cpu_s, 0.03, 'CPU seconds');
    assert.ok((await report([file])).dropped > 100, JSON.stringify(stacks));
    assertShare(stacks, '(kernel)', 0, 0.15);
  });

  await t.test('short-lived processes keep their CPU time, by program', { skip }, async (t) => {
    const script = `for i in $(seq 200); do /bin/true; done; ${split} 0.003; ${split} 0.3; times`;
    const { stdout, file, stacks } = await launch(t, ['bash', '-c', script]);
    const used = [...stdout.matchAll(/(\d+)m([\d.]+)s/g)].reduce((sum, m) => sum + Number(m[2]), 0);
    // What a process spends on its own teardown comes after the kernel's last report of it.
    assertWithin(weightOf(stacks) / 1e6, used, 0.25, 'CPU seconds');
    const names = (await report([file])).processes.map(({ name }) => name);
    assert.ok(names.length < 20 && names.includes('true') && names.includes('split'), `${names}`);
    assert.ok(weightOf(stacks, has('hot_sixty')) > 0);
  });

  await t.test("a Python job's children get no row for the time before their exec", async (t) => {
    const script = 'import subprocess\nfor _ in range(100): subprocess.run("true")';
    const { file } = await launch(t, [PYTHON, '-c', script], { wick: [WICK] });
    const runtimes = (await report([file])).processes.map(({ runtime }) => runtime);
    assert.equal(runtimes.filter((runtime) => runtime.startsWith('CPython')).length, 1);
  });

  /** Runs Python code, and returns the CPU time that was recorded over the kernel's. */
  async function partRecorded(t, code) {
    const script = `import os, resource, subprocess, time
${code}
time.sleep(0.6)
print(time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]))`;
    const { stdout, stacks } = await launch(t, [PYTHON, '-c', script], { wick: [WICK] });
    return weightOf(stacks) / 1e6 / Number(stdout);
  }

  await t.test("a Python job's briefest children keep their CPU time", async (t) => {
    const code = 'while sum(os.times()[2:4]) < 0.6: subprocess.run("true")';
    assertWithin(await partRecorded(t, code), 1, 0.12, 'part of the CPU time');
  });

  await t.test('a child that is reaped late counts once', async (t) => {
    const code = `child = subprocess.Popen(["${scenes}", "handler", "0.3"], stdout=subprocess.DEVNULL)
os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
time.sleep(0.6)
child.wait()`;
    assertWithin(await partRecorded(t, code), 1, 0.15, 'part of the CPU time');
  });

  const shared = pythons()
    .map(({ path, version }) => join(dirname(path), `../lib/libpython${version}.so.1.0`))
    .find(existsSync);
  const noLibrary = !shared && 'no interpreter here has a libpython';
  await t.test(
    'a process that loads CPython becomes a Python target',
    { skip: skip || noLibrary },
    async (t) => {
      const job = ['env', `PYTHONHOME=${join(shared, '../..')}`, scenes, 'embed', 1, shared];
      const { stacks } = await launch(t, job, { wick: [WICK] });
      assertShare(stacks, 'work_for', 0.15);
      assertShare(stacks, 'embedded', 0.4);
    },
  );

  const forbidden = [PYTHON, workloadPath('without_perf_events.py'), WICK];
  await t.test('without perf events, Wick says what to change and keeps the total', async (t) => {
    const { truth, stacks, stderr } = await attach(t, ['handler', 0.4], { wick: forbidden });
    assert.match(stderr, /native code gets no stacks: .*perf_event_paranoid.*--ptrace/);
    assertWithin(weightOf(stacks) / 1e6, truth.cpu_s, 0.1, 'CPU seconds');
    assertShare(stacks, '(not sampled)', 0.9);
  });

  await t.test('--ptrace gets stacks there, and the job ends as it would have', async (t) => {
    const job = [scenes, 'handler', 0.4];
    const { stacks, stderr } = await launch(t, job, { wick: forbidden, args: ['--ptrace'] });
    assert.doesNotMatch(stderr, /no stacks/);
    assertShare(stacks, 'on_signal', 0.6);
  });
});
