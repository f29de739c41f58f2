import type { WickClock } from '../protocol.generated';
import { Column } from './column';
import { PairTable } from './pair-table';

export type Clock = WickClock;

/** Nanoseconds on each clock. */
export type Times = Record<Clock, number>;

/** All weight, summed by thread and call path. It grows with distinct stacks, not with time. */
export class Weights {
  private readonly keys = new PairTable();
  readonly thread = this.keys.first;
  readonly path = this.keys.second;
  readonly wall = new Column(Float64Array);
  readonly cpu = new Column(Float64Array);
  readonly calls = new Column(Float64Array);

  get length(): number {
    return this.keys.length;
  }

  add(thread: number, path: number, wallNs: number, cpuNs: number, calls: number): void {
    const row = this.keys.intern(thread, path);
    if (row === this.wall.length) {
      this.wall.push(0);
      this.cpu.push(0);
      this.calls.push(0);
    }
    this.wall.cells[row] += wallNs;
    this.cpu.cells[row] += cpuNs;
    this.calls.cells[row] += calls;
  }
}
