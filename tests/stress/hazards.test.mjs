// What profilers are known to get wrong, where no end-to-end test has the case.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { writeCallTrace, writeProfiledTrace } from '../bench/support/traces.mjs';
import { connect, sampled } from '../e2e/support/cdp.mjs';
import { report, untilSampled } from '../e2e/support/cli.mjs';
import { serveWick, start, startWick, tempDir, until } from '../e2e/support/processes.mjs';
import { startRecording } from '../e2e/support/sampling.mjs';
import {
  finishJob,
  hasWork,
  NATIVE,
  NODE,
  onEveryRuntime,
  PYTHON,
  pauseJob,
  startJob,
} from './support/jobs.mjs';
import { sized } from './support/seed.mjs';
import { family, stateOf } from './support/usage.mjs';

const untilWorkIsIn = (file) => until(async () => hasWork(await report([file])));

for (const [how, script] of Object.entries({ becomes: 'exec "$@"', forks: '"$@"; exit $?' })) {
  const body = async (t, _, command) => {
    const shell = start(t, 'sh', ['-c', `read go; ${script}`, 'sh', ...command]);
    const wick = await startRecording(t, shell.pid);
    shell.process.stdin.write('\n');
    await untilWorkIsIn(wick.file);
    await finishJob(shell);
    assert.equal((await wick.wait()).status, 0);
  };
  onEveryRuntime(`the pid is of a shell that later ${how} the job`, body, [PYTHON, NATIVE]);
}

test('a job under `npm run` is found', { skip: NODE.skip }, async (t) => {
  const cwd = tempDir(t);
  const scripts = {
    job: NODE.build(t)
      .map((word) => JSON.stringify(word))
      .join(' '),
  };
  writeFileSync(join(cwd, 'package.json'), JSON.stringify({ scripts }));
  const npm = ['npm', 'run', '--offline', '--no-update-notifier', '--logs-max=0', 'job'];
  const wick = startWick(t, ['record', '-o', 'npm.wick', '--', ...npm], { cwd });
  await untilSampled(join(cwd, 'npm.wick'));
  await untilWorkIsIn(join(cwd, 'npm.wick'));
  await finishJob(wick);
  assert.equal((await wick.wait()).status, 0);
});

onEveryRuntime('a target is still starting', async (t, _, [program, ...args]) => {
  for (let round = 0; round < sized(1, 10); round++) {
    const job = start(t, program, args);
    const wick = await startRecording(t, job.pid);
    await untilWorkIsIn(wick.file);
    await finishJob(job);
    assert.equal((await job.wait()).status, 0, job.stderr);
    assert.equal((await wick.wait()).status, 0);
  }
});

/** How often each thread but the first has left a core, once they all sleep. */
async function switchesOf(pid) {
  const tids = readdirSync(`/proc/${pid}/task`).filter((tid) => Number(tid) !== pid);
  await until(() => tids.every((tid) => stateOf(tid) === 'S'));
  return tids.map((tid) => readFileSync(`/proc/${tid}/status`, 'utf8').match(/.*_switches.*/g));
}

const leavesThemAsleep = async (t, runtime, command) => {
  const job = await startJob(t, [...command, 150]);
  // A Python thread that waits for the GIL sleeps too, so let each reach its own wait first.
  const idle = runtime === PYTHON ? 'Event.wait' : 'idle';
  const client = await connect(t, (await serveWick(t, ['attach', job.pid])).controlUrl);
  await sampled(client, idle, 150 * 500);
  const before = await switchesOf(job.pid);
  await sampled(client, idle, 150 * 500);
  await client.send('Wick.dump');
  assert.deepEqual(await switchesOf(job.pid), before);
  await job.finish();
};
onEveryRuntime('sampling wakes none of 150 threads', leavesThemAsleep, [PYTHON, NATIVE]);

const diesInPause = async (t, runtime, command) => {
  const supervisor = ['sh', '-c', '"$@"; echo "status $?"; exec sleep 600', 'sh', ...command];
  const { wick, client } = await pauseJob(t, runtime, supervisor);
  const isWorker = (pid) => readFileSync(`/proc/${pid}/cmdline`, 'utf8').startsWith(command[0]);
  process.kill(Number(family(wick.pid).find(isWorker)), 'SIGKILL');
  await wick.waitFor('stdout', /status 137/);
  await until(() => client.events('Debugger.resumed').length > 0);
  await client.refusal('Debugger.stepOver');
};
// A JVM that another program starts cannot be paused.
onEveryRuntime('a supervisor kills a worker that is paused', diesInPause, [PYTHON, NATIVE, NODE]);

for (const [member, write] of Object.entries({
  calls: writeCallTrace,
  samples: writeProfiledTrace,
})) {
  const megabytes = sized(6, 600);
  test(`a trace of ${megabytes} MB has all its ${member}`, async (t) => {
    const file = join(tempDir(t), 'large.json');
    const count = write(file, megabytes * 1e6);
    assert.equal((await report([file], { timeoutMs: 300_000 }))[member], count);
  });
}
