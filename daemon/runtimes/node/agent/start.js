// Runs on the job's main thread, from its inspector or as a preloaded module, and starts the worker
// that does everything else. It is not bundled, and may throw nothing at the job.

/**
 * @typedef {object} Order
 * @property {string} address of the socket to listen on, without its NUL or padding
 * @property {string} key that Wick must send first
 * @property {boolean} [holds] whether the job waits for the agent
 * @property {boolean} [awaitsTypes] and for its breakpoints
 * @property {boolean} [closesInspector] whether Wick opened it
 * @property {number} [debugPort] to put back afterwards
 */

const LONGEST_HOLD_MS = 3000;
const LONGEST_FAREWELL_MS = 1500;
const WORKER_ADDRESS_SPACE = 2 * 1024 ** 3;
// Indices into the flags that worker.js shares.
const RELEASED = 0;
const IN_SESSION = 1;

/**
 * What a launched job inherited, unless that Wick has gone or does not want this process.
 * @returns {Order | undefined}
 */
function inheritedOrder() {
  const [name, key, pid, reach, types] = (process.env.WICK_NODE_AGENT ?? '').split(':');
  if (!key || !(Number.parseInt(process.versions.node, 10) >= 20)) return;
  if (reach !== 'tree' && process.ppid !== Number(pid)) return;
  try {
    process.kill(Number(pid), 0);
  } catch (error) {
    if (error.code !== 'EPERM') return;
  }
  return { address: `${name}-${process.pid}`, key, holds: true, awaitsTypes: Boolean(types) };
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
 * @param {NodeRequire} require
 * @param {string} source of the worker
 * @param {Order} order
 */
function startWorker(require, source, order) {
  assertRoomForWorker(require);
  const dropsOptimisedCode = !order.holds && !mayCollectCoverage();
  const flags = new Int32Array(new SharedArrayBuffer(8));
  const worker = new (require('node:worker_threads').Worker)(source, {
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
  process.on('exit', farewell);
  worker.on('error', () => {});
  worker.on('exit', () => process.off('exit', farewell));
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
    if (given?.closesInspector) process._debugEnd();
    if (given?.debugPort) process.debugPort = given.debugPort;
  }
};
