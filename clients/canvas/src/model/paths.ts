import { Column } from './column';
import { PairTable } from './pair-table';

export const ROOT = 0;

/**
 * Call paths: the stream's stacks with lines merged away, plus waiting leaves, as a prefix tree.
 * A parent's id is below its children's, so one pass visits a tree of any depth. Ids never change,
 * which lets a zoom outlive live updates and changes of thread or clock.
 */
export class Paths {
  private readonly pairs = new PairTable();
  private readonly depths = new Column(Uint32Array);

  constructor() {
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
