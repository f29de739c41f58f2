import type { FlameTree } from './flame-tree';
import type { Frame } from './frames';
import { ROOT } from './paths';

export interface Matches {
  /** By frame id: 1 if it matches. */
  frames: Uint8Array;
  /** How many boxes of the tree match. */
  count: number;
  /** The time under at least one match, so a match inside another adds nothing. */
  totalNs: number;
}

const FILE_PREFIX = 'file:';

export function frameMatcher(query: string): ((frame: Frame) => boolean) | undefined {
  const text = query.trim().toLowerCase();
  const field = text.startsWith(FILE_PREFIX) ? 'file' : 'name';
  const part = field === 'file' ? text.slice(FILE_PREFIX.length).trim() : text;
  if (!part) return undefined;
  return (frame) => frame.category !== 'root' && frame[field].toLowerCase().includes(part);
}

/** Finds part of a name, or after "file:" part of a path, in any case. A blank query is no search. */
export function search({ recording, totalNs }: FlameTree, query: string): Matches | undefined {
  const isMatch = frameMatcher(query);
  if (!isMatch) return undefined;
  const { paths } = recording;
  const frames = Uint8Array.from(recording.frames, (frame) => Number(isMatch(frame)));
  const matches = { frames, count: 0, totalNs: 0 };
  const covered = new Uint8Array(totalNs.length);
  for (let path = ROOT + 1; path < totalNs.length; path++) {
    if (!totalNs[path]) continue;
    const match = frames[paths.frame(path)];
    const underMatch = covered[paths.parent(path)];
    covered[path] = match | underMatch;
    matches.count += match;
    if (match && !underMatch) matches.totalNs += totalNs[path];
  }
  return matches;
}
