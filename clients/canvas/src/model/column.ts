type Cells = Uint8Array | Uint32Array | Float64Array;

/** A typed array that grows. `cells` is replaced by `push`, and is longer than `length`. */
export class Column<Storage extends Cells> {
  cells: Storage;
  length = 0;

  constructor(private readonly create: new (length: number) => Storage) {
    this.cells = new create(256);
  }

  push(value: number): void {
    if (this.length === this.cells.length) {
      const larger = new this.create(this.length * 2);
      larger.set(this.cells);
      this.cells = larger;
    }
    this.cells[this.length++] = value;
  }
}
