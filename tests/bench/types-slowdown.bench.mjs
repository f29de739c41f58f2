// How much more CPU time does a call-heavy job need while its types are collected?
//
// As in slowdown.bench.mjs, one process is compared with itself in windows that alternate. Each
// window is a new collection, so it includes the first and dearest rounds. A machine's speed
// drifts by more than the 3% in question, so the job also times a yardstick that no hook can slow.
import { scoped } from '../e2e/support/processes.mjs';
import { pythonOfVersion, VERSIONS } from '../e2e/support/pythons.mjs';
import { attach } from '../e2e/support/type-agent.mjs';
import { QUICK, startTarget } from './support/machine.mjs';
import { atMost, Table } from './support/table.mjs';
import { slowdownBetween, timedWindow, UNPARSE } from './support/unparse.mjs';

const MODES = [
  { flag: '--types', windows: QUICK ? 8 : 40, most: () => 1.03 },
  { flag: '--types=all', windows: QUICK ? 5 : 12, most: ({ minor }) => minor >= 12 && 1.5 },
];

function collect(pid, flag) {
  return scoped(async (t) => {
    const wick = await attach(t, pid, [flag, '--internal']);
    const window = await timedWindow();
    if (!(await wick.finish())['NodeVisitor.visit']) throw new Error('no types were collected');
    return window;
  });
}

async function measure(t, table, python, { flag, windows, most }) {
  const target = await startTarget(t, python, UNPARSE, []);
  const pairs = [];
  for (let i = 0; i < windows; i++)
    pairs.push([await timedWindow(), await collect(target.pid, flag)]);
  const { count, value, low, high } = await slowdownBetween(pairs, target);
  const cells = [
    python.version,
    flag,
    count,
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
