// Scenes for the tests of Node. Each prints "ready", and goes on until a line comes on its input.
//
// Usage: node scenes.js SCENE
const { spawn, spawnSync } = require('node:child_process');
const fs = require('node:fs');
const { Worker, isMainThread, workerData } = require('node:worker_threads');

function spin(ms) {
  let state = 1;
  for (const end = performance.now() + ms; performance.now() < end; )
    for (let i = 0; i < 20000; i++) state = (state * 31 + i) | 0; // the hot line
  return state;
}

function ready(detail = '') {
  fs.writeSync(1, `ready ${detail}\n`);
}

/** Does `work` again and again with a pause between, which leaves the other tests a core. */
function repeat(work, detail) {
  const timer = setInterval(work, 20);
  process.stdin.once('data', () => {
    clearInterval(timer);
    process.stdin.destroy();
    console.log(JSON.stringify({ debugPort: process.debugPort, cpu: process.cpuUsage() }));
  });
  ready(detail);
}

function mainWork() {
  spin(10);
}

function workerWork() {
  spin(10);
}

// (func $count (param i32) (loop (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1))))))
const WASM =
  '0061736d01000000010501 60017f00 03020100 0709 0105636f756e740000' +
  '0a10 010e00 0340 2000 4101 6b 2200 0d00 0b0b 000f 046e616d65 0108 010005636f756e74';

class Cart {
  get total() {
    return process.exit(70);
  }
}

function weigh(cart, items, note) {
  return note ? cart : items.length;
}

function wrap({ id }, trap, ...rest) {
  return id && trap && rest.length ? null : undefined;
}

const SCENES = {
  plain() {
    process.on('worker', () => process.exit(73));
    require('node:diagnostics_channel').subscribe('worker_threads', () => process.exit(73));
    repeat(mainWork);
  },
  idle: () => repeat(() => {}),
  threads() {
    const { count } = new WebAssembly.Instance(
      new WebAssembly.Module(Buffer.from(WASM.replaceAll(' ', ''), 'hex')),
    ).exports;
    new Worker(__filename, { name: 'resizer', workerData: 'worker' }).unref();
    let kept = [];
    repeat(() => {
      mainWork();
      count(3e6);
      kept = Array.from({ length: 50000 }, (_, i) => ({ i, kept: kept.length }));
    });
  },
  withWorker() {
    new Worker(__filename, { workerData: 'worker' }).unref();
    repeat(() => {});
  },
  worker: () => setInterval(workerWork, 20),
  /** Workers come and go, by themselves or by force. */
  churn() {
    const next = (forced) => {
      const worker = new Worker(__filename, { workerData: forced ? 'worker' : 'once' });
      if (forced) setTimeout(() => worker.terminate(), Math.random() * 2000).unref();
      worker.on('exit', () => next(forced)).unref();
    };
    for (const forced of [true, false]) next(forced);
    repeat(() => {});
  },
  once: () => spin(Math.random() * 100),
  /** Its loop does not turn until a file appears. */
  busy() {
    ready();
    while (!fs.existsSync(process.argv[3])) {
      mainWork();
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10);
    }
    repeat(mainWork, 'again');
  },
  blocked() {
    ready();
    fs.readSync(0, Buffer.alloc(1));
    repeat(mainWork, 'again');
  },
  blocksLater() {
    process.on('SIGHUP', () => spawnSync('head', ['-c1'], { stdio: 'inherit' }));
    repeat(mainWork);
  },
  handler() {
    process.on('SIGUSR1', () => process.exit(71));
    repeat(mainWork);
  },
  signalsItself() {
    process.stdin.once('data', () => process.kill(process.pid, 'SIGTERM'));
    repeat(mainWork);
  },
  parent() {
    const child = spawn(process.execPath, [__filename, 'plain'], { stdio: ['pipe', 'pipe', 2] });
    child.stdout.once('data', () => repeat(mainWork, child.pid));
    process.stdin.once('data', () => child.stdin.end('\n'));
  },
  types() {
    const die = () => process.exit(72);
    const trap = new Proxy({}, { get: die, getPrototypeOf: die, getOwnPropertyDescriptor: die });
    repeat(() => {
      weigh(new Cart(), [1, 'two'], 'gift');
      weigh(null, [[trap]]);
      wrap({ id: 1 }, trap, 1n, true);
      // biome-ignore lint/suspicious/noDebugger: it must not stop a job whose types are collected
      debugger;
    });
  },
};

SCENES[isMainThread ? process.argv[2] : workerData]();
