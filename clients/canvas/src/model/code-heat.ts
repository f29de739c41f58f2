import type { Code, Heated, Weight } from '../decode/code';
import type { Clock } from './recording';

/** The samples of a code view on one clock. Shares are of the function's time with its callees. */
export class Heat {
  readonly clock: Clock;
  readonly wholeNs: number;

  /** A function that only waited is shown on the wall clock, whichever was asked for. */
  constructor(
    readonly code: Code,
    asked: Clock,
  ) {
    this.clock = code.heat?.cpuNs || code.calleeHeat?.cpuNs ? asked : 'wall';
    this.wholeNs = this.totalNs(code);
  }

  ns(weight: Weight | undefined): number {
    return (this.clock === 'cpu' ? weight?.cpuNs : weight?.wallNs) ?? 0;
  }

  totalNs({ heat, calleeHeat }: Heated): number {
    return this.ns(heat) + this.ns(calleeHeat);
  }

  /** Its index, or -1 if none has time. */
  hottest(all: Heated[]): number {
    return all.reduce(
      (best, each, i) => (this.totalNs(each) > this.totalNs(all[best] ?? {}) ? i : best),
      -1,
    );
  }
}
