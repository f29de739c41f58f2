// From weight space to screen space: whole device pixels from the canvas's top left corner.
// Drawing and hit testing share these boxes, so what is clicked is what was seen.

import { type FlameLayout, firstEndingAfter, rowCount } from './flame-layout';

/** In CSS pixels, with the gap below the row. */
const ROW_HEIGHT = 22;

export interface Viewport {
  /** The path that fills the width. */
  focus: number;
  width: number;
  height: number;
  scrollTop: number;
  rowHeight: number;
}

export interface Box {
  path: number;
  left: number;
  right: number;
  top: number;
}

export function deviceRowHeight(pixelRatio: number): number {
  return Math.round(ROW_HEIGHT * pixelRatio);
}

/**
 * A row's boxes, from the left and never overlapping. A pixel shows the path that lies under its
 * centre, so there are never more boxes than pixels, however many paths the row has.
 */
export function rowBoxes(layout: FlameLayout, view: Viewport, row: number): Box[] {
  if (row < 0 || row >= rowCount(layout)) return [];
  const { order, leftNs, tree } = layout;
  const startNs = leftNs[view.focus];
  const pixelNs = tree.totalNs[view.focus] / view.width;
  const edge = (ns: number): number => Math.ceil((ns - startNs) / pixelNs - 0.5);
  const top = row * view.rowHeight - view.scrollTop;
  const boxes: Box[] = [];
  for (let x = 0; x < view.width; ) {
    const index = firstEndingAfter(layout, row, startNs + (x + 0.5) * pixelNs);
    if (index === layout.rowStarts[row + 1]) break;
    const path = order[index];
    const left = Math.max(x, edge(leftNs[path]));
    const right = Math.min(view.width, edge(leftNs[path] + tree.totalNs[path]));
    if (right > left) boxes.push({ path, left, right, top });
    x = Math.max(left, right, x + 1);
  }
  return boxes;
}

export function visibleBoxes(layout: FlameLayout, view: Viewport): Box[] {
  const first = Math.floor(view.scrollTop / view.rowHeight);
  const end = Math.ceil((view.scrollTop + view.height) / view.rowHeight);
  return Array.from({ length: end - first }, (_, i) => rowBoxes(layout, view, first + i)).flat();
}

export function boxAt(layout: FlameLayout, view: Viewport, x: number, y: number): Box | undefined {
  const row = Math.floor((y + view.scrollTop) / view.rowHeight);
  return rowBoxes(layout, view, row).find((box) => x >= box.left && x < box.right);
}
