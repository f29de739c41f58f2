// Which JVMs get an agent, and what the others get instead.
import assert from 'node:assert/strict';
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { compileJava, JAVAS, recordJava, startJava, untilSpent } from './support/javas.mjs';
import { ROOT, run, runWickOk, start, startWick, tempDir, until } from './support/processes.mjs';

const childOf = (pid) => Number(readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8'));

async function assertLeftAlone(t, job, { pid = job.pid, args = [], reason }) {
  const file = join(tempDir(t), 'native.wick');
  const { stderr } = await runWickOk(['record', '-p', job.pid, '-d', 0.3, '-o', file, ...args]);
  assert.match(stderr, /sampled as native code: /);
  assert.match(stderr, reason);
  assert.doesNotMatch(readFileSync(`/proc/${pid}/maps`, 'utf8'), /wick-jvm/);
  assert.match(await job.ask('position'), /^position \d+$/);
  assert.doesNotMatch(job.stdout, /thread dump/);
}

test('reaching a JVM', { skip: !JAVAS.length && 'there is no JDK' }, async (outer) => {
  const classes = await compileJava(outer, 'Scenes');
  const java = (...options) => [JAVAS[0].java, '-Xmx64m', ...options, '-cp', classes, 'Scenes'];

  await outer.test('one with attaching disabled is not signalled', async (t) => {
    const job = await startJava(t, java('-XX:+DisableAttachMechanism'));
    await assertLeftAlone(t, job, { reason: /without -XX:\+DisableAttachMechanism/ });
  });

  await outer.test('nor is a child, or any under --no-inject', async (t) => {
    const shell = await startJava(t, ['sh', '-c', '"$@"; true', 'sh', ...java()]);
    const pid = childOf(shell.pid);
    await assertLeftAlone(t, shell, { pid, reason: new RegExp(`${pid} is a JVM.*give its pid`) });
    await assertLeftAlone(t, shell, { pid, args: ['-p', pid, '--no-inject'], reason: /forbids/ });
    assert.ok(!existsSync(`/tmp/.java_pid${pid}`));
  });

  await outer.test('one that is still starting is waited for', async (t) => {
    const pause = join(tempDir(t), 'paused');
    const options = ['-XX:+UnlockDiagnosticVMOptions', '-XX:+PauseAtStartup'];
    const [command, ...args] = java(...options, `-XX:PauseAtStartupFile=${pause}`);
    const job = start(t, command, args, { endWith: 'SIGTERM' });
    await until(() => existsSync(pause));
    const wick = startWick(t, ['record', '-p', job.pid, '-o', join(tempDir(t), 'out.wick')]);
    await wick.waitFor('stderr', /the JVM in process \d+ is starting/);
    rmSync(pause);
    await wick.waitFor('stderr', /loaded an agent/);
    await job.waitFor('stdout', /^ready\n$/);
  });

  const unshare = ['unshare', '--pid', '--net', '--fork', '--kill-child', '--mount-proc'];
  const canUnshare = (await run(unshare[0], [...unshare.slice(1), 'true'])).status === 0;
  const skip = !canUnshare && 'namespaces need root';
  await outer.test('one in namespaces of its own is reached', { skip }, async (t) => {
    const outside = await startJava(t, [...unshare, ...java('-XX:-UsePerfData'), 'inlined']);
    const wick = await recordJava(t, childOf(outside.pid));
    await untilSpent(wick.file, 'Scenes.inner', 0.02);
    outside.process.stdin.end();
    assert.equal((await outside.wait()).status, 0);
  });
});

test('without a JDK, make says that JVM support is left out', async (t) => {
  const build = tempDir(t);
  const args = [`BUILD=${build}`, 'JVM_INCLUDE=', join(build, 'daemon/runtimes/jvm/link.o')];
  const { status, stdout, stderr } = await run('make', args, { cwd: ROOT, env: { MAKEFLAGS: '' } });
  assert.equal(status, 0, stderr);
  assert.match(stdout, /JVM support is left out/);
});
