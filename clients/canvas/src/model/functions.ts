// A tree's time by function, or by line if that is how it is grouped.

import type { Comparison } from './compare';
import { type FlameTree, sumOutermost } from './flame-tree';
import { type Frame, isWaitingFrame } from './frames';
import { ROOT } from './paths';

export type FunctionOrder = 'name' | 'selfNs' | 'totalNs' | 'calls' | 'change';

/** Columns by frame. Self time has the time that the function itself waited. */
export type FunctionTimes = Record<'selfNs' | 'totalNs' | 'calls', Float64Array>;

export interface FunctionRow extends Record<keyof FunctionTimes, number> {
  /** Its index among the frames of the tree's paths. */
  index: number;
  frame: Frame;
  /** In a comparison: self time before, and how it has grown. */
  beforeNs: number;
  change: number;
}

export function functionTimes(tree: FlameTree): FunctionTimes {
  const { paths } = tree;
  const size = paths.frames.length;
  const [selfNs, calls] = [new Float64Array(size), new Float64Array(size)];
  for (let path = ROOT + 1; path < tree.selfNs.length; path++) {
    const owner = isWaitingFrame(paths.frame(path)) ? paths.parent(path) : path;
    selfNs[paths.frame(owner)] += tree.selfNs[path];
    calls[paths.frame(path)] += tree.calls[path];
  }
  return { selfNs, calls, totalNs: sumOutermost(tree, size, (path) => paths.frame(path)) };
}

export function listFunctions(tree: FlameTree, comparison?: Comparison): FunctionRow[] {
  const { selfNs, totalNs, calls } = functionTimes(tree);
  const before = comparison && functionTimes(comparison.before);
  const rows: FunctionRow[] = [];
  tree.paths.frames.forEach((frame, index) => {
    if (isWaitingFrame(index) || !(totalNs[index] || calls[index] || before?.totalNs[index]))
      return;
    const beforeNs = before?.selfNs[index] ?? 0;
    const change = selfNs[index] - beforeNs * (comparison?.scale ?? 1);
    rows.push({
      index,
      frame,
      selfNs: selfNs[index],
      totalNs: totalNs[index],
      calls: calls[index],
      beforeNs,
      change,
    });
  });
  return rows;
}

/** Names go from A to Z, and figures from the largest. */
export function sortFunctions(
  rows: FunctionRow[],
  order: FunctionOrder,
  reversed: boolean,
): FunctionRow[] {
  const { compare } = new Intl.Collator('en');
  const sorted = [...rows].sort((a, b) =>
    order === 'name'
      ? compare(a.frame.name, b.frame.name)
      : b[order] - a[order] || b.totalNs - a.totalNs,
  );
  return reversed ? sorted.reverse() : sorted;
}

export interface Neighbour {
  frame: Frame;
  ns: number;
}

/** A frame's direct callers and callees, with the time spent in those calls, the longest first. */
export function neighboursOf(
  tree: FlameTree,
  index: number,
): Record<'callers' | 'callees', Neighbour[]> {
  const { paths } = tree;
  const list = (keyOf: (path: number) => number): Neighbour[] => {
    const times = sumOutermost(tree, paths.frames.length, keyOf);
    return paths.frames
      .flatMap((frame, i) => (times[i] ? [{ frame, ns: times[i] }] : []))
      .sort((a, b) => b.ns - a.ns);
  };
  const callerOf = (path: number): number => paths.frame(paths.parent(path));
  return {
    callers: list((path) => (paths.frame(path) === index ? callerOf(path) : -1)),
    callees: list((path) => (callerOf(path) === index ? paths.frame(path) : -1)),
  };
}

export type LineTimes = Map<number, { selfNs: number; totalNs: number }>;

/** The lines of one file that have time, from a tree that is grouped by line. */
export function lineTimes(tree: FlameTree, file: string): LineTimes {
  const { paths } = tree;
  const lines = [
    ...new Set(paths.frames.filter((each) => each.file === file).map(({ line }) => line)),
  ];
  const keyOfLine = new Map(lines.map((line, key) => [line, key]));
  const keys = paths.frames.map((each) =>
    each.file === file ? (keyOfLine.get(each.line) ?? -1) : -1,
  );
  const totalNs = sumOutermost(tree, lines.length, (path) => keys[paths.frame(path)]);
  const selfNs = new Float64Array(lines.length);
  functionTimes(tree).selfNs.forEach((ns, frame) => {
    if (keys[frame] >= 0) selfNs[keys[frame]] += ns;
  });
  const times: LineTimes = new Map();
  lines.forEach((line, key) => {
    if (line && totalNs[key]) times.set(line, { selfNs: selfNs[key], totalNs: totalNs[key] });
  });
  return times;
}
