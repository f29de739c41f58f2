// The job's threads, each behind an in-process inspector session that needs no port. V8 interrupts
// running JavaScript to serve one, but a thread that is in a synchronous call answers after it.
// Messages to workers pass through the main thread.
import { randomUUID } from 'node:crypto';
import { EventEmitter } from 'node:events';
import { Session } from 'node:inspector';
import { setTimeout as sleep } from 'node:timers/promises';
import { hasBooted, makeProbe, ownThreadId } from './probe.js';
import { positionOf } from './scripts.js';

const BOOT_PAUSE_MS = 16;
// A debugger steps over what bears this, as it does over Node's own modules.
const AS_NODES_OWN = '\n//# sourceURL=node:wick\n';
// A variable of the scope of scripts, which the job can neither list nor freeze.
const PROBES = '__wick';

/** Emits the inspector's events under their names, and 'gone'. The probe comes with `install`. */
export class Thread extends EventEmitter {
  tid = 0;
  isGone = false;
  /** @type {Map<string, string>} by script */
  #urls = new Map();
  #probe = `${PROBES}._${randomUUID().slice(0, 8)}`;

  /**
   * @param {string} name
   * @param {boolean} isMain
   * @param {(method: string, params?: object) => Promise<any>} post
   */
  constructor(name, isMain, post) {
    super();
    Object.assign(this, { name, isMain, post });
  }

  async install() {
    // V8 crashes if a worker is terminated while the inspector lends it `require`. So that is only
    // for the releases before 20.16, which have no other way to a module.
    const includeCommandLineAPI = !process.getBuiltinModule;
    const load = includeCommandLineAPI ? 'require' : 'process.getBuiltinModule';
    for (
      let pauseMs = 1;
      !(await this.#hasBooted());
      pauseMs = Math.min(2 * pauseMs, BOOT_PAUSE_MS)
    )
      await sleep(pauseMs);
    // An earlier session may have declared it.
    this.#evaluate(`let ${PROBES} = { __proto__: null }`).catch(() => {});
    const made = `void (${this.#probe} = (${makeProbe})(${load}, ${ownThreadId}))`;
    await this.#evaluate(made, { includeCommandLineAPI });
    this.tid = await this.call('threadId');
    return this;
  }

  async #hasBooted() {
    if (this.isMain || this.isGone) return true;
    return (await this.#evaluate(`(${hasBooted})()`)).value;
  }

  /**
   * If a message comes while Node serves one, and the thread then pauses, it never takes another and
   * spins for good. Only Runtime.evaluate can rule out a pause, which is why the probe has a name.
   * @param {string} code @param {object} [options]
   */
  async #evaluate(code, options) {
    const params = {
      ...options,
      expression: code + AS_NODES_OWN,
      silent: true,
      disableBreaks: true,
    };
    return resultOf(await this.post('Runtime.evaluate', params));
  }

  /** @param {string} expression @param {object} [options] */
  #run(expression, options) {
    return this.#evaluate(`(function wickAgent() { return ${expression}; })()`, options);
  }

  /** Makes the two below work. It must come before the debugger is enabled. */
  followScripts() {
    this.on('Debugger.scriptParsed', ({ scriptId, url }) => {
      if (url !== 'node:wick') this.#urls.set(scriptId, url);
    });
  }

  /** @param {import('node:inspector').Debugger.Location} location */
  urlOf({ scriptId }) {
    return this.#urls.get(scriptId) ?? 'node:wick';
  }

  /** @param {import('node:inspector').Debugger.Location} location */
  positionOf(location) {
    return positionOf(this.urlOf(location), location.lineNumber, location.columnNumber ?? 0);
  }

  /** @param {string} objectId @param {string} text of a function @param {object} options */
  callFunction(objectId, text, options) {
    const functionDeclaration = text + AS_NODES_OWN;
    return this.post('Runtime.callFunctionOn', { objectId, functionDeclaration, ...options });
  }

  /** Calls a method of the probe with plain values. @param {string} method @param {...any} values */
  async call(method, ...values) {
    const call = `${this.#probe}.${method}(...${JSON.stringify(values)})`;
    return (await this.#run(call, { returnByValue: true })).value;
  }

  /**
   * Adds a part to the probe: what `maker(require, name, ...values)` returns on the thread.
   * @param {string} name @param {Function} maker @param {...(Function | number)} values
   */
  addPart(name, maker, ...values) {
    return this.#run(`${this.#probe}.addPart('${name}', ${[maker, ...values]})`);
  }

  /** @param {string} name @param {string} method */
  callPart(name, method) {
    return this.#run(`${this.#probe}.parts.${name}.${method}()`);
  }

  /** @param {string} name */
  stopPart(name) {
    return this.call('stopPart', name);
  }

  /** Removes the probe. @param {string} [address] of the agent whose exit handler goes too */
  leave(address) {
    return this.#run(`${this.#probe}.leave(${JSON.stringify(address)}), delete ${this.#probe}`);
  }

  /** Whether V8's scope of scripts holds anything of the job's. */
  async hasScriptVariables() {
    const { names } = await this.post('Runtime.globalLexicalScopeNames');
    return Boolean(names?.some((name) => name !== PROBES));
  }
}

