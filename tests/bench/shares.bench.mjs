// Do the shares of split.py's three functions match the workload's own CPU clock?
import { scoped, workloadPath } from '../e2e/support/processes.mjs';
import { pythonOfVersion, VERSIONS } from '../e2e/support/pythons.mjs';
import { CORES, pinnedTo, QUICK, startTarget } from './support/machine.mjs';
import { PEERS, recordWithWick } from './support/profilers.mjs';
import { exactly, sum } from './support/statistics.mjs';
import { atMost, percent, Table } from './support/table.mjs';

const SECONDS = QUICK ? 1 : 21;
const SAMPLES_NEEDED = 20_000;
const PEER_VERSION = '3.13';
const TARGET = 'within 1.5 points';

function compare({ stacks, samples }, truth) {
  const weightOf = (name) =>
    sum(stacks.filter(({ functions }) => functions.includes(name)).map(({ weight }) => weight));
  const names = Object.keys(truth.share);
  const total = sum(names.map(weightOf));
  const shares = names.map((name) => [weightOf(name) / total, truth.share[name]]);
  const points = 100 * Math.max(...shares.map(([seen, real]) => Math.abs(seen - real)));
  const pairs = shares.map(([seen, real]) => `${percent(seen)} / ${percent(real)}`);
  return { points, cells: [samples, ...pairs, points.toFixed(2)] };
}

// Wick starts the workload, since the workload's own figure covers its whole run.
async function measureWick(table, python) {
  const command = [...pinnedTo(CORES.target), python.path, workloadPath('split.py'), SECONDS];
  const profile = await recordWithWick(['--', ...command], { seconds: SECONDS });
  const { points, cells } = compare(profile, JSON.parse(profile.stdout.split('\n')[1]));
  table.judged([python.release, 'Wick', ...cells], {
    target: TARGET,
    verdict: atMost(exactly(points), 1.5),
    doubt: profile.samples < SAMPLES_NEEDED && `under ${SAMPLES_NEEDED} samples`,
  });
}

async function measurePeer(t, table, python, peer) {
  // The workload outlasts the peer a little, as a peer may lose its output to the target's exit.
  const target = await startTarget(t, python, 'split.py', [SECONDS + 0.3]);
  const profile = await peer.record(target.pid, { seconds: SECONDS });
  const cells = profile.failure ? [profile.failure] : compare(profile, await target.result()).cells;
  table.row([python.release, peer.name, ...cells]);
}

export default async function () {
  const table = new Table('Shares of split.py: seen / true', {
    Python: 8,
    profiler: 18,
    samples: 7,
    hot_sixty: 13,
    hot_thirty: 13,
    hot_ten: 13,
    'worst error': 11,
  });
  for (const version of VERSIONS) {
    const python = pythonOfVersion(version);
    if (python) await measureWick(table, python);
    else table.judged([version], { target: TARGET, doubt: 'not installed' });
  }
  const python = pythonOfVersion(PEER_VERSION);
  for (const peer of python ? PEERS : []) await scoped((t) => measurePeer(t, table, python, peer));
}
