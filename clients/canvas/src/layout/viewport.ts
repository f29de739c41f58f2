// From a graph's own space to screen space: whole device pixels from the canvas's top left corner.
// Drawing and hit testing share these boxes, so what is clicked is what was seen.

import type { Paths } from '../model/paths';
import type { Range } from '../model/range';

/** In CSS pixels, with the gap below the row. */
const ROW_HEIGHT = 22;

export interface Viewport {
  /** The part of the graph's axis that fills the width. */
  visible: Range;
  width: number;
  height: number;
  /** How far row 0 has been scrolled out of sight. */
  scroll: number;
  rowHeight: number;
  /** Row 0 is at the bottom. */
  flipped: boolean;
}

export interface Box {
  path: number;
  row: number;
  left: number;
  right: number;
  /** In the chart. */
  thread?: number;
}

/** Names a box, whatever the viewport. In the chart it takes a thread and a moment to do so. */
export interface Spot {
  path: number;
  thread?: number;
  ns?: number;
}

export interface Place {
  row: number;
  range: Range;
}

/** Rows of boxes along one axis: the flame graphs, and the chart. */
export interface Graph {
  readonly paths: Paths;
  readonly rows: number;
  readonly bounds: Range;
  /**
   * From the left and never overlapping. A pixel shows what lies under its centre, so there are
   * never more boxes than pixels.
   */
  rowBoxes(view: Viewport, row: number): Box[];
  spotOf(box: Box, view: Viewport): Spot;
  /** Undefined if the graph lacks it. */
  placeOf(spot: Spot): Place | undefined;
  /** The match that follows or precedes a spot, going round at the ends. */
  stepToMatch(frames: Uint8Array, from: Spot | undefined, step: 1 | -1): Spot | undefined;
}

export type Direction = 'left' | 'right' | 'caller' | 'callee';

export function deviceRowHeight(pixelRatio: number): number {
  return Math.round(ROW_HEIGHT * pixelRatio);
}

export function rowTop({ rowHeight, scroll, flipped, height }: Viewport, row: number): number {
  const fromStart = row * rowHeight - scroll;
  return flipped ? height - fromStart - rowHeight : fromStart;
}

/** The first pixel whose centre is at or after a point of the axis. */
export function pixelEdge({ visible, width }: Viewport, point: number): number {
  return Math.ceil(((point - visible[0]) / (visible[1] - visible[0])) * width - 0.5);
}

export function pixelCentre({ visible, width }: Viewport, x: number): number {
  return visible[0] + ((x + 0.5) / width) * (visible[1] - visible[0]);
}

/** The deepest first, which is the order in which the chart finds them fastest. */
export function visibleRows(graph: Graph, view: Viewport): number[] {
  const first = Math.floor(view.scroll / view.rowHeight);
  const end = Math.min(graph.rows, Math.ceil((view.scroll + view.height) / view.rowHeight));
  return Array.from({ length: Math.max(0, end - first) }, (_, i) => end - 1 - i);
}

export function boxAt(graph: Graph, view: Viewport, x: number, y: number): Box | undefined {
  const row = Math.floor(((view.flipped ? view.height - y : y) + view.scroll) / view.rowHeight);
  return graph.rowBoxes(view, row).find((box) => x >= box.left && x < box.right);
}

/** At least a pixel wide, unless it is out of sight. */
export function boxOfSpot(graph: Graph, view: Viewport, spot: Spot): Box | undefined {
  const place = graph.placeOf(spot);
  if (!place || place.range[1] <= view.visible[0] || place.range[0] >= view.visible[1])
    return undefined;
  const left = Math.min(view.width - 1, Math.max(0, pixelEdge(view, place.range[0])));
  const right = Math.max(left + 1, Math.min(view.width, pixelEdge(view, place.range[1])));
  return { path: spot.path, thread: spot.thread, row: place.row, left, right };
}

/** Where an arrow key leads. Of several boxes in the next row, it is the widest. */
export function neighbour(
  graph: Graph,
  view: Viewport,
  box: Box,
  direction: Direction,
): Box | undefined {
  if (direction === 'left')
    return graph
      .rowBoxes(view, box.row)
      .filter(({ right }) => right <= box.left)
      .at(-1);
  if (direction === 'right')
    return graph.rowBoxes(view, box.row).find(({ left }) => left >= box.right);
  const overlap = ({ left, right }: Box): number =>
    Math.min(right, box.right) - Math.max(left, box.left);
  const step = direction === 'caller' ? -1 : 1;
  // Rows that are empty here are passed over, which leads to the chart's next thread.
  for (let row = box.row + step; row >= 0 && row < graph.rows; row += step) {
    const [widest] = graph.rowBoxes(view, row).sort((a, b) => overlap(b) - overlap(a));
    if (widest && overlap(widest) > 0) return widest;
  }
  return undefined;
}
