import { Column } from './column';

/**
 * Gives each distinct pair of 32-bit numbers a dense id. A Map would need a string or a boxed
 * number as the key of every sample.
 */
export class PairTable {
  readonly first = new Column(Uint32Array);
  readonly second = new Column(Uint32Array);
  /** Open addressing, at most half full. A slot holds an id plus one, or 0. */
  private slots = new Uint32Array(1024);

  get length(): number {
    return this.first.length;
  }

  /** A new pair gets the id that was `length` before the call. */
  intern(first: number, second: number): number {
    const slot = this.findSlot(first, second);
    if (this.slots[slot]) return this.slots[slot] - 1;
    this.first.push(first);
    this.second.push(second);
    this.slots[slot] = this.length;
    if (this.length * 2 > this.slots.length) this.grow();
    return this.length - 1;
  }

  /** -1 if the pair has no id. */
  find(first: number, second: number): number {
    return this.slots[this.findSlot(first, second)] - 1;
  }

  private findSlot(first: number, second: number): number {
    const mask = this.slots.length - 1;
    const mixed = Math.imul(Math.imul(first, 0x9e3779b1) ^ second, 0x85ebca6b);
    for (let slot = (mixed ^ (mixed >>> 15)) & mask; ; slot = (slot + 1) & mask) {
      const id = this.slots[slot] - 1;
      if (id < 0 || (this.first.cells[id] === first && this.second.cells[id] === second)) {
        return slot;
      }
    }
  }

  private grow(): void {
    this.slots = new Uint32Array(this.slots.length * 2);
    for (let id = 0; id < this.length; id++) {
      this.slots[this.findSlot(this.first.cells[id], this.second.cells[id])] = id + 1;
    }
  }
}
