// Benchmarks for `wick bench`, written into a test's temporary folder.
import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { PYTHON } from './cli.mjs';
import { JAVAS } from './javas.mjs';
import { ANY_NODE } from './nodes.mjs';
import { ROOT, run, tempDir } from './processes.mjs';

/** For each extension, the options that pick a runtime which Wick can profile. */
export const ON = {
  py: ['--runtime', PYTHON],
  js: ['--runtime', ANY_NODE.path],
  java: ['--runtime', JAVAS[0]?.java ?? 'java'],
  c: [],
};

export function counts(warmup, iterations) {
  return ['-w', warmup, '-i', iterations];
}

/** Returns the file's path. */
export function writeBenchmark(t, name, text) {
  const path = join(tempDir(t), name);
  writeFileSync(path, text);
  return path;
}

/** Writes a map of names to texts into one folder with an awkward name, and returns the paths. */
export function writeTogether(t, files) {
  const folder = join(tempDir(t), `é "it's" $1 #%`);
  mkdirSync(folder);
  return Object.entries(files).map(([name, text]) => {
    writeFileSync(join(folder, name), text);
    return join(folder, name);
  });
}

/** Turns a .wat file into a .wasm file, and leaves any other as it is. */
export async function built(t, path) {
  if (!path.endsWith('.wat')) return path;
  const output = join(tempDir(t), basename(path).replace(/wat$/, 'wasm'));
  const { status, stderr } = await run('wat2wasm', ['--debug-names', path, '-o', output]);
  assert.equal(status, 0, stderr);
  return output;
}

export function example(name) {
  return join(ROOT, 'docs/benchmarks', name);
}

export function sum(values) {
  return values.reduce((total, value) => total + value, 0);
}

/** A module whose run() waits in WASI's poll_oneoff, for one subscription to a clock. */
function sleepingWat(milliseconds) {
  return `(module
    (import "wasi_snapshot_preview1" "poll_oneoff" (func $poll (param i32 i32 i32 i32) (result i32)))
    (memory (export "memory") 1)
    (func (export "run")
      (i32.store (i32.const 16) (i32.const 1))
      (i64.store (i32.const 24) (i64.const ${milliseconds * 1e6}))
      (if (call $poll (i32.const 0) (i32.const 64) (i32.const 1) (i32.const 128))
        (then unreachable))))`;
}

/** For each language, a file whose run() sleeps. */
export function sleepers(milliseconds) {
  return {
    'nap.py': `import time\ndef run(): time.sleep(${milliseconds / 1000})`,
    'nap.js': `const cell = new Int32Array(new SharedArrayBuffer(4));
      function run() { Atomics.wait(cell, 0, 0, ${milliseconds}); }`,
    'nap.rb': `def run = sleep(${milliseconds / 1000})`,
    'nap.c': `#include <unistd.h>\nvoid run(void) { usleep(${milliseconds * 1000}); }`,
    'Nap.java': `class Nap { static void run() throws Exception { Thread.sleep(${milliseconds}); } }`,
    'nap.wat': sleepingWat(milliseconds),
  };
}

/** Writes and builds a map of names to texts, and returns the paths. */
export async function writeAll(t, files) {
  const paths = [];
  for (const [name, text] of Object.entries(files))
    paths.push(await built(t, writeBenchmark(t, name, text)));
  return paths;
}
