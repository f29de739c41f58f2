// The true figures of sample files from jlfwong/speedscope and Ascend/msinsight, which were worked
// out from the files without Wick.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { gunzipSync, gzipSync } from 'node:zlib';
import { report } from '../e2e/support/cli.mjs';
import { runWickOk } from '../e2e/support/processes.mjs';
import { byName, stacksOf, sumsByName } from '../e2e/support/stacks.mjs';
import { corpusFile, corpusProfiles, skip } from './corpus.mjs';

const checked = new Set();

function check(name, body) {
  checked.add(name);
  test(name, { skip }, async () => body(await report([corpusFile(name)]), corpusFile(name)));
}

/** Asserts that these are the largest sums, in whatever order they tie. */
function assertTop(breakdown, expected, member = 'self') {
  const top = byName(breakdown, member).slice(0, Object.keys(expected).length);
  assert.deepEqual(Object.fromEntries(top), expected);
}

// Each thread is [pid:tid name, samples, microseconds, top by samples, top by microseconds].
const V8_PROFILES = {
  'Chrome/65/simple.cpuprofile': [
    [null, 29, 34345, { d: 28, '(anonymous)': 1 }, { d: 33285, '(anonymous)': 1060 }],
  ],
  'node/10.11.0/example.cpuprofile': [
    [null, 29, 44777, { d: 28, '(anonymous)': 1 }, { d: 33202, '(anonymous)': 11575 }],
  ],
  'Chrome/65/sucrase.cpuprofile': [
    [
      null,
      17138,
      22002043,
      { '(garbage collector)': 2717, 'Object.keys.forEach': 2602, processRegion: 1206 },
      { '(garbage collector)': 3444353, 'Object.keys.forEach': 3353811, processRegion: 1516920 },
    ],
  ],
  'Chrome/66/worker.json': [
    [
      '30834:30851 CrRendererMain',
      4447,
      1039668,
      { '(idle)': 3750, '(program)': 393, banana: 246 },
      { '(idle)': 868266, '(program)': 106601, banana: 50635 },
    ],
    [
      '30834:31089 DedicatedWorker thread',
      3792,
      863210,
      { '(program)': 3577, gamma: 111, alpha: 96 },
      { '(program)': 819120, gamma: 22197, alpha: 19976 },
    ],
  ],
  'Chrome/116/Trace-20230603T221323.json': [
    [
      '6543:259 CrRendererMain',
      1600,
      265139,
      { '(idle)': 1376, gamma: 67, beta: 63 },
      { '(idle)': 230392, '(program)': 9531, gamma: 8593 },
    ],
  ],
};

for (const [name, expected] of Object.entries(V8_PROFILES)) {
  check(`speedscope/${name}`, ({ threads, unit }) => {
    assert.equal(unit, 'microseconds');
    assert.equal(threads.length, expected.length);
    for (const [index, [label, samples, total, bySamples, byTime]] of expected.entries()) {
      const thread = threads[index];
      if (label) assert.equal(`${thread.pid}:${thread.tid} ${thread.name}`, label);
      assert.deepEqual([thread.samples, thread.total], [samples, total]);
      assertTop(thread, bySamples, 'samples');
      assertTop(thread, byTime);
    }
  });
}

for (const name of ['simple', 'simple-partial', 'simple-partial-trailing-comma']) {
  check(`speedscope/trace-event/${name}.json`, (json) => {
    assert.deepEqual([json.threads.length, json.total, json.cutOff], [1, 14, name !== 'simple']);
    assertTop(json, { gamma: 5, epsilon: 4, beta: 3 });
  });
}

check('speedscope/trace-event/multiprocess.json', (json) => {
  assert.deepEqual([json.threads.length, json.processes.length, json.total], [8, 4, 8]);
  assert.deepEqual(Object.values(sumsByName(json)), Array(8).fill(1));
});

check('speedscope/trace-event/bex-interaction.json', async (json, file) => {
  assert.deepEqual([json.threads.length, json.total], [1, 12]);
  const ones = Object.fromEntries([...'EFGHIJKL'].map((name) => [name, 1]));
  assert.deepEqual(sumsByName(json), { B: 2, C: 2, ...ones });
  const stacks = await stacksOf(file);
  assert.deepEqual([stacks.get('A;B'), stacks.get('D;C')], [2, 2]);
  const { stdout } = await runWickOk(['convert', file, '--format', 'trace', '-o', '-']);
  const [start, end] = JSON.parse(stdout).traceEvents.filter(({ cat }) => cat === 'wick');
  assert.equal(end.ts - start.ts, 52);
});

