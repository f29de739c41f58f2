// Places a flame tree in weight space: a row per depth, and nanoseconds from the left edge.

import type { FlameTree } from '../model/flame-tree';
import { isWaitingFrame } from '../model/frames';
import { ROOT } from '../model/paths';
import type { Recording } from '../model/recording';

export interface FlameLayout {
  tree: FlameTree;
  /** The tree's paths, row by row and from left to right. */
  order: Uint32Array;
  /** Row r is order[rowStarts[r]] up to order[rowStarts[r + 1]]. */
  rowStarts: number[];
  /** By path id. */
  leftNs: Float64Array;
}

/** By name and not by weight, so that boxes keep their places while a live graph grows. */
function siblingOrder({ paths, frames }: Recording): (left: number, right: number) => number {
  return (left, right) => {
    const [a, b] = [paths.frame(left), paths.frame(right)];
    if (isWaitingFrame(a) !== isWaitingFrame(b)) return isWaitingFrame(a) ? 1 : -1;
    if (frames[a].name === frames[b].name) return a - b;
    return frames[a].name < frames[b].name ? -1 : 1;
  };
}

export function layOut(tree: FlameTree): FlameLayout {
  const { recording, totalNs } = tree;
  const firstChild = new Uint32Array(totalNs.length);
  const nextSibling = new Uint32Array(totalNs.length);
  for (let path = totalNs.length - 1; path > ROOT; path--) {
    if (!totalNs[path]) continue;
    const parent = recording.paths.parent(path);
    nextSibling[path] = firstChild[parent];
    firstChild[parent] = path;
  }

  // Breadth first, with `order` as the queue. It starts out holding the root.
  const compare = siblingOrder(recording);
  const order = new Uint32Array(totalNs.length);
  const leftNs = new Float64Array(totalNs.length);
  const rowStarts: number[] = [];
  let length = 1;
  for (let next = 0; next < length; next++) {
    const parent = order[next];
    if (recording.paths.depth(parent) === rowStarts.length) rowStarts.push(next);
    const first = length;
    for (let child = firstChild[parent]; child; child = nextSibling[child]) order[length++] = child;
    if (length - first > 1) order.subarray(first, length).sort(compare);
    for (let i = first, edgeNs = leftNs[parent]; i < length; edgeNs += totalNs[order[i++]]) {
      leftNs[order[i]] = edgeNs;
    }
  }
  rowStarts.push(length);
  return { tree, order: order.subarray(0, length), rowStarts, leftNs };
}

export function rowCount(layout: FlameLayout): number {
  return layout.rowStarts.length - 1;
}

/** The index in `order` of the row's first box that ends after `ns`, or the row's end. */
export function firstEndingAfter(layout: FlameLayout, row: number, ns: number): number {
  let low = layout.rowStarts[row];
  let high = layout.rowStarts[row + 1];
  while (low < high) {
    const middle = (low + high) >>> 1;
    const path = layout.order[middle];
    if (layout.leftNs[path] + layout.tree.totalNs[path] > ns) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** How many rows a zoom to `focus` shows, counting those of its ancestors. */
export function rowCountUnder(layout: FlameLayout, focus: number): number {
  const startNs = layout.leftNs[focus];
  const endNs = startNs + layout.tree.totalNs[focus];
  let row = layout.tree.recording.paths.depth(focus) + 1;
  for (; row < rowCount(layout); row++) {
    const index = firstEndingAfter(layout, row, startNs);
    if (index === layout.rowStarts[row + 1] || layout.leftNs[layout.order[index]] >= endNs) break;
  }
  return row;
}
