// What does one sample of every thread cost the profiler, and is the rate really achieved?
import { scoped } from '../e2e/support/processes.mjs';
import { pythonOfVersion } from '../e2e/support/pythons.mjs';
import { QUICK, RATE_HZ, startTarget, UNTIL_KILLED } from './support/machine.mjs';
import { austin, benchProgram, PEERS, runMeasured, wick } from './support/profilers.mjs';
import { median, medianAndRange } from './support/statistics.mjs';
import { allOf, atLeast, atMost, Table } from './support/table.mjs';

const SECONDS = QUICK ? 1 : 5;
const ROUNDS = QUICK ? 1 : 3;
const VERSION = '3.13';
const LEAST_HZ = 0.99 * RATE_HZ;

const WORKLOADS = [
  { name: 'split.py', args: [], threads: 1, ofAustin: 1 },
  { name: 'deep.py', args: [500], threads: 1, ofAustin: 0.2 },
  { name: 'threads.py', args: [64], threads: 65, ofAustin: 0.2 },
];

function costOf({ failure, report, samples, cpuSeconds, peakRssBytes }, workload) {
  const ticks = report?.ticks ?? samples / workload.threads;
  return { failure, us: (cpuSeconds * 1e6) / ticks, hz: ticks / SECONDS, peakRssBytes };
}

function failureOf(runs) {
  return runs.find(({ failure }) => failure)?.failure;
}

function cellsOf(runs) {
  if (failureOf(runs)) return [failureOf(runs)];
  const { value, low, high } = medianAndRange(runs.map(({ us }) => us));
  return [
    `${value.toFixed(1)} (${low.toFixed(0)} to ${high.toFixed(0)})`,
    median(runs.map(({ hz }) => hz)).toFixed(0),
    (median(runs.map(({ peakRssBytes }) => peakRssBytes)) / 2 ** 20).toFixed(1),
  ];
}

function judge(table, workload, ours, austins) {
  const ratio = medianAndRange(ours.map(({ us }, round) => us / austins[round].us));
  const failure = failureOf(austins);
  table.judged(
    [workload.name, wick.name, ...cellsOf(ours), failure ? '' : ratio.value.toFixed(2)],
    {
      target: `at most ${workload.ofAustin} of Austin's, at ${LEAST_HZ} Hz or more`,
      verdict: allOf(
        atMost(ratio, workload.ofAustin),
        atLeast(medianAndRange(ours.map(({ hz }) => hz)), LEAST_HZ),
      ),
      doubt: failure && `Austin: ${failure}`,
    },
  );
}

// The profilers take turns within each round, so that a drift of the machine falls on all alike.
async function measure(t, table, python, workload) {
  const { pid } = await startTarget(t, python, workload.name, [UNTIL_KILLED, ...workload.args]);
  const runs = new Map([wick, ...PEERS].map((profiler) => [profiler, []]));
  for (let round = 0; round < ROUNDS; round++) {
    for (const [profiler, results] of runs) {
      const profile = await profiler.record(pid, { seconds: SECONDS, stacks: false });
      results.push(costOf(profile, workload));
    }
  }
  judge(table, workload, runs.get(wick), runs.get(austin));
  for (const peer of PEERS) table.row(['', peer.name, ...cellsOf(runs.get(peer))]);
}

async function measureWakeUp(t, table, python) {
  await startTarget(t, python, 'split.py');
  const count = RATE_HZ * SECONDS;
  const { cpuSeconds } = await runMeasured([benchProgram('wake_up'), RATE_HZ, count], SECONDS);
  table.row(['', 'a bare wake-up', ((cpuSeconds * 1e6) / count).toFixed(1)]);
}

export default async function () {
  const table = new Table(`The profiler's CPU per sample at ${RATE_HZ} Hz, Python ${VERSION}`, {
    workload: 10,
    profiler: 18,
    'µs (range)': 26,
    Hz: 5,
    'peak MiB': 8,
    "of Austin's": 11,
  });
  const python = pythonOfVersion(VERSION);
  if (!python) return table.judged([], { target: 'all', doubt: `${VERSION} is not installed` });
  for (const workload of WORKLOADS) await scoped((t) => measure(t, table, python, workload));
  await scoped((t) => measureWakeUp(t, table, python));
}
