// The curves of a graph's edges: a start, then two control points and an end for each curve.

import type { Link } from '../model/ranks';
import type { Rectangle } from './camera';
import type { Point, Slot } from './node-layout';

/** A box, and the row that it stands in. */
export interface End extends Rectangle {
  row: Slot;
}

/** Curves that pass each stop upright. */
function curvesThrough(stops: Point[]): Point[] {
  return stops.flatMap((stop, i) => {
    if (i === 0) return [stop];
    const y = (stops[i - 1].y + stop.y) / 2;
    return [{ x: stops[i - 1].x, y }, { x: stop.x, y }, stop];
  });
}

/** Round the right of a column of boxes, along `x`. */
function swing(start: Point, end: Point, x: number, turn: number): Point[] {
  const [first, last] = [start.y + turn, end.y - turn];
  const pull = Math.sign(last - first) * Math.min(60, Math.abs(last - first) / 2);
  const [out, back] = [first + pull, last - pull].map((y) => ({ x, y }));
  return [
    ...[start, { x: start.x, y: first }, { x, y: first }, out],
    ...[out, back, back],
    ...[{ x, y: last }, { x: end.x, y: last }, end],
  ];
}

/**
 * From the bottom of one box to the top of another, or the reverse if it points up. `out` and `into`
 * are shares of their widths. A routed wire bends only between rows, so it crosses no box.
 */
export function uprightWire(from: End, to: End, [out, into]: number[], route?: Slot[]): Point[] {
  const isUp = to.y + to.height <= from.y;
  const start = { x: from.x + out * from.width, y: from.y + (isUp ? 0 : from.height) };
  const end = { x: to.x + into * to.width, y: to.y + (isUp ? to.height : 0) };
  const down = isUp ? -1 : 1;
  if (route) {
    const sides = ({ x, y, height }: Slot): Point[] =>
      [-down, down].map((side) => ({ x, y: y + (side * height) / 2 }));
    const rows = [{ ...from.row, x: start.x }, ...route, { ...to.row, x: end.x }];
    const stops = [start, ...rows.flatMap(sides).slice(1, -1), end];
    return curvesThrough(stops.filter(({ y }, i) => y !== stops[i - 1]?.y));
  }
  const rise = Math.abs(end.y - start.y);
  const isClear = rise < 70 || Math.abs(end.x - start.x) > Math.max(from.width, to.width);
  if (isClear && !isUp && from !== to) return curvesThrough([start, end]);
  const right = Math.max(from.x + from.width, to.x + to.width);
  return swing(start, end, right + 16 + Math.min(120, rise / 30), 18 * down);
}

/**
 * For links whose order means nothing, as between blocks. Those that share a side of a box meet it
 * in the order of where they come from, so that they do not cross there.
 */
export function flowWires(ends: End[], links: Link[], routes: (Slot[] | undefined)[]): Point[][] {
  const sides = Array.from(
    { length: 2 * ends.length },
    (): { link: number; end: number; x: number }[] => [],
  );
  links.forEach(({ from, to }, link) => {
    const route = routes[link];
    const isUp = ends[to].row.y < ends[from].row.y;
    // Without a route, a wire that does not go down swings out to the right.
    const swings = !route && (isUp || from === to);
    const [next, previous] = [route?.[0] ?? ends[to].row, route?.at(-1) ?? ends[from].row].map(
      ({ x }) => (swings ? Number.MAX_VALUE : x),
    );
    sides[2 * from + (isUp ? 0 : 1)].push({ link, end: 0, x: next });
    sides[2 * to + (isUp ? 1 : 0)].push({ link, end: 1, x: previous });
  });
  const ports = links.map(() => [0, 0]);
  for (const side of sides) {
    side.sort((a, b) => a.x - b.x);
    for (const [i, { link, end }] of side.entries()) ports[link][end] = (i + 1) / (side.length + 1);
  }
  return links.map(({ from, to }, i) => uprightWire(ends[from], ends[to], ports[i], routes[i]));
}

/** Between the right sides of two boxes. A longer one bulges further. */
export function sideWire(from: Rectangle, to: Rectangle): Point[] {
  const start = { x: from.x + from.width, y: from.y + 0.7 * from.height };
  const end = { x: to.x + to.width, y: to.y + 0.3 * to.height };
  const x = Math.max(start.x, end.x) + Math.min(48, 12 + Math.abs(end.y - start.y) / 6);
  return [start, { x, y: start.y }, { x, y: end.y }, end];
}
