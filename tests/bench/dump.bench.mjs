// How long does it take to print every stack of a Python job, from the command's start to its end?
import {
  DEEP,
  failureOf,
  forEachTarget,
  medianOf,
  NO_PEER,
  SPLIT,
  THREADS,
} from './support/contest.mjs';
import { QUICK } from './support/machine.mjs';
import { peersFor, pySpy, pySpyNonblocking, wick } from './support/profilers.mjs';
import { meanWithInterval } from './support/statistics.mjs';
import { allOf, atMost, Table } from './support/table.mjs';

const ROUNDS = QUICK ? 5 : 11;

function cellsOf(runs) {
  if (failureOf(runs)) return [failureOf(runs)];
  return ['wallSeconds', 'cpuSeconds'].map((key) => (1000 * medianOf(runs, key)).toFixed(1));
}

function noSlowerThan(theirs, ours) {
  const logarithms = ours.map((run, i) => Math.log(run.wallSeconds / theirs[i].wallSeconds));
  return atMost(meanWithInterval(logarithms), 0);
}

async function measure(table, { python, pid, label }) {
  const peers = peersFor(python);
  const runs = new Map([wick, ...peers].map((profiler) => [profiler, []]));
  for (let round = 0; round < ROUNDS; round++) {
    for (const [profiler, results] of runs) {
      if (!failureOf(results)) results.push(await profiler.dump(pid));
    }
  }
  const ours = runs.get(wick);
  if (failureOf(ours)) throw new Error(`wick dump ${failureOf(ours)}`);
  const readers = peers.filter((peer) => !failureOf(runs.get(peer)));
  const pySpies = readers.filter((peer) => [pySpy, pySpyNonblocking].includes(peer));
  const rivals = pySpies.length ? pySpies : readers;
  table.judged([...label, wick.name, ...cellsOf(ours)], {
    target: `no slower than ${pySpies.length ? 'py-spy' : 'the peers that read it'}`,
    verdict: allOf(...rivals.map((peer) => noSlowerThan(runs.get(peer), ours))),
    doubt: !rivals.length && NO_PEER,
  });
  for (const peer of peers) table.row(['', '', peer.name, ...cellsOf(runs.get(peer))]);
}

export default function () {
  const columns = { Python: 6, workload: 10, profiler: 18, ms: 7, 'CPU ms': 7 };
  const table = new Table('One dump of every stack', columns);
  return forEachTarget(table, [SPLIT, DEEP, THREADS], (target) => measure(table, target));
}
