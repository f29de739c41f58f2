// The job's threads, each behind an in-process inspector session that needs no port. V8 interrupts
// running JavaScript to serve one, but a thread that is in a synchronous call answers after it.
// Messages to workers pass through the main thread.
import { EventEmitter } from 'node:events';
import { Session } from 'node:inspector';
import { makeProbe, ownThreadId, typeOf } from './probe.js';

/** Emits the inspector's events under their names, and 'gone'. */
export class Thread extends EventEmitter {
  tid = 0;
  isGone = false;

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
    const { result, exceptionDetails } = await this.post('Runtime.evaluate', {
      expression: `(${makeProbe})(require, ${ownThreadId}, ${typeOf})`,
      includeCommandLineAPI: true,
      silent: true,
    });
    if (exceptionDetails) throw new Error(result.description);
    this.probe = result.objectId;
    this.tid = await this.call('threadId');
    return this;
  }

  /** Calls a method of the probe with plain values. @param {string} method @param {...any} values */
  call(method, ...values) {
    return this.callWith(
      method,
      values.map((value) => ({ value })),
    );
  }

  /** @param {string} method @param {object[]} callArguments as the inspector takes them */
  async callWith(method, callArguments) {
    const { result } = await this.post('Runtime.callFunctionOn', {
      objectId: this.probe,
      functionDeclaration: `function wickAgent(a, b) { return this.${method}(a, b); }`,
      arguments: callArguments,
      returnByValue: true,
      silent: true,
    });
    return result.value;
  }
}

export class Sessions {
  #session = new Session();
  /** @type {Promise<Thread>} */
  #main;

  /** @param {() => void} onEnding for a job that ends without its exit event, as by its own signal */
  constructor(onEnding) {
    this.#session.connectToMainThread();
    // With its inspector open, Node then waits until every session has closed.
    this.#session.on('NodeRuntime.waitingForDisconnect', onEnding);
    this.#post('NodeRuntime.notifyWhenWaitingForDisconnect', { enabled: true });
    const main = new Thread('MainThread', true, (method, params) => this.#post(method, params));
    this.#session.on('inspectorNotification', ({ method, params }) => main.emit(method, params));
    this.#main = main.install();
  }

  /** @param {string} method @param {object} [params] */
  #post(method, params) {
    return new Promise((resolve, reject) =>
      this.#session.post(method, params, (error, reply) =>
        error ? reject(error) : resolve(reply),
      ),
    );
  }

  main() {
    return this.#main;
  }

  async hasInspector() {
    return (await this.#main).call('hasInspector');
  }

  /** @param {(thread: Thread) => Promise<void>} onWorker for each, now and later */
  async followWorkers(onWorker) {
    const workers = new Map();
    this.#session.on('NodeWorker.attachedToWorker', async ({ params }) => {
      const { sessionId, workerInfo } = params;
      if (workerInfo.title.endsWith('wick-agent'))
        return this.#post('NodeWorker.detach', { sessionId });
      const worker = this.#connectWorker(sessionId, workerInfo.title);
      workers.set(sessionId, worker);
      await onWorker(await worker.thread.install());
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
      this.#post('NodeWorker.sendMessageToWorker', { sessionId, message });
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
    this.#session.disconnect();
  }
}
