// What `wick bench -o` records: the measured iterations, and nothing from before them.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { gunzipSync } from 'node:zlib';
import { counts, example, ON, writeBenchmark } from './support/bench.mjs';
import { bench, report, types } from './support/cli.mjs';
import { perfRefusal } from './support/native.mjs';
import { ANY_NODE } from './support/nodes.mjs';
import { run, runWick, runWickOk, tempDir } from './support/processes.mjs';
import { stacksOf } from './support/stacks.mjs';

const NO_PERF = await perfRefusal();

/** Each spends CPU time in at_load, then in the first call's warming, then in measured. */
const PHASES = {
  py: `import time
def spin():
    end = time.thread_time() + 0.06
    while time.thread_time() < end: pass
def at_load(): spin()
def warming(text): spin()
def measured(text): spin()
at_load()
steps = [measured, measured, warming]
def run(): steps.pop()("text")`,
  js: `const cpu = () => process.cpuUsage().user;
    function at_load() { for (const end = cpu() + 6e4; cpu() < end; ); }
    function warming(text) { for (const end = cpu() + 6e4; cpu() < end; ); }
    function measured(text) { for (const end = cpu() + 1e5; cpu() < end; ); }
    at_load();
    const steps = [measured, measured, warming];
    function run() { steps.pop()('text'); }`,
  c: `volatile long sink;
    #define SPIN(n) for (long i = 0; i < n; i++) sink = sink * 3 + 1
    __attribute__((constructor)) void at_load(void) { SPIN(3000000); }
    __attribute__((noinline)) void warming(const char *text) { SPIN(3000001); }
    __attribute__((noinline)) void measured(const char *text) { SPIN(20000000); }
    int calls;
    int run(void) { (calls++ ? measured : warming)("text"); return calls; }`,
  java: `class Phases {
      static int calls;
      static void spin() {
        var threads = java.lang.management.ManagementFactory.getThreadMXBean();
        for (long end = threads.getCurrentThreadCpuTime() + 60_000_000; threads.getCurrentThreadCpuTime() < end; );
      }
      static void at_load() { spin(); }
      static void warming(String text) { spin(); }
      static void measured(String text) { spin(); }
      static { at_load(); }
      static void run() { if (calls++ == 0) warming("text"); else measured("text"); }
    }`,
};

