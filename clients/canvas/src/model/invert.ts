import { Column } from './column';
import { type FlameTree, treeOfSelfTimes } from './flame-tree';
import { Paths, ROOT } from './paths';

/** Inverting shares no prefixes, so without a limit a deep recursion would cost its depth squared. */
export const MOST_CALLERS = 256;

/** Turns trees over: the first row is where time was spent, and each further row its callers. */
export class Inverter {
  private readonly paths: Paths;
  /** By original path; 0 until it has had self time. */
  private readonly inverses = new Column(Uint32Array);

  constructor(private readonly original: Paths) {
    this.paths = new Paths(original.frames);
  }

  invert({ selfNs }: FlameTree): FlameTree {
    const { inverses } = this;
    inverses.extend(Math.max(0, selfNs.length - inverses.length));
    for (let path = 0; path < selfNs.length; path++) {
      if (selfNs[path]) inverses.cells[path] ||= this.inverse(path);
    }
    const ends = new Float64Array(this.paths.length);
    for (let path = 0; path < selfNs.length; path++) ends[inverses.cells[path]] += selfNs[path];
    return treeOfSelfTimes(this.paths, ends);
  }

  private inverse(path: number): number {
    let inverse = ROOT;
    for (let at = path, rows = 0; at !== ROOT && rows < MOST_CALLERS; rows++) {
      inverse = this.paths.child(inverse, this.original.frame(at));
      at = this.original.parent(at);
    }
    return inverse;
  }
}
