// The iterations that `wick bench` leaves in a recording; see docs/bench.md.

import { type Check, isCount, isText, optional, row } from '../decode/check';
import { parseJson } from '../decode/file';

export interface Benchmark {
  name: string;
  path?: string;
  /** Null if it did not start. */
  runtime: string | null;
  mode: string;
  metric: string;
  unit: string;
  warmup: number[];
  iterations: number[];
  /** Above 1, each number is the mean of that many iterations. */
  group?: number;
  /** How the metric makes `value` of the iterations: their mean, total or maximum. */
  aggregate: string;
  value: number | null;
  mean?: number | null;
  /** The 95% interval of the mean. */
  interval?: [low: number, high: number] | null;
  notices?: string[];
  error?: string;
}

const isFigure: Check = (value) => Number.isFinite(value ?? 0);
const areNumbers: Check = (value) => Array.isArray(value) && value.every(Number.isFinite);

export function decodeBenchmark(text: string): Benchmark {
  return row<Benchmark>(parseJson(text), 'bench', {
    name: isText,
    path: optional(isText),
    runtime: (value) => value === null || isText(value),
    mode: isText,
    metric: isText,
    unit: isText,
    warmup: areNumbers,
    iterations: areNumbers,
    group: optional(isCount),
    aggregate: isText,
    value: isFigure,
    mean: isFigure,
    interval: (value) => !value || (areNumbers(value) && (value as number[]).length === 2),
    notices: optional((value) => Array.isArray(value) && value.every(isText)),
    error: optional(isText),
  });
}

export function largest(values: number[]): number {
  return values.reduce((most, value) => Math.max(most, value), 0);
}

/** A round top for the axis. A first iteration that is far slower would flatten all the others. */
export function axisTop(runs: Benchmark[]): number {
  const [warmup, measured] = (['warmup', 'iterations'] as const).map((list) =>
    largest(runs.map((run) => largest(run[list]))),
  );
  const wanted = Math.max(measured, Math.min(warmup, 3 * measured || warmup)) * 1.05 || 1;
  const power = 10 ** Math.floor(Math.log10(wanted));
  return power * ([1, 1.5, 2, 3, 4, 5, 6, 8].find((step) => power * step >= wanted) ?? 10);
}

/** Its path, if another file among the runs has its name. */
export function distinctName({ name, path = name }: Benchmark, runs: Benchmark[]): string {
  return runs.some((other) => other.name === name && (other.path ?? name) !== path) ? path : name;
}

/**
 * The run on the other side that measures the same thing: the only one there, or the one of its name.
 * Runs that share a name must be told apart by path, runtime or mode.
 */
export function counterpart(
  run: Benchmark,
  own: Benchmark[],
  others: Benchmark[],
): Benchmark | undefined {
  const alike = others.filter(({ metric, unit }) => metric === run.metric && unit === run.unit);
  if (own.length === 1 && others.length === 1) return alike[0];
  let named = alike.filter(({ name }) => name === run.name);
  for (const member of ['path', 'runtime', 'mode'] as const) {
    const same = named.filter((other) => other[member] === run[member]);
    if (same.length) named = same;
  }
  return named.length === 1 ? named[0] : undefined;
}
