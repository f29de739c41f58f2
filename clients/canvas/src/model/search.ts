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

function tallyMatches(matches: Matches, { paths, totalNs }: FlameTree): void {
  const { parents, frameIds } = paths.columns;
  const { frames } = matches;
  const covered = new Uint8Array(totalNs.length);
  // It has no branches: the engine compiles the loop while it runs, and would start over at a new one.
  for (let path = ROOT + 1; path < totalNs.length; path++) {
    const match = frames[frameIds[path]];
    const underMatch = covered[parents[path]];
    covered[path] = match | underMatch;
    matches.count += match * Math.sign(totalNs[path]);
    matches.totalNs += (match & ~underMatch) * totalNs[path];
  }
}

export function search(tree: FlameTree, query: string): Matches | undefined {
  const isMatch = frameMatcher(query);
  if (!isMatch) return undefined;
  const matches = { frames: new Uint8Array(tree.paths.frames.length), count: 0, totalNs: 0 };
  tree.paths.frames.forEach((frame, id) => {
    matches.frames[id] = isMatch(frame) ? 1 : 0;
  });
  tallyMatches(matches, tree);
  return matches;
}
