// The samples of one moment, for a dump, from the samplers that run anyway.
import { setTimeout as sleep } from 'node:timers/promises';

/** @typedef {import('./sampler.js').Sampler} Sampler */

const SHORTEST_LOOK_MS = 50;
const LEAST_SAMPLES = 4;
const MAIN_PATIENCE_MS = 1000;
// A worker that is blocked must not hold up the rest for long.
const WORKER_PATIENCE_MS = 500;

/** @param {Sampler[]} samplers @returns {Promise<boolean>} whether the main thread has answered */
async function flush(samplers) {
  const flushes = samplers.map((each) => each.flush().then(() => each.delivered()));
  const isLate = await Promise.race([flushes[0], sleep(MAIN_PATIENCE_MS, true)]);
  if (!isLate) await Promise.race([Promise.allSettled(flushes), sleep(WORKER_PATIENCE_MS)]);
  return !isLate;
}

/** @param {Sampler[]} samplers the main thread's first @returns {Promise<object[] | undefined>} */
export async function look(samplers) {
  if (!(await flush(samplers))) return;
  const messages = samplers.map(({ thread: { tid, name } }) => ({ kind: 'thread', tid, name }));
  for (const each of samplers) each.tap = messages;
  await sleep(Math.max(SHORTEST_LOOK_MS, (LEAST_SAMPLES * samplers[0].intervalUs) / 1000));
  const hasAnswered = await flush(samplers);
  for (const each of samplers) each.tap = undefined;
  return hasAnswered ? messages : undefined;
}
