// The one pass over samples, from which every tree, table and summary follows.

import { STATE_COUNT } from './frames';
import type { Range } from './range';
import type { Recording } from './recording';
import type { Track } from './track';

export interface Selection {
  threads: readonly number[];
  /** A bit for each state that is left out. */
  hiddenStates: number;
  /** Without one, weight that has no place in time counts too. */
  range?: Range;
}

/** The selected weight, in columns by stack. */
export class Sums {
  readonly cpu: Float64Array;
  readonly calls: Float64Array;
  /** By state, for those that occur. */
  readonly wall: (Float64Array | undefined)[] = Array.from({ length: STATE_COUNT });
  readonly stateNs = new Float64Array(STATE_COUNT);
  cpuNs = 0;

  constructor(
    readonly recording: Recording,
    readonly selection: Selection,
  ) {
    this.cpu = new Float64Array(recording.stacks.length);
    this.calls = new Float64Array(recording.stacks.length);
    for (const thread of selection.threads) this.addTrack(recording.tracks[thread]);
    if (!selection.range) this.addTotals();
  }

  get wallNs(): number {
    return this.stateNs.reduce((sum, ns) => sum + ns, 0);
  }

  private add(stack: number, state: number, wallNs: number, cpuNs: number): void {
    this.wall[state] ??= new Float64Array(this.cpu.length);
    this.wall[state][stack] += wallNs;
    this.stateNs[state] += wallNs;
    this.cpu[stack] += cpuNs;
    this.cpuNs += cpuNs;
  }

  /** A sample that crosses an edge of the range counts in proportion. */
  private addTrack(track: Track): void {
    const { hiddenStates, range } = this.selection;
    const [fromNs, toNs] = range ?? [-1, Number.POSITIVE_INFINITY];
    const [start, wall, cpu] = [track.start.cells, track.wall.cells, track.cpu.cells];
    const [stack, state] = [track.stack.cells, track.state.cells];
    for (let i = track.firstEndingAfter(fromNs); i < track.length && start[i] < toNs; i++) {
      if (hiddenStates & (1 << state[i])) continue;
      const cutNs = Math.max(0, fromNs - start[i]) + Math.max(0, start[i] + wall[i] - toNs);
      const wallNs = wall[i] - cutNs;
      this.add(
        stack[i],
        state[i],
        wallNs,
        cutNs ? Math.round((cpu[i] * wallNs) / wall[i]) : cpu[i],
      );
    }
  }

  private addTotals(): void {
    const { totals, threads } = this.recording;
    const chosen = new Uint8Array(threads.length);
    for (const thread of this.selection.threads) chosen[thread] = 1;
    for (let row = 0; row < totals.length; row++) {
      const state = totals.state(row);
      if (!chosen[totals.thread(row)] || this.selection.hiddenStates & (1 << state)) continue;
      this.add(totals.stack(row), state, totals.wall.cells[row], totals.cpu.cells[row]);
      this.calls[totals.stack(row)] += totals.calls.cells[row];
    }
  }
}
