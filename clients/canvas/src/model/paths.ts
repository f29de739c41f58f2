import { Column } from './column';
import type { Frame } from './frames';
import { PairTable } from './pair-table';

export const ROOT = 0;

/**
 * Call paths: a prefix tree over `frames`, which may grow.
 * A parent's id is below its children's, so one pass visits a tree of any depth. Ids never change.
 */
export class Paths {
  private readonly pairs = new PairTable();
  private readonly depths = new Column(Uint32Array);

  constructor(readonly frames: readonly Frame[]) {
    // No path has this parent, so the root is never found again as its own child.
    this.pairs.intern(0xffffffff, 0);
    this.depths.push(0);
  }

  get length(): number {
    return this.pairs.length;
  }

  child(parent: number, frame: number): number {
    const path = this.pairs.intern(parent, frame);
    if (path === this.depths.length) this.depths.push(this.depth(parent) + 1);
    return path;
  }

  /** The path of these frames, as far as it exists. */
  find(frames: readonly number[]): number {
    let path = ROOT;
    for (const frame of frames) {
      const child = this.pairs.find(path, frame);
      if (child < 0) break;
      path = child;
    }
    return path;
  }

  /** Outermost first, without the root's. */
  framesTo(path: number): number[] {
    const frames: number[] = [];
    for (let at = path; at !== ROOT; at = this.parent(at)) frames.push(this.frame(at));
    return frames.reverse();
  }

  frameAt(path: number): Frame {
    return this.frames[this.frame(path)];
  }

  /** The columns behind `parent` and `frame`, for a loop that must be quick the first time it runs. */
  get columns(): Record<'parents' | 'frameIds', Uint32Array> {
    return { parents: this.pairs.first.cells, frameIds: this.pairs.second.cells };
  }

  /** Not defined for the root. */
  parent(path: number): number {
    return this.pairs.first.cells[path];
  }

  frame(path: number): number {
    return this.pairs.second.cells[path];
  }

  depth(path: number): number {
    return this.depths.cells[path];
  }
}
