import { setTimeout as sleep } from 'node:timers/promises';

/** Long enough for a sanitized build on a loaded machine. Only a failing test waits this long. */
export const TIMEOUT_MS = 60_000;

/** Polls `condition`, which may be async, and returns its first truthy result. */
export async function until(condition, { what = String(condition), timeoutMs = TIMEOUT_MS } = {}) {
  const deadline = performance.now() + timeoutMs;
  for (;;) {
    const result = await condition();
    if (result) return result;
    if (performance.now() > deadline) throw new Error(`waited ${timeoutMs} ms for ${what}`);
    await sleep(20);
  }
}
