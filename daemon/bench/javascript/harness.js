// Times run() of a JavaScript or WebAssembly file; ../internal.h describes the arguments and reports.
const fs = require('node:fs');
const Module = require('node:module');
const { dirname } = require('node:path');
const { pathToFileURL } = require('node:url');
const { types } = require('node:util');
const { compileFunction } = require('node:vm');

const ANSWER_SIZE = 20;
const REHEARSALS = 20000;
const HOT_ROUNDS = 50;
const RUN_IN_SCOPE = "typeof run === 'undefined' ? undefined : run";

const [folder, path, metric, , warmup, iterations, profiled] = process.argv.splice(2);
const reports = fs.openSync(`${folder}/reports`, 'a');
const bell = fs.openSync(`${folder}/bell`, 'w');
const answers = fs.openSync(`${folder}/answers`, 'r');
const answer = Buffer.alloc(ANSWER_SIZE);

// Taken now, since the benchmark may replace them with fakes.
const { writeSync, readSync, read } = fs;
const { hrtime, cpuUsage, exit } = process;
const monotonicNs = hrtime.bigint;

/** @param {string} line */
function tell(line) {
  writeSync(reports, `${line}\n`);
}

/** @param {string} line */
function ring(line) {
  tell(line);
  writeSync(bell, '.');
}

function readFromOutside() {
  ring('read');
  readSync(answers, answer);
  return Number(answer.toString());
}

/**
 * Waits in the event loop, because Wick's agent gets nothing done during a synchronous call.
 * @param {string} line
 */
async function announce(line) {
  if (profiled !== '1') return tell(line);
  ring(line);
  await new Promise((resolve) => read(answers, answer, 0, ANSWER_SIZE, null, resolve));
}

/** @param {string} line */
function end(line) {
  tell(line.replace(/\s+/g, ' '));
  exit(1);
}

function elapsedNs() {
  return monotonicNs();
}

function cpuNs() {
  const { user, system } = cpuUsage();
  return 1000 * (user + system);
}

/** Sums V8's lines `[... - took 0.1, 2.0, 0.1 ms]`, which cover every tier. */
function compilationCounter() {
  const log = fs.openSync(`${folder}/compilations`, 'a+');
  let totalMs = 0;
  return () => {
    const text = fs.readFileSync(log, 'latin1');
    for (const [, phases] of text.matchAll(/ - took ([\d., ]+) ms\]$/gm)) {
      for (const phase of phases.split(',')) totalMs += Number(phase);
    }
    return Math.round(1e6 * totalMs);
  };
}

/** Gives V8 hot code until it has compiled any. @param {() => number} counter */
function compiles(counter) {
  const idle = () => {};
  for (let round = 0; round < HOT_ROUNDS; round++) {
    if (counter()) return true;
    for (let i = 0; i < REHEARSALS; i++) idle();
  }
  return false;
}

function chooseCounter() {
  if (metric === 'partial-evaluation-time') end('refused only a Truffle runtime has that phase');
  if (metric === 'compilation-time') {
    const counter = compilationCounter();
    if (!compiles(counter)) end('refused the JIT is turned off');
    return counter;
  }
  const clock = metric === 'cpu-time' ? cpuNs : elapsedNs;
  // Otherwise V8 would compile timed() in some iteration's time. With two callees, it inlines none.
  const idlers = [() => 0, () => 1];
  for (let i = 0; i < REHEARSALS; i++) timed(idlers[i % 2], clock);
  return clock;
}

function hasJit() {
  const flags = `${process.env.NODE_OPTIONS} ${process.execArgv.join(' ')}`;
  if (/--(jitless|lite[-_]mode|max[-_]opt=0)\b/.test(flags)) return false;
  const tiers = ['sparkplug', 'maglev', '(opt|turbofan)'];
  return !tiers.every((tier) => new RegExp(`--no[-_]?${tier}( |$)`).test(flags));
}

async function loadWebAssembly() {
  const { emitWarning } = process;
  process.emitWarning = () => {}; // that WASI is experimental
  const { WASI } = require('node:wasi');
  const options = { args: [path], env: process.env, preopens: { '.': '.' } };
  const wasi = new WASI({ version: 'preview1', returnOnExit: false, ...options });
  process.emitWarning = emitWarning;
  // Otherwise V8 would compile the way into run() in the time of its thousandth call.
  require('node:v8').setFlagsFromString('--no-wasm-generic-wrapper');
  const imports = { wasi_snapshot_preview1: wasi.wasiImport };
  const { exports } = (await WebAssembly.instantiate(fs.readFileSync(path), imports)).instance;
  // A command's _start is its main program, and is left out.
  const { memory = new WebAssembly.Memory({ initial: 0 }), _initialize } = exports;
  wasi.initialize({ exports: { memory, _initialize } });
  if (exports.run?.length) end('failed run cannot be called: it has parameters');
  return exports.run;
}

