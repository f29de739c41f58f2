// How fast can a profiler sample with a core to itself, and are its stacks still real then?
import { analyse, doubtOf } from './support/churn.mjs';
import {
  DEEP,
  failureOf,
  forEachTarget,
  NO_PEER,
  ratioToBest,
  SPLIT,
  THREADS,
  takeTurns,
  ticksOf,
  withRange,
} from './support/contest.mjs';
import { QUICK, withRunningShare } from './support/machine.mjs';
import { peersFor, wick } from './support/profilers.mjs';
import { atLeast, atMost, percent, Table } from './support/table.mjs';

// The most that Wick accepts.
const ASKED_HZ = 1_000_000;
const SECONDS = 1;
const ROUNDS = QUICK ? 1 : 3;
const CHURN = { name: 'churn.py', args: [], threads: 1 };

async function measureRate(table, { python, workload, pid, label }) {
  const peers = peersFor(python);
  async function measureOne(profiler) {
    const options = { seconds: SECONDS, rateHz: ASKED_HZ, stacks: false };
    const profile = await profiler.record(pid, options);
    return { failure: profile.failure, hz: ticksOf(profile, workload) / SECONDS };
  }
  const contest = await takeTurns(peers, ROUNDS, measureOne, ({ hz }) => 1 / hz);
  const cellOf = (runs) => failureOf(runs) ?? withRange(runs, 'hz', 0);
  table.judged([...label, wick.name, cellOf(contest.runs.get(wick))], {
    target: "above every peer's",
    verdict: atLeast(ratioToBest(contest, 'hz'), 1),
    doubt: !contest.best && NO_PEER,
  });
  for (const peer of peers) table.row(['', '', peer.name, cellOf(contest.runs.get(peer))]);
}

function cellsOf(profile) {
  if (profile.failure) return [profile.failure];
  const { impossible, dropped } = analyse(profile);
  const hz = ticksOf(profile, CHURN) / SECONDS;
  return [hz.toFixed(0), percent(impossible.value, 3), percent(dropped.value, 2)];
}

async function measureStacks(table, { python, pid, label }) {
  const options = { seconds: SECONDS, rateHz: ASKED_HZ };
  const ours = await withRunningShare(pid, () => wick.record(pid, options));
  table.judged([...label, wick.name, ...cellsOf(ours)], {
    target: 'under 0.1% impossible',
    verdict: atMost(analyse(ours).impossible, 0.001),
    doubt: doubtOf(ours),
  });
  for (const peer of peersFor(python)) {
    table.row(['', '', peer.name, ...cellsOf(await peer.record(pid, options))]);
  }
}

export default function () {
  const table = new Table(`The rate reached when ${ASKED_HZ} Hz is asked for`, {
    Python: 6,
    workload: 10,
    profiler: 18,
    'Hz (range)': 25,
    impossible: 10,
    dropped: 7,
  });
  return forEachTarget(table, [SPLIT, DEEP, THREADS, CHURN], (target) =>
    (target.workload === CHURN ? measureStacks : measureRate)(table, target),
  );
}
