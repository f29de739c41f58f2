// Samples the types of one thread's functions, with breakpoints.
//
// A visit to a function lasts a few calls. Conditions read the arguments at its first statement, and
// the result at each that returns or yields. None stops the thread: at a pause V8 would describe
// the returned value and every `this`, which runs getters. A function with a breakpoint runs
// unoptimised, and V8's profiler leaves it out of stacks. So visits are paid from a budget, come
// ever more seldom, and do not wait long for a call to end.
import { randomUUID } from 'node:crypto';
import { BroadcastChannel } from 'node:worker_threads';
import { breakAtStart } from './debugger/breakpoints.js';
import { CALL, declarationsOf, RETURN } from './declarations.js';
import { makeForesight } from './foresight.js';
import { categoryOf, fileOf, frameOf, learnScripts } from './scripts.js';
import { makeTypeProbe, typeOf } from './type-probe.js';

/** @typedef {{internal: boolean, include: string[]}} TypeOptions */
/**
 * @typedef {import('./declarations.js').Declaration & {
 *   scriptId: string, url: string, probe: string, dueMs: number, visits: number, visit?: Visit,
 *   locations?: any[], parsingMs: number, wasSampled?: boolean, isSlow?: boolean
 * }} Subject
 */
/**
 * @typedef {object} Visit
 * @property {number} id
 * @property {Subject} subject
 * @property {Promise<any>[]} breakpoints
 * @property {number} calls
 * @property {number} results
 * @property {[Subject, number][]} heirs whose results, in these slots, are that of its next call
 * @property {[Subject, number][][]} open the heirs of each call that has yet to return
 * @property {NodeJS.Timeout} [patience] for a call that may loop for long
 * @property {number} [waitingMs] since when
 */

