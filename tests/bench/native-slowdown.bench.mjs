// How much slower does native code run while it is sampled? One process is compared with itself,
// in windows that alternate.
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { scoped, tempDir, WICK } from '../e2e/support/processes.mjs';
import { findProgram } from '../e2e/support/programs.mjs';
import { now, QUICK } from './support/machine.mjs';
import { startNative } from './support/native.mjs';
import { benchProgram, runMeasured } from './support/profilers.mjs';
import { atMost, signed, Table } from './support/table.mjs';
import { workLost } from './support/work-lost.mjs';

const WINDOWS = QUICK ? 3 : 25;
// Left out of each window: the time that a profiler may take to attach.
const SETTLE_SECONDS = 0.3;
const SECONDS = SETTLE_SECONDS + 0.4;
const MOST_LOST_BY_RATE = new Map([
  [1000, 4],
  [100, 1],
]);

const COMMANDS = {
  Wick: (pid, rate, file) => [WICK, 'record', '-p', pid, '-r', rate, '-d', SECONDS, '-o', file],
  perf: (pid, rate, file) => [
    ...['perf', 'record', '--call-graph', 'dwarf', '-F', rate, '-N', '-o', file],
    ...['-p', pid, '--', 'sleep', SECONDS],
  ],
};

async function timedWindow(action) {
  const start = now();
  await action();
  return { from: start + SETTLE_SECONDS, to: start + SECONDS };
}

async function measure(t, profiler, rate) {
  const target = await startNative(t, [benchProgram('metered')]);
  const command = COMMANDS[profiler](target.pid, rate, join(tempDir(t), 'a.wick'));
  const record = async () => {
    const { status, stderr } = await runMeasured(command, SECONDS);
    if (status !== 0) throw new Error(`${command.join(' ')}: ${stderr}`);
  };
  const pairs = [];
  for (let i = 0; i < WINDOWS; i++) {
    pairs.push([await timedWindow(() => sleep(SECONDS * 1000)), await timedWindow(record)]);
  }
  const ends = (await target.stop()).stdout.split('\n').map(Number);
  return workLost(pairs, ends);
}

export default async function () {
  const columns = { profiler: 8, Hz: 5, lost: 7, '95% interval': 18 };
  const table = new Table('Work that native code loses', columns);
  for (const [rate, most] of MOST_LOST_BY_RATE) {
    for (const profiler of findProgram('perf') ? ['Wick', 'perf'] : ['Wick']) {
      const lost = await scoped((t) => measure(t, profiler, rate));
      const [value, low, high] = [lost.value, lost.low, lost.high].map((x) => `${signed(x, 1)}%`);
      const cells = [profiler, rate, value, `${low} to ${high}`];
      if (profiler === 'perf') table.row(cells);
      else table.judged(cells, { target: `under ${most}%`, verdict: atMost(lost, most) });
    }
  }
}
