// Sets Wick against its peers on the same Python processes.
import { scoped } from '../../e2e/support/processes.mjs';
import { pythonOfVersion } from '../../e2e/support/pythons.mjs';
import { startTarget, UNTIL_KILLED } from './machine.mjs';
import { wick } from './profilers.mjs';
import { median, medianAndRange } from './statistics.mjs';

const VERSIONS = ['3.13', '3.15'];

export const SPLIT = { name: 'split.py', args: [], threads: 1 };
export const DEEP = { name: 'deep.py', args: [500], threads: 1 };
export const THREADS = { name: 'threads.py', args: [64], threads: 65 };

/** Calls `measure({python, workload, pid, label})` with each workload running on each version. */
export async function forEachTarget(table, workloads, measure) {
  for (const version of VERSIONS) {
    const python = pythonOfVersion(version);
    if (!python) table.judged([version], { target: 'all', doubt: 'not installed' });
    for (const workload of python ? workloads : []) {
      await scoped(async (t) => {
        const args = [UNTIL_KILLED, ...workload.args];
        const { pid } = await startTarget(t, python, workload.name, args);
        await measure({ python, workload, pid, label: [version, workload.name] });
      });
    }
  }
}

export function ticksOf({ ticks, samples }, workload) {
  return ticks ?? samples / workload.threads;
}

export function failureOf(runs) {
  return runs.find(({ failure }) => failure)?.failure;
}

export function medianOf(runs, key) {
  return median(runs.map((run) => run[key]));
}

export function withRange(runs, key, digits) {
  const { value, low, high } = medianAndRange(runs.map((run) => run[key]));
  const range = runs.length > 1 ? ` (${low.toFixed(0)} to ${high.toFixed(0)})` : '';
  return value.toFixed(digits) + range;
}

// A peer that is so many times worse than the best one in the first round gets no other.
const OUT_OF_THE_RACE = 2;

/**
 * Runs the profilers in turns, so that a drift of the machine falls on all alike. The less the
 * `costOf` a run, the better. Gives each profiler's runs, and `best`: the best peer, if any.
 */
export async function takeTurns(peers, rounds, measure, costOf) {
  const runs = new Map([wick, ...peers].map((profiler) => [profiler, []]));
  const cost = (peer) => median(runs.get(peer).map(costOf));
  let racing = peers;
  for (let round = 0; round < rounds; round++) {
    for (const profiler of [wick, ...racing]) runs.get(profiler).push(await measure(profiler));
    racing = racing.filter((peer) => !failureOf(runs.get(peer))).sort((a, b) => cost(a) - cost(b));
    racing = racing.filter((peer) => round > 0 || cost(peer) < OUT_OF_THE_RACE * cost(racing[0]));
  }
  return { runs, best: racing[0] };
}

/** Wick's figure over the best peer's, round by round. */
export function ratioToBest({ runs, best }, key) {
  return medianAndRange(runs.get(wick).map((run, i) => run[key] / runs.get(best)?.[i][key]));
}

export const NO_PEER = 'no peer read this target';
