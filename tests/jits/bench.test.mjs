// `wick bench` on the JITs that `make test-jits` installs.
import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { counts, example, writeBenchmark } from '../e2e/support/bench.mjs';
import { bench } from '../e2e/support/cli.mjs';
import { runWick, runWickOk } from '../e2e/support/processes.mjs';
import { CACHE } from '../e2e/support/programs.mjs';

const PATIENCE = { timeoutMs: 900_000 };

function runtimeAt(path) {
  const program = join(CACHE, path);
  return {
    options: ['--runtime', program, ...counts(0, 3)],
    skip: !existsSync(program) && 'it is not installed; run `make test-jits`',
  };
}

const graalpy = runtimeAt('graalpy/bin/graalpy');
const pypy = runtimeAt('pypy/bin/pypy3');
const ruby = runtimeAt('ruby/bin/ruby');

const LOOP = `def work():
    total = 0
    for i in range(300_000): total += i % 7
    return total
`;

async function assertCompilesAtFirst(words) {
  const [{ jit, iterations, aggregate }] = (await bench(words, PATIENCE)).results;
  assert.deepEqual([jit, aggregate], ['on', 'total']);
  assert.ok(iterations[0] > 0, `${iterations}`);
  return iterations;
}

/** Gives what the benchmark printed. */
async function interpret(words) {
  const { stdout, stderr } = await runWickOk(['bench', '--mode=interpreter', ...words], PATIENCE);
  assert.match(stdout, /JIT: off/);
  return stderr;
}

for (const metric of ['partial-evaluation-time', 'compilation-time']) {
  test(`GraalPy gives its ${metric}`, { skip: graalpy.skip }, async (t) => {
    const file = writeBenchmark(t, 'loop.py', `${LOOP}run = work`);
    t.diagnostic(
      `${await assertCompilesAtFirst([file, ...graalpy.options, '--metric', metric])} ms`,
    );
  });
}

test('GraalPy compiles nothing in interpreter mode', { skip: graalpy.skip }, async (t) => {
  const file = writeBenchmark(t, 'loop.py', `${LOOP}run = work`);
  const traces = ['--engine.TraceCompilation=true', '--engine.BackgroundCompilation=false'];
  const words = [file, ...graalpy.options, '--', '--experimental-options', ...traces];
  assert.doesNotMatch(await interpret(words), /opt done/);
});

test("GraalPy's metrics are refused if it compiles nothing", { skip: graalpy.skip }, async () => {
  for (const flag of [
    '--engine.Compilation=false',
    '--engine.FirstTierCompilationThreshold=2000000000',
  ]) {
    const words = [example('sieve.py'), ...graalpy.options, '--metric=partial-evaluation-time'];
    const rest = ['--', '--experimental-options', flag];
    const { status, stdout, stderr } = await runWick(['bench', ...words, ...rest], PATIENCE);
    assert.match(stderr, /cannot measure partial-evaluation-time: the JIT is turned off/);
    assert.deepEqual([status, stdout], [2, '']);
  }
});

test('PyPy counts its JIT, and compiles no loop in interpreter mode', {
  skip: pypy.skip,
}, async (t) => {
  const text = `import pypyjit\n${LOOP}loops = []
pypyjit.set_compile_hook(loops.append)
def run():
    work()
    print("loops", len(loops))`;
  const words = [writeBenchmark(t, 'loop.py', text), ...pypy.options];
  await assertCompilesAtFirst([...words, '--metric=compilation-time']);
  assert.match((await runWickOk(['bench', ...words])).stderr, /^loops [1-9]/);
  assert.match(await interpret(words), /^(loops 0\n){3}$/);
});

test('YJIT counts its time, and is off in interpreter mode', { skip: ruby.skip }, async (t) => {
  const options = [...ruby.options, '--', '--yjit'];
  await assertCompilesAtFirst([example('fibonacci.rb'), '--metric=compilation-time', ...options]);
  const file = writeBenchmark(t, 'says.rb', 'def run = puts(RubyVM::YJIT.enabled?)');
  assert.match(await interpret([file, ...options]), /^false$/m);
});
