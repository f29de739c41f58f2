import type { Category } from './frames';
import { ROOT } from './paths';
import type { Recording, ThreadChoice } from './recording';
import type { Clock } from './weights';

/** Columns indexed by path id. A path whose total is 0 is not part of the tree. */
export interface FlameTree {
  recording: Recording;
  selfNs: Float64Array;
  totalNs: Float64Array;
  /** Of the path's own function, never its callees; 0 when unknown. */
  calls: Float64Array;
}

export function buildFlameTree(
  recording: Recording,
  threads: ThreadChoice,
  clock: Clock,
): FlameTree {
  const { paths, weights } = recording;
  const selfNs = new Float64Array(paths.length);
  const calls = new Float64Array(paths.length);
  const included = recording.threads.map((thread) => recording.includes(threads, thread.id));
  for (let row = 0; row < weights.length; row++) {
    if (!included[weights.thread.cells[row]]) continue;
    const path = weights.path.cells[row];
    selfNs[path] += weights[clock].cells[row];
    calls[path] += weights.calls.cells[row];
  }
  const totalNs = selfNs.slice();
  for (let path = paths.length - 1; path > ROOT; path--) {
    totalNs[paths.parent(path)] += totalNs[path];
  }
  return { recording, selfNs, totalNs, calls };
}

/** The path itself, or its nearest ancestor that is part of the tree. */
export function nearestInTree(tree: FlameTree, path: number): number {
  let nearest = path;
  while (nearest !== ROOT && !tree.totalNs[nearest]) nearest = tree.recording.paths.parent(nearest);
  return nearest;
}

/** Self time by category. It adds up to the root's total. */
export function categoryTimes({ recording, selfNs }: FlameTree): Map<Category, number> {
  const times = new Map<Category, number>();
  for (let path = 0; path < selfNs.length; path++) {
    if (!selfNs[path]) continue;
    const category = path === ROOT ? 'unknown' : recording.frameAt(path).category;
    times.set(category, (times.get(category) ?? 0) + selfNs[path]);
  }
  return times;
}