/** Of what a file exports as a whole, which may be run itself. */
function runOf(exported) {
  return typeof exported === 'function' && exported.name === 'run' ? exported : exported?.run;
}

/** @param {string} source */
async function loadModule(source) {
  const url = pathToFileURL(path).href;
  // The hook takes a thread, so it is kept for a file that cannot have exported run, or that an
  // older Node would take for a script.
  const isMistaken = path.endsWith('.js') && !process.features.require_module;
  if (Module.register && (isMistaken || !/^\s*export\b/m.test(source))) {
    const text = `${source}\n;const run$ = ${RUN_IN_SCOPE}; export { run$ };`;
    const loaded = JSON.stringify({ format: 'module', shortCircuit: true, source: text });
    const hook = `export const load = (url, context, next) =>
      url === ${JSON.stringify(url)} ? ${loaded} : next(url, context);`;
    Module.register(`data:text/javascript,${encodeURIComponent(hook)}`);
  }
  const exports = await import(url);
  return exports.run ?? exports.run$ ?? runOf(exports.default);
}

/** @param {string} source */
function loadScript(source) {
  const script = new Module(path);
  script.filename = path;
  script.paths = Module._nodeModulePaths(dirname(path));
  require.cache[path] = script;
  script._compile(`${source}\n;module.run = ${RUN_IN_SCOPE};`, path);
  script.loaded = true;
  return script.run ?? runOf(script.exports);
}

/** @param {string} source */
function isModule(source) {
  if (!path.endsWith('.js')) return path.endsWith('.mjs');
  try {
    compileFunction(source, ['exports', 'require', 'module', '__filename', '__dirname']);
    return false;
  } catch (error) {
    return /import|export|await|already been declared/.test(error.message);
  }
}

function load() {
  process.argv[1] = path;
  if (path.endsWith('.wasm')) return loadWebAssembly();
  const source = fs.readFileSync(path, 'utf8').replace(/^\uFEFF/, '');
  return isModule(source) ? loadModule(source) : loadScript(source);
}

/** What run() returns stays reachable here, so the JIT cannot drop the work for it. */
const last = { start: 0, result: undefined };

/** @param {() => unknown} run @param {() => number | bigint} counter */
function timed(run, counter) {
  counter(); // brings its code back into the processor's caches
  const start = counter();
  const result = run();
  const value = counter() - start;
  last.start = start;
  last.result = result;
  return value;
}

/** @param {() => unknown} run @param {() => number | bigint} counter @param {string} count */
async function iterate(run, counter, count) {
  for (let i = 0; i < Number(count); i++) {
    let value = timed(run, counter);
    if (typeof last.result?.then === 'function') {
      last.result = await last.result;
      value = counter() - last.start;
    }
    if (types.isGeneratorObject(last.result)) {
      end('failed run() returns a generator, whose work would not be timed; consume it');
    }
    last.result = undefined;
    tell(`value ${metric === 'max-rss' ? readFromOutside() : value}`);
  }
}

let doing = 'loading';

/** @param {unknown} error */
function fail(error) {
  if (!(error instanceof Error))
    end(`failed ${doing} threw ${require('node:util').inspect(error)}`);
  const lines = `${error.stack}`.split('\n').filter((line) => !line.includes(__filename));
  console.error(lines.join('\n'));
  end(`failed ${doing} threw ${error}`);
}

async function main() {
  tell(`runtime ${process.pid} ${hasJit() ? 'on' : 'off'} Node ${process.versions.node}`);
  const counter = chooseCounter();
  const start = monotonicNs();
  const run = await load();
  const elapsed = monotonicNs() - start;
  if (run === undefined) end('failed the file defines no run(); a module must also export it');
  if (typeof run !== 'function') end(`failed run cannot be called: it is of type ${typeof run}`);
  tell(`loaded ${elapsed}`);
  doing = 'run()';
  await iterate(run, counter, warmup);
  await announce('warm');
  await iterate(run, counter, iterations);
  await announce(`done ${monotonicNs()}`);
  exit(0);
}

process.on('beforeExit', () => end(`failed ${doing} waits for a promise that never settles`));
main().catch(fail);
