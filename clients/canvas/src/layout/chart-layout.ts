// The time-ordered chart: a band of rows for each thread. Nothing is laid out ahead. Each pixel looks
// up the sample under its centre, so a frame costs the same however many samples there are.

import { RUNNING } from '../model/frames';
import { type Paths, ROOT } from '../model/paths';
import type { Range } from '../model/range';
import type { StackPaths } from '../model/shape';
import type { Track } from '../model/track';
import {
  type Box,
  type Graph,
  type Place,
  pixelCentre,
  type Spot,
  type Viewport,
} from './viewport';

interface Band {
  thread: number;
  track: Track;
  /** Its heading's row, which shows the root path. */
  firstRow: number;
  rows: number;
}

/** For one band and viewport, each pixel's path, cut down to at most `depth`. */
interface Columns {
  band: Band;
  view: Viewport;
  depth: number;
  paths: Int32Array;
}

const NOTHING = -1;

export class Chart implements Graph {
  readonly paths: Paths;
  readonly rows: number = 0;
  private readonly bands: Band[] = [];
  private readonly pathOfStack: Uint32Array;
  private columns: Columns | undefined;

  constructor(
    stackPaths: StackPaths,
    threads: readonly number[],
    private readonly hiddenStates: number,
    readonly bounds: Range,
  ) {
    this.paths = stackPaths.shaper.paths;
    this.pathOfStack = stackPaths.cells;
    for (const thread of threads) {
      const track = stackPaths.recording.tracks[thread];
      const depth = this.deepest(track);
      if (depth === NOTHING) continue;
      // An empty row parts it from the band before.
      const firstRow = this.rows && this.rows + 1;
      this.bands.push({ thread, track, firstRow, rows: depth + 1 });
      this.rows = firstRow + depth + 1;
    }
  }

  rowBoxes(view: Viewport, row: number): Box[] {
    const band = this.bands.find(({ firstRow, rows }) => row >= firstRow && row < firstRow + rows);
    if (!band) return [];
    const { thread, firstRow } = band;
    if (row === firstRow) return [{ path: ROOT, row, left: 0, right: view.width, thread }];
    const columns = this.columnsAt(band, view, row - firstRow);
    const boxes: Box[] = [];
    for (let left = 0, right = 1; left < view.width; left = right++) {
      const path = columns[left];
      while (right < view.width && columns[right] === path) right++;
      if (path !== NOTHING && this.paths.depth(path) === row - firstRow) {
        boxes.push({ path, row, left, right, thread });
      }
    }
    return boxes;
  }

  spotOf({ path, thread, left, right }: Box, view: Viewport): Spot {
    return { path, thread, ns: pixelCentre(view, (left + right - 1) >> 1) };
  }

  /** A call lasts while consecutive samples have its path. */
  placeOf({ path, thread, ns = 0 }: Spot): Place | undefined {
    const band = this.bands.find((each) => each.thread === thread);
    if (!band || path >= this.paths.length) return undefined;
    if (path === ROOT) return { row: band.firstRow, range: this.bounds };
    const { track } = band;
    const inside = this.pathsUnder((each) => each === path);
    const isInside = (sample: number): boolean => inside(this.pathAt(track, sample)) === path;
    let first = track.at(ns);
    if (first < 0 || !isInside(first)) return undefined;
    let last = first;
    while (first > 0 && this.joins(track, first) && isInside(first - 1)) first--;
    while (last + 1 < track.length && this.joins(track, last + 1) && isInside(last + 1)) last++;
    return {
      row: band.firstRow + this.paths.depth(path),
      range: [
        Math.max(this.bounds[0], track.start.cells[first]),
        Math.min(this.bounds[1], track.end(last)),
      ],
    };
  }

  /** Matches go thread by thread, in time order. */
  stepToMatch(frames: Uint8Array, from: Spot | undefined, step: 1 | -1): Spot | undefined {
    const matchOf = this.pathsUnder((path) => frames[this.paths.frame(path)] === 1);
    const count = this.bands.length;
    const current = from && frames[this.paths.frame(from.path)] ? this.placeOf(from) : undefined;
    const start = current
      ? this.bands.findIndex(({ thread }) => thread === from?.thread)
      : step > 0
        ? 0
        : count - 1;
    for (let turn = 0; count && turn <= count; turn++) {
      const { track, thread } = this.bands[(start + step * turn + count) % count];
      let [fromNs, toNs] = this.bounds;
      if (current && turn === 0)
        [fromNs, toNs] = step > 0 ? [current.range[1], toNs] : [fromNs, current.range[0]];
      const [first, last] = [
        track.firstEndingAfter(fromNs),
        Math.min(track.length - 1, track.firstEndingAfter(toNs)),
      ];
      for (let i = step > 0 ? first : last; i >= first && i <= last; i += step) {
        const path = matchOf(this.pathAt(track, i));
        const [leftNs, rightNs] = [
          Math.max(fromNs, track.start.cells[i]),
          Math.min(toNs, track.end(i)),
        ];
        if (path !== ROOT && rightNs > leftNs) return { path, thread, ns: (leftNs + rightNs) / 2 };
      }
    }
    return undefined;
  }

  /** Gives, for a path, its outermost ancestor that is wanted, or the root. Each path is walked once. */
  private pathsUnder(isWanted: (path: number) => boolean): (path: number) => number {
    const { paths } = this;
    // An answer plus one, so that a new array is ready as it is.
    const known = new Uint32Array(paths.length);
    known[ROOT] = ROOT + 1;
    const trail: number[] = [];
    return (path) => {
      if (path === NOTHING) return ROOT;
      let at = path;
      for (; known[at] === 0; at = paths.parent(at)) trail.push(at);
      let found = known[at] - 1;
      for (let next = trail.pop(); next !== undefined; next = trail.pop()) {
        if (found === ROOT && isWanted(next)) found = next;
        known[next] = found + 1;
      }
      return found;
    };
  }

  private joins(track: Track, sample: number): boolean {
    return track.start.cells[sample] <= track.end(sample - 1);
  }

  private pathAt(track: Track, sample: number): number {
    const state = track.state.cells[sample];
    if (this.hiddenStates & (1 << state)) return NOTHING;
    const path = this.pathOfStack[track.stack.cells[sample]];
    return state === RUNNING ? path : this.paths.child(path, state);
  }

  /** It also makes every waiting leaf that the chart will need. */
  private deepest(track: Track): number {
    let depth = NOTHING;
    const [fromNs, toNs] = this.bounds;
    for (
      let i = track.firstEndingAfter(fromNs);
      i < track.length && track.start.cells[i] < toNs;
      i++
    ) {
      const path = this.pathAt(track, i);
      if (path !== NOTHING) depth = Math.max(depth, this.paths.depth(path));
    }
    return depth;
  }

  /** Going up from the row before costs one step a pixel. */
  private columnsAt(band: Band, view: Viewport, depth: number): Int32Array {
    let columns = this.columns;
    if (columns?.band !== band || columns.view !== view || columns.depth < depth) {
      const paths = new Int32Array(view.width).map((_, x) => {
        const sample = band.track.at(pixelCentre(view, x));
        return sample < 0 ? NOTHING : this.pathAt(band.track, sample);
      });
      columns = { band, view, depth, paths };
    }
    for (let x = 0; x < view.width; x++) {
      let path = columns.paths[x];
      while (path !== NOTHING && this.paths.depth(path) > depth) path = this.paths.parent(path);
      columns.paths[x] = path;
    }
    columns.depth = depth;
    this.columns = columns;
    return columns.paths;
  }
}
