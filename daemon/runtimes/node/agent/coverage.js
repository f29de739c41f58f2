// Serves the "coverage" requests of include/wick/debug_backend.h from V8's own counters, for the
// main thread. It needs no debugger, so a `debugger` statement does not stop the job.
import { fileOf } from './scripts.js';

// The agent's own calls would count in Node's modules.
const NOT_THE_JOBS = /^$|^node:|^wasm:|\/wick-\w+\.cjs$/;
const MAY_BE_IN_USE = `Boolean(process.env.NODE_V8_COVERAGE ||
  process.moduleLoadList[Symbol.for('wick.mayCollectCoverage')])\n//# sourceURL=node:wick`;
// A function that V8 had chosen to optimise before the start is optimised all the same, and its
// later calls go uncounted. Node 26 is known not to do that.
const MAY_LOSE_CALLS = Number.parseInt(process.versions.node, 10) < 26;

/** @param {{result: import('node:inspector').Profiler.ScriptCoverage[]}} coverage */
function describe({ result }) {
  const scripts = result
    .filter(({ url }) => !NOT_THE_JOBS.test(url))
    .map(({ url, functions }) => ({
      file: fileOf(url).toWellFormed(),
      functions: functions.map(({ functionName, ranges, isBlockCoverage }) => ({
        name: functionName.toWellFormed().replaceAll('\0', '␀'),
        ranges,
        blocks: isBlockCoverage,
      })),
    }));
  return { scripts };
}

export class Coverage {
  #isOn = false;
  #hasCounts = false;
  /** @type {Promise<unknown>} */
  #last = Promise.resolve();

  /** @param {import('./sessions.js').Thread} thread whose profiler is enabled */
  constructor(thread) {
    this.thread = thread;
  }

  /**
   * Requests take effect in their order, so a stop never overtakes a start.
   * @param {{action: string, counts?: boolean, blocks?: boolean}} request
   * @returns {Promise<object>} the reply
   */
  serve(request) {
    this.#last = this.#last
      .then(() => this.#actions[request.action](request))
      .catch((error) => ({ error: error.message.toWellFormed() }));
    return this.#last;
  }

  #actions = {
    start: async ({ counts, blocks }) => {
      const { result } = await this.thread.post('Runtime.evaluate', {
        expression: MAY_BE_IN_USE,
        disableBreaks: true,
      });
      if (result.value)
        throw new Error(
          'coverage is not available for this job, because it has NODE_V8_COVERAGE or uses the ' +
            'inspector module, and V8 has one set of counters; use its own coverage',
        );
      this.#isOn = true;
      this.#hasCounts = counts;
      // With blocks, V8 goes on optimising, and then loses the calls of every function that it had
      // compiled before the start.
      const options = { callCount: counts, detailed: blocks && !counts };
      await this.thread.post('Profiler.startPreciseCoverage', options);
    },
    stop: async () => {
      if (this.#isOn) await this.thread.post('Profiler.stopPreciseCoverage');
      this.#isOn = false;
    },
    take: async () => ({
      ...describe(await this.thread.post('Profiler.takePreciseCoverage')),
      incomplete: this.#hasCounts && MAY_LOSE_CALLS,
    }),
    peek: async () => describe(await this.thread.post('Profiler.getBestEffortCoverage')),
  };
}
