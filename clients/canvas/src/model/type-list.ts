// The rows of the Types view.

import type { FlameTree } from './flame-tree';
import { type Frame, isWaitingFrame } from './frames';
import { ROOT } from './paths';
import { frameMatcher } from './search';
import { isMixed, slotsOf, type TypedFunction } from './types';

export type TypeOrder = 'selfNs' | 'totalNs' | 'calls';

export interface TypeRow extends Record<TypeOrder, number> {
  typed: TypedFunction;
  frame: Frame;
  /** Some argument or result has had several types. */
  mixed: boolean;
}

const TYPE_PREFIX = /^\s*type:/i;

/** By frame, with the time that the function itself waited. */
function selfTimes({ recording: { paths, frames }, selfNs }: FlameTree): Float64Array {
  const times = new Float64Array(frames.length);
  for (let path = ROOT + 1; path < selfNs.length; path++) {
    const owner = isWaitingFrame(paths.frame(path)) ? paths.parent(path) : path;
    times[paths.frame(owner)] += selfNs[path];
  }
  return times;
}

/** By frame. A call inside another of the same function adds nothing. */
function totalTimes({ recording: { paths, frames }, totalNs }: FlameTree): Float64Array {
  const firstChild = new Uint32Array(totalNs.length);
  const nextSibling = new Uint32Array(totalNs.length);
  for (let path = ROOT + 1; path < totalNs.length; path++) {
    nextSibling[path] = firstChild[paths.parent(path)];
    firstChild[paths.parent(path)] = path;
  }
  const times = new Float64Array(frames.length);
  const openCalls = new Uint32Array(frames.length);
  let path = firstChild[ROOT];
  while (path !== ROOT) {
    if (openCalls[paths.frame(path)]++ === 0) times[paths.frame(path)] += totalNs[path];
    let next = firstChild[path];
    for (; next === ROOT && path !== ROOT; path = paths.parent(path)) {
      openCalls[paths.frame(path)]--;
      next = nextSibling[path];
    }
    path = next;
  }
  return times;
}

export function listTypes(tree: FlameTree, order: TypeOrder): TypeRow[] {
  const { types, frames } = tree.recording;
  const [selfNs, totalNs] = [selfTimes(tree), totalTimes(tree)];
  const rows = [...types.byFrame].flatMap(([frame, functions]) =>
    [...functions].map((typed) => ({
      typed,
      frame: frames[frame],
      selfNs: selfNs[frame],
      totalNs: totalNs[frame],
      calls: typed.calls,
      mixed: slotsOf(typed).some(([, slot]) => isMixed(slot)),
    })),
  );
  return rows.sort((a, b) => b[order] - a[order] || b.totalNs - a.totalNs || b.calls - a.calls);
}

/** The search of the flame graph, and after "type:" part of a type. */
export function filterTypes(rows: TypeRow[], query: string, onlyMixed: boolean): TypeRow[] {
  const kept = onlyMixed ? rows.filter((row) => row.mixed) : rows;
  if (!TYPE_PREFIX.test(query)) {
    const isMatch = frameMatcher(query);
    return isMatch ? kept.filter((row) => isMatch(row.frame)) : kept;
  }
  const part = query.replace(TYPE_PREFIX, '').trim().toLowerCase();
  const hasPart = (type: string): boolean => type.toLowerCase().includes(part);
  return kept.filter(({ typed }) =>
    slotsOf(typed).some(([, slot]) => [...slot.keys()].some(hasPart)),
  );
}
