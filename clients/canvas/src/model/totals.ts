import { Column } from './column';
import { STATE_COUNT } from './frames';
import { PairTable } from './pair-table';

export interface Weight {
  wallNs: number;
  cpuNs: number;
  count: number;
  calls: number;
}

/** Weight that has no place in time, by thread, stack and state. It does not grow with time. */
export class Totals {
  private readonly keys = new PairTable();
  readonly wall = new Column(Float64Array);
  readonly cpu = new Column(Float64Array);
  readonly count = new Column(Float64Array);
  readonly calls = new Column(Float64Array);

  get length(): number {
    return this.keys.length;
  }

  thread(row: number): number {
    return this.keys.first.cells[row];
  }

  stack(row: number): number {
    return Math.floor(this.keys.second.cells[row] / STATE_COUNT);
  }

  state(row: number): number {
    return this.keys.second.cells[row] % STATE_COUNT;
  }

  add(thread: number, stack: number, state: number, weight: Weight): void {
    const row = this.keys.intern(thread, stack * STATE_COUNT + state);
    if (row === this.wall.length) {
      for (const column of [this.wall, this.cpu, this.count, this.calls]) column.push(0);
    }
    this.wall.cells[row] += weight.wallNs;
    this.cpu.cells[row] += weight.cpuNs;
    this.count.cells[row] += weight.count;
    this.calls.cells[row] += weight.calls;
  }
}
