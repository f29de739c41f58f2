// Ends the tracing that trace-compiler.js began, once it is of no use or could hurt the job. That
// takes the agent's thread, since the job's own may be busy for any length of time.
import { accessSync, constants, existsSync, readFileSync, writeSync } from 'node:fs';
import { workerData } from 'node:worker_threads';

// An index into the flags that start.js shares, and its values after 0.
const TRACING = 2;
const BEGUN = 1;
const OVER = 2;
// A job that does nothing else opens about 200 files in a millisecond.
const DESCRIPTORS_PER_MS = 2000;
const LONGEST_PERIOD_MS = 100;

/** @type {{folder: string, verdict: number, limit: number, timer: NodeJS.Timeout} | undefined} */
let guarded;

/**
 * V8 opens a file for each remark on a compilation, and ends the process if it cannot. Descriptors
 * are given out lowest first, so the middle one is in use when half of them are.
 * @param {{folder: string, limit: number}} terms
 * @returns {string | undefined} a word that compiler_log/log.c knows, or '' if Wick needs none
 */
function reasonToEnd({ folder, limit }) {
  if (existsSync(`/proc/self/fd/${limit >> 1}`)) return 'descriptors';
  try {
    accessSync(folder, constants.W_OK);
  } catch (error) {
    return error.code === 'EACCES' ? 'user' : '';
  }
}

function openFileLimit() {
  try {
    return Number(/^Max open files +(\d+)/m.exec(readFileSync('/proc/self/limits', 'latin1'))[1]);
  } catch {
    return 0; // no descriptor is free
  }
}

/** @param {string} [reason] */
export function endTracing(reason = guarded && reasonToEnd(guarded)) {
  if (Atomics.exchange(workerData.flags, TRACING, OVER) === BEGUN)
    require('node:v8').setFlagsFromString('--no-trace-turbo');
  if (!guarded) return;
  clearInterval(guarded.timer);
  try {
    writeSync(guarded.verdict, reason ?? '');
  } catch {
    // The disk is full, of which Wick tells.
  }
  guarded = undefined;
}

/** @param {{folder: string, verdict: number}} terms where `verdict` is open for the reason */
export function guardTracing({ folder, verdict }) {
  const limit = openFileLimit();
  const check = () => {
    const reason = reasonToEnd(guarded);
    if (reason !== undefined) endTracing(reason);
  };
  const periodMs = Math.min(Math.ceil(limit / DESCRIPTORS_PER_MS), LONGEST_PERIOD_MS);
  guarded = { folder, verdict, limit, timer: setInterval(check, periodMs) };
  check();
}