for (const [extension, text] of Object.entries(PHASES)) {
  const skip = { js: ANY_NODE.skip, c: NO_PERF }[extension];
  test(`a profile of .${extension} has no warm-up or start-up, even in its types`, {
    skip,
  }, async (t) => {
    const file = writeBenchmark(t, `Phases.${extension}`, text);
    const output = join(tempDir(t), 'out.wick');
    const wantsTypes = extension === 'js' ? '--types' : '--types=all';
    const words = [file, ...ON[extension], ...counts(1, 2), '-o', output, wantsTypes];
    const [result] = (await bench(words)).results;

    const whole = gunzipSync(readFileSync(output)).toString();
    assert.doesNotMatch(whole, /at_load|warming|wick_?harness|importlib|ld-linux/i);
    const batches = whole
      .trimEnd()
      .split('\n')
      .map((line) => JSON.parse(line));
    const attached = batches.flatMap(({ attachments: { kind, text: texts } = { text: [] } }) =>
      texts.filter((_, row) => kind[row] === 'bench'),
    );
    assert.deepEqual(
      attached.map((each) => JSON.parse(each)),
      [result],
    );
    const stacks = [...(await stacksOf(output)).keys()];
    assert.ok(
      stacks.some((stack) => /^(Phases\.)?run \(.*measured/.test(stack)),
      stacks.join('\n'),
    );
    const { functions } = await types([output]);
    const {
      arguments: [first],
    } = functions.find(({ name }) => name.endsWith('measured'));
    assert.match(first.types[0].name, /str|char/i);
    if (['py', 'java'].includes(extension)) assert.equal(first.types[0].count, 2);
  });
}

test('a Java thread that wakes shows no stack from its warm-up', async (t) => {
  // Each thread in turn runs for about one period, so many ticks come before its first new sample.
  const text = `import java.util.concurrent.*;
    class Woken {
      static final ExecutorService[] threads = new ExecutorService[24];
      static int calls;
      static volatile long sink;
      static void spin(long ns) {
        for (long end = System.nanoTime() + ns; System.nanoTime() < end; )
          for (int i = 0; i < 1000; i++) sink++;
      }
      static void warming() { spin(15_000_000); }
      static void measured() { spin(4_000_000); }
      static void run() throws Exception {
        Runnable work = calls++ == 0 ? Woken::warming : Woken::measured;
        for (int i = 0; i < threads.length; i++) {
          if (threads[i] == null) threads[i] = Executors.newSingleThreadExecutor();
          threads[i].submit(work).get();
        }
      }
    }`;
  const output = join(tempDir(t), 'out.wick');
  const file = writeBenchmark(t, 'Woken.java', text);
  await bench([file, ...ON.java, ...counts(1, 4), '--rate', 250, '-o', output]);
  const stacks = [...(await stacksOf(output)).keys()].join('\n');
  assert.match(stacks, /measured/);
  assert.doesNotMatch(stacks, /warming/);
});

test("linked code without debug information is the benchmark's", { skip: NO_PERF }, async (t) => {
  const text = 'void helper(void) { for (volatile int i = 0; i < 20000000; i++); }';
  const [object, output] = ['helper.o', 'out.wick'].map((name) => join(tempDir(t), name));
  await run('cc', ['-c', writeBenchmark(t, 'helper.c', text), '-o', object]);
  const file = writeBenchmark(t, 'calls.c', 'void helper(void);\nvoid run(void) { helper(); }');
  await bench([file, ...counts(0, 3), '-o', output, '--', object]);
  assert.ok((await report([output])).functions.some(({ name }) => name === 'helper'));
});

test('a worker that was forked while the file loaded shows its work', async (t) => {
  const text = `import multiprocessing, time
def work():
    end = time.thread_time() + 0.1
    while time.thread_time() < end: pass
pool = multiprocessing.get_context("fork").Pool(1)
def run(): pool.apply(work)`;
  const output = join(tempDir(t), 'out.wick');
  await bench([writeBenchmark(t, 'pooled.py', text), ...ON.py, ...counts(0, 2), '-o', output]);
  const stacks = [...(await stacksOf(output)).keys()].join('\n');
  assert.match(stacks, /\bwork \(/);
  assert.doesNotMatch(stacks, /wick_harness/);
});

test('wick diff names the function that a change made slower', async (t) => {
  const record = async (seconds) => {
    const text = `import time
def steady():
    end = time.thread_time() + 0.1
    while time.thread_time() < end: pass
def changed():
    end = time.thread_time() + ${seconds}
    while time.thread_time() < end: pass
def run(): steady(); changed()`;
    const output = join(tempDir(t), 'out.wick');
    await bench([writeBenchmark(t, 'job.py', text), ...ON.py, ...counts(0, 2), '-o', output]);
    return output;
  };
  const { status, stderr } = await runWick([
    'diff',
    await record(0),
    await record(0.3),
    '--fail-over',
    20,
  ]);
  assert.match(stderr, /\bchanged\b/);
  assert.equal(status, 1);
});

test('a runtime that Wick cannot read is sampled as native code, and says so', async (t) => {
  const output = join(tempDir(t), 'out.wick');
  const { stderr } = await runWickOk([
    'bench',
    example('fibonacci.rb'),
    ...counts(0, 1),
    '-o',
    output,
  ]);
  assert.match(stderr, /the functions of Ruby .* itself/);
  assert.ok((await report([output])).samples > 0);
});

test('a benchmark that fails before it is measured leaves an old profile alone', async (t) => {
  const output = join(tempDir(t), 'out.wick');
  writeFileSync(output, 'old');
  const file = writeBenchmark(t, 'throws.py', 'def run(): 1 / 0');
  assert.equal((await runWick(['bench', file, ...ON.py, '-o', output])).status, 2);
  assert.equal(readFileSync(output, 'utf8'), 'old');
});
