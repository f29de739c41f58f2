// Two daemons for half an hour. Clients come and go at both; at one, targets, children and threads
// do too.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect, connectRaw, fetchPage, sampled, viewUrl } from '../e2e/support/cdp.mjs';
import { connectDebugger } from '../e2e/support/debugging.mjs';
import { scoped, serveWick } from '../e2e/support/processes.mjs';
import { PYTHON, RUNTIMES, startJob } from './support/jobs.mjs';
import { seeded } from './support/seed.mjs';
import { usageOf } from './support/usage.mjs';

const MINUTES = Number(process.env.MINUTES || 30);
// Each gives four samples a second, so the live view's window is full after five minutes.
const IDLE_THREADS = 420;
// From the third quarter to the fourth. A leak at each attach would be dozens of descriptors.
const ALLOWED_GROWTH = { memoryKb: 2048, descriptors: 4, threads: 0, mappings: 16 };
// A recording keeps the row and the exact totals of every thread that it has seen.
const KB_FOR_A_THREAD = 4;
const FORMATS = ['wick', 'html', 'folded', 'pprof', 'cpuprofile'];

const random = seeded();

/** Attaches, uses the job as a client would, and detaches. */
async function visit(t, wick, { runtime, job }) {
  const client = await connectDebugger(t, wick);
  await client.send('Wick.attach', { pid: job.pid });
  await client.send('Wick.startCapture');
  await sleep(500 + random.below(1000));
  await client.send('Wick.dump', { pid: job.pid });
  if (runtime === PYTHON || runtime.name === 'Node') {
    await client.send('Profiler.startPreciseCoverage', { pid: job.pid });
    await client.send('Profiler.takePreciseCoverage');
    await client.send('Profiler.stopPreciseCoverage');
    const { result } = await client.send('Runtime.evaluate', { expression: '6 * 7', pid: job.pid });
    assert.equal(result.description, '42');
  }
  await client.send('Wick.stopCapture', { format: random.pick(FORMATS) });
  await client.send('Wick.detach', { pid: job.pid });
}

/** Clients that leave with work under way. */
async function passBy(t, wick) {
  const socket = await connectRaw(t, viewUrl(wick));
  const methods = ['Profiler.start', 'Tracing.start', 'Debugger.enable', 'Wick.getThreads'];
  if (random.below(10) === 0) methods.push('Wick.subscribe');
  for (const [id, method] of methods.entries()) socket.send(JSON.stringify({ id, method }));
  await socket.next();
  assert.equal((await fetchPage(wick, '/json/list')).status, 200);
}

/** The least of each figure in each quarter of the run: a leak raises it, and a passing need not. */
function floors(readings) {
  return [0, 1, 2, 3].map((quarter) => {
    const part = readings.filter((_, i) => Math.floor((4 * i) / readings.length) === quarter);
    const least = (name) => Math.min(...part.map((reading) => reading[name]));
    return Object.fromEntries(Object.keys(ALLOWED_GROWTH).map((name) => [name, least(name)]));
  });
}

test(`memory and descriptors stay flat for ${MINUTES} minutes`, async (t) => {
  const resident = await startJob(t, [...PYTHON.build(t), IDLE_THREADS, '--churn']);
  const guests = [];
  for (const runtime of RUNTIMES.filter(({ skip }) => !skip)) {
    guests.push({ runtime, job: await startJob(t, await runtime.build(t)) });
  }
  const wick = await serveWick(t, ['attach', resident.pid, '--rate', 200, '--types']);
  const steadyJob = await startJob(t, [...PYTHON.build(t), IDLE_THREADS]);
  const steady = await serveWick(t, ['attach', steadyJob.pid, '--rate', 200, '--types']);
  const watched = [
    ['Wick, with one job', steady],
    ['Wick, with changing jobs', wick],
    ...guests.map(({ runtime, job }) => [runtime.name, job]),
  ];
  const readings = watched.map(() => []);

  let rounds = 0;
  for (const end = performance.now() + MINUTES * 60_000; performance.now() < end; rounds++) {
    await scoped((round) => visit(round, wick, guests[rounds % guests.length]));
    await scoped((round) => passBy(round, wick));
    await scoped((round) => passBy(round, steady));
    await sleep(1000);
    for (const [i, [, child]] of watched.entries()) readings[i].push(usageOf(child.pid));
  }

  const { threads } = await (await connect(t, viewUrl(wick))).send('Wick.getThreads');
  const newInAQuarter = (threads.length - IDLE_THREADS) / 4;
  const grown = [];
  for (const [i, [who, child]] of watched.entries()) {
    const quarters = floors(readings[i]);
    for (const [name, allowed] of Object.entries(ALLOWED_GROWTH)) {
      const line = `${who}, ${name}: ${quarters.map((quarter) => quarter[name]).join(', ')}`;
      t.diagnostic(line);
      const forRows = child === wick && name === 'memoryKb' ? KB_FOR_A_THREAD * newInAQuarter : 0;
      if (quarters[3][name] - quarters[2][name] > allowed + forRows) grown.push(line);
    }
  }
  t.diagnostic(`${rounds} attaches, ${threads.length} threads`);
  await scoped(async (last) => sampled(await connect(last, viewUrl(wick)), 'main'));
  for (const each of [wick, steady]) assert.equal((await each.stop()).status, 0);
  for (const job of [resident, steadyJob, ...guests.map((guest) => guest.job)]) await job.finish();
  assert.deepEqual(grown, []);
});
