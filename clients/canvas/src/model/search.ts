import type { FlameTree } from './flame-tree';
import type { Frame } from './frames';
import { ROOT } from './paths';
import { textMatcher } from './pattern';

export interface Matches {
  /** By frame id: 1 if it matches. */
  frames: Uint8Array;
  /** How many boxes of the tree match. */
  count: number;
  /** The time under at least one match, so a match inside another adds nothing. */
  totalNs: number;
}

const FILE_PREFIX = /^\s*file:/i;

/** Finds a pattern in a name, or after "file:" in a path. A blank query is no search. */
export function frameMatcher(query: string): ((frame: Frame) => boolean) | undefined {
  const field = FILE_PREFIX.test(query) ? 'file' : 'name';
  const isMatch = textMatcher(query.replace(FILE_PREFIX, ''));
  return isMatch && ((frame) => frame.category !== 'root' && isMatch(frame[field]));
}

/** The results are gathered in an array, so that nothing new happens after the loop. */
function tally(frames: Uint8Array, { paths, totalNs }: FlameTree): Float64Array {
  const { parents, frameIds } = paths.columns;
  const covered = new Uint8Array(totalNs.length);
  const sums = new Float64Array(2);
  // It has no branches: the engine compiles the loop while it runs, and would start over at a new one.
  for (let path = ROOT + 1; path < totalNs.length; path++) {
    const match = frames[frameIds[path]];
    const underMatch = covered[parents[path]];
    covered[path] = match | underMatch;
    sums[0] += match & Number(totalNs[path] > 0);
    sums[1] += (match & ~underMatch) * totalNs[path];
  }
  return sums;
}

const latest = new WeakMap<FlameTree, Matches>();

/** A keystroke that changes no match gives the same object, so nothing is counted or drawn again. */
export function search(tree: FlameTree, query: string): Matches | undefined {
  const isMatch = frameMatcher(query);
  if (!isMatch) return undefined;
  const all = tree.paths.frames;
  const frames = new Uint8Array(all.length);
  const known = latest.get(tree);
  let isKnown = known !== undefined;
  for (let id = 0; id < all.length; id++) {
    frames[id] = isMatch(all[id]) ? 1 : 0;
    isKnown &&= known?.frames[id] === frames[id];
  }
  if (isKnown) return known;
  const [count, totalNs] = tally(frames, tree);
  latest.set(tree, { frames, count, totalNs });
  return latest.get(tree);
}
