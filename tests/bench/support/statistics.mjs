// An estimate is {value, low, high}.

const Z_95 = 1.96;

export function sum(values) {
  return values.reduce((total, value) => total + value, 0);
}

export function median(values) {
  const sorted = [...values].sort((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2;
}

export function exactly(value) {
  return { value, low: value, high: value };
}

/** The median and the range, for runs too few to give an interval. */
export function medianAndRange(values) {
  return { value: median(values), low: Math.min(...values), high: Math.max(...values) };
}

/** The mean and its 95% interval, by Student's t. */
export function meanWithInterval(values) {
  const value = sum(values) / values.length;
  const freedom = values.length - 1;
  const variance = sum(values.map((each) => (each - value) ** 2)) / freedom;
  // A series for the quantile, within 1% from 4 degrees of freedom on.
  const quantile = Z_95 + 2.372 / freedom + 2.823 / freedom ** 2;
  const margin = quantile * Math.sqrt(variance / values.length);
  return { value, low: value - margin, high: value + margin };
}

/** A share seen in `count` samples, with Wilson's 95% interval, which holds near zero too. */
export function shareWithInterval(value, count) {
  const k = Z_95 ** 2 / count;
  const centre = (value + k / 2) / (1 + k);
  const margin = Math.sqrt(k * value * (1 - value) + k ** 2 / 4) / (1 + k);
  return { value, low: centre - margin, high: centre + margin };
}

/** The mean of `measure` over weighted stacks that came from `count` samples. */
export function weightedMean(stacks, count, measure) {
  const total = sum(stacks.map(({ weight }) => weight));
  const average = (of) => sum(stacks.map((stack) => stack.weight * of(stack))) / total;
  const value = average(measure);
  const margin = Z_95 * Math.sqrt(average((stack) => (measure(stack) - value) ** 2) / count);
  return { value, low: value - margin, high: value + margin };
}

/** `a` less `b`, for independent estimates with symmetric intervals. */
export function difference(a, b) {
  const value = a.value - b.value;
  const margin = Math.hypot(a.high - a.value, b.high - b.value);
  return { value, low: value - margin, high: value + margin };
}
