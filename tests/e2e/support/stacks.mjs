// What the tests of the readers compare.
import { runWickOk } from './processes.mjs';

/** A Map from each stack of a file to its weight. `skip` outer frames go; the first is the thread. */
export async function stacksOf(file, { skip = 1, args = [], ...options } = {}) {
  const { stdout } = await runWickOk(
    ['convert', file, '--clock', 'wall', '--format', 'folded', '-o', '-', ...args],
    options,
  );
  const stacks = new Map();
  for (const [, line, weight] of stdout.matchAll(/^(.*) (\d+)$/gm)) {
    const stack = line.split(';').slice(skip).join(';');
    stacks.set(stack, (stacks.get(stack) ?? 0) + Number(weight));
  }
  return stacks;
}

/** Sums a member of a report's functions by name: [[name, sum]], largest first. */
export function byName({ functions }, member = 'self') {
  const sums = new Map();
  for (const row of functions) sums.set(row.name, (sums.get(row.name) ?? 0) + row[member]);
  return [...sums].sort(([, left], [, right]) => right - left);
}

/** The same as an object, without the functions that have none. */
export function sumsByName(breakdown, member) {
  return Object.fromEntries(byName(breakdown, member).filter(([, sum]) => sum > 0));
}
