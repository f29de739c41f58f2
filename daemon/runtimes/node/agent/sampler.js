// Runs V8's profiler on one thread, and collects its samples a few times a second.
//
// Starting a profiler walks the whole heap, so profiles overlap and it never stops. Only
// console.profile can overlap, and every inspector hears of that, so a job with an inspector of its
// own has its profiler restarted instead.
import { randomUUID } from 'node:crypto';
import { workerData } from 'node:worker_threads';
import { toBatch } from './batch.js';
import { learnScripts } from './scripts.js';

const SHORTEST_PERIOD_MS = 250;
const LONGEST_PERIOD_MS = 4000;
// Handing over a profile holds the thread up, and may take one part in this many of its time.
const COST_SHARE = 100;
const MS_PER_NODE = 0.004;

export class Sampler {
  #title = `wick-${randomUUID()}`;
  #turns = 0;
  #periodMs = SHORTEST_PERIOD_MS;
  #isStopped = false;
  #restarts = false;
  /** @type {Promise<unknown>} */
  #delivered = Promise.resolve();
  /** @type {Promise<unknown> | undefined} */
  #turning;
  /** @type {NodeJS.Timeout | undefined} */
  #timer;
  /** @type {object[] | undefined} gets a copy of each message */
  tap;
  intervalUs = 0;

  /**
   * @param {import('./sessions.js').Thread} thread
   * @param {(message: object) => void} send
   * @param {(profile: import('node:inspector').Profiler.Profile) => void} onProfile
   */
  constructor(thread, send, onProfile) {
    Object.assign(this, { thread, send, onProfile });
    thread.on('Profiler.consoleProfileFinished', ({ title, profile }) => {
      if (title?.startsWith(this.#title)) this.#deliver(profile);
    });
  }

  /** @param {number} interval in microseconds */
  async start(interval) {
    const { thread } = this;
    this.intervalUs = interval;
    thread.post('Profiler.enable');
    thread.post('Profiler.setSamplingInterval', { interval });
    this.#restarts = await thread.call('hasInspector');
    if (this.#isStopped) return;
    await (this.#restarts ? thread.post('Profiler.start') : this.#overlap(false));
    // The profiler does not know the code of a loop that was optimised while it ran, and gives its
    // time to the caller. Switching coverage on makes V8 compile it again.
    if (workerData.dropsOptimisedCode && !this.#restarts) {
      thread.post('Profiler.startPreciseCoverage', {});
      await thread.post('Profiler.stopPreciseCoverage');
    }
    this.#schedule();
  }

  async flush() {
    if (this.#isStopped || !this.#timer) return;
    this.#turning ??= this.#turn(false).finally(() => {
      this.#turning = undefined;
      this.#schedule();
    });
    await this.#turning;
  }

  async stop() {
    this.#isStopped = true;
    await this.#turn(true);
    await this.#delivered;
  }

  /** Resolves once the samples that have arrived are sent. */
  delivered() {
    return this.#delivered;
  }

  #schedule() {
    clearTimeout(this.#timer);
    if (!this.thread.isGone) this.#timer = setTimeout(() => this.flush(), this.#periodMs);
  }

  /** @param {boolean} isLast */
  #overlap(isLast) {
    return this.thread.call('turnProfile', isLast ? '' : `${this.#title}-${++this.#turns}`);
  }

  /** @param {boolean} isLast */
  async #turn(isLast) {
    if (!this.#restarts) return this.#overlap(isLast);
    const beganMs = performance.now();
    const stopped = this.thread.post('Profiler.stop');
    if (!isLast) await this.thread.post('Profiler.start');
    const { profile } = await stopped;
    if (profile) this.#deliver(profile, performance.now() - beganMs);
  }

  /** @param {import('node:inspector').Profiler.Profile} profile @param {number} [costMs] */
  #deliver(profile, costMs = profile.nodes.length * MS_PER_NODE) {
    this.#periodMs = Math.min(Math.max(costMs * COST_SHARE, SHORTEST_PERIOD_MS), LONGEST_PERIOD_MS);
    this.onProfile(profile);
    const urls = new Set(profile.nodes.map((node) => node.callFrame.url));
    const send = async () => {
      await learnScripts(urls, this.thread);
      const message = { kind: 'samples', tid: this.thread.tid, ...toBatch(profile) };
      this.tap?.push(message);
      this.send(message);
    };
    this.#delivered = this.#delivered.then(send, send);
  }
}
