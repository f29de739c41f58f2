import { type Category, RUNNING } from './frames';
import { type Paths, ROOT } from './paths';
import type { Clock } from './recording';
import type { StackPaths } from './shape';
import type { Sums } from './sums';

/** Columns indexed by path id. A path whose total is 0, or that is newer, is not in the tree. */
export interface FlameTree {
  paths: Paths;
  selfNs: Float64Array;
  totalNs: Float64Array;
  /** Of the path's own function, never its callees; 0 when unknown. */
  calls: Float64Array;
}

export function treeOfSelfTimes(
  paths: Paths,
  selfNs: Float64Array,
  calls: Float64Array = new Float64Array(selfNs.length),
): FlameTree {
  const totalNs = selfNs.slice();
  for (let path = totalNs.length - 1; path > ROOT; path--) {
    totalNs[paths.parent(path)] += totalNs[path];
  }
  return { paths, selfNs, totalNs, calls };
}

export function buildFlameTree(sums: Sums, stackPaths: StackPaths, clock: Clock): FlameTree {
  const { paths } = stackPaths.shaper;
  const pathOf = stackPaths.cells;
  const columns = clock === 'cpu' ? [sums.cpu] : sums.wall;
  const visit = (take: (path: number, ns: number) => void, firstState: number): void => {
    columns.forEach((times, state) => {
      if (!times || state < firstState) return;
      for (let stack = 0; stack < times.length; stack++) {
        if (!times[stack]) continue;
        take(state === RUNNING ? pathOf[stack] : paths.child(pathOf[stack], state), times[stack]);
      }
    });
  };
  // Waiting leaves must exist before the columns can be sized.
  visit(() => {}, RUNNING + 1);
  const selfNs = new Float64Array(paths.length);
  visit((path, ns) => {
    selfNs[path] += ns;
  }, RUNNING);
  const calls = new Float64Array(paths.length);
  for (let stack = 0; stack < sums.calls.length; stack++) {
    if (sums.calls[stack] && paths.frameAt(pathOf[stack]).id === stackPaths.functionOf(stack)) {
      calls[pathOf[stack]] += sums.calls[stack];
    }
  }
  return treeOfSelfTimes(paths, selfNs, calls);
}

/** The path itself, or its nearest ancestor that is part of the tree. */
export function nearestInTree({ paths, totalNs }: FlameTree, path: number): number {
  let nearest = path;
  while (nearest !== ROOT && !totalNs[nearest]) nearest = paths.parent(nearest);
  return nearest;
}

/** Self time by category. It adds up to the root's total. */
export function categoryTimes({ paths, selfNs }: FlameTree): Map<Category, number> {
  const byFrame = new Float64Array(paths.frames.length);
  for (let path = 0; path < selfNs.length; path++) byFrame[paths.frame(path)] += selfNs[path];
  const times = new Map<Category, number>();
  byFrame.forEach((ns, frame) => {
    const category = frame === 0 ? 'unknown' : paths.frames[frame].category;
    if (ns) times.set(category, (times.get(category) ?? 0) + ns);
  });
  return times;
}

/**
 * Sums the total time of paths by a key below `size`; -1 is no key. A path inside another with the
 * same key adds nothing, so recursion is counted once.
 */
export function sumOutermost(
  { paths, totalNs }: FlameTree,
  size: number,
  keyOf: (path: number) => number,
): Float64Array {
  const firstChild = new Uint32Array(totalNs.length);
  const nextSibling = new Uint32Array(totalNs.length);
  const keys = new Int32Array(totalNs.length);
  for (let path = ROOT + 1; path < totalNs.length; path++) {
    if (!totalNs[path]) continue;
    nextSibling[path] = firstChild[paths.parent(path)];
    firstChild[paths.parent(path)] = path;
    keys[path] = keyOf(path);
  }
  const times = new Float64Array(size);
  const open = new Uint32Array(size);
  let path = firstChild[ROOT];
  while (path !== ROOT) {
    if (keys[path] >= 0 && open[keys[path]]++ === 0) times[keys[path]] += totalNs[path];
    let next = firstChild[path];
    for (; next === ROOT && path !== ROOT; path = paths.parent(path)) {
      if (keys[path] >= 0) open[keys[path]]--;
      next = nextSibling[path];
    }
    path = next;
  }
  return times;
}