const CALLS_PER_VISIT = 12;
// A recursion makes many calls before its first return.
const REPORTS_PER_VISIT = 4 * CALLS_PER_VISIT;
const BUDGET_SHARE = 0.015;
const FIRST_CREDIT_MS = 150;
// What these cost the thread. A function that has been hot must also be optimised anew.
const ARMING_MS = 0.15;
const CONDITION_MS = 0.1;
// For the first condition in each function, V8 parses the whole script again.
const PARSING_MS_PER_CHARACTER = 5e-5;
const MOST_PARSING_MS_IF_COLD = 20;
const REOPTIMISING_MS = 10;
const FIRST_RETURN_MS = 2000;
const BACK_OFF = 4;
const SLOW_CALL_MS = 5;
const LONGEST_LOOP_MS = 100;
const LONGEST_CALL_MS = 1000;
const LATEST_SAMPLES = 3;
const LARGEST_SCRIPT = 16 << 20;
const COROUTINE = 2;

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
  /** @type {Map<string, Subject | null>} null where several have the same */
  #subjectsByText = new Map();
  /** @type {Set<string>} names of functions and constructors that may return a value */
  #returners = new Set();
  /** @type {(() => void) | undefined} removes the breakpoints at the start of the job's first script */
  #scriptHold;
  /** @type {Set<Subject | undefined>} on the stack as the last batch ended */
  #running = new Set();
  /** Until then the scripts are old ones, whose functions may be running. */
  #isEnabled = false;
  #lastVisit = 0;
  #creditMs = FIRST_CREDIT_MS;
  #creditedMs = performance.now();
  #isStopped = false;
  #yields = false;
  /** @type {Promise<unknown>} */
  #learned = Promise.resolve();

  /**
   * @param {import('./sessions.js').Thread} thread
   * @param {TypeOptions} options
   * @param {(message: object) => void} send
   */
  constructor(thread, options, send) {
    Object.assign(this, { thread, options, send });
    this.#channel.onmessage = ({ data: [id, slot, seen] }) => this.#onReport(id, slot, seen);
  }

  /** @param {boolean} holdsScript whether the first script waits for its breakpoints */
  async start(holdsScript) {
    const { thread } = this;
    if (this.#isStopped) return;
    declarationsOf('');
    thread.on('Debugger.scriptParsed', this.#onScript).on('Debugger.paused', this.#onPause);
    await Promise.all([
      thread.addPart(this.#name, makeTypeProbe, REPORTS_PER_VISIT, typeOf, makeForesight),
      thread.post('Debugger.enable', { maxScriptsCacheSize: 0 }),
      thread.post('Debugger.setSkipAllPauses', { skip: !holdsScript }),
      // A debugger steps over only what every session would.
      thread.post('Debugger.setBlackboxPatterns', { patterns: ['^node:'] }),
      this.#followContexts(),
    ]);
    this.#isEnabled = true;
    if (holdsScript) {
      // A breakpoint at the very start of a function's text is inside it.
      const plain = { urlRegex: '^(file:|/)', unless: /^(async|function)\b/ };
      this.#scriptHold = await breakAtStart(thread, plain);
    }
    await this.#learned;
  }

  async #followContexts() {
    const { objectId } = await this.thread.callPart(this.#name, 'contextEntry');
    const condition = `void ${this.#name}.adopt(arguments[0])`;
    await this.thread.post('Debugger.setBreakpointOnFunctionCall', { objectId, condition });
  }

  async stop() {
    this.#isStopped = true;
    await Promise.all([this.thread.post('Debugger.disable'), this.thread.stopPart(this.#name)]);
    await new Promise(setImmediate);
    this.forget();
  }

  /**
   * A change of breakpoints spoils a step that is under way, and a false condition mutes an
   * exception at its statement.
   * @param {boolean} yields to a debugger, until further notice
   */
  giveWay(yields) {
    this.#yields = yields;
    if (yields) for (const visit of this.#visits.values()) this.#end(visit);
  }

  forget() {
    this.#isStopped = true;
    this.#channel.close();
    this.thread.off('Debugger.scriptParsed', this.#onScript).off('Debugger.paused', this.#onPause);
  }

  /**
   * Begins the visits that are due, with hot functions first.
   * @param {import('node:inspector').Profiler.Profile} profile
   */
  heed({ nodes, samples }) {
    const nowMs = performance.now();
    const earnedMs = (nowMs - this.#creditedMs) * BUDGET_SHARE;
    this.#creditMs = Math.min(this.#creditMs + earnedMs, FIRST_CREDIT_MS);
    this.#creditedMs = nowMs;
    const parents = new Map(nodes.flatMap((node) => (node.children ?? []).map((id) => [id, node])));
    this.#running = new Set();
    // The very last samples may be of the agent's own work.
    for (const id of samples.slice(-LATEST_SAMPLES))
      for (let node = nodes.find((each) => each.id === id); node; node = parents.get(node.id))
        this.#running.add(this.#subjectAt(node.callFrame));
    const busiest = nodes.toSorted((a, b) => b.hitCount - a.hitCount);
    const hot = busiest.map(({ callFrame }) => this.#subjectAt(callFrame)).filter(Boolean);
    for (const subject of hot) subject.wasSampled = true;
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
    if (!file.startsWith('/')) return false;
    const { internal, include } = this.options;
    return categoryOf(file) === 'own' || internal || include.includes(moduleOf(file));
  }

  #onScript = ({ scriptId, url, length, scriptLanguage, executionContextAuxData }) => {
    const probe = executionContextAuxData?.isDefault === false ? `0..${this.#name}` : this.#name;
    if (!this.#covers(fileOf(url)) || length > LARGEST_SCRIPT || scriptLanguage === 'WebAssembly')
      return;
    const isNew = this.#isEnabled;
    const learn = async () => {
      const { scriptSource } = await this.thread.post('Debugger.getScriptSource', { scriptId });
      await learnScripts([url], this.thread);
      const subjects = (await declarationsOf(scriptSource)).map((declaration) => ({
        ...declaration,
        scriptId,
        url,
        probe,
        parsingMs: length * PARSING_MS_PER_CHARACTER,
        dueMs: 0,
        visits: 0,
      }));
      const byLine = new Map();
      for (const subject of subjects) {
        const { lineNumber } = subject.start;
        if (!byLine.has(lineNumber)) byLine.set(lineNumber, []);
        byLine.get(lineNumber).push(subject);
        if (subject.returnsValue) this.#returners.add(subject.name);
        this.#subjectsByText.set(
          subject.text,
          this.#subjectsByText.has(subject.text) ? null : subject,
        );
      }
      this.#subjects.set(scriptId, byLine);
      if (isNew) await this.#beginDue(subjects);
    };
    this.#learned = Promise.allSettled([this.#learned, learn()]);
    if (this.#scriptHold) this.#learned.then(this.#releaseScript);
  };

  /** @param {Subject[]} subjects in the order in which they get what credit there is */
  #beginDue(subjects) {
    const nowMs = performance.now();
    const begun = [];
    for (const subject of subjects) {
      // Half is kept for the visits themselves.
      if (this.#creditMs < FIRST_CREDIT_MS / 2 || this.#isStopped || this.#yields) break;
      if (!subject.wasSampled && subject.parsingMs > MOST_PARSING_MS_IF_COLD) continue;
      if (!subject.visit && subject.dueMs <= nowMs) begun.push(this.#begin(subject));
    }
    return Promise.allSettled(begun);
  }

  /** @param {Subject} subject */
  async #begin(subject) {
    const { thread } = this;
    const { scriptId } = subject;
    const visit = {
      id: ++this.#lastVisit,
      subject,
      breakpoints: [],
      calls: 0,
      results: 0,
      heirs: [],
      open: [],
    };
    if (!subject.visits) this.#creditMs -= subject.parsingMs;
    this.#creditMs -= subject.visits++ && subject.wasSampled ? REOPTIMISING_MS : ARMING_MS;
    subject.visit = visit;
    this.#visits.set(visit.id, visit);
    const range = { start: { scriptId, ...subject.body }, end: { scriptId, ...subject.end } };
    subject.locations ??= (
      await thread.post('Debugger.getPossibleBreakpoints', { ...range, restrictToFunction: true })
    ).locations;
    if (this.#isStopped || subject.visit !== visit || !subject.locations.length) return;
    for (const [{ type: _, ...location }, reads] of readsOf(visit)) {
      const condition = `void (${reads.map((read) => `${subject.probe}?.${read}`)})`;
      visit.breakpoints.push(thread.post('Debugger.setBreakpoint', { location, condition }));
    }
    await Promise.allSettled(visit.breakpoints);
    if (subject.visit !== visit) return this.#removeBreakpoints(visit);
    // No call announces one that is under way, or one that is resumed.
    if (this.#running.has(subject) || (subject.kind && subject.hasLoop && subject.wasSampled))
      this.#limit(visit);
  }

  /** Ends a visit unless a result comes in time. @param {Visit} visit */
  #limit(visit) {
    const { hasLoop, kind, isSlow } = visit.subject;
    if (visit.patience || (kind && !hasLoop)) return;
    visit.waitingMs = performance.now();
    const loopMs = isSlow ? SLOW_CALL_MS : LONGEST_LOOP_MS;
    const giveUp = () => {
      this.#stopWaiting(visit);
      this.#end(visit);
    };
    visit.patience = setTimeout(giveUp, hasLoop ? loopMs : LONGEST_CALL_MS);
  }

  /** @param {Visit} visit */
  #stopWaiting(visit) {
    if (!visit.patience) return;
    clearTimeout(visit.patience);
    visit.patience = undefined;
    const waitedMs = performance.now() - visit.waitingMs;
    visit.subject.isSlow = waitedMs >= (visit.subject.hasLoop ? SLOW_CALL_MS : LONGEST_LOOP_MS);
    if (visit.subject.hasLoop) this.#creditMs -= Math.min(waitedMs, LONGEST_LOOP_MS);
  }

  /** @param {Visit} visit */
  async #removeBreakpoints(visit) {
    const settled = await Promise.allSettled(visit.breakpoints.splice(0));
    for (const { breakpointId } of settled.flatMap(({ value }) => value ?? []))
      this.thread.post('Debugger.removeBreakpoint', { breakpointId });
  }

  /** @param {Visit} visit */
  #end(visit) {
    const { subject } = visit;
    if (subject.visit !== visit) return;
    subject.visit = undefined;
    clearTimeout(visit.patience);
    subject.dueMs =
      performance.now() + FIRST_RETURN_MS * BACK_OFF ** (subject.visits - (subject.isSlow ? 0 : 1));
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

  /** @param {number} id of a visit @param {number} slot @param {any} seen */
  #onReport(id, slot, seen) {
    const visit = this.#visits.get(id);
    if (!visit) return;
    this.#creditMs -= CONDITION_MS;
    if (slot === CALL) this.#onCall(visit, seen);
    else this.#onResult(visit, slot, seen);
    const isDone = visit.results >= CALLS_PER_VISIT || (visit.subject.isSlow && slot === RETURN);
    if (isDone || visit.calls + visit.results >= REPORTS_PER_VISIT) this.#end(visit);
  }

  /** @param {Visit} visit @param {string[]} types */
  #onCall(visit, types) {
    const { subject } = visit;
    if (visit.heirs.length || !subject.startsWithLoop) visit.open.push(visit.heirs.splice(0));
    if (++visit.calls > 1 && subject.startsWithLoop) return;
    const rows = subject.parameters.flatMap(({ isRest, expression }, slot) => {
      const seen = isRest ? membersOf(types[slot]) : [types[slot]];
      return expression ? seen.map((type) => [slot, type]) : [];
    });
    this.#report(subject, [[CALL, ''], ...rows]);
    if (subject.visit === visit) this.#limit(visit);
  }

  /** @param {Visit} visit @param {number} slot @param {import('./foresight.js').Outcome} outcome */
  #onResult(visit, slot, { type, callee, isAwaited, isMade }) {
    visit.results++;
    this.#stopWaiting(visit);
    const heirs = [[visit.subject, slot], ...((slot === RETURN && visit.open.pop()) || [])];
    const next = this.#subjectsByText.get(callee);
    const awaits = isAwaited || visit.subject.kind >= COROUTINE;
    // If that one is not being visited, this result is merely not among the samples.
    if (next && (!next.kind || awaits)) return next.visit?.heirs.push(...heirs);
    const isUnsure = (awaits && type === 'Promise') || (isMade && this.#returners.has(type));
    const seen = isUnsure ? 'Any' : type;
    for (const [subject, heirSlot] of heirs) this.#report(subject, [[heirSlot, seen]]);
  }

  /** The one pause is at the start of the job's first script, before it has made any value. */
  #onPause = () => this.#learned.then(this.#releaseScript);

  #releaseScript = () => {
    const { thread } = this;
    if (!this.#scriptHold) return;
    this.#scriptHold();
    thread.post('Debugger.setSkipAllPauses', { skip: true });
    thread.post('Debugger.resume');
    this.#scriptHold = undefined;
  };
}

/** What to read at each of V8's locations. @param {Visit} visit @returns {Map<any, string[]>} */
function readsOf({ id, subject: { locations, parameters, entry, sites, ending } }) {
  const values = parameters.map(({ expression }) => expression ?? 'void 0');
  const first = locations.find((at) => compare(entry, at) <= 0) ?? locations[0];
  const reads = new Map([[first, [`call(${[id, CALL, ...values]})`]]]);
  for (const site of ending ? [...sites, ending] : sites) {
    const within = locations.filter(
      (at) => compare(site.start, at) <= 0 && compare(at, site.end) < 0,
    );
    const at = site === ending ? within.findLast(({ type }) => type === 'return') : within[0];
    if (at) reads.set(at, [...(reads.get(at) ?? []), `result(${[id, site.slot, site.plan]})`]);
  }
  return reads;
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
