// What does one sample of every thread cost the profiler, and is the rate really achieved?
import {
  DEEP,
  failureOf,
  forEachTarget,
  medianOf,
  NO_PEER,
  ratioToBest,
  SPLIT,
  THREADS,
  takeTurns,
  ticksOf,
  withRange,
} from './support/contest.mjs';
import { QUICK, RATE_HZ } from './support/machine.mjs';
import { benchProgram, peersFor, perf, runMeasured, wick } from './support/profilers.mjs';
import { medianAndRange } from './support/statistics.mjs';
import { allOf, atLeast, atMost, Table } from './support/table.mjs';

const SECONDS = QUICK ? 1 : 5;
const BRIEF_SECONDS = QUICK ? 1 : 2;
const ROUNDS = QUICK ? 1 : 3;
const LEAST_HZ = 0.99 * RATE_HZ;
const MOST_MB = 16;

const WORKLOADS = [
  { ...SPLIT, ofBest: 0.5 },
  { ...DEEP, ofBest: 0.25 },
  { ...THREADS, ofBest: 0.1, judgesMemory: true },
];

// A dump stands in for the start-up of a recording.
async function measureRun(profiler, { pid, workload }, seconds) {
  const dump = await profiler.dump?.(pid);
  if (dump?.failure) return dump;
  const profile = await profiler.record(pid, { seconds, stacks: false });
  if (profile.failure) return profile;
  const ticks = ticksOf(profile, workload);
  return {
    us: (profile.cpuSeconds * 1e6) / ticks,
    steadyUs: dump && ((profile.cpuSeconds - dump.cpuSeconds) * 1e6) / ticks,
    hz: ticks / seconds,
    mb: profile.peakRssBytes / 1e6,
  };
}

function cellsOf(runs) {
  if (failureOf(runs)) return [failureOf(runs)];
  return [
    withRange(runs, 'us', 1),
    runs[0].steadyUs === undefined ? '' : medianOf(runs, 'steadyUs').toFixed(1),
    medianOf(runs, 'hz').toFixed(0),
    medianOf(runs, 'mb').toFixed(1),
  ];
}

function judge(table, { label, workload }, contest) {
  const ours = contest.runs.get(wick);
  const [whole, steady] = ['us', 'steadyUs'].map((key) => ratioToBest(contest, key));
  const ratios = contest.best ? `${whole.value.toFixed(2)}, ${steady.value.toFixed(2)}` : '';
  const rangeOf = (key) => medianAndRange(ours.map((run) => run[key]));
  const doubt = !contest.best && NO_PEER;
  table.judged([...label, wick.name, ...cellsOf(ours), ratios], {
    target: `at most ${workload.ofBest} of the best peer's, at ${LEAST_HZ} Hz or more`,
    verdict: allOf(atMost(whole, workload.ofBest), atLeast(rangeOf('hz'), LEAST_HZ)),
    doubt,
  });
  table.judged([], {
    target: 'the same, less start-up',
    verdict: atMost(steady, workload.ofBest),
    doubt,
  });
  if (workload.judgesMemory) {
    table.judged([], { target: `under ${MOST_MB} MB`, verdict: atMost(rangeOf('mb'), MOST_MB) });
  }
}

async function measureWakeUp() {
  const count = RATE_HZ * BRIEF_SECONDS;
  const command = [benchProgram('wake_up'), RATE_HZ, count];
  return ((await runMeasured(command, BRIEF_SECONDS)).cpuSeconds * 1e6) / count;
}

async function measure(table, target) {
  const peers = peersFor(target.python);
  const measureOne = (profiler) => measureRun(profiler, target, SECONDS);
  const contest = await takeTurns(peers, ROUNDS, measureOne, ({ steadyUs }) => steadyUs);
  judge(table, target, contest);
  for (const peer of peers) table.row(['', '', peer.name, ...cellsOf(contest.runs.get(peer))]);
  table.row(['', '', perf.name, ...cellsOf([await measureRun(perf, target, BRIEF_SECONDS)])]);
  table.row(['', '', 'a bare wake-up', (await measureWakeUp()).toFixed(1)]);
}

export default function () {
  const table = new Table(`The profiler's CPU per sample at ${RATE_HZ} Hz`, {
    Python: 6,
    workload: 10,
    profiler: 18,
    'µs (range)': 22,
    'less start-up': 13,
    Hz: 5,
    'peak MB': 7,
    "of the best's": 13,
  });
  return forEachTarget(table, WORKLOADS, (target) => measure(table, target));
}
