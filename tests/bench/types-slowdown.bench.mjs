// How much more CPU time does a call-heavy job need while its types are collected?
//
// As in slowdown.bench.mjs, one process is compared with itself in windows that alternate. Each
// window is a new collection, so it includes the first and dearest rounds. A machine's speed
// drifts by more than the 3% in question, so the job also times a yardstick that no hook can slow.
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { scoped } from '../e2e/support/processes.mjs';
import { pythonOfVersion, VERSIONS } from '../e2e/support/pythons.mjs';
import { attach } from '../e2e/support/type-agent.mjs';
import { now, QUICK, startTarget } from './support/machine.mjs';
import { meanWithInterval } from './support/statistics.mjs';
import { atMost, Table } from './support/table.mjs';

const WORKLOAD = fileURLToPath(new URL('support/unparse.py', import.meta.url));
const WINDOW_MS = 500;
const MODES = [
  { flag: '--types', windows: QUICK ? 8 : 40, most: () => 1.03 },
  { flag: '--types=all', windows: QUICK ? 5 : 12, most: ({ minor }) => minor >= 12 && 1.5 },
];

async function timedWindow() {
  const from = now();
  await sleep(WINDOW_MS);
  return { from, to: now() };
}

function collect(pid, flag) {
  return scoped(async (t) => {
    const wick = await attach(t, pid, [flag, '--internal']);
    const window = await timedWindow();
    if (!(await wick.finish())['NodeVisitor.visit']) throw new Error('no types were collected');
    return window;
  });
}

/** CPU time of the work over that of the yardstick, for the repeats that lie in the window. */
function costIn({ from, to }, ends) {
  const inside = ends.filter(([time]) => time >= from && time <= to);
  if (inside.length < 2) return Number.NaN;
  const [, total, yardstick] = inside.at(-1).map((clock, i) => clock - inside[0][i]);
  return (total - yardstick) / yardstick;
}

async function measure(t, table, python, { flag, windows, most }) {
  const target = await startTarget(t, python, WORKLOAD, []);
  const pairs = [];
  for (let i = 0; i < windows; i++)
    pairs.push([await timedWindow(), await collect(target.pid, flag)]);
  target.kill('SIGTERM');
  const { ends } = await target.result();
  const logarithms = pairs
    .map(([off, on]) => Math.log(costIn(on, ends) / costIn(off, ends)))
    .filter(Number.isFinite);
  const mean = meanWithInterval(logarithms);
  const [value, low, high] = [mean.value, mean.low, mean.high].map(Math.exp);
  const cells = [
    python.version,
    flag,
    logarithms.length,
    value.toFixed(3),
    `${low.toFixed(3)} to ${high.toFixed(3)}`,
  ];
  const limit = most(python);
  if (limit)
    table.judged(cells, { target: `at most ${limit}`, verdict: atMost({ low, high }, limit) });
  else table.row(cells);
}

export default async function () {
  const table = new Table('CPU time of ast.unparse with types collected, against without', {
    Python: 6,
    option: 11,
    windows: 7,
    ratio: 6,
    '95% interval': 14,
  });
  for (const mode of MODES) {
    for (const python of VERSIONS.map(pythonOfVersion).filter(Boolean)) {
      await scoped((t) => measure(t, table, python, mode));
    }
  }
}
