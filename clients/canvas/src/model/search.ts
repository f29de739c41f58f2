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

export function search({ paths, totalNs }: FlameTree, query: string): Matches | undefined {
  const isMatch = frameMatcher(query);
  if (!isMatch) return undefined;
  const frames = new Uint8Array(paths.frames.length);
  for (let frame = 0; frame < frames.length; frame++)
    frames[frame] = isMatch(paths.frames[frame]) ? 1 : 0;
  const covered = new Uint8Array(totalNs.length);
  let [count, matchedNs] = [0, 0];
  for (let path = ROOT + 1; path < totalNs.length; path++) {
    if (totalNs[path] === 0) continue;
    const match = frames[paths.frame(path)];
    const underMatch = covered[paths.parent(path)];
    covered[path] = match | underMatch;
    count += match;
    if (match > underMatch) matchedNs += totalNs[path];
  }
  return { frames, count, totalNs: matchedNs };
}
