// Stacks and types of running JVMs. Each version's checks share one, in order.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { dump, report, types } from './support/cli.mjs';
import {
  compileJava,
  JAVA_VERSIONS,
  JAVAS,
  javaOfVersion,
  recordJava,
  startJava,
  threadNames,
  untilAgentIsOff,
  untilSpent,
} from './support/javas.mjs';
import { runWickOk, until, workloadPath } from './support/processes.mjs';
import { stacksOf, weightOf } from './support/sampling.mjs';

const SOURCE = readFileSync(workloadPath('java/Scenes.java'), 'utf8').split('\n');
const HOT_LINE = SOURCE.findIndex((line) => line.includes('the hot line')) + 1;

const agentCopies = (pid) =>
  readFileSync(`/proc/${pid}/maps`, 'utf8').match(/r-xp.*wick-jvm/g)?.length ?? 0;

async function dumpsWithoutAnAgent(job) {
  const expected = ['Scenes.holdAndSleep', 'Scenes.enterMonitor', 'Scenes.park', 'Net.accept"'];
  await until(async () => {
    const text = JSON.stringify(await dump([job.pid]));
    return expected.every((name) => text.includes(name));
  });
  assert.equal(agentCopies(job.pid), 0);
  assert.ok(![...threadNames(job.pid).values()].includes('Attach Listener'));
}

async function countsTypes(t, job) {
  const [position, result] = [await job.ask('position'), await job.ask('types')];
  const wick = await recordJava(t, job.pid, ['--types=all']);
  assert.equal(await job.ask('types'), result);
  assert.notEqual(await job.ask('position'), position);
  await wick.stop();
  assert.equal(await job.ask('position'), position);

  const { functions } = await types([wick.file]);
  const counts = (list) => Object.fromEntries(list.map(({ name, count }) => [name, count]));
  const describe = functions.find(({ name }) => name === 'Scenes.describe');
  assert.deepEqual(
    describe.arguments.map((each) => [each.name, counts(each.types)]),
    [
      ['serial', { long: 400 }],
      ['shape', { Scenes$Square: 300, Scenes$Circle: 100 }],
      ['scale', { double: 400 }],
      ['label', { Scenes$$Lambda: 200, null: 200 }],
    ],
  );
  assert.deepEqual(counts(describe.returns), {
    Scenes$Circle: 100,
    'java.lang.StringBuilder': 100,
    'int[]': 100,
    null: 100,
  });
  const { stdout } = await runWickOk(['types', wick.file]);
  assert.match(stdout, /^java.lang.Integer Scenes\$Late.first\(java.util.ArrayList items\) /m);
}

async function survivesSigkill(t, job) {
  const position = await job.ask('position');
  await (await recordJava(t, job.pid, ['--types'])).stop('SIGKILL');
  await untilAgentIsOff(job.pid);
  assert.equal(await job.ask('position'), position);
  assert.equal(agentCopies(job.pid), 1);
}

async function assertWaits(file) {
  const stacks = await stacksOf(file, 'wall');
  for (const [thread, end] of [
    ['sleeping', /Scenes.holdAndSleep;java.lang.Thread.sleep.*;\(waiting: sleep\)$/],
    ['blocked on a monitor', /Scenes.enterMonitor;\(monitor\);\(waiting: lock\)$/],
    ['parked', /LockSupport.park;jdk.internal.misc.Unsafe.park;\(waiting: lock\)$/],
    ['accepting', /Scenes.accept;.*;\(waiting: io\)$/],
    ['main', /^Scenes.main;.*readBytes;\(waiting: io\)$/],
  ]) {
    const share = weightOf(stacks, (frames, name) => name === thread && end.test(frames.join(';')));
    assert.ok(share > 0, `${thread} among ${new Set(stacks.map((each) => each.thread)).size}`);
  }
}

async function samplesStacks(t, job, jdk) {
  const [waiter] = [...threadNames(job.pid)].find(([, name]) => name === 'accepting');
  const wakeUps = () => readFileSync(`/proc/${job.pid}/task/${waiter}/schedstat`, 'utf8');
  const before = wakeUps();
  // One version stands for containers, which have no perf events.
  const wick = await recordJava(t, job.pid, jdk.version === 21 ? ['--no-perf-events'] : []);
  job.process.stdin.write(`allocate\n${jdk.version < 21 ? 'inlined' : 'virtual'}\n`);
  await untilSpent(wick.file, 'Scenes.inner', 0.1);
  // On a busy machine one sample can carry 15 ms, which must not decide the share that is lost.
  await untilSpent(wick.file, 'Scenes.allocate', 1.5);
  assert.equal((await wick.stop()).status, 0);
  assert.equal(wakeUps(), before);
  await assertWaits(wick.file);

  const stacks = await stacksOf(wick.file);
  const inner = stacks.filter(({ frames }) => frames.includes('Scenes.inner'));
  for (const { frames, thread } of inner) {
    assert.deepEqual(frames.slice(-3), ['Scenes.inlined', 'Scenes.middle', 'Scenes.inner']);
    if (jdk.version >= 21) assert.equal(frames[0], '(virtual thread)');
    else assert.equal(thread, 'a thread with a long näme');
  }
  const { stdout } = await runWickOk(['convert', wick.file, '--format', 'folded', '-o', '-']);
  assert.ok(stdout.includes(`Scenes.inner (Scenes.java:${HOT_LINE})`));
  assert.match(stdout, /;Scenes\$\$Lambda\.run/);
  assert.doesNotMatch(stdout, /0x0|Lambda\$\d/);
  assert.match(stdout, /^GC Thread#0;\(garbage collection\) /m);
  assert.match(stdout, /^C2 CompilerThread.*;\(compiler\) /m);
  assert.doesNotMatch(stdout, /wick-agent/);

  const allocator = stacks.filter(({ thread }) => thread === 'allocator');
  const lost = weightOf(allocator, ([root]) => /^\((unreadable|native)/.test(root));
  assert.ok(lost < 0.02 * weightOf(allocator), `${lost} of ${weightOf(allocator)} has no stack`);
  const { functions } = await report([wick.file]);
  const { file, line } = functions.find(({ name }) => name === 'Scenes.inner');
  assert.deepEqual([file, line], ['Scenes.java', HOT_LINE]);
  await until(async () => JSON.stringify(await dump([job.pid])).includes('Scenes.inlined'));
}

test('a running JVM', { skip: !JAVAS.length && 'there is no JDK' }, async (outer) => {
  const classes = await compileJava(outer, 'Scenes');
  for (const version of JAVA_VERSIONS) {
    const jdk = javaOfVersion(version);
    const skip = !jdk && `there is no JDK ${version}; run \`make javas\``;
    await outer.test(`Java ${version}`, { skip }, async (t) => {
      const options = ['-Xmx64m', '-XX:+UseG1GC', '-cp', classes];
      const job = await startJava(t, [jdk.java, ...options, 'Scenes', 'waits']);
      await t.test('a dump needs no agent or signal', () => dumpsWithoutAnAgent(job));
      await t.test('types are exact, and stop restores the code', (s) => countsTypes(s, job));
      await t.test('the agent turns itself off after SIGKILL', (s) => survivesSigkill(s, job));
      await t.test('stacks have inlined frames, names and waits', (s) =>
        samplesStacks(s, job, jdk),
      );
      job.process.stdin.end();
      const { status, stdout } = await job.wait();
      assert.equal(status, 0);
      assert.match(stdout, /^((ready|position \d+|described 300 7)\n)+$/);
    });
  }
});
