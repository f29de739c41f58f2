// Compares unparse.py with itself in windows of time.
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { now } from './machine.mjs';
import { meanWithInterval } from './statistics.mjs';

export const UNPARSE = fileURLToPath(new URL('unparse.py', import.meta.url));
const WINDOW_MS = 500;

export async function timedWindow() {
  const from = now();
  await sleep(WINDOW_MS);
  return { from, to: now() };
}

/** CPU time of the work over that of the yardstick, for the repeats that lie in the window. */
function costIn({ from, to }, ends) {
  const inside = ends.filter(([time]) => time >= from && time <= to);
  if (inside.length < 2) return Number.NaN;
  const [, total, yardstick] = inside.at(-1).map((clock, i) => clock - inside[0][i]);
  return (total - yardstick) / yardstick;
}

/** Ends the target. Gives the second window's cost over the first's: {count, value, low, high}. */
export async function slowdownBetween(pairs, target) {
  target.kill('SIGTERM');
  const { ends } = await target.result();
  const logarithms = pairs
    .map(([off, on]) => Math.log(costIn(on, ends) / costIn(off, ends)))
    .filter(Number.isFinite);
  const mean = meanWithInterval(logarithms);
  const [value, low, high] = [mean.value, mean.low, mean.high].map(Math.exp);
  return { count: logarithms.length, value, low, high };
}
