import { meanWithInterval } from './statistics.mjs';

function speedIn({ from, to }, ends) {
  const inside = ends.filter((end) => end >= from && end <= to);
  return inside.length < 2 ? 0 : (inside.length - 1) / (inside.at(-1) - inside[0]);
}

/**
 * In percent of the speed without the profiler. `pairs` are windows without and then with it, and
 * `ends` the times at which the job finished a unit of work.
 */
export function workLost(pairs, ends) {
  const speeds = pairs.map((pair) => pair.map((window) => speedIn(window, ends)));
  const usual = meanWithInterval(speeds.map(([off]) => off)).value;
  return meanWithInterval(speeds.map(([off, on]) => (100 * (off - on)) / usual));
}
