// Runs on the job's main thread, from its inspector or as a preloaded module, and starts the worker
// that does everything else. It is not bundled, and may throw nothing at the job.

/**
 * @typedef {object} Order
 * @property {string} address of the socket to listen on, without its NUL or padding
 * @property {string} key that Wick must send first
 * @property {number} wickPid or 0 if the job cannot see it
 * @property {boolean} [holds] whether the job waits for the agent
 * @property {boolean} [awaitsTypes] and for its breakpoints
 * @property {boolean} [closesInspector] whether Wick opened it
 * @property {number} [debugPort] to put back afterwards
 */

const LONGEST_HOLD_MS = 10_000;
const LONGEST_FAREWELL_MS = 10_000;
const WORKER_ADDRESS_SPACE = 2 * 1024 ** 3;
// Indices into the flags that worker.js shares. trace-compiler.js has one more.
const RELEASED = 0;
const IN_SESSION = 1;

/**
 * What a launched job inherited, unless that Wick has gone or does not want this process.
 * @returns {Order | undefined}
 */
function inheritedOrder() {
  const [name, key, pid, reach, types] = (process.env.WICK_NODE_AGENT ?? '').split(':');
  if (!key || process.permission || !(Number.parseInt(process.versions.node, 10) >= 20)) return;
  if (reach !== 'tree' && process.ppid !== Number(pid)) return;
  try {
    process.kill(Number(pid), 0);
  } catch (error) {
    if (error.code !== 'EPERM') return;
  }
  return {
    address: `${name}-${process.pid}`,
    key,
    wickPid: Number(pid),
    holds: true,
    awaitsTypes: Boolean(types),
  };
}

/**
 * V8 ends the whole process if a new worker cannot reserve its memory.
 * @param {NodeRequire} require
 */
function assertRoomForWorker(require) {
  const { existsSync, readFileSync } = require('node:fs');
  if (!existsSync('/proc/self/limits')) return;
  const limit = /^Max address space +(\d+)/m.exec(readFileSync('/proc/self/limits', 'utf8'))?.[1];
  const usedKb = /^VmSize:\s+(\d+)/m.exec(readFileSync('/proc/self/status', 'utf8'))?.[1];
  if (Number(limit) - Number(usedKb) * 1024 < WORKER_ADDRESS_SPACE)
    throw new Error('its `ulimit -v` leaves no room for the agent; raise that by 2 GB');
}

/**
 * The process that runs test files, or restarts a script, has no inspector. Node aborts if a
 * worker asks for it, whereas this thread gets an error.
 * @param {NodeRequire} require
 */
function assertInspector(require) {
  if (!process.execArgv.some((flag) => /^--(test$|watch)/.test(flag))) return;
  const session = new (require('node:inspector').Session)();
  session.connect();
  session.disconnect();
}

/**
 * Whether the job may be collecting coverage. The agent loads the inspector module too, so the
 * first answer is kept.
 */
function mayCollectCoverage() {
  const loaded = process.moduleLoadList;
  const answer = Symbol.for('wick.mayCollectCoverage');
  loaded[answer] ??= loaded.includes('NativeModule inspector');
  return loaded[answer] || Boolean(process.env.NODE_V8_COVERAGE);
}

/**
 * Node would tell the job of a new worker, by an event and on a diagnostics channel.
 * @param {NodeRequire} require
 * @param {string} source
 * @param {import('node:worker_threads').WorkerOptions} options
 */
function newSilentWorker(require, source, options) {
  const { Worker } = require('node:worker_threads');
  const channel = require('node:diagnostics_channel').channel('worker_threads');
  const { nextTick } = process;
  process.nextTick = (callback, ...values) => {
    if (!String(callback).includes("emit('worker'")) nextTick(callback, ...values);
  };
  Object.defineProperty(channel, 'hasSubscribers', { value: false, configurable: true });
  try {
    return new Worker(source, options);
  } finally {
    process.nextTick = nextTick;
    delete channel.hasSubscribers;
  }
}

/**
 * Calls `farewell` before the job ends, by an exit or by its own signal.
 * @param {NodeRequire} require
 * @param {() => void} farewell
 * @returns {() => void} which undoes this
 */
function watchForEnd(require, farewell) {
  const { signals } = require('node:os').constants;
  const send = process._kill;
  const kill = (pid, signal) => {
    const isOwn = [process.pid, -process.pid, 0, -1].includes(Number(pid));
    const isHeard = (name) => signals[name] === signal && process.listenerCount(name);
    if (isOwn && signal > 0 && !Object.keys(signals).some(isHeard)) farewell();
    return send.call(process, pid, signal);
  };
  process._kill = kill;
  process.on('exit', farewell);
  return () => {
    process.off('exit', farewell);
    if (process._kill === kill) process._kill = send;
  };
}

/**
 * @param {NodeRequire} require
 * @param {string} source of the worker
 * @param {Order} order
 */
function startWorker(require, source, order) {
  assertRoomForWorker(require);
  const dropsOptimisedCode = !order.holds && !mayCollectCoverage();
  if (order.holds) assertInspector(require);
  const flags = new Int32Array(new SharedArrayBuffer(12));
  const worker = newSilentWorker(require, source, {
    eval: true,
    name: 'wick-agent',
    workerData: { ...order, flags, dropsOptimisedCode },
    // None of the job's preloads run there. The flag gives it the parser that Node carries.
    env: {},
    execArgv: ['--expose-internals'],
    // Otherwise Node opens the job's own streams, which can make its pipes non-blocking.
    stdout: true,
    stderr: true,
  });
  worker.on('message', () => worker.terminate());
  worker.unref();
  // Node would also print that it waits for a debugger, were the session still open.
  const farewell = function wickAgent() {
    if (!Atomics.load(flags, IN_SESSION)) return;
    worker.postMessage('exit');
    Atomics.wait(flags, IN_SESSION, 1, LONGEST_FAREWELL_MS);
    // Any wait lets the main thread take the session's last messages.
    Atomics.wait(flags, IN_SESSION, 0, 1);
  };
  farewell.address = order.address;
  farewell.agent = { flags, worker };
  farewell.withdraw = watchForEnd(require, farewell);
  worker.on('error', () => {});
  worker.on('exit', farewell.withdraw);
  if (order.holds) Atomics.wait(flags, RELEASED, 0, LONGEST_HOLD_MS);
}

/**
 * @param {NodeRequire} require
 * @param {string} source of the worker
 * @param {Order} [given] nothing in a launched job
 * @returns {string} why it failed, or ''
 */
module.exports = function wickAgent(require, source, given) {
  try {
    const order = given ?? inheritedOrder();
    if (order && require('node:worker_threads').isMainThread) startWorker(require, source, order);
    return '';
  } catch (error) {
    return String(error?.message);
  } finally {
    if (given?.debugPort) process.debugPort = given.debugPort;
    if (given?.closesInspector) process._debugEnd(); // last, since the next Wick may then begin
  }
};
