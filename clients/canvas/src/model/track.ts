import { Column } from './column';

/** One thread's samples, in time order. Times are nanoseconds. */
export class Track {
  readonly start = new Column(Float64Array);
  readonly wall = new Column(Float64Array);
  readonly cpu = new Column(Float64Array);
  readonly count = new Column(Uint32Array);
  readonly stack = new Column(Uint32Array);
  readonly state = new Column(Uint8Array);
  readonly columns = [this.start, this.wall, this.cpu, this.count, this.stack, this.state];

  get length(): number {
    return this.start.length;
  }

  end(sample: number): number {
    return this.start.cells[sample] + this.wall.cells[sample];
  }

  /** `length` if there is none. */
  firstEndingAfter(ns: number): number {
    const start = this.start.cells;
    const wall = this.wall.cells;
    let low = 0;
    let high = this.length;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (start[middle] + wall[middle] > ns) high = middle;
      else low = middle + 1;
    }
    return low;
  }

  /** The sample that covers a moment, or -1. */
  at(ns: number): number {
    const sample = this.firstEndingAfter(ns);
    return sample < this.length && this.start.cells[sample] <= ns ? sample : -1;
  }
}
