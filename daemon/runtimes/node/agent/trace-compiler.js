// The part of a launched job's preload that starts --trace-turbo for `wick record --code`. It runs
// after start.js, on every thread. It is not bundled, and may throw nothing at the job.

const LONGEST_HOLD_MS = 10_000;
// Workers inherit the terms under this key.
const TERMS = 'wick.tracing';
// An index into the flags that start.js shares, and its value until tracing-guard.js ends that.
const TRACING = 2;
const BEGUN = 1;
const REDIRECT = '--redirect-code-traces';
// What these print would be redirected too. compiler_log/command.c asks the same of the first Node.
const OWN_TRACES =
  / --(trace[-_]((de)?opt|osr|turbo|maglev)|print[-_](\S*code|maglev)|redirect[-_]code)/;
// A shell command up to a first word `node`, as in a script of npm's.
const SHELL_START = /^ *((?!NODE_OPTIONS=|WICK_)\w+=[\w./:,-]* +)*(exec +)?node(?= )/;

/**
 * @typedef {object} Terms
 * @property {string[]} words that Wick put on the command line
 * @property {string} folder
 * @property {Int32Array} [flags] if this process traces
 */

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
 * The guard may end the tracing at any moment, so its word comes last.
 * @param {NodeRequire} require
 * @param {Int32Array} flags
 */
function resumeTracing(require, flags) {
  const { setFlagsFromString } = require('node:v8');
  if (Atomics.load(flags, TRACING) === BEGUN) setFlagsFromString('--trace-turbo');
  if (Atomics.load(flags, TRACING) !== BEGUN) setFlagsFromString('--no-trace-turbo');
}

/**
 * @param {NodeRequire} require
 * @param {string} folder
 * @returns {Int32Array | undefined} the shared flags, if the agent is there to guard the job
 */
function beginTracing(require, folder) {
  const agent = process.listeners('exit').find((listener) => listener.agent)?.agent;
  if (!agent) return;
  require('node:v8').setFlagsFromString(
    `--redirect-code-traces-to=${openSink(require, folder)} --trace-turbo-file-prefix=${process.pid}`,
  );
  const verdict = require('node:fs').openSync(`${folder}/verdict.${process.pid}`, 'w');
  if (Atomics.compareExchange(agent.flags, TRACING, 0, BEGUN)) return;
  agent.worker.postMessage({ folder, verdict });
  resumeTracing(require, agent.flags);
  return agent.flags;
}

/**
 * @param {NodeRequire} require
 * @returns {string[]} none if the job has no descriptor left to ask with
 */
function threadIds(require) {
  try {
    return require('node:fs').readdirSync('/proc/self/task');
  } catch {
    return [];
  }
}

/**
 * V8 prints a line on standard output for each isolate that starts while it traces. So
 * tracing pauses from when a Worker is made until it has its isolate, or its thread has ended.
 * @param {NodeRequire} require
 * @param {Int32Array} flags
 */
function pauseTracingForWorkers(require, flags) {
  const { setFlagsFromString } = require('node:v8');
  const { Worker } = require('node:worker_threads');
  const EventEmitter = require('node:events');
  const { init } = EventEmitter;
  let earlier = threadIds(require);
  const resume = () => resumeTracing(require, flags);
  EventEmitter.init = function pausingInit(...args) {
    if (this instanceof Worker && Atomics.load(flags, TRACING) === BEGUN) {
      earlier = threadIds(require);
      setFlagsFromString('--no-trace-turbo');
      process.nextTick(resume); // in case the constructor throws
    }
    return init.apply(this, args);
  };
  require('node:diagnostics_channel').subscribe('worker_threads', ({ worker }) => {
    if (Atomics.load(flags, TRACING) !== BEGUN) return;
    const key = Object.getOwnPropertySymbols(worker).find((each) => each.description === 'kHandle');
    const isStarting = () =>
      worker[key]?.loopIdleTime?.() < 0 &&
      threadIds(require).some((thread) => !earlier.includes(thread));
    const never = new Int32Array(new SharedArrayBuffer(4));
    for (let ms = 0; ms < LONGEST_HOLD_MS && isStarting(); ms++) Atomics.wait(never, 0, 0, 1);
    resume();
  });
}

/**
 * Only a Node that runs this file hides the flags from its job.
 * @param {string[]} args
 * @param {string[]} envPairs
 */
function willLoadAgent(args, envPairs) {
  const options = envPairs.find((pair) => pair.startsWith('NODE_OPTIONS=')) ?? '';
  return (
    options.includes(__filename) &&
    envPairs.some((pair) => /^WICK_NODE_AGENT=.*:tree:/.test(pair)) &&
    !/--(experimental-)?permission(?![\w-])/.test(`${options} ${args.join(' ')}`)
  );
}

/**
 * @param {{file: string, args: string[], envPairs: string[]}} child
 * @param {string[]} words
 * @returns {string[]} its arguments, with the flags if it starts a Node
 */
function tracedArguments({ file, args, envPairs }, words) {
  if (!willLoadAgent(args, envPairs)) return args;
  const flags = words.filter((word) => word !== REDIRECT);
  if (!OWN_TRACES.test(args.join(' '))) flags.unshift(REDIRECT);
  if ([process.execPath, 'node'].includes(file)) return [args[0], ...flags, ...args.slice(1)];
  if (!/(^|\/)(ba|da)?sh$/.test(file) || args[1] !== '-c' || args.length < 3) return args;
  const quoted = flags.map((flag) => `'${flag.replaceAll("'", "'\\''")}'`).join(' ');
  const command = args[2].replace(SHELL_START, (start) => `${start} ${quoted}`);
  return [args[0], '-c', command, ...args.slice(3)];
}

/**
 * @param {NodeRequire} require
 * @param {Terms} terms
 */
function passOnToNodes(require, { words, folder }) {
  const { existsSync } = require('node:fs');
  const { prototype } = require('node:child_process').ChildProcess;
  const { spawn } = prototype;
  prototype.spawn = function spawnTraced(options) {
    if (!Array.isArray(options?.args) || !Array.isArray(options.envPairs) || !existsSync(folder))
      return spawn.call(this, options);
    const result = spawn.call(this, { ...options, args: tracedArguments(options, words) });
    this.spawnargs = options.args;
    return result;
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
      const folder = own[own.length - 1].replace(/^.*?=/, '');
      setEnvironmentData(TERMS, { words: own, folder, flags: beginTracing(require, folder) });
    }
    const terms = getEnvironmentData(TERMS);
    if (!terms) return;
    passOnToNodes(require, terms);
    if (terms.flags) pauseTracingForWorkers(require, terms.flags);
  } catch {
    // Wick has gone and taken its folder, or the job may not write there.
  }
};
