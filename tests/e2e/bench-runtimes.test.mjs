// The languages, metrics and modes of `wick bench`. Times are held only to bounds that load cannot
// cross; tests/bench/launcher.bench.mjs has the tight ones.
import assert from 'node:assert/strict';
import { readdirSync, statSync } from 'node:fs';
import { test } from 'node:test';
import {
  built,
  counts,
  example,
  ON,
  sleepers,
  sum,
  writeAll,
  writeBenchmark,
  writeTogether,
} from './support/bench.mjs';
import { bench } from './support/cli.mjs';
import { NODES } from './support/nodes.mjs';
import { runWick, runWickOk } from './support/processes.mjs';
import { pythonOfVersion } from './support/pythons.mjs';

const LANGUAGES = {
  py: 'python',
  js: 'javascript',
  rb: 'ruby',
  c: 'c',
  java: 'java',
  wasm: 'webassembly',
};

const withoutJava = ({ 'Nap.java': _, ...files }) => files;

test('each language has two examples, which check their own answers', async (t) => {
  const files = [];
  for (const name of readdirSync(example('.'))) files.push(await built(t, example(name)));
  assert.equal(files.length, 12);
  files.splice(files.indexOf(example('Sieve.java')), 1); // a JVM is costly, and it runs below
  const { results } = await bench([...files, ...counts(0, 1)], { timeoutMs: 300_000 });
  assert.deepEqual(
    results.map(({ language, size, mean }) => [language, size, mean > 0]),
    files.map((file) => [LANGUAGES[file.split('.').at(-1)], statSync(file).size, true]),
  );
});

test('a sleep counts in peak-time and not in cpu-time, awaited or not', async (t) => {
  const files = await writeAll(t, {
    ...withoutJava(sleepers(50)),
    'awaits.py': 'import asyncio\nasync def run(): await asyncio.sleep(0.05)',
    'awaits.mjs': 'export const run = () => new Promise((done) => setTimeout(done, 50));',
  });
  for (const { name, min } of (await bench([...files, ...counts(0, 1)])).results)
    assert.ok(min > 45, `${name}: ${min}`);
  const { results } = await bench([...files, '--metric=cpu-time', ...counts(0, 3)]);
  for (const { name, min } of results) assert.ok(min < 25, `${name}: ${min}`);
});

test('max-rss rises by what an iteration touches', async (t) => {
  // A JVM is costly, so this one also has a library's name, and a path that its locale lacks.
  const files = writeTogether(t, {
    'Arrays.java': `class Arrays {
      static final java.util.List<byte[]> KEPT = new java.util.ArrayList<>();
      static void run() { KEPT.add(new byte[32 << 20]); }
    }`,
    'grows.py': 'kept = []\ndef run(): kept.append(b"x" * (32 << 20))',
    'grows.js': 'const kept = []; function run() { kept.push(Buffer.alloc(32 << 20, 1)); }',
    'grows.rb': 'KEPT = []\ndef run = KEPT << "x" * (32 << 20)',
    'grows.c': `#include <stdlib.h>\n#include <string.h>
      void *run(void) { return memset(malloc(32 << 20), 1, 32 << 20); }`,
  });
  const { results } = await bench([...files, '--metric=max-rss', ...counts(0, 2)], {
    env: {
      LC_ALL: 'C',
      JAVA_TOOL_OPTIONS: '-XX:+UseSerialGC -Xmn256m -Xms512m -XX:TieredStopAtLevel=1',
    },
  });
  for (const { name, unit, iterations, value } of results) {
    const growth = iterations[1] - iterations[0];
    assert.ok(growth > 28 && growth < 40, `${name}: ${iterations}`);
    assert.deepEqual([unit, value], ['MiB', iterations[1]]);
  }
});

test('no C compiler optimises away a run() whose result is unused', async (t) => {
  // Each of five million steps needs the last, so no processor takes under a millisecond.
  const text = `unsigned seed = 1;
    static inline unsigned run(void) {
      unsigned state = seed;
      for (int i = 0; i < 5000000; i++) state = (state ^ state >> 7) * 2654435761u + 1;
      return state;
    }
    int main(void) { return 1; }`;
  const file = writeBenchmark(t, 'pure.c', text);
  const { results } = await bench([
    file,
    '--metric=cpu-time',
    ...counts(1, 2),
    '--',
    '-O3',
    '-flto',
  ]);
  assert.ok(results[0].min > 1, `${results[0].iterations}`);
});

test('a file may be a script or a module, with a byte order mark and neighbours', async (t) => {
  const files = writeTogether(t, {
    'near.py': '',
    'near.rb': '',
    'near.h': '',
    'marked.py': '\ufeffimport near, os\r\ndef run():\r\n    os.chdir("/")\r\n',
    'marked.rb': '\ufeffrequire_relative "near"\r\ndef run = Dir.chdir("/")\r\n',
    'marked.c': '\ufeff#include "near.h"\r\nint run() { return 1; }',
    'marked.js': '\ufeff#!/usr/bin/env node\r\nconst run = () => require("node:os"); // end',
    'module.js': 'import os from "node:os";\nexport function run() { return os; }',
    'default.mjs': 'export default function run() {}',
    'exports.cjs': 'exports.run = () => 1;',
    'whole.cjs': 'module.exports = function run() {};',
  }).filter((path) => !/near\.\w+$/.test(path));
  const { results } = await bench([...files, ...counts(0, 1)]);
  assert.equal(results.length, files.length);
});

