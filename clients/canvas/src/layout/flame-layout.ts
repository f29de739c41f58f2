// Places a flame tree in weight space: a row per depth, and nanoseconds from the left edge.

import type { FlameTree } from '../model/flame-tree';
import { type Frame, isWaitingFrame } from '../model/frames';
import { type Paths, ROOT } from '../model/paths';
import type { Range } from '../model/range';
import {
  type Box,
  type Graph,
  type Place,
  pixelCentre,
  pixelEdge,
  type Spot,
  type Viewport,
} from './viewport';

export interface FlameLayout {
  tree: FlameTree;
  /** The tree's paths, row by row and from left to right. */
  order: Uint32Array;
  /** Row r is order[rowStarts[r]] up to order[rowStarts[r + 1]]. */
  rowStarts: number[];
  /** Where each box of `order` starts and ends. */
  leftNs: Float64Array;
  rightNs: Float64Array;
  /** By path id: its index in `order`. */
  indexOf: Uint32Array;
}

const ranks = new WeakMap<readonly Frame[], Uint32Array>();

/** By frame: its place in the order of names, with waiting last. */
function nameRanks({ frames }: Paths): Uint32Array {
  const known = ranks.get(frames);
  if (known?.length === frames.length) return known;
  const sorted = [...frames.keys()].sort((a, b) => {
    if (isWaitingFrame(a) !== isWaitingFrame(b)) return isWaitingFrame(a) ? 1 : -1;
    if (frames[a].name === frames[b].name) return frames[a].line - frames[b].line || a - b;
    return frames[a].name < frames[b].name ? -1 : 1;
  });
  const rankOf = new Uint32Array(frames.length);
  sorted.forEach((frame, rank) => {
    rankOf[frame] = rank;
  });
  ranks.set(frames, rankOf);
  return rankOf;
}

/** Siblings go by name, so that boxes keep their places while a live graph grows, or by weight. */
export function layOut(tree: FlameTree, heaviestFirst = false): FlameLayout {
  const { paths, totalNs } = tree;
  const firstChild = new Uint32Array(totalNs.length);
  const nextSibling = new Uint32Array(totalNs.length);
  let count = 1;
  for (let path = totalNs.length - 1; path > ROOT; path--) {
    if (totalNs[path] === 0) continue;
    const parent = paths.parent(path);
    nextSibling[path] = firstChild[parent];
    firstChild[parent] = path;
    count++;
  }

  const rankOf = nameRanks(paths);
  const compare = (a: number, b: number): number =>
    (heaviestFirst && totalNs[b] - totalNs[a]) || rankOf[paths.frame(a)] - rankOf[paths.frame(b)];
  // Breadth first, with `order` as the queue. It starts out holding the root.
  const order = new Uint32Array(count);
  const [leftNs, rightNs] = [new Float64Array(count), new Float64Array(count)];
  const indexOf = new Uint32Array(totalNs.length);
  const rowStarts: number[] = [];
  rightNs[0] = totalNs[ROOT];
  for (let next = 0, length = 1; next < length; next++) {
    const parent = order[next];
    if (paths.depth(parent) === rowStarts.length) rowStarts.push(next);
    const first = length;
    for (let child = firstChild[parent]; child; child = nextSibling[child]) order[length++] = child;
    sortPart(order, first, length, compare);
    for (let i = first, edgeNs = leftNs[next]; i < length; i++) {
      indexOf[order[i]] = i;
      leftNs[i] = edgeNs;
      edgeNs += totalNs[order[i]];
      rightNs[i] = edgeNs;
    }
  }
  rowStarts.push(count);
  return { tree, order, rowStarts, leftNs, rightNs, indexOf };
}

/** Most families are tiny, and for those the built-in sort costs more to start than to run. */
function sortPart(
  ids: Uint32Array,
  first: number,
  end: number,
  compare: (a: number, b: number) => number,
): void {
  if (end - first > 8) {
    ids.subarray(first, end).sort(compare);
    return;
  }
  for (let i = first + 1; i < end; i++) {
    const id = ids[i];
    let at = i;
    for (; at > first && compare(ids[at - 1], id) > 0; at--) ids[at] = ids[at - 1];
    ids[at] = id;
  }
}

