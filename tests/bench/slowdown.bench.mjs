// How much slower does the target run while it is sampled?
//
// Python's speed differs more between processes and between minutes than any profiler changes it,
// so one process is compared with itself in short windows that alternate.
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { scoped } from '../e2e/support/processes.mjs';
import { defaultPython, pythonOfVersion } from '../e2e/support/pythons.mjs';
import { now, QUICK, RATE_HZ, startTarget } from './support/machine.mjs';
import { PEERS, wick } from './support/profilers.mjs';
import { atMost, signed, Table } from './support/table.mjs';
import { workLost } from './support/work-lost.mjs';

const WORKLOAD = fileURLToPath(new URL('support/metered.py', import.meta.url));
const WINDOWS = QUICK ? 5 : 100;
const PEER_WINDOWS = QUICK ? 5 : 25;
const WINDOW_SECONDS = 0.3;
// Left out of each window: the time that a profiler may take to attach.
const SETTLE_SECONDS = 0.15;
const SECONDS = SETTLE_SECONDS + WINDOW_SECONDS;

async function timedWindow(action) {
  const start = now();
  const result = await action();
  return { from: start + SETTLE_SECONDS, to: start + SECONDS, failure: result?.failure };
}

/** Pairs of windows, without and then with the profiler; or a failure. */
async function alternate(profiler, pid, count) {
  const pairs = [];
  for (let i = 0; i < count; i++) {
    const off = await timedWindow(() => sleep(SECONDS * 1000));
    const on = await timedWindow(() => profiler.record(pid, { seconds: SECONDS, stacks: false }));
    if (on.failure) return on;
    pairs.push([off, on]);
  }
  return { pairs };
}

async function measure(t, table, python, profiler) {
  const target = await startTarget(t, python, WORKLOAD, []);
  const count = profiler === wick ? WINDOWS : PEER_WINDOWS;
  const { pairs, failure } = await alternate(profiler, target.pid, count);
  if (failure) return table.row([profiler.name, failure]);
  target.kill('SIGTERM');
  const lost = workLost(pairs, (await target.result()).ends);
  const [value, low, high] = [lost.value, lost.low, lost.high].map((x) => `${signed(x, 1)}%`);
  const cells = [profiler.name, count, value, `${low} to ${high}`];
  if (profiler === wick) table.judged(cells, { target: 'under 2%', verdict: atMost(lost, 2) });
  else table.row(cells);
}

export default async function () {
  const python = pythonOfVersion('3.13') ?? defaultPython();
  const table = new Table(`Work that the target loses at ${RATE_HZ} Hz, Python ${python.release}`, {
    profiler: 18,
    windows: 7,
    lost: 7,
    '95% interval': 18,
  });
  for (const profiler of [wick, ...PEERS]) await scoped((t) => measure(t, table, python, profiler));
}