// V8's status bits differ between releases, so a hot function is compared with a cold one.
const SAYS_ITS_TIER = `
  function cold() { return %GetOptimizationStatus(cold); }
  function hot() { return %GetOptimizationStatus(hot); }
  function run() {
    const statuses = new Set([cold()]);
    for (let i = 0; i < 100000; i++) statuses.add(hot());
    console.log(statuses.size === 1 ? 'interpreted' : 'compiled');
  }`;

for (const node of NODES) {
  const skip = node.path !== process.execPath && node.skip;
  test(`interpreter mode turns V8's compilers off on ${node.name}`, { skip }, async (t) => {
    const words = ['bench', writeBenchmark(t, 'tier.js', SAYS_ITS_TIER), ...counts(0, 1)];
    const flags = ['--allow-natives-syntax', '--no-concurrent-recompilation'];
    const rest = ['--runtime', node.path, '--', ...flags];
    assert.match((await runWickOk([...words, ...rest])).stderr, /^compiled$/m);
    const { stdout, stderr } = await runWickOk([...words, '--mode=interpreter', ...rest]);
    assert.match(stderr, /^interpreted$/m);
    assert.match(stdout, /JIT: off/);
  });

  test(`compilation-time is V8's own on ${node.name}`, { skip }, async () => {
    const words = [example('fibonacci.js'), '--runtime', node.path, '--metric=compilation-time'];
    const [{ iterations, value }] = (await bench([...words, ...counts(0, 3)])).results;
    assert.ok(iterations[0] > 0, `${iterations}`);
    assert.ok(Math.abs(value - sum(iterations)) < 1e-6);
  });
}

const JAVA_SAYS_ITS_COMPILER = `package shop;
  public class Tier {
    int calls;
    public void run() throws Exception {
      Thread.sleep(200);
      System.out.println("compiler " + java.lang.management.ManagementFactory.getCompilationMXBean());
      if (++calls == 3) throw new IllegalStateException("enough");
    }
  }`;

test("compilation-time is the JVM's own", async () => {
  const words = [example('Sieve.java'), ...ON.java, '--metric=compilation-time'];
  const [result] = (await bench([...words, ...counts(0, 2)])).results;
  assert.ok(result.jit === 'on' && result.value > 0, JSON.stringify(result));
});

test('the JVM has no compiler in interpreter mode, sleeps at no CPU time, and may throw', async (t) => {
  const file = writeBenchmark(t, 'Tier.java', JAVA_SAYS_ITS_COMPILER);
  const words = ['bench', file, ...ON.java, '--mode=interpreter', '--metric=cpu-time'];
  const { status, stdout, stderr } = await runWick([...words, ...counts(1, 3)]);
  assert.match(stderr, /^compiler null$/m);
  assert.match(stderr, /run\(\) threw java.lang.IllegalStateException: enough/);
  const [, milliseconds] = stdout.match(/JIT: off.*after warmup.*iteration 0: (\S+) ms\n$/s);
  assert.ok(milliseconds > 0 && milliseconds < 100, stdout);
  assert.equal(status, 2);
});

const newest = pythonOfVersion('3.14');

test("interpreter mode turns CPython's JIT off", {
  skip: !newest && 'run `make pythons`',
}, async (t) => {
  const text = 'import sys\ndef run(): print(sys._jit.is_available(), sys._jit.is_enabled())';
  const words = ['bench', writeBenchmark(t, 'jit.py', text), '--runtime', newest.path, '-i', 1];
  const env = { PYTHON_JIT: '1' };
  const { stderr } = await runWickOk(words, { env });
  if (stderr.startsWith('False')) return t.skip('this CPython was built without a JIT');
  assert.match(stderr, /^True True$/m);
  assert.match(
    (await runWickOk([...words, '--mode=interpreter'], { env })).stderr,
    /^True False$/m,
  );
});

test('a metric that the runtime lacks is refused, and never reads zero', async () => {
  for (const [metric, names, pattern] of [
    ['compilation-time', ['sieve.py', 'sieve.rb'], /JIT/],
    ['partial-evaluation-time', ['sieve.py', 'sieve.js', 'sieve.rb'], /Truffle|GraalPy/],
  ]) {
    const words = ['bench', '--json', '--metric', metric, ...names.map(example)];
    const { status, stdout } = await runWick(words);
    assert.equal(status, 2);
    for (const { error, warmup, value } of JSON.parse(stdout).results) {
      assert.match(error, new RegExp(`^cannot measure ${metric}: .*(${pattern.source})`));
      assert.deepEqual([warmup, value], [[], null]);
    }
  }
});

test("a JIT's metric is refused if the user's own flag turns the JIT off", async () => {
  for (const [name, ...flags] of [
    ['fibonacci.js', '--jitless'],
    ['fibonacci.js', '--no-opt', '--no-sparkplug', '--no-maglev'],
    ['Fibonacci.java', '-XX:TieredStopAtLevel=0'],
  ]) {
    const words = ['bench', '--json', '--metric=compilation-time', example(name), '--', ...flags];
    const { status, stdout } = await runWick(words);
    const [{ error, warmup, value, jit }] = JSON.parse(stdout).results;
    assert.match(`${error}`, /^cannot measure compilation-time: .*JIT is turned off/);
    assert.deepEqual([status, warmup, value, jit], [2, [], null, 'off']);
  }
});