for (const name of [
  'stackcollapse/simple-crlf.txt',
  'stackcollapse/simple-utf16-le.txt',
  'stackcollapse/simple-utf16-be.txt',
  'speedscope/0.0.1/simple.speedscope.json',
]) {
  check(`speedscope/${name}`, (json) => {
    assert.deepEqual([json.unit, json.total, json.cutOff], ['samples', 14, false]);
    assert.equal(json.threads.length, 1);
    assertTop(json, { b: 5, c: 5, d: 4 });
  });
}

check('speedscope/speedscope/0.6.0/two-sampled.speedscope.json', ({ threads }) => {
  assert.equal(threads.length, 2);
  for (const thread of threads) {
    assert.equal(thread.total, 14e6);
    assertTop(thread, { b: 5e6, c: 5e6, d: 4e6 });
  }
});

check('speedscope/pprof/simple.prof', (json) => {
  assert.deepEqual([json.samples, json.total, json.duration], [150, 1.5e6, 1911739]);
  assertTop(json, { 'main.alpha': 48, 'main.beta': 39, 'main.gamma': 27 }, 'samples');
  assertTop(json, { 'main.alpha': 48e4, 'main.beta': 39e4, 'main.gamma': 27e4 });
});

check('speedscope/linux-perf/simple-with-header.linux-perf.txt', (json) => {
  assert.deepEqual([json.threads.length, json.samples], [1, 136]);
  assert.equal(json.total, Math.floor((136 * 1001001) / 1000));
  assertTop(json, { _Z4betav: 47, _Z5alphav: 44, _Z5deltav: 23 }, 'samples');
});

// Each thread is [tid, calls, nanoseconds]. The second and third hottest functions of MindStudio's
// flame graph are not here, since it ranks them by time that it counts twice.
const DATABASES = {
  'level0-rank0.db': {
    threads: [
      [3055835, 1650, 139051080],
      [3059156, 159, 13825350],
      [3064050, 650, 7505140],
    ],
    totalNs: 160381570,
    hottestNs: 76558440,
  },
  'level1-rank0.db': {
    threads: [
      [3136493, 1650, 152381100],
      [3140046, 159, 33758190],
      [3146352, 650, 7616480],
    ],
    totalNs: 193755770,
    hottestNs: 88953050,
  },
};

/** Each thread's time, to the nanosecond that only a .wick file keeps. */
async function threadNanoseconds(file) {
  const { stdoutBytes } = await runWickOk(['convert', file, '--format', 'wick', '-o', '-']);
  const sums = [];
  for (const line of gunzipSync(stdoutBytes).toString().trim().split('\n')) {
    const { thread = [], wall, unitNs } = JSON.parse(line).samples ?? {};
    for (const [row, id] of thread.entries()) sums[id] = (sums[id] ?? 0) + wall[row] * unitNs;
  }
  return sums;
}

for (const [name, { threads, totalNs, hottestNs }] of Object.entries(DATABASES)) {
  check(`msinsight/${name}`, async (json, file) => {
    const nanoseconds = await threadNanoseconds(file);
    assert.deepEqual(
      json.threads.map(({ pid, tid, calls }, id) => [pid, tid, calls, nanoseconds[id]]),
      threads.map((thread) => [threads[0][0], ...thread]),
    );
    assert.equal(json.calls, 2459);
    assert.ok(Math.abs(json.total - totalNs / 1000) < threads.length);
    assert.equal(
      json.functions.reduce((sum, { self }) => sum + self, 0),
      json.total,
    );
    const [[hottest, hottestUs]] = byName(json);
    assert.equal(hottest, 'aten::_local_scalar_dense');
    assert.ok(Math.abs(hottestUs - hottestNs / 1000) < 5, `${hottestUs}`);
    assert.ok(!json.functions.some((row) => row.name.startsWith('ProfilerStep#')));
  });
}

test('the corpus has no profile without figures', { skip }, () => {
  assert.deepEqual(corpusProfiles().sort(), [...checked].sort());
});

test('each file gives the same gzipped on standard input', { skip }, async () => {
  for (const file of corpusProfiles().map(corpusFile)) {
    const piped = await report(['-'], { input: gzipSync(readFileSync(file)) });
    assert.deepEqual(piped, await report([file]), file);
  }
});

test('the databases merge as ranks', { skip }, async () => {
  const json = await report(Object.keys(DATABASES).map((name) => corpusFile(`msinsight/${name}`)));
  assert.deepEqual(
    json.processes.map(({ pid }) => pid),
    [3055835, 3136493],
  );
  assert.deepEqual([json.threads.length, json.calls], [6, 2 * 2459]);
});
