// When the stack changes faster than it can be read, are the stacks real, kept and unbiased?
import { scoped } from '../e2e/support/processes.mjs';
import { pythonOfVersion, VERSIONS } from '../e2e/support/pythons.mjs';
import { analyse, doubtOf } from './support/churn.mjs';
import { CORES, QUICK, startTarget, withRunningShare } from './support/machine.mjs';
import { peersFor, wick } from './support/profilers.mjs';
import { difference } from './support/statistics.mjs';
import { allOf, atMost, percent, signed, Table, within } from './support/table.mjs';

const SECONDS = QUICK ? 1 : 10;
const PEER_SECONDS = QUICK ? 0.5 : 3;
const TARGET = 'under 0.1%, under 1%, within 0.3, within 3';

function biasOf(result, oracle) {
  return {
    depth: difference(result.depth, oracle.depth),
    mainPoints: difference(result.mainPoints, oracle.mainPoints),
  };
}

function cellsOf(result, bias) {
  const withBias = (key, digits, unit) =>
    result[key].value.toFixed(digits) +
    unit +
    (bias ? ` (${signed(bias[key].value, digits)})` : '');
  return [
    result.samples,
    percent(result.impossible.value, 2),
    percent(result.dropped.value, 2),
    withBias('depth', 2, ''),
    withBias('mainPoints', 1, '%'),
  ];
}

// One process serves every profiler, since the split of time differs a little between processes.
async function measure(t, table, python) {
  const { pid } = await startTarget(t, python, 'churn.py');
  // On the target's own core, Wick can run only while the target does not.
  const oracle = analyse(await wick.record(pid, { seconds: SECONDS, cores: [CORES.target] }));
  table.row([python.release, 'oracle', ...cellsOf(oracle)]);

  const profile = await withRunningShare(pid, () => wick.record(pid, { seconds: SECONDS }));
  const result = analyse(profile);
  const bias = biasOf(result, oracle);
  table.judged(['', wick.name, ...cellsOf(result, bias)], {
    target: TARGET,
    verdict: allOf(
      atMost(result.impossible, 0.001),
      atMost(result.dropped, 0.01),
      within(bias.depth, -0.3, 0.3),
      within(bias.mainPoints, -3, 3),
    ),
    doubt: doubtOf(profile),
  });

  for (const peer of peersFor(python)) {
    const theirs = await peer.record(pid, { seconds: PEER_SECONDS });
    const seen = theirs.failure ? undefined : analyse(theirs);
    table.row(['', peer.name, ...(seen ? cellsOf(seen, biasOf(seen, oracle)) : [theirs.failure])]);
  }
}

export default async function () {
  const table = new Table('Stacks of churn.py, with the bias against the oracle in brackets', {
    Python: 8,
    profiler: 18,
    samples: 7,
    impossible: 10,
    dropped: 7,
    'chain depth': 12,
    "main's self": 13,
  });
  for (const version of VERSIONS) {
    const python = pythonOfVersion(version);
    if (python) await scoped((t) => measure(t, table, python));
    else table.judged([version], { target: TARGET, doubt: 'not installed' });
  }
}
