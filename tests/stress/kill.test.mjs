// Wick gets SIGKILL, and the job must not notice.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { constants, gunzipSync } from 'node:zlib';
import { report, types } from '../e2e/support/cli.mjs';
import { startWick, tempDir, until } from '../e2e/support/processes.mjs';
import { startRecording } from '../e2e/support/sampling.mjs';
import { finishJob, hasWork, onEveryRuntime, pauseJob, startJob } from './support/jobs.mjs';
import { seeded, sized } from './support/seed.mjs';
import { family, starvedMs, stateOf } from './support/usage.mjs';

const random = seeded();

/** When the last sample of a file that was cut off ends, as `Date.now` counts. */
function endOf(file) {
  const text = gunzipSync(readFileSync(file), { finishFlush: constants.Z_SYNC_FLUSH }).toString();
  const [header, ...batches] = text.split('\n').slice(0, -1).map(JSON.parse);
  let lastNs = 0;
  for (const { samples } of batches) {
    const ends = [];
    for (const [i, thread] of samples?.thread.entries() ?? []) {
      ends[thread] = (ends[thread] ?? 0) + (samples.skip[i] + samples.wall[i]) * samples.unitNs;
      lastNs = Math.max(lastNs, ends[thread]);
    }
  }
  return header.originUnixUs / 1e3 + lastNs / 1e6;
}

async function killRecording(t, job, args) {
  const wick = await startRecording(t, job.pid, { args });
  await until(async () => hasWork(await report([wick.file])));
  // A file that has no types yet is refused.
  if (args.includes('--types')) await until(() => types([wick.file]).then(hasWork, () => false));
  const starved = () => starvedMs(wick.pid) + starvedMs(job.pid);
  const before = starved();
  await sleep(1000 + random.below(1000));
  // No program can write while it is kept from running.
  const excusedMs = Math.max(0, starved() - before);
  const killedAt = Date.now();
  await wick.stop('SIGKILL');
  const lostMs = Math.round(killedAt - endOf(wick.file));
  t.diagnostic(`${lostMs} ms lost`);
  assert.ok(lostMs <= 1000 + excusedMs, `${lostMs} ms lost, of which ${excusedMs} are excused`);
  const summary = await report([wick.file]);
  assert.ok(summary.cutOff && hasWork(summary));
}

onEveryRuntime('Wick is killed while it samples or collects types', async (t, _, command) => {
  const job = await startJob(t, command);
  for (let round = 0; round < sized(1, 3); round++) {
    await killRecording(t, job, []);
    await killRecording(t, job, ['--types']);
  }
  await job.finish();
});

onEveryRuntime('Wick is killed at any moment of attaching', async (t, _, command) => {
  const job = await startJob(t, command);
  const args = ['record', '-p', job.pid, '-o', join(tempDir(t), 'killed.wick'), '--types'];
  for (let round = 0; round < sized(6, 60); round++) {
    const wick = startWick(t, args);
    await sleep(random.below(random.pick([30, 100, 500])));
    await wick.stop('SIGKILL');
  }
  await job.finish();
  assert.match(job.stdout, /^ready\n.*\n$/);
});

onEveryRuntime('Wick is killed in a pause', async (t, runtime, command) => {
  for (let round = 0; round < sized(1, 6); round++) {
    const { wick, client } = await pauseJob(t, runtime, command);
    if (round > 0) {
      const method = random.pick(['resume', 'stepOver', 'stepInto', 'stepOut']);
      client.send(`Debugger.${method}`).catch(() => {});
      await sleep(random.below(10));
    }
    const started = family(wick.pid);
    wick.kill('SIGKILL');
    await finishJob(wick);
    await wick.wait();
    const isOver = (pid) => [undefined, 'Z'].includes(stateOf(pid));
    await until(() => started.every(isOver), { what: 'all that Wick started to end' });
  }
});
