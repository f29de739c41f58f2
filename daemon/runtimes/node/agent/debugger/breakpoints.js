// The model's breakpoints, as V8's on every thread.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { pathToFileURL } from 'node:url';
import { checkExpression } from '../declarations.js';
import { fileOf, generatedLineOf, learnScripts } from '../scripts.js';

/** @typedef {import('../sessions.js').Thread} Thread */
/**
 * @typedef {object} Breakpoint
 * @property {number} number
 * @property {string} file
 * @property {number} line
 * @property {string} condition as V8 gets it
 * @property {Map<Thread, Map<string, Promise<any>>>} placed by the script's file
 */

const STATEMENT = /^(?!function\b|import\b)[\w$([!;{]/;
const MOST_STARTS = 200;

/** Runs on the job's threads, as text. Returns what log breakpoints call. @param {NodeRequire} require @param {string} name */
export const makeLogger = function wickAgent(require, name) {
  const { inspect } = require('node:util');
  const channel = new (require('node:worker_threads').BroadcastChannel)(name);
  const textOf = (read) => {
    try {
      const value = read();
      return typeof value === 'string' ? value : inspect(value, { customInspect: false });
    } catch (error) {
      return String(error);
    }
  };
  const value = (number, ...reads) => channel.postMessage([number, reads.map(textOf).join(' ')]);
  channel.unref();
  Reflect.defineProperty(globalThis, name, { value, configurable: true });
  return {
    stop() {
      delete globalThis[name];
      channel.close();
    },
  };
};

/** @param {string} text */
function quoted(text) {
  return text.replace(/[$()*+.?[\\\]^{|}]/g, '\\$&');
}

/** @param {string} file */
function patternOf(file) {
  return `^(${quoted(file)}|${quoted(pathToFileURL(file).href)})(\\?.*)?$`;
}

/**
 * Makes a job that has yet to run stop at the first statement of its script. V8 moves a breakpoint
 * to the next code in the text, even into a function, so there is one on each line that may be it.
 * @param {Thread} thread
 * @param {{urlRegex: string, unless: RegExp}} [plain] a cheaper way: the first line of any such script
 * @returns {Promise<() => void>} which removes them
 */
export async function breakAtStart(thread, plain) {
  let [urlRegex, lines] = [plain?.urlRegex ?? '^\\[(eval|stdin)\\]$|^(file:|/)', [0]];
  try {
    const file = createRequire('/').resolve(await thread.call('script'));
    const texts = readFileSync(file, 'utf8').split('\n');
    const starts = texts.flatMap((text, i) => (STATEMENT.test(text) ? [i] : []));
    if (!plain || plain.unless.test(texts[0]))
      [urlRegex, lines] = [patternOf(file), [...new Set([0, ...starts.slice(0, MOST_STARTS)])]];
  } catch {
    // Its code is given some other way.
  }
  const set = (lineNumber) => thread.post('Debugger.setBreakpointByUrl', { urlRegex, lineNumber });
  const all = await Promise.all(lines.map(set));
  return () => {
    for (const { breakpointId } of all) thread.post('Debugger.removeBreakpoint', { breakpointId });
  };
}

export class Breakpoints {
  /** @type {Map<number, Breakpoint>} */
  #all = new Map();
  /** @type {Map<Thread, Set<string>>} with the addresses of their scripts */
  #threads = new Map();
  /** @type {WeakMap<Thread, Promise<void>>} */
  #changes = new WeakMap();

  /** @param {string} logger the global name of makeLogger's function @param {(number: number, line: number) => void} onBound */
  constructor(logger, onBound) {
    Object.assign(this, { logger, onBound });
  }

  /** V8's id for a breakpoint ends with its pattern, and that with its number. @param {string[]} ids */
  numbersOf(ids) {
    return ids
      .map((id) => Number(/wick:(\d+)\$$/.exec(id)?.[1]))
      .filter((each) => this.#all.has(each));
  }

  /** @param {Thread} thread */
  addThread(thread) {
    const urls = new Set();
    this.#threads.set(thread, urls);
    thread.on('Debugger.breakpointResolved', ({ breakpointId, location }) => {
      for (const number of this.numbersOf([breakpointId]))
        this.onBound(number, thread.positionOf(location).line);
    });
    thread.on('Debugger.scriptParsed', async ({ url, sourceMapURL }) => {
      if (!sourceMapURL || urls.has(url)) return;
      urls.add(url);
      await learnScripts([url], thread);
      for (const each of this.#all.values()) this.#announce(each, this.#map(each, thread, url));
    });
    thread.once('gone', () => {
      this.#threads.delete(thread);
      for (const { placed } of this.#all.values()) placed.delete(thread);
    });
    for (const each of this.#all.values())
      this.#announce(each, this.#place(each, thread, each.file, each.line));
  }

  /** @param {{breakpoint: number, file: string, line: number, condition?: string, log?: string[]}} request */
  async add({ breakpoint: number, file, line, condition, log }) {
    for (const text of [condition, ...(log ?? [])].filter(Boolean)) checkExpression(text);
    const reads = log?.map((text) => `() => (${text}\n)`);
    const action = log ? `void ${this.logger}(${[number, ...reads]})` : 'true';
    const guarded = `try { (${condition}\n) && ${action} } catch { ${action} }`;
    const made = {
      number,
      file,
      line,
      condition: condition ? guarded : log && action,
      placed: new Map(),
    };
    this.#all.set(number, made);
    const placeIn = async (thread, urls) => {
      await learnScripts(urls, thread);
      const plain = this.#place(made, thread, file, line);
      const mapped = [...urls].map((url) => this.#map(made, thread, url));
      return (await Promise.all([...mapped, plain])).find(Boolean);
    };
    const lines = [...this.#threads].map(([thread, urls]) =>
      this.#note(thread, placeIn(thread, urls)),
    );
    // A worker may be blocked for any time, so only the main thread is waited for.
    for (const later of lines.slice(1)) this.#announce(made, later);
    return { line: await lines[0] };
  }

  /** A change that reaches V8 after a step has begun spoils the step. @param {Thread} thread */
  settled(thread) {
    return this.#changes.get(thread);
  }

  /** @param {Thread} thread @param {Promise<any>} change */
  #note(thread, change) {
    this.#changes.set(
      thread,
      Promise.allSettled([this.settled(thread), change]).then(() => {}),
    );
    return change;
  }

  /** @param {number} number */
  remove(number) {
    for (const [thread, byFile] of this.#all.get(number)?.placed ?? [])
      for (const set of byFile.values()) this.#note(thread, this.#lift(thread, set));
    this.#all.delete(number);
  }

  /** @param {Breakpoint} breakpoint @param {Promise<number | undefined> | undefined} bound */
  async #announce({ number }, bound) {
    const line = await bound;
    if (line && this.#all.has(number)) this.onBound(number, line);
  }

  /** In a script that was compiled from its file, if this is one. @param {Breakpoint} breakpoint @param {Thread} thread @param {string} url */
  #map(breakpoint, thread, url) {
    const line = generatedLineOf(url, breakpoint.file, breakpoint.line);
    return line ? this.#place(breakpoint, thread, fileOf(url), line) : undefined;
  }

  /** Returns the line that it is bound to, if it is. @param {Breakpoint} breakpoint @param {Thread} thread @param {string} file @param {number} line */
  async #place({ number, condition, placed }, thread, file, line) {
    if (!this.#all.has(number)) return;
    if (!placed.has(thread)) placed.set(thread, new Map());
    const urlRegex = `${patternOf(file)}|^wick:${number}$`;
    const earlier = placed.get(thread).get(file);
    const at = { urlRegex, lineNumber: line - 1, condition };
    const post = () => thread.post('Debugger.setBreakpointByUrl', at);
    // A loader may compile a file in memory, under the same name but with other lines.
    const set = earlier ? this.#lift(thread, earlier).then(post) : post();
    placed.get(thread).set(file, set);
    const [location] = (await set).locations ?? [];
    return location && thread.positionOf(location).line;
  }

  /** @param {Thread} thread @param {Promise<any>} set */
  async #lift(thread, set) {
    await thread.post('Debugger.removeBreakpoint', { breakpointId: (await set).breakpointId });
  }
}
