// Samples the types of one thread's functions, with breakpoints.
//
// A visit to a function lasts a few calls. A condition at its first statement reads the arguments
// without stopping. A return value can be seen only from a pause, and a worker's pause would last
// for as long as the main thread is blocked, so only the main thread's are read. A function with a
// breakpoint runs unoptimised, so visits are paid from a budget and come ever more seldom.
import { randomUUID } from 'node:crypto';
import { BroadcastChannel } from 'node:worker_threads';
import { declarationsOf } from './declarations.js';
import { categoryOf, fileOf, frameOf, learnScripts } from './scripts.js';

/** @typedef {{internal: boolean, include: string[]}} TypeOptions */
/**
 * @typedef {import('./declarations.js').Declaration & {
 *   scriptId: string, url: string, dueMs: number, visits: number, visit?: Visit, locations?: any[]
 * }} Subject
 */
/** @typedef {{id: number, subject: Subject, breakpoints: Promise<any>[], calls: number, returns: number, calledMs?: number}} Visit */

const CALLS_PER_VISIT = 12;
const CALLS_IN_DEBT = 4;
const BUDGET_SHARE = 0.015;
const FIRST_CREDIT_MS = 150;
// What these cost the thread. A function that has run must also be optimised anew.
const ARMING_MS = 0.15;
const CONDITION_MS = 0.1;
const PAUSE_MS = 0.5;
const REOPTIMISING_MS = 10;
const FIRST_RETURN_MS = 2000;
const BACK_OFF = 4;
const SLOW_CALL_MS = 2;
const SLOW_SAMPLES = 10;
const LARGEST_SCRIPT = 16 << 20;
const [CALL, RETURN] = [-4, -1];
const [PLAIN, COROUTINE] = [0, 2];

/** @param {{lineNumber: number, columnNumber: number}} a @param {typeof a} b */
function compare(a, b) {
  return a.lineNumber - b.lineNumber || a.columnNumber - b.columnNumber;
}

/** The package that a file is of, or else the file's own name. @param {string} file */
function moduleOf(file) {
  const inPackage = /.*\/node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(file);
  return inPackage?.[1] ?? file.replace(/.*\/|\.\w+$/g, '');
}

export class TypeWatcher {
  #name = `__wick_${randomUUID().slice(0, 8)}`;
  #channel = new BroadcastChannel(this.#name);
  /** @type {Map<string, Map<number, Subject[]>>} by script and line, outer functions first */
  #subjects = new Map();
  /** @type {Map<number, Visit>} */
  #visits = new Map();
  /** @type {Map<string, Visit>} by breakpoint */
  #returns = new Map();
  /** @type {string | undefined} a breakpoint at the start of the job's first script */
  #scriptHold;
  #lastVisit = 0;
  #creditMs = FIRST_CREDIT_MS;
  #creditedMs = performance.now();
  #isStopped = false;
  /** @type {Promise<unknown>} */
  #learned = Promise.resolve();

  /**
   * @param {import('./sessions.js').Thread} thread
   * @param {TypeOptions} options
   * @param {(message: object) => void} send
   */
  constructor(thread, options, send) {
    Object.assign(this, { thread, options, send });
    this.#channel.onmessage = ({ data: [id, types] }) => this.#onCall(this.#visits.get(id), types);
  }

