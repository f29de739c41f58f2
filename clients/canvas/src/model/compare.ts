// Two trees over the same paths, and the matching that gives two recordings the same paths.

import { type FlameTree, treeOfSelfTimes } from './flame-tree';
import type { Frame } from './frames';
import { ROOT } from './paths';
import type { Recording } from './recording';
import { type Shape, Shaper, StackPaths } from './shape';

export interface Comparison {
  before: FlameTree;
  after: FlameTree;
  /** Multiplies weight of `before` to make it comparable: 1 for times, else so that shares are. */
  scale: number;
  /** Both together, so that what has vanished is as visible as what is new. */
  both: FlameTree;
}

function padded(tree: FlameTree): FlameTree {
  const pad = (column: Float64Array): Float64Array => {
    const longer = new Float64Array(tree.paths.length);
    longer.set(column);
    return longer;
  };
  return { ...tree, selfNs: pad(tree.selfNs), totalNs: pad(tree.totalNs), calls: pad(tree.calls) };
}

export function compare(first: FlameTree, second: FlameTree, absolute: boolean): Comparison {
  const [before, after] = [padded(first), padded(second)];
  const [beforeNs, afterNs] = [before.totalNs[ROOT], after.totalNs[ROOT]];
  const scale = absolute || !beforeNs || !afterNs ? 1 : afterNs / beforeNs;
  const selfNs = after.selfNs.map((ns, path) => ns + before.selfNs[path] * scale);
  return { before, after, scale, both: treeOfSelfTimes(after.paths, selfNs) };
}

/** From -1 for a path that has vanished to 1 for one that is new. */
export function changeOf({ before, after, scale }: Comparison, path: number): number {
  const was = before.totalNs[path] * scale;
  return (after.totalNs[path] - was) / (Math.max(was, after.totalNs[path]) || 1);
}

const DEEPEST_ENDING = 64;

/**
 * Gives the files of two checkouts common names, as `wick diff` does. Equal paths need none. The rest
 * are grouped by ever shorter endings, and a group that has files of both sides becomes one file.
 */
function commonNames(before: readonly Frame[], after: readonly Frame[]): Map<string, string> {
  const sides = [before, after].map((frames) => new Set(frames.map(({ file }) => file)));
  let left = sides.flatMap((files, side) =>
    [...files]
      .filter((file) => file && !sides[1 - side].has(file))
      .map((file) => ({ file, side, parts: file.split(/[/\\]/) })),
  );
  const names = new Map<string, string>();
  for (let depth = DEEPEST_ENDING; depth >= 0; depth--) {
    const endings = left.map(({ parts }) =>
      parts.slice(Math.max(0, parts.length - depth)).join('/'),
    );
    const found = [0, 1].map((side) => new Set(endings.filter((_, i) => left[i].side === side)));
    left = left.filter(({ file, side }, i) => {
      if (found[1 - side].has(endings[i])) names.set(file, `\0${endings[i]}`);
      return !names.has(file);
    });
  }
  return names;
}

/** Functions match by name and file, whatever their lines. Those of `after` keep their ids. */
export function sharedPaths(
  before: Recording,
  after: Recording,
  shape: Shape,
): [before: StackPaths, after: StackPaths] {
  const names = commonNames(before.frames, after.frames);
  const functions = [...after.frames];
  const ids = new Map<string, number>();
  const idOf = ({ file, name }: Frame, create: () => number): number => {
    const key = `${names.get(file) ?? file}\0${name}`;
    const id = ids.get(key) ?? create();
    ids.set(key, id);
    return id;
  };
  const afterIds = Uint32Array.from(after.frames, (frame) => idOf(frame, () => frame.id));
  const beforeIds = Uint32Array.from(before.frames, (frame) =>
    idOf(frame, () => functions.push({ ...frame, id: functions.length }) - 1),
  );
  const shaper = new Shaper(shape, functions);
  return [new StackPaths(before, shaper, beforeIds), new StackPaths(after, shaper, afterIds)];
}
