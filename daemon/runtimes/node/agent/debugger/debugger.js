// Serves the requests of include/wick/debug_backend.h. It has sessions of its own, so closing them
// undoes all that it did, and nothing of sampling or types.
//
// V8 stops one thread at a time. Others run on until their stacks are asked for, and one that stops
// by itself meanwhile waits its turn.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { BroadcastChannel } from 'node:worker_threads';
import { learnScripts } from '../scripts.js';
import { Sessions } from '../sessions.js';
import { Breakpoints, breakAtStart, makeLogger } from './breakpoints.js';
import { Values } from './values.js';

/** @typedef {import('../sessions.js').Thread} Thread */
/**
 * @typedef {object} Control of one thread
 * @property {Promise<unknown>} ready
 * @property {NodeJS.Timeout} [reminder]
 * @property {number} [detours] steps in a row through Node's own code
 * @property {any} [pause] V8's event, while it is paused
 * @property {'start' | 'pause' | 'step' | 'look' | 'nothing'} [awaited] why it has been asked to pause
 */

const STEPS = { into: 'stepInto', over: 'stepOver', out: 'stepOut' };
const MOST_DETOURS = 100;
const FIRST_REMINDER_MS = 50;
const SLOWEST_REMINDER_MS = 60_000;
const MAIN_HEAD_START_MS = 200;
const STEP_HEAD_START_MS = 500;
const LOOK_PATIENCE_MS = 500;
const SET_PATIENCE_MS = 5000;
// The model ends a pause by itself, unless Wick is suspended.
const FROZEN_AFTER_MS = 5000;
const FAREWELL_MS = 500;

