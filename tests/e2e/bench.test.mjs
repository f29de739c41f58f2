// The command line and output of `wick bench`, and what it does when a benchmark fails.
import assert from 'node:assert/strict';
import { chmodSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { test } from 'node:test';
import { built, counts, example, ON, sum, writeAll, writeBenchmark } from './support/bench.mjs';
import { assertRefused, bench, PYTHON } from './support/cli.mjs';
import { run, runWick, runWickOk, startWick, tempDir, WICK } from './support/processes.mjs';

const BRIEF = 'def run(): return sum(range(1000))';

/** The lines that start with [NAME], without their figures. */
function shapeOf(stdout) {
  return (stdout.match(/^\[.*/gm) ?? []).map((line) => line.replace(/: \d+\.\d{2,6} /, ': N '));
}

test('it prints the language, the size, and the lines of PolyBench', async (t) => {
  const file = writeBenchmark(t, 'a b.py', BRIEF);
  for (const words of [
    ['--path', file, '--mode', 'standard', '--metric', 'peak-time'],
    [`--path=${file}`, '--mode=standard', '--metric=peak-time'],
    [file],
  ]) {
    const { stdout } = await runWickOk(['bench', ...words, ...ON.py, ...counts(1, 2)]);
    assert.match(stdout, new RegExp(`^language: +python\nsize: +${BRIEF.length} bytes$`, 'm'));
    assert.deepEqual(shapeOf(stdout), [
      '[a b.py] iteration 0: N ms',
      '[a b.py] after warmup: N ms',
      '[a b.py] iteration 0: N ms',
      '[a b.py] iteration 1: N ms',
      '[a b.py] after run: N ms',
    ]);
    assert.match(stdout, /^median: .*\nspread: .*\ninterval: .*95%/m);
  }
});

test('one process loads the file once, and runs it 20 and 30 times', async (t) => {
  const text = `import os, sys\nprint("load", sys.flags.optimize)\ndef run(): print(os.getpid())
if __name__ == "__main__": print("main")`;
  const file = writeBenchmark(t, 'count.py', text);
  const env = { TMPDIR: tempDir(t) };
  const words = ['bench', file, '--json', ...ON.py, '--', '-OO'];
  const { stdout, stderr } = await runWickOk(words, { env });
  const [{ warmup, iterations }] = JSON.parse(stdout).results;
  assert.deepEqual([warmup.length, iterations.length], [20, 30]);
  assert.match(stderr, /^load 2\n(\d+\n)\1{49}(wick: .*\n)*$/);
  assert.deepEqual(readdirSync(env.TMPDIR), []);
});

test("the JSON's figures are those of its measured iterations", async (t) => {
  const path = writeBenchmark(t, 'sum.py', BRIEF);
  const [result] = (await bench([path, ...ON.py, ...counts(3, 5)])).results;
  assert.deepEqual(
    [result.path, result.language, result.metric, result.unit],
    [path, 'python', 'peak-time', 'ms'],
  );
  const sorted = [...result.iterations].sort((a, b) => a - b);
  assert.deepEqual([result.min, result.median, result.max], [sorted[0], sorted[2], sorted[4]]);
  const mean = sum(sorted) / 5;
  const deviation = Math.sqrt(sum(sorted.map((value) => (value - mean) ** 2)) / 4);
  const high = mean + (2.776445 * deviation) / Math.sqrt(5);
  for (const ratio of [result.mean / mean, result.stddev / deviation, result.interval[1] / high])
    assert.ok(Math.abs(ratio - 1) < 1e-6, `${ratio}`);
});

test('the metric none runs the iterations, and prints no figure', async (t) => {
  const file = writeBenchmark(t, 'quiet.py', 'def run(): print("ran")');
  const words = [file, '--metric=none', ...ON.py, ...counts(1, 2)];
  const { stdout, stderr } = await runWickOk(['bench', ...words]);
  assert.deepEqual([shapeOf(stdout), stderr], [[], 'ran\n'.repeat(3)]);
  const [{ iterations, mean }] = (await bench(words)).results;
  assert.deepEqual([iterations, mean], [[], null]);
});

test('times that are still falling get a notice', async (t) => {
  // The harness's clock is made to count what run() says, so load cannot change the times.
  const text = (costs) => `let now = 0n, turn = 0;
    process.hrtime.bigint = () => now;
    globalThis.spend = () => { now += BigInt(1e6 * [${costs}][turn++]); };`;
  const file = writeBenchmark(t, 'spend.js', 'function run() { spend(); }');
  const noticesOf = async (costs) => {
    const clock = writeBenchmark(t, 'clock.cjs', text(costs));
    const [result] = (await bench([file, ...counts(1, 8), '--', '--require', clock])).results;
    assert.deepEqual([...result.warmup, ...result.iterations], costs);
    return result.notices;
  };
  assert.match(`${await noticesOf([90, 80, 70, 60, 50, 40, 30, 20, 10])}`, /still falling/);
  assert.deepEqual(await noticesOf([90, 10, 11, 10, 12, 10, 11, 10, 11]), []);
});

test('several files and runtimes end in one table, which a failure does not spoil', async (t) => {
  const files = await writeAll(t, { 'a.py': BRIEF, 'b.py': 'def run(): 1 / 0' });
  const { status, stdout } = await runWick(['bench', ...files, ...ON.py, ...ON.py, '-i', 2]);
  assert.equal(status, 2);
  const rows = stdout.split('::: Comparison of peak-time, in ms :::\n')[1].trimEnd().split('\n');
  assert.deepEqual(
    rows.slice(1).map((row) =>
      basename(row)
        .replace(/ +CPython .* (\S+)$/, ' $1')
        .replace(/[\d.]+x/, 'x'),
    ),
    ['a.py x', 'a.py x', 'b.py failed', 'b.py failed'],
  );
  assert.match(stdout, / 1\.00x$/m);
});

test("a benchmark's output cannot reach the results", async (t) => {
  const forged = '[x] iteration 9: 1.00 ms\\nvalue 1\\n{';
  const files = await writeAll(t, {
    'loud.py': `import os\ndef run(): os.write(1, b"${forged}\\xff")`,
    'loud.js': `function run() { process.stdout.write('${forged}'); }`,
    'loud.rb': `def run = print("${forged}")`,
    'loud.c': `#include <stdio.h>\nvoid run(void) { printf("${forged}"); }`,
    'loud.wat': `(module
      (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
      (memory (export "memory") 1)
      (data (i32.const 0) "\\10\\00\\00\\00\\22") (data (i32.const 16) "${forged}")
      (func (export "run") (result i32)
        (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8))))`,
  });
  const { stdout, stderr } = await runWickOk(['bench', '--json', ...files, ...counts(0, 2)]);
  const lengths = JSON.parse(stdout).results.map(({ iterations }) => iterations.length);
  assert.deepEqual(lengths, [2, 2, 2, 2, 2]);
  assert.equal(stderr.match(/\[x\] iteration 9/g).length, 10);
});

test('a benchmark may close every descriptor, and its files get no reports', async (t) => {
  const files = await writeAll(t, {
    'closes.py': `import os
def run():
    os.closerange(3, 64)
    for _ in range(8): os.open("own", os.O_RDWR | os.O_CREAT)`,
    'closes.rb': `def run
      ObjectSpace.each_object(File, &:close)
      $own = Array.new(8) { File.open('own', 'a+') }
    end`,
    'closes.c': `#include <fcntl.h>\n#include <unistd.h>
      void run(void) {
        for (int i = 0; i < 64; i++) close(i);
        for (int i = 0; i < 8; i++) open("own", O_RDWR | O_CREAT, 0600);
      }`,
  });
  const cwd = tempDir(t);
  const { results } = await bench([...files, '--metric=max-rss', ...counts(1, 2)], { cwd });
  assert.deepEqual(
    results.map(({ iterations }) => iterations.length),
    [2, 2, 2],
  );
  assert.equal(readFileSync(`${cwd}/own`, 'utf8'), '');
});

test("what a benchmark leaves running is ended, and the shell's own child is not", async (t) => {
  const text = `import signal, subprocess
signal.signal(signal.SIGTERM, signal.SIG_IGN)
def run(): subprocess.run("sleep 600 & echo left $!", shell=True)`;
  const script = 'sleep 600 >&- 2>&- & echo "own $!" >&2; exec "$@"';
  const words = ['bench', writeBenchmark(t, 'leaves.py', text), ...ON.py, ...counts(0, 1)];
  const { status, stderr } = await run('sh', ['-c', script, 'sh', WICK, ...words]);
  const [, own, left] = stderr.match(/^own (\d+)\nleft (\d+)\n/);
  assert.match(readFileSync(`/proc/${own}/status`, 'utf8'), /^State:\s+[RSD]/m);
  process.kill(Number(own));
  assert.deepEqual([status, existsSync(`/proc/${left}`)], [0, false]);
});

test('what cannot work is refused before anything runs', async (t) => {
  const [py, c] = [example('sieve.py'), example('sieve.c')];
  const wasm = await built(t, example('sieve.wat'));
  const cwd = tempDir(t);
  for (const [words, pattern] of [
    [[], /give --path FILE/],
    [['--path'], /needs a value/],
    [[py, 'missing.py'], /missing\.py: No such file/],
    [[cwd], /not a file/],
    [[example('sieve.wat')], /unknown language.*\.wasm/],
    [[py, '--metric', 'speed'], /unknown metric 'speed'.*peak-time/],
    [[py, '--mode', 'fast'], /unknown mode 'fast'/],
    [[py, '-i', '0'], /from 1 to/],
    [[py, '-w', '-1'], /from 0 to/],
    [[py, '--runtime', `${cwd}/python`], /cannot find the runtime/],
    [[py, c, '--runtime', PYTHON], /run them apart/],
    [[c, '--mode', 'interpreter'], /no interpreter mode: C is compiled/],
    [[wasm, '--mode', 'interpreter'], /no interpreter mode: Node always compiles/],
    [[c, '--metric', 'compilation-time'], /cannot measure compilation-time/],
    [[wasm, '--metric', 'compilation-time'], /no counter/],
    [[py, '--metric=compilation-time', '--mode=interpreter'], /compiles nothing/],
    [[py, '--types'], /add -o FILE/],
    [[example('sieve.rb'), '--types', '-o', 'a.wick'], /no agent for Ruby/],
    [[py, '--json', '-o', '-', '--format', 'folded'], /both go to standard output/],
  ])
    await assertRefused(['bench', ...words], pattern, 2, { cwd });
  assert.deepEqual(readdirSync(cwd), []);
});

/** Runs files that all fail. `cases` maps a name to [text, error, values so far]. */
async function assertFailures(t, cases) {
  const texts = Object.entries(cases).map(([name, [text]]) => [name, text]);
  const files = await writeAll(t, Object.fromEntries(texts));
  const { status, stdout, stderr } = await runWick(['bench', '--json', ...files, ...counts(1, 5)], {
    cwd: tempDir(t),
  });
  assert.equal(status, 2);
  const { results } = JSON.parse(stdout);
  for (const [index, [, pattern, count = 0]] of Object.values(cases).entries()) {
    const { name, error, warmup, iterations } = results[index];
    assert.match(`${error}`, pattern, `${name}: ${error}`);
    assert.equal(warmup.length + iterations.length, count, name);
    assert.ok(stderr.includes(`${name}: ${error}\n`), stderr);
  }
}

test('a run that is absent, uncallable or lazy is an error', (t) =>
  assertFailures(t, {
    'absent.py': ['', /defines no run/],
    'absent.js': ['', /defines no run/],
    'absent.rb': ['', /defines no run/],
    'absent.c': ['int other;', /define a function run/],
    'Absent.java': ['class Absent { static void run(int n) {} }', /defines no run/],
    'absent.wat': ['(module)', /defines no run/],
    'number.py': ['run = 3', /cannot be called: .* int/],
    'number.js': ['const run = 3;', /cannot be called: .* number/],
    'needy.wat': ['(module (func (export "run") (param i32)))', /cannot be called/],
    'syntax.py': ['def run(:', /loading raised SyntaxError/],
    'lazy.py': ['def run(): yield', /generator/],
    'stuck.js': ['const run = () => new Promise(() => {});', /never settles/],
  }));

test('a benchmark that throws, crashes or exits keeps its iterations so far', (t) =>
  assertFailures(t, {
    'throws.py': ['left = [1, 2, 3]\ndef run(): left.pop()', /run\(\) raised IndexError/, 3],
    'exits.py': [
      'import os\nleft = [0, 1, 1]\ndef run(): left.pop() or os._exit(0)',
      /status 0/,
      2,
    ],
    'throws.js': [
      'let n = 0; async function run() { if (n++ > 2) throw Error("no"); }',
      /: no$/,
      3,
    ],
    'throws.rb': ['$n = 0\ndef run = ($n += 1) > 3 && raise("no")', /RuntimeError: no$/, 3],
    'traps.wat': ['(module (func (export "run") unreachable))', /unreachable/],
    'crashes.c': [
      '#include <signal.h>\nint n;\nvoid run(void) { if (n++ > 2) raise(SIGSEGV); }',
      /SIGSEGV .* in a measured iteration/,
      3,
    ],
  }));

test('iterations show as they come, and an interrupt leaves nothing behind', async (t) => {
  const text = `import os, time\nnaps = [600, 0]\ndef run(): print(os.getpid(), flush=True); time.sleep(naps.pop())`;
  const env = { TMPDIR: tempDir(t) };
  // A launcher that forks passes no signal on.
  const launcher = writeBenchmark(t, 'python', `#!/bin/sh\n'${PYTHON}' "$@"\nexit`);
  chmodSync(launcher, 0o700);
  const words = ['bench', writeBenchmark(t, 'long.py', text), '-w', 0, '--runtime', launcher];
  const wick = startWick(t, words, { env });
  await wick.waitFor('stdout', /iteration 0: /);
  const [, pid] = await wick.waitFor('stderr', /^(\d+)\n/);
  const { signal, stdout, stderr } = await wick.stop('SIGTERM');
  assert.equal(signal, 'SIGTERM');
  assert.deepEqual(shapeOf(stdout), ['[long.py] iteration 0: N ms']);
  assert.match(stderr, /interrupted/);
  assert.ok(!existsSync(`/proc/${pid}`));
  assert.deepEqual(readdirSync(env.TMPDIR), []);
});