/** @param {{result: import('node:inspector').Runtime.RemoteObject, exceptionDetails?: object}} reply */
function resultOf({ result, exceptionDetails }) {
  if (exceptionDetails) throw new Error(result.description);
  return result;
}

export class Sessions {
  #session = new Session();
  #workers = new Map();
  #isSealed = false;

  /** @param {() => void} onEnding for a job that ends without its exit event, as by its own signal */
  constructor(onEnding) {
    this.#session.connectToMainThread();
    // With its inspector open, Node then waits until every session has closed.
    this.#session.on('NodeRuntime.waitingForDisconnect', onEnding);
    this.#post('NodeRuntime.notifyWhenWaitingForDisconnect', { enabled: true });
    const main = new Thread('MainThread', true, (method, params) =>
      this.#postUnlessSealed(method, params),
    );
    this.#session.on('inspectorNotification', ({ method, params }) => main.emit(method, params));
    this.main = main;
  }

  /** @param {string} method @param {object} [params] */
  #post(method, params) {
    return new Promise((resolve, reject) =>
      this.#session.post(method, params, (error, reply) =>
        error ? reject(error) : resolve(reply),
      ),
    );
  }

  /** @param {string} method @param {object} [params] */
  async #postUnlessSealed(method, params) {
    if (this.#isSealed) throw new Error('the session is closing');
    return this.#post(method, params);
  }

  /** Nothing more is sent to the threads, though replies still come. */
  seal() {
    this.#isSealed = true;
  }

  /** @param {(thread: Thread) => Promise<void>} onWorker for each, now and later */
  async followWorkers(onWorker) {
    const workers = this.#workers;
    this.#session.on('NodeWorker.attachedToWorker', async ({ params }) => {
      const { sessionId, workerInfo } = params;
      if (workerInfo.title.endsWith('wick-agent'))
        return this.#post('NodeWorker.detach', { sessionId });
      const worker = this.#connectWorker(sessionId, workerInfo.title);
      workers.set(sessionId, worker);
      await onWorker(worker.thread);
    });
    this.#session.on('NodeWorker.receivedMessageFromWorker', ({ params }) =>
      workers.get(params.sessionId)?.receive(JSON.parse(params.message)),
    );
    this.#session.on('NodeWorker.detachedFromWorker', ({ params }) => {
      workers.get(params.sessionId)?.end();
      workers.delete(params.sessionId);
    });
    await this.#post('NodeWorker.enable', { waitForDebuggerOnStart: false });
  }

  /** @param {string} sessionId @param {string} title such as "[worker 2] resizer" */
  #connectWorker(sessionId, title) {
    const awaited = new Map();
    let lastId = 0;
    const [, number, name] = /^(?:\[worker (\d+)\])? ?(.*)$/s.exec(title);
    const isNamed = name && name !== 'WorkerThread';
    const thread = new Thread(isNamed ? name : `Worker ${number}`, false, (method, params) => {
      if (thread.isGone) return Promise.resolve({ result: {} });
      const message = JSON.stringify({ id: ++lastId, method, params });
      this.#postUnlessSealed('NodeWorker.sendMessageToWorker', { sessionId, message });
      return new Promise((resolve, reject) => awaited.set(lastId, { resolve, reject }));
    });
    return {
      thread,
      receive({ id, method, params, result, error }) {
        if (method) thread.emit(method, params);
        else if (error) awaited.get(id).reject(new Error(error.message));
        else awaited.get(id).resolve(result);
        awaited.delete(id);
      },
      end() {
        thread.isGone = true;
        thread.emit('gone');
        for (const { resolve } of awaited.values()) resolve({ result: {} });
      },
    };
  }

  /** V8 then stops the profilers, drops the breakpoints and resumes whatever was paused. */
  close() {
    // Node would keep the sessions with workers for good, each with a profiler of its own.
    this.#post('NodeWorker.disable');
    for (const sessionId of this.#workers.keys()) this.#post('NodeWorker.detach', { sessionId });
    this.#session.disconnect();
  }
}
