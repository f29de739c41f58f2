// The timeline's strips and ruler.

import { STATE_COUNT } from '../model/frames';
import { lengthOf, type Range } from '../model/range';
import type { Track } from '../model/track';

/** For each of `width` columns and each state, in that order: how many of the threads were in it, on average. */
export function activity(tracks: Track[], span: Range, width: number): Float32Array {
  const cells = new Float32Array(width * STATE_COUNT);
  const perNs = width / lengthOf(span);
  for (const track of tracks) {
    const [start, wall, state] = [track.start.cells, track.wall.cells, track.state.cells];
    for (let i = track.firstEndingAfter(span[0]); i < track.length; i++) {
      const left = Math.max(0, (start[i] - span[0]) * perNs);
      const right = Math.min(width, (start[i] + wall[i] - span[0]) * perNs);
      for (let x = Math.floor(left); x < right; x++) {
        cells[x * STATE_COUNT + state[i]] += Math.min(right, x + 1) - Math.max(left, x);
      }
    }
  }
  return cells;
}

export interface Tick {
  ns: number;
  label: string;
}

const UNITS: [ns: number, name: string][] = [
  [1e9, 's'],
  [1e6, 'ms'],
  [1e3, 'µs'],
  [1, 'ns'],
];

/** A moment, with as many digits as tell it from one that is `stepNs` away. */
export function momentLabel(ns: number, stepNs: number, largestNs: number): string {
  const [unitNs, name] = UNITS.find(([each]) => largestNs >= each) ?? UNITS[3];
  const digits = Math.min(9, Math.max(0, Math.ceil(Math.log10(unitNs / stepNs) - 1e-9)));
  return `${(ns / unitNs).toFixed(digits)} ${name}`;
}

/** At most about `most` round moments, counted from `zeroNs`. */
export function ticks(span: Range, zeroNs: number, most: number): Tick[] {
  const leastNs = Math.max(1, lengthOf(span) / most);
  const power = 10 ** Math.floor(Math.log10(leastNs));
  const stepNs = power * ([1, 2, 5].find((factor) => power * factor >= leastNs) ?? 10);
  const first = Math.ceil((span[0] - zeroNs) / stepNs);
  const count = Math.floor((span[1] - zeroNs) / stepNs) - first + 1;
  return Array.from({ length: count }, (_, i) => ({
    ns: zeroNs + (first + i) * stepNs,
    label: momentLabel((first + i) * stepNs, stepNs, span[1] - zeroNs),
  }));
}
