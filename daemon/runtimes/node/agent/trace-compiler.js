// The part of a launched job's preload that starts --trace-turbo for `wick record --code`. It runs
// after start.js, on every thread. It is not bundled, and may throw nothing at the job.

const LONGEST_HOLD_MS = 10_000;
// Workers inherit the flags under this key, once tracing has begun.
const FLAGS = 'wick.tracingFlags';

/**
 * V8 ends the process if it cannot open a regular file for its remarks on each compilation. One
 * that is open and has no name outlasts Wick's folder, and a change of user.
 * @param {NodeRequire} require
 * @param {string} folder
 */
function openSink(require, folder) {
  const fs = require('node:fs');
  const name = `${folder}/sink.${process.pid}`;
  const descriptor = fs.openSync(name, 'wx');
  fs.unlinkSync(name);
  fs.fchmodSync(descriptor, 0o666);
  const path = `/proc/self/fd/${descriptor}`;
  fs.appendFileSync(path, '');
  return path;
}

/**
 * V8 prints a line on standard output for each isolate that starts while it traces. So
 * tracing pauses from when a Worker is made until it has its isolate, or its thread has ended.
 * @param {NodeRequire} require
 */
function pauseTracingForWorkers(require) {
  const { setFlagsFromString } = require('node:v8');
  const { Worker } = require('node:worker_threads');
  const EventEmitter = require('node:events');
  const { init } = EventEmitter;
  const threads = () => require('node:fs').readdirSync('/proc/self/task');
  let earlier = threads();
  const resume = () => setFlagsFromString('--trace-turbo');
  EventEmitter.init = function pausingInit(...args) {
    if (this instanceof Worker) {
      earlier = threads();
      setFlagsFromString('--no-trace-turbo');
      process.nextTick(resume); // in case the constructor throws
    }
    return init.apply(this, args);
  };
  require('node:diagnostics_channel').subscribe('worker_threads', ({ worker }) => {
    const key = Object.getOwnPropertySymbols(worker).find((each) => each.description === 'kHandle');
    const isStarting = () =>
      worker[key]?.loopIdleTime?.() < 0 && threads().some((thread) => !earlier.includes(thread));
    const never = new Int32Array(new SharedArrayBuffer(4));
    for (let ms = 0; ms < LONGEST_HOLD_MS && isStarting(); ms++) Atomics.wait(never, 0, 0, 1);
    resume();
  });
}

/**
 * @param {NodeRequire} require
 * @param {string[]} flags
 */
function passOnToNodes(require, flags) {
  const { prototype } = require('node:child_process').ChildProcess;
  const { spawn } = prototype;
  prototype.spawn = function spawnTraced(options) {
    const isNode = [process.execPath, 'node'].includes(options?.file) && options.args;
    if (isNode && options.envPairs?.some((pair) => /^WICK_NODE_AGENT=.*:tree:/.test(pair)))
      options.args.splice(1, 0, ...flags);
    return spawn.call(this, options);
  };
}

/**
 * Wick puts flags first on the command line that prepare V8. A Worker refuses them in its
 * `execArgv`, so the job may not see them there.
 * @param {NodeRequire} require
 */
module.exports = function wickAgent(require) {
  const isLast = (flag) => /^--trace-turbo-path=.*\/wick-code-\w+\/v8$/.test(flag);
  const own = process.execArgv.splice(0, process.execArgv.findIndex(isLast) + 1);
  if (!(Number.parseInt(process.versions.node, 10) >= 20)) return;
  try {
    const { isMainThread, getEnvironmentData, setEnvironmentData } = require('node:worker_threads');
    if (isMainThread && own.length) {
      const sink = openSink(require, own[own.length - 1].replace(/^.*?=/, ''));
      require('node:v8').setFlagsFromString(
        `--redirect-code-traces-to=${sink} --trace-turbo-file-prefix=${process.pid} --trace-turbo`,
      );
      setEnvironmentData(FLAGS, own);
    }
    const flags = getEnvironmentData(FLAGS);
    if (!flags) return;
    passOnToNodes(require, flags);
    pauseTracingForWorkers(require);
  } catch {
    // Wick has gone and taken its folder, or the job may not write there.
  }
};