  /** @param {boolean} holdsScript whether the first script waits for its breakpoints */
  async start(holdsScript) {
    const { thread } = this;
    if (this.#isStopped) return;
    declarationsOf('');
    thread.on('Debugger.scriptParsed', this.#onScript).on('Debugger.paused', this.#onPause);
    thread.call('watchCalls', this.#name, CALLS_PER_VISIT);
    const enabled = thread.post('Debugger.enable', { maxScriptsCacheSize: 0 });
    if (!thread.isMain) thread.post('Debugger.setSkipAllPauses', { skip: true });
    await enabled;
    if (holdsScript && thread.isMain) {
      const at = { urlRegex: '^(?!.*/node_modules/)(file:|/)', lineNumber: 0 };
      this.#scriptHold = (await thread.post('Debugger.setBreakpointByUrl', at)).breakpointId;
    }
    await this.#learned;
  }

  async stop() {
    this.#isStopped = true;
    await Promise.all([this.thread.post('Debugger.disable'), this.thread.call('unwatchCalls')]);
    await new Promise(setImmediate);
    this.forget();
  }

  forget() {
    this.#isStopped = true;
    this.#channel.close();
    this.thread.off('Debugger.scriptParsed', this.#onScript).off('Debugger.paused', this.#onPause);
  }

  /**
   * Ends the visits to functions that spend long in one call, and begins those that are due.
   * @param {import('node:inspector').Profiler.Profile} profile
   */
  heed({ nodes, samples, startTime, endTime }) {
    const hits = new Map();
    for (const { callFrame, hitCount } of nodes) {
      const visit = hitCount && this.#subjectAt(callFrame)?.visit;
      if (visit) hits.set(visit, (hits.get(visit) ?? 0) + hitCount);
    }
    for (const [visit, count] of hits) {
      this.#creditMs -= ((endTime - startTime) / 1000 / samples.length) * count;
      if (count >= SLOW_SAMPLES || this.#creditMs < 0) this.#end(visit);
    }
    const nowMs = performance.now();
    const earnedMs = (nowMs - this.#creditedMs) * BUDGET_SHARE;
    this.#creditMs = Math.min(this.#creditMs + earnedMs, FIRST_CREDIT_MS);
    this.#creditedMs = nowMs;
    const hot = nodes.map(({ callFrame }) => this.#subjectAt(callFrame)).filter(Boolean);
    const all = [...this.#subjects.values()].flatMap((byLine) => [...byLine.values()].flat());
    this.#beginDue([...hot, ...all].sort((a, b) => a.visits - b.visits));
  }

  /** @param {{scriptId: string, lineNumber: number, columnNumber: number}} position of a function */
  #subjectAt(position) {
    return this.#subjects
      .get(position.scriptId)
      ?.get(position.lineNumber)
      ?.findLast(
        ({ start, body }) => compare(start, position) <= 0 && compare(position, body) <= 0,
      );
  }

  /** @param {string} file */
  #covers(file) {
    // Node's own modules run inside the probe and the inspector, where nothing may stop.
    if (!file.startsWith('/') || file.includes('/wick-agent-')) return false;
    const { internal, include } = this.options;
    return categoryOf(file) === 'own' || internal || include.includes(moduleOf(file));
  }

  #onScript = ({ scriptId, url, length, scriptLanguage, executionContextAuxData }) => {
    // In a vm context the condition would look its helper up in the job's own sandbox object.
    if (executionContextAuxData?.isDefault === false) return;
    if (!this.#covers(fileOf(url)) || length > LARGEST_SCRIPT || scriptLanguage === 'WebAssembly')
      return;
    const learn = async () => {
      const { scriptSource } = await this.thread.post('Debugger.getScriptSource', { scriptId });
      await learnScripts([url], this.thread);
      const subjects = declarationsOf(scriptSource).map((declaration) => ({
        ...declaration,
        scriptId,
        url,
        dueMs: 0,
        visits: 0,
      }));
      const byLine = new Map();
      for (const subject of subjects) {
        const { lineNumber } = subject.start;
        if (!byLine.has(lineNumber)) byLine.set(lineNumber, []);
        byLine.get(lineNumber).push(subject);
      }
      this.#subjects.set(scriptId, byLine);
      await this.#beginDue(subjects);
    };
    this.#learned = Promise.allSettled([this.#learned, learn()]);
  };

  /** @param {Subject[]} subjects in the order in which they get what credit there is */
  #beginDue(subjects) {
    const nowMs = performance.now();
    const begun = [];
    for (const subject of subjects) {
      // Half is kept for the visits themselves.
      if (this.#creditMs < FIRST_CREDIT_MS / 2 || this.#isStopped) break;
      if (!subject.visit && subject.dueMs <= nowMs) begun.push(this.#begin(subject));
    }
    return Promise.allSettled(begun);
  }

  /** @param {Subject} subject */
  async #begin(subject) {
    const { thread } = this;
    const { scriptId } = subject;
    const visit = { id: ++this.#lastVisit, subject, breakpoints: [], calls: 0, returns: 0 };
    this.#creditMs -= subject.visits++ ? REOPTIMISING_MS : ARMING_MS;
    subject.visit = visit;
    this.#visits.set(visit.id, visit);
    const range = { start: { scriptId, ...subject.body }, end: { scriptId, ...subject.end } };
    subject.locations ??= (
      await thread.post('Debugger.getPossibleBreakpoints', { ...range, restrictToFunction: true })
    ).locations;
    if (this.#isStopped || !subject.locations.length) return;
    const values = subject.parameters.map(({ expression }) => expression ?? 'void 0');
    const record = `${this.#name}(${[visit.id, ...values]})`;
    const readsReturns = thread.isMain && (subject.kind === PLAIN || subject.kind === COROUTINE);
    subject.locations.forEach(({ type, ...location }, i) => {
      const pauses = type === 'return' && readsReturns;
      if (i && !pauses) return;
      const condition = i ? '' : `${record} || ${pauses}`;
      const set = thread.post('Debugger.setBreakpoint', { location, condition });
      visit.breakpoints.push(set);
      set.then(({ breakpointId }) => pauses && this.#returns.set(breakpointId, visit));
    });
    await Promise.allSettled(visit.breakpoints);
    if (subject.visit !== visit) await this.#removeBreakpoints(visit);
  }

  /** @param {Visit} visit */
  async #removeBreakpoints(visit) {
    const settled = await Promise.allSettled(visit.breakpoints.splice(0));
    for (const { breakpointId } of settled.flatMap(({ value }) => value ?? [])) {
      this.#returns.delete(breakpointId);
      this.thread.post('Debugger.removeBreakpoint', { breakpointId });
    }
  }

  /** @param {Visit} visit */
  #end(visit) {
    const { subject } = visit;
    if (subject.visit !== visit) return;
    subject.visit = undefined;
    subject.dueMs = performance.now() + FIRST_RETURN_MS * BACK_OFF ** (subject.visits - 1);
    // Calls that it saw may still be on their way here.
    setTimeout(() => this.#visits.delete(visit.id), FIRST_RETURN_MS);
    return this.#removeBreakpoints(visit);
  }

  /** @param {Subject} subject @param {[slot: number, type: string][]} rows */
  #report({ url, name, start, kind, parameters }, rows) {
    const frame = frameOf({ url, functionName: name, ...start });
    const named = parameters.map((parameter) => [parameter.name, parameter.isRest]);
    const module = moduleOf(fileOf(url));
    this.send({ kind: 'types', frame, module, functionKind: kind, parameters: named, rows });
  }

  /** @param {Visit | undefined} visit @param {string[]} types */
  #onCall(visit, types) {
    if (!visit) return;
    const { subject } = visit;
    this.#creditMs -= CONDITION_MS;
    visit.calledMs = performance.now();
    if (++visit.calls === 1 || !subject.startsWithLoop) {
      const rows = subject.parameters.flatMap(({ isRest, expression }, slot) => {
        const seen = isRest ? membersOf(types[slot]) : [types[slot]];
        return expression ? seen.map((type) => [slot, type]) : [];
      });
      this.#report(subject, [[CALL, ''], ...rows]);
    }
    if (visit.calls >= CALLS_PER_VISIT) this.#end(visit);
  }

  async #releaseScript() {
    await this.#learned;
    this.thread.post('Debugger.removeBreakpoint', { breakpointId: this.#scriptHold });
    this.thread.post('Debugger.resume');
  }

  /** Every pause is resumed. A `debugger` statement is then muted by a false condition. */
  #onPause = async ({ hitBreakpoints = [], callFrames: [{ returnValue, location }] }) => {
    const beganMs = performance.now();
    if (hitBreakpoints.includes(this.#scriptHold)) return this.#releaseScript();
    const visit = this.#returns.get(hitBreakpoints[0]);
    const quota = this.#creditMs < 0 ? CALLS_IN_DEBT : CALLS_PER_VISIT;
    // One long call without optimisation costs more than many short ones.
    const isSlow = visit?.subject.hasLoop && beganMs - visit.calledMs > SLOW_CALL_MS;
    const isLast = visit && (++visit.returns >= quota || isSlow);
    if (!hitBreakpoints.length)
      this.thread.post('Debugger.setBreakpoint', { location, condition: 'false' });
    const { objectId, value, unserializableValue } = returnValue ?? {};
    const typed =
      visit &&
      returnValue &&
      this.thread.callWith('typeOf', [{ objectId, value, unserializableValue }]);
    if (isLast) await this.#end(visit);
    this.thread.post('Debugger.resume');
    const type = await typed;
    if (type) this.#report(visit.subject, [[RETURN, type]]);
    this.#creditMs -= PAUSE_MS + performance.now() - beganMs;
  };
}

/** The members of `list[...]`. @param {string} type */
function membersOf(type) {
  const members = [''];
  let depth = 0;
  for (const character of type.slice('list['.length, -1)) {
    depth += Number(character === '[') - Number(character === ']');
    if (character === '|' && !depth) members.push('');
    else members[members.length - 1] += character;
  }
  return members.map((member) => member.trim()).filter((member) => member && member !== 'Never');
}