/** The index of the first box from `low` up to `high` that ends after `ns`, or `high`. */
function firstEndingAfter({ rightNs }: FlameLayout, low: number, high: number, ns: number): number {
  let from = low;
  let to = high;
  while (from < to) {
    const middle = (from + to) >>> 1;
    if (rightNs[middle] > ns) to = middle;
    else from = middle + 1;
  }
  return from;
}

/** A layout zoomed to `focus`, which spans the axis from 0 to 1. Its ancestors stay above it. */
export class FlameGraph implements Graph {
  readonly paths: Paths;
  readonly rows: number;
  readonly bounds: Range = [0, 1];
  private readonly startNs: number;
  private readonly widthNs: number;

  constructor(
    readonly layout: FlameLayout,
    readonly focus = ROOT,
  ) {
    const { tree, leftNs, indexOf, rowStarts } = layout;
    this.paths = tree.paths;
    this.startNs = leftNs[indexOf[focus]];
    this.widthNs = tree.totalNs[focus];
    // The margin keeps a neighbour that rounding has moved from counting as a descendant.
    const marginNs = this.widthNs * 1e-9;
    let row = this.paths.depth(focus) + 1;
    for (; row < rowStarts.length - 1; row++) {
      const index = firstEndingAfter(
        layout,
        rowStarts[row],
        rowStarts[row + 1],
        this.startNs + marginNs,
      );
      if (index === rowStarts[row + 1] || leftNs[index] >= this.startNs + this.widthNs - marginNs)
        break;
    }
    this.rows = row;
  }

  rowBoxes(viewport: Viewport, row: number): Box[] {
    if (row < 0 || row >= this.rows) return [];
    const { order, leftNs, rightNs, rowStarts } = this.layout;
    const [from, to] = viewport.visible.map((point) => this.startNs + point * this.widthNs);
    const view: Viewport = { ...viewport, visible: [from, to] };
    const boxes: Box[] = [];
    const end = rowStarts[row + 1];
    for (let x = 0, index = rowStarts[row]; x < view.width; ) {
      const centre = pixelCentre(view, x);
      index = firstEndingAfter(this.layout, index, end, centre);
      if (index === end) break;
      // The box under the centre gets this pixel, whichever way its edges round.
      const covers = leftNs[index] <= centre;
      const left = covers ? x : Math.max(x + 1, pixelEdge(view, leftNs[index]));
      const right = Math.min(view.width, Math.max(x + 1, pixelEdge(view, rightNs[index])));
      if (right > left) boxes.push({ path: order[index], row, left, right });
      x = Math.max(left, right, x + 1);
    }
    return boxes;
  }

  spotOf({ path }: Box): Spot {
    return { path };
  }

  placeOf({ path }: Spot): Place | undefined {
    const { tree, indexOf, leftNs, rightNs } = this.layout;
    if (!tree.totalNs[path]) return undefined;
    const pointOf = (edges: Float64Array): number =>
      (edges[indexOf[path]] - this.startNs) / this.widthNs;
    return { row: this.paths.depth(path), range: [pointOf(leftNs), pointOf(rightNs)] };
  }

  /** Matches go from the widest to the narrowest. */
  stepToMatch(frames: Uint8Array, from: Spot | undefined, step: 1 | -1): Spot | undefined {
    const { totalNs } = this.layout.tree;
    const follows = (a: number, b: number): boolean =>
      step * (totalNs[b] - totalNs[a] || a - b) > 0;
    const current = from && frames[this.paths.frame(from.path)] ? from.path : ROOT;
    let [first, next] = [ROOT, ROOT];
    const { frameIds } = this.paths.columns;
    for (let path = ROOT + 1; path < totalNs.length; path++) {
      if (frames[frameIds[path]] === 0 || totalNs[path] === 0) continue;
      if (first === ROOT || follows(first, path)) first = path;
      if (current && follows(path, current) && (next === ROOT || follows(next, path))) next = path;
    }
    return first === ROOT ? undefined : { path: next || first };
  }
}
