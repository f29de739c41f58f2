/** A stretch of an axis: of time in nanoseconds, or of a graph's width. */
export type Range = readonly [from: number, to: number];

export function lengthOf([from, to]: Range): number {
  return to - from;
}

export function pointAt(range: Range, fraction: number): number {
  return range[0] + lengthOf(range) * fraction;
}

export function fractionOf(range: Range, point: number): number {
  return (point - range[0]) / lengthOf(range);
}

/** Moves a range inside its bounds, and shortens it only if it must. */
export function confined(range: Range, bounds: Range): Range {
  const length = lengthOf(range);
  if (length >= lengthOf(bounds)) return bounds;
  const from = Math.max(bounds[0], Math.min(range[0], bounds[1] - length));
  return [from, from + length];
}

export function shifted(range: Range, lengths: number, bounds: Range): Range {
  return confined([pointAt(range, lengths), pointAt(range, 1 + lengths)], bounds);
}

/** The point at the fraction `anchor` stays in place. It stops before doubles lose the pixels. */
export function scaled(range: Range, factor: number, anchor: number, bounds: Range): Range {
  const length = Math.max(lengthOf(range) * factor, Math.abs(bounds[1]) * 1e-12);
  const from = pointAt(range, anchor) - length * anchor;
  return confined([from, from + length], bounds);
}
