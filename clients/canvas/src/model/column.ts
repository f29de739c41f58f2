type Cells = Uint8Array | Uint32Array | Float64Array;

const LEAST_CELLS = 8;

/** A typed array that grows. `cells` is replaced by `push`, and is longer than `length`. */
export class Column<Storage extends Cells> {
  cells: Storage;
  length = 0;

  constructor(private readonly create: new (length: number) => Storage) {
    this.cells = new create(LEAST_CELLS);
  }

  push(value: number): void {
    if (this.length === this.cells.length) {
      const larger = new this.create(this.length * 2);
      larger.set(this.cells);
      this.cells = larger;
    }
    this.cells[this.length++] = value;
  }

  /** Makes room for `count` cells that the caller fills. */
  extend(count: number): void {
    this.length += count;
    if (this.length <= this.cells.length) return;
    const larger = new this.create(Math.max(this.length, this.cells.length * 2));
    larger.set(this.cells);
    this.cells = larger;
  }

  /** Gives back memory too, once most of it is idle. */
  dropFirst(count: number): void {
    this.cells.copyWithin(0, count, this.length);
    this.length -= count;
    const enough = Math.max(LEAST_CELLS, this.length * 2);
    if (this.cells.length > enough * 2) this.cells = this.cells.slice(0, enough) as Storage;
  }
}
