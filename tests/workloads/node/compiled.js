// Functions for TurboFan to compile, in one of several scenes.
//
// Usage: node compiled.js SCENE
const { fork, spawn } = require('node:child_process');
const { once } = require('node:events');
const { closeSync, fstatSync, openSync, readdirSync } = require('node:fs');
const { setTimeout } = require('node:timers/promises');
const { Worker } = require('node:worker_threads');

const PASSWORD = process.env.PASSWORD ?? 'none';
const PIN = Number(process.env.PIN ?? 1);
const KEY = 'marlinspike';

function square(side) {
  return Math.imul(side, side); // é😀
}

function mix(count) {
  let hash = 1;
  for (let i = 0; i < count; i++) {
    hash = (hash ^ square(hash + i)) + Math.sqrt(i);
    hash |= 0;
  }
  return hash;
}

function guess(count, word) {
  let right = 0;
  for (let i = 0; i < count; i++)
    if (word === PASSWORD || word === KEY || i === PIN || i === 123456) right++;
  return right;
}

function Shape() {}
Shape.prototype.area = function (count) {
  return this && mix(count);
};

/** V8 optimises after an amount of work, so the machine's load makes no difference. */
function spin(body) {
  for (let i = 0; i < 10000; i++) body(2000, String(i));
}

/** Opens the file to which Wick's agent writes once it has ended the tracing. */
function openVerdict() {
  return openSync(`${readdirSync('.')[0]}/v8/verdict.${process.pid}`);
}

function awaitVerdict(file) {
  while (!fstatSync(file).size) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10);
}

function useEveryDescriptor() {
  const files = [];
  try {
    for (;;) files.push(openSync('/dev/null'));
  } catch {
    return files;
  }
}

const scenes = {
  mix: spin.bind(null, mix),
  // It needs --allow-natives-syntax, and compiles mix once.
  once: () =>
    new Function(
      'f',
      '%PrepareFunctionForOptimization(f); f(50); f(50); %OptimizeFunctionOnNextCall(f); f(50);',
    )(mix),
  guess: spin.bind(null, guess),
  method: () => spin((count) => new Shape().area(count)),
  killed() {
    spin(mix);
    process.kill(process.pid, 'SIGKILL');
  },
  // It compiles one function first, and another once its input has ended and its folder is empty.
  async wait() {
    spin(mix);
    console.log('ready');
    await once(process.stdin.resume(), 'end');
    while (readdirSync('.').length) await setTimeout(10);
    spin(guess);
    await scenes.child();
  },
  crowded() {
    const verdict = openVerdict();
    const files = useEveryDescriptor();
    awaitVerdict(verdict);
    spin(mix);
    for (const file of files) closeSync(file);
  },
  nobody() {
    const verdict = openVerdict();
    process.setuid(65534);
    awaitVerdict(verdict);
    spin(mix);
  },
  // It outlasts the recording, and then compiles with no descriptor left.
  async outlast() {
    while (readdirSync('.').length) await setTimeout(10);
    const files = useEveryDescriptor();
    spin(mix);
    for (const file of files) closeSync(file);
  },
  // One child loads no agent, and one asks V8 for remarks of its own.
  async unusual() {
    const env = { ...process.env, NODE_OPTIONS: '' };
    const bare = spawn('node', ['-p', 'process.execArgv.length'], { env, stdio: 'inherit' });
    await once(bare, 'exit');
    const child = fork(__filename, ['mix'], { execArgv: ['--trace-opt'], silent: true });
    const remarks = (await child.stdout.toArray()).join('');
    console.log(child.spawnargs.length, /optimiz/.test(remarks));
  },
  async family() {
    const { execArgv } = process;
    await once(new Worker(__filename, { argv: ['guess'], env: {}, execArgv }), 'exit');
    await scenes.child();
  },
  async child() {
    const [status] = await once(fork(__filename, ['mix']), 'exit');
    process.exitCode = status ?? 1;
  },
};

Promise.resolve(scenes[process.argv[2]]()).then(() => console.log('done', process.execArgv));