export class Debugger {
  #name = `__wick_${randomUUID().slice(0, 8)}`;
  #channel = new BroadcastChannel(this.#name);
  #values = new Values();
  #breakpoints = new Breakpoints(this.#name, (breakpoint, line) =>
    this.#tell({ event: 'bound', breakpoint, line }),
  );
  /** @type {Map<Thread, Control>} the main thread first */
  #threads = new Map();
  /** @type {Thread | undefined} whose stop the model knows of */
  #current;
  /** @type {Set<Thread>} that have stopped since */
  #queued = new Set();
  #exceptions = 'none';
  #isClosed = false;
  /** @type {NodeJS.Timeout | undefined} */
  #timer;
  /** @type {NodeJS.Timeout | undefined} */
  #limit;

  /**
   * @param {{atStart: boolean, limitMs: number}} terms
   * @param {(message: object) => void} send
   * @param {(isBusy: boolean) => void} setBusy while no other breakpoints may be in the job
   */
  constructor({ atStart, limitMs }, send, setBusy) {
    Object.assign(this, { limitMs, send, setBusy });
    this.#channel.onmessage = ({ data: [breakpoint, text] }) =>
      this.#tell({ event: 'output', breakpoint, text: text.toWellFormed().replaceAll('\0', '␀') });
    this.sessions = new Sessions(() => this.close());
    this.ready = this.#start(atStart);
  }

  /** @param {boolean} atStart */
  async #start(atStart) {
    const { main } = this.sessions;
    await this.#add(main);
    await this.sessions.followWorkers((thread) => this.#add(thread));
    if (!atStart) return;
    this.#threads.get(main).awaited = 'start';
    main.once('Debugger.paused', await breakAtStart(main));
  }

  /** Breakpoints go in first, since a new worker does not wait for them. @param {Thread} thread */
  #add(thread) {
    const control = {};
    this.#threads.set(thread, control);
    thread.followScripts();
    thread.on('Debugger.paused', (pause) => this.#onPause(thread, control, pause));
    thread.once('gone', () => {
      this.#threads.delete(thread);
      this.#queued.delete(thread);
    });
    const enabled = thread.post('Debugger.enable', { maxScriptsCacheSize: 0 });
    thread.post('Debugger.setBlackboxPatterns', { patterns: ['^node:'] });
    thread.post('Debugger.setPauseOnExceptions', { state: this.#exceptions });
    this.#breakpoints.addThread(thread);
    const equip = async () => {
      await Promise.all([enabled, thread.install()]);
      await thread.addPart(this.#name, makeLogger);
    };
    control.ready = equip();
    return control.ready;
  }

  async close() {
    if (this.#isClosed) return;
    this.#isClosed = true;
    this.setBusy(false);
    clearTimeout(this.#timer);
    clearTimeout(this.#limit);
    const stops = [...this.#threads.keys()].flatMap((thread) => [
      thread.post('Debugger.disable'),
      thread.stopPart(this.#name),
      thread.leave(),
    ]);
    // News of a pause may be on its way, and V8 aborts at a step that follows the disabling.
    this.sessions.seal();
    await Promise.race([Promise.allSettled(stops), sleep(FAREWELL_MS)]);
    this.sessions.close();
    this.#channel.close();
  }

  /** @param {object} message */
  #tell(message) {
    if (!this.#isClosed) this.send(message);
  }

  /** @param {{id: number, do: string}} request */
  async serve(request) {
    const { id } = request;
    this.#limit?.refresh();
    try {
      await this.ready;
      this.#tell({ id, ...(await this.#requests[request.do](request)) });
    } catch (error) {
      const reason = error.message.replace(/^Inspector error -?\d+: /, '').replace(/\n.*/s, '');
      this.#tell({ id, error: reason.toWellFormed() });
    }
  }

  #requests = {
    break: (request) => this.#breakpoints.add(request),
    unbreak: ({ breakpoint }) => this.#breakpoints.remove(breakpoint),
    exceptions: async ({ mode: state }) => {
      this.#exceptions = state;
      this.setBusy(Boolean(this.#current) || state !== 'none');
      const threads = [...this.#threads.keys()];
      await threads.map((thread) => thread.post('Debugger.setPauseOnExceptions', { state }))[0];
    },
    pause: () => {
      if (this.#current) return;
      const [main, ...workers] = this.#threads.keys();
      this.#askToPause(main, 'pause');
      this.#after(MAIN_HEAD_START_MS, () => workers.map((each) => this.#askToPause(each, 'pause')));
    },
    resume: async ({ step }) => {
      const thread = this.#current;
      if (step) await this.#breakpoints.settled(thread);
      if (step && !this.#threads.has(thread)) throw new Error('its thread has ended');
      if (step) thread.post(`Debugger.${STEPS[step]}`);
      this.#runOn(step && thread);
    },
    restart: async ({ frame: handle }) => {
      const { thread, frame } = this.#values.entry(handle);
      if (!frame.canBeRestarted)
        throw new Error('V8 cannot restart a frame across native code, a generator or an await');
      await this.#breakpoints.settled(thread);
      thread.post('Debugger.restartFrame', { callFrameId: frame.callFrameId, mode: 'StepInto' });
      this.#runOn(thread);
    },
    pop: () => {
      throw new Error('V8 cannot return to before a call; restart the frame instead');
    },
    threads: async () => {
      const all = [...this.#threads].filter(([thread]) => thread.tid);
      const running = all.filter(([, { pause }]) => !pause).map(([thread]) => thread);
      const paused = running.map((thread) => once(thread, 'Debugger.paused'));
      for (const thread of running) this.#askToPause(thread, 'look');
      await Promise.race([Promise.all(paused), sleep(LOOK_PATIENCE_MS)]);
      return { threads: await Promise.all(all.map(([thread]) => this.#stackOf(thread))) };
    },
    members: (request) => this.#values.members(request),
    evaluate: ({ expression, frame, timeout_ms }) => {
      const where = frame
        ? this.#values.entry(frame)
        : { thread: this.#current ?? this.sessions.main };
      return this.#values.evaluate(where, expression, timeout_ms);
    },
    set: (request) => this.#values.set(request, SET_PATIENCE_MS),
  };

  /** @param {number} delayMs @param {() => void} action in place of any that is still to come */
  #after(delayMs, action) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(action, delayMs);
  }

  /** An idle thread pauses when it next runs the job's code. @param {Thread} thread @param {Control['awaited']} why */
  #askToPause(thread, why, patienceMs = FIRST_REMINDER_MS) {
    const control = this.#threads.get(thread);
    if (!control || control.pause || this.#isClosed) return;
    control.awaited = why;
    thread.post('Debugger.pause');
    clearTimeout(control.reminder);
    // V8 drops a pause that would fall in the agent's own code.
    const remind = () =>
      control.awaited === why &&
      this.#askToPause(thread, why, Math.min(2 * patienceMs, SLOWEST_REMINDER_MS));
    control.reminder = setTimeout(remind, patienceMs);
  }

  /** Ends the stop. @param {Thread} [stepper] which has been told how to go on */
  #runOn(stepper) {
    this.#values.release();
    this.#current = undefined;
    clearTimeout(this.#limit);
    this.#limit = undefined;
    this.setBusy(Boolean(stepper) || this.#exceptions !== 'none');
    this.#queued.delete(stepper);
    for (const [thread, control] of this.#threads) {
      if (this.#queued.has(thread)) continue;
      if (control.pause && thread !== stepper) thread.post('Debugger.resume');
      control.pause = undefined;
      // V8 cannot call a pause or a step off.
      control.awaited = thread === stepper ? 'step' : control.awaited && 'nothing';
    }
    this.#after(stepper ? STEP_HEAD_START_MS : 0, () => this.#showNext());
  }

  /** @param {Thread} thread @param {Control} control @param {any} pause */
  #onPause(thread, control, pause) {
    const { awaited } = control;
    const isOwn = pause.hitBreakpoints?.length || /exception|promiseRejection/.test(pause.reason);
    if (!isOwn && this.#leaveNodesCode(thread, control, pause.callFrames)) return;
    Object.assign(control, { pause: { ...pause, awaited }, awaited: undefined });
    if (
      isOwn ||
      !(awaited === 'nothing' || awaited === 'look' || (awaited === 'pause' && this.#current))
    )
      this.#queued = new Set(
        awaited === 'step' ? [thread, ...this.#queued] : [...this.#queued, thread],
      );
    else if (!this.#current) this.#resume(thread);
    this.#showNext();
  }

  /**
   * V8 cannot be told to pass over the modules in Node's snapshot, so that is done step by step.
   * @param {Thread} thread @param {Control} control @param {any[]} callFrames
   * @returns {boolean} whether the thread has gone on
   */
  #leaveNodesCode(thread, control, callFrames) {
    const depth = callFrames.findIndex(
      ({ location }) => !thread.urlOf(location).startsWith('node:'),
    );
    control.detours = depth ? (control.detours ?? 0) + 1 : 0;
    if (control.awaited === 'pause' ? depth >= 0 : control.awaited !== 'step' || !depth)
      return false;
    const mayCallBack =
      control.awaited === 'pause' || (depth > 0 && control.detours < MOST_DETOURS);
    if (!mayCallBack && depth < 0) control.awaited = undefined;
    thread.post(`Debugger.${mayCallBack ? 'stepInto' : depth > 0 ? 'stepOut' : 'resume'}`);
    return true;
  }

  /** @param {Thread} thread */
  #resume(thread) {
    this.#threads.get(thread).pause = undefined;
    thread.post('Debugger.resume');
  }

  async #showNext() {
    const [thread] = this.#queued;
    if (this.#current || !thread || this.#isClosed) return;
    const { pause, ready } = this.#threads.get(thread);
    const breakpoints = this.#breakpoints.numbersOf(pause.hitBreakpoints ?? []);
    const threw = /exception|promiseRejection/.test(pause.reason);
    const asked = ['start', 'pause', 'step'].find((why) => why === pause.awaited);
    this.#queued.delete(thread);
    if (pause.hitBreakpoints?.length && !breakpoints.length && !asked) {
      this.#resume(thread);
      return this.#showNext();
    }
    this.#current = thread;
    this.setBusy(true);
    clearTimeout(this.#timer);
    if (this.limitMs)
      this.#limit = setTimeout(() => this.#giveUp(), this.limitMs + FROZEN_AFTER_MS);
    await ready;
    const stack = await this.#stackOf(thread);
    if (this.#current !== thread) return;
    this.#tell({
      event: 'stopped',
      reason: threw ? 'exception' : breakpoints.length ? 'breakpoint' : (asked ?? 'breakpoint'),
      thread: stack,
      breakpoints,
      exception: threw ? this.#values.value({ thread }, pause.data) : undefined,
      others_run: true,
    });
  }

  /** @param {Thread} thread */
  async #stackOf(thread) {
    const callFrames = this.#threads.get(thread)?.pause?.callFrames ?? [];
    await learnScripts(
      callFrames.map(({ location }) => thread.urlOf(location)),
      thread,
    );
    const showsScripts = callFrames.length > 0 && (await thread.hasScriptVariables());
    return this.#values.thread(thread, callFrames, showsScripts);
  }

  #giveUp() {
    this.#tell({ event: 'closed', error: 'Wick did not answer during a pause' });
    this.close();
  }
}
