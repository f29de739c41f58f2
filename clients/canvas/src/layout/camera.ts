// Rectangles in a graph's own pixels, and which part of the graph a canvas shows.

import type { Point, Size } from './node-layout';

export interface Rectangle extends Size, Point {}

/** The graph's point at the canvas's top left, and CSS pixels for each of the graph's. */
export interface Camera extends Point {
  scale: number;
}

/** The graph's buttons lie over the top and need 36 pixels. */
const MARGINS: Size = { width: 30, height: 42 };
export const [READABLE_SCALE, SMALL_PRINT_SCALE] = [0.75, 0.55];

export function boundsOf(parts: (Point & Partial<Size>)[]): Rectangle {
  let [left, top, right, bottom] = [Infinity, Infinity, -Infinity, -Infinity];
  for (const { x, y, width = 0, height = 0 } of parts) {
    [left, top] = [Math.min(left, x), Math.min(top, y)];
    [right, bottom] = [Math.max(right, x + width), Math.max(bottom, y + height)];
  }
  return parts.length
    ? { x: left, y: top, width: right - left, height: bottom - top }
    : { x: 0, y: 0, width: 0, height: 0 };
}

export function overlaps(a: Rectangle, b: Rectangle): boolean {
  return (
    a.x <= b.x + b.width && b.x <= a.x + a.width && a.y <= b.y + b.height && b.y <= a.y + a.height
  );
}

export function middleOf({ x, y, width, height }: Rectangle): Point {
  return { x: x + width / 2, y: y + height / 2 };
}

export function inSight({ x, y, scale }: Camera, { width, height }: Size): Rectangle {
  return { x, y, width: width / scale, height: height / scale };
}

export function centredOn({ x, y }: Point, scale: number, { width, height }: Size): Camera {
  return { x: x - width / scale / 2, y: y - height / scale / 2, scale };
}

/** It never enlarges. */
export function fitted(bounds: Rectangle, canvas: Size): Camera {
  const [across, down] = (['width', 'height'] as const).map(
    (side) => Math.max(1, canvas[side] - 2 * MARGINS[side]) / (bounds[side] || 1),
  );
  return centredOn(middleOf(bounds), Math.min(1, across, down), canvas);
}

/** `anchor` is on the canvas, and stays over the same point of the graph. */
export function zoomedTo(camera: Camera, scale: number, anchor: Point): Camera {
  const shift = 1 / camera.scale - 1 / scale;
  return { x: camera.x + anchor.x * shift, y: camera.y + anchor.y * shift, scale };
}

/** Leaves the camera if `enough` boxes can be read; else shows them all if it can, or else one. */
export function showing(
  camera: Camera,
  boxes: Rectangle[],
  canvas: Size,
  enough: 'some' | 'every',
): Camera {
  const isLegible = camera.scale > READABLE_SCALE / 2;
  const sight = inSight(camera, canvas);
  const isSeen = (box: Rectangle): boolean =>
    isLegible && overlaps({ ...middleOf(box), width: 0, height: 0 }, sight);
  if (boxes.length === 0 || boxes[enough](isSeen)) return camera;
  const scale = isLegible ? camera.scale : READABLE_SCALE;
  const bounds = boundsOf(boxes);
  const together = Math.min(scale, fitted(bounds, canvas).scale);
  if (together >= Math.min(scale, SMALL_PRINT_SCALE))
    return centredOn(middleOf(bounds), together, canvas);
  return boxes.some(isSeen) ? camera : centredOn(middleOf(boxes[0]), scale, canvas);
}
