import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import Ajv from 'ajv';
import { assertRefused, PYTHON } from './support/cli.mjs';
import { ROOT, runWick, runWickOk, tempDir } from './support/processes.mjs';
import { streamOf } from './support/scenes.mjs';

const validate = new Ajv().compile(
  JSON.parse(readFileSync(join(ROOT, 'schemas/diff.schema.json'), 'utf8'), (_, value) =>
    value.properties ? { ...value, additionalProperties: false } : value,
  ),
);

/** From milliseconds by stack, where a stack is as in 'main load@io'. There is a tick in each. */
function thread(times, name = 'main') {
  const spans = Object.entries(times).map(([key, ms]) => {
    const [stack, state] = key.split('@');
    return [0, ms, stack.replace(/\S+/g, '$&:1'), state];
  });
  return { name, spans };
}

const job = (...threads) => streamOf(threads.map((times, i) => thread(times, `thread-${i}`)));
const ended = (stream, status) => stream.replace('"host":', `"exitStatus":${status},"host":`);
const split = (sixty, thirty, ten) => ({ 'main a': sixty, 'main b': thirty, 'main c': ten });
const BASE = job(split(600, 300, 100));
const TRIPLED = job(split(600, 300, 300));

function save(t, old, changed) {
  const directory = tempDir(t);
  return Object.entries({ old, new: changed }).map(([name, content]) => {
    writeFileSync(join(directory, name), content);
    return join(directory, name);
  });
}

async function diffFiles(files, args = []) {
  const { status, stdout, stderr } = await runWick(['diff', '--json', ...args, ...files]);
  assert.ok(stdout, stderr);
  const json = JSON.parse(stdout);
  assert.ok(validate(json), JSON.stringify(validate.errors));
  assert.equal(status, json.verdict === 'failed' ? 1 : 0);
  const atFault = json.functions.filter((row) => row.verdict !== 'passed');
  const faults = atFault.map((row) => `${row.verdict} ${row.measure} ${row.name}`);
  return { ...json, faults, stderr };
}

function gate(t, old, changed, args = []) {
  return diffFiles(save(t, old, changed), ['--fail-over', 10, ...args]);
}

async function assertFaults(t, old, changed, expected, args) {
  assert.deepEqual((await gate(t, old, changed, args)).faults, expected);
}

test('a share that grew past the limit fails, with its figures', async (t) => {
  const { functions, faults, stderr } = await gate(t, BASE, TRIPLED);
  assert.deepEqual(faults, ['failed cpu c']);
  const { noise, ...self } = functions[0].self;
  const expected = { old: 1e5, new: 3e5, oldShare: 10, newShare: 25, growth: 15 };
  assert.deepEqual(self, { ...expected, verdict: 'failed' });
  // Four standard errors: at the mean share for the old run, and at its own for the new one.
  assert.equal(noise.toFixed(2), (400 * Math.sqrt(0.144375 / 1000 + 0.1875 / 1200)).toFixed(2));
  assert.equal(stderr, 'wick: failed: CPU time in c grew from 10.0% to 25.0%; the limit is 10\n');
  assert.equal((await diffFiles(save(t, BASE, TRIPLED), ['--fail-over', 15])).verdict, 'passed');
  assert.equal((await diffFiles(save(t, BASE, TRIPLED))).verdict, 'passed');
  assert.equal((await diffFiles(save(t, BASE, BASE), ['--fail-over', 0])).verdict, 'passed');
});

test('a slower machine passes, except under --absolute', async (t) => {
  const slower = job(split(690, 345, 115));
  await assertFaults(t, BASE, slower, []);
  const { verdict, overall, stderr } = await gate(t, BASE, slower, ['--absolute']);
  assert.deepEqual([verdict, overall.growth, overall.verdict], ['failed', 15, 'failed']);
  assert.match(stderr, /^wick: failed: the total grew from 1.00 s to 1.15 s/);
  const improved = job(split(100, 300, 100));
  assert.equal((await gate(t, BASE, improved, ['--absolute'])).verdict, 'passed');
  await assertFaults(t, BASE, job(split(400, 300, 300)), ['failed cpu c'], ['--absolute']);
});

test('too few samples, or one heavy one, leave a growth unclear', async (t) => {
  await assertFaults(t, job(split(12, 6, 2)), job(split(12, 6, 6)), ['unclear cpu c']);
  await assertFaults(t, job({ a: 3, b: 0 }), job({ a: 0, b: 3 }), ['unclear cpu b']);
  const oneLateTick = TRIPLED.replace('"count":[600,300,300]', '"count":[600,300,1]');
  await assertFaults(t, BASE, oneLateTick, ['unclear cpu c']);
});

test('files with counts alone get their noise from the counts', async (t) => {
  const folded = (...counts) => counts.map((count, i) => `main;${'abc'[i]} ${count}\n`).join('');
  await assertFaults(t, folded(600, 300, 100), folded(600, 300, 300), ['failed cpu c']);
  await assertFaults(t, folded(12, 6, 2), folded(12, 6, 6), ['unclear cpu c']);
  await assertFaults(t, folded(600, 300, 100), folded(60, 30, 10), []);
  const mixed = save(t, BASE, folded(600, 300, 100));
  await assertRefused(
    ['diff', '--absolute', ...mixed],
    /new has counts of samples and .*old has times/,
  );
});

test("V8's idle time is waiting", async (t) => {
  const profile = (...counts) => {
    const nodes = ['(root)', '(idle)', 'a', 'b'].map((functionName, id) => ({
      id,
      callFrame: { functionName },
      children: id ? [] : [1, 2, 3],
    }));
    const samples = [...counts.flatMap((count, i) => Array(count).fill(i + 1)), 1];
    return JSON.stringify({ nodes, samples, timeDeltas: samples.map(() => 1000) });
  };
  await assertFaults(t, profile(9000, 900, 100), profile(8600, 900, 500), ['failed cpu b']);
  await assertFaults(t, profile(1000, 900, 100), profile(1000, 270, 30), []);
  await assertFaults(t, profile(100, 900, 100), profile(900, 900, 100), ['failed waiting (idle)']);
});

test("Wick's timed formats keep their noise, and timed calls have none", async (t) => {
  const extensions = ['trace.json', 'speedscope.json', 'cpuprofile', 'pb.gz'];
  for (const [old, changed, verdict] of [
    [BASE, TRIPLED, 'failed'],
    [job(split(12, 6, 2)), job(split(12, 6, 6)), 'unclear'],
  ]) {
    const files = save(t, old, changed);
    for (const file of files)
      await runWickOk(['convert', file, ...extensions.flatMap((end) => ['-o', `${file}.${end}`])]);
    for (const end of extensions) {
      const copies = files.map((file) => `${file}.${end}`);
      const { faults } = await diffFiles(copies, ['--fail-over', 10]);
      assert.deepEqual(faults, [`${verdict} cpu c`], end);
    }
  }
  const calls = (dur) =>
    JSON.stringify([
      { ph: 'X', name: 'a', ts: 0, dur: 9 },
      { ph: 'X', name: 'c', ts: 9, dur },
    ]);
  await assertFaults(t, calls(1), calls(3), ['failed cpu c']);
  for (const args of [[], ['-o', '-']]) {
    const { stdout } = await runWickOk(['diff', ...save(t, calls(1), calls(3)), ...args]);
    assert.equal(stdout.match(/^Note: .*only elapsed time/gm).length, 1);
  }
});

test('time that was not sampled fails nothing', async (t) => {
  const missed = job({ lost: 300, 'main a': 300, 'main b': 300, 'main c': 100 })
    .replace('"lost"', '"(not sampled)"')
    .replace('"/app/job.py"', '""');
  await assertFaults(t, BASE, missed, []);
  await assertFaults(t, missed, BASE, ['unclear cpu a']);
});

test('functions match across lines, checkouts and a renamed file', async (t) => {
  const inFiles = (files, line, times = split(600, 300, 100)) => {
    const [header, batch, end] = job(times).split('\n');
    const parsed = JSON.parse(batch);
    const name = ['main', 'run', 'run', 'run'];
    Object.assign(parsed.frames, { name, file: files, line: files.map(() => line) });
    return `${header}\n${JSON.stringify(parsed)}\n${end}\n`;
  };
  const old = inFiles(['/ci/1/job.py', '/ci/1/util.py', '/ci/1/a/util.py', '/ci/1/b/util.py'], 5);
  const moved = ['C:\\co\\main.py', 'C:\\co\\util.py', 'C:\\co\\a\\util.py', 'C:\\co\\b\\util.py'];
  const same = await gate(t, old, inFiles(moved, 9));
  assert.deepEqual(
    same.functions.map((row) => row.total.growth),
    [0, 0, 0, 0],
  );
  const [worst] = (await gate(t, old, inFiles(moved, 9, split(600, 300, 300)))).functions;
  assert.deepEqual([worst.verdict, worst.file, worst.line], ['failed', moved[3], 9]);
});

test('growth that is spread over callees is blamed on their nearest caller', async (t) => {
  const helpers = Array.from({ length: 10 }, (_, i) => [`main step audit helper${i}`, 40]);
  const spread = job({ ...split(600, 300, 100), ...Object.fromEntries(helpers) });
  await assertFaults(t, BASE, spread, ['failed cpu audit']);
  const wrapped = job({ 'main wrap a': 600, 'main wrap wrap b': 300, 'main c': 100 });
  await assertFaults(t, BASE, wrapped, []);
});

test('waiting', async (t) => {
  const work = split(600, 300, 100);
  const pool = (size, times) => Array(size).fill(times);
  const cases = {
    'a new sleep fails': [[work], [{ ...work, 'main nap@sleep': 300 }], 'nap'],
    'a slow query in a worker fails': [
      [work, { 'work parse': 500 }],
      [work, { 'work parse': 500, 'work query@io': 500 }],
      'query',
    ],
    'a sleep that leaves a worker no time to work fails': [
      [work, { 'work parse': 160 }],
      [work, { 'work parse': 50, 'work nap@sleep': 950 }],
      'nap',
    ],
    'a timed wait on a lock fails': [[work], [{ ...work, 'main poll@lock': 300 }], 'poll'],
    'a slow query in a thread that hardly computes fails by way of the main thread': [
      [{ ...work, 'main result@lock': 10 }, { 'query@io': 10 }],
      [{ ...work, 'main result@lock': 900 }, { 'query@io': 900 }],
      'result',
    ],
    'an idle pool passes': [
      [work],
      [
        work,
        ...pool(8, { start: 2, 'get@lock': 998 }),
        { 'read@io': 1000 },
        { 'beat@sleep': 1000 },
      ],
    ],
    'a larger pool with the same work passes': [
      [work, ...pool(2, { task: 800, 'get@lock': 200 })],
      [work, ...pool(8, { task: 200, 'get@lock': 800 })],
    ],
    'a pool does not hide a sleep': [
      [work, ...pool(8, { task: 200, 'get@lock': 800 })],
      [{ ...work, 'main nap@sleep': 600 }, ...pool(8, { task: 200, 'get@lock': 1400 })],
      'nap',
    ],
    'a busy machine passes': [
      [{ setup: 200, 'join@lock': 1000 }, work],
      [
        { setup: 200, 'join@lock': 4000 },
        { ...work, 'main a@runnable': 2500, 'main b@gil': 500 },
      ],
    ],
  };
  for (const [name, [old, changed, culprit]] of Object.entries(cases)) {
    await t.test(name, () =>
      assertFaults(t, job(...old), job(...changed), culprit ? [`failed waiting ${culprit}`] : []),
    );
  }
  await t.test('a pipe from a child that waits for a core does not fail', () => {
    const family = (delay) =>
      streamOf([
        thread({ setup: 500, 'read@io': 1000 + delay }),
        { ...thread({ child: 1000, 'child@runnable': delay }, 'child'), process: 1 },
      ]);
    return assertFaults(t, family(0), family(3000), ['unclear waiting read']);
  });
  await t.test('the same sleep on a faster machine passes', () => {
    const whole = (ms) => ended(job({ work: ms, 'nap@sleep': 1000 }), 0);
    return assertFaults(t, whole(2000), whole(700), []);
  });
});

test('the gate refuses what is cut off, failed or empty; a plain diff says so', async (t) => {
  for (const [stream, cause] of [
    [BASE.replace('{"complete":true}\n', ''), /was cut off/],
    [ended(BASE, 3), /is of a job that failed with status 3/],
    [streamOf([]), /has no samples/],
  ]) {
    for (const files of [save(t, stream, BASE), save(t, BASE, stream)]) {
      await assertRefused(['diff', '--fail-over', 10, ...files], cause);
      assert.match((await diffFiles(files)).stderr, cause);
    }
  }
});

test('a mistake is refused with the fix', async (t) => {
  const files = save(t, BASE, TRIPLED);
  await assertRefused(['diff', files[0]], /needs two files/);
  await assertRefused(['diff', '-', '-'], /only one file can be standard input/);
  await assertRefused(['diff', ...files, '-o', `${files[0]}.svg`], /end its name in .html or .md/);
  await assertRefused(['diff', ...files, '--json', '-o', '-'], /both go to standard output/);
});

test('the table and the Markdown keep a name as text', async (t) => {
  const name = JSON.stringify('`<b>`|@all\n\u001b[2J');
  const files = save(t, ...[BASE, TRIPLED].map((stream) => stream.replace('"c"', name)));
  const summary = join(tempDir(t), 'summary.md');
  const { status, stdout } = await runWick(['diff', ...files, '--fail-over', 10, '-o', summary]);
  assert.equal(status, 1);
  assert.match(stdout, /^CPU: 1.00 s to 1.20 s \(\+20.0%\)$/m);
  assert.match(
    stdout,
    /\+15\.0 +6\.9 {2}`<b>`\|@all\\x0a\\x1b\[2J \(\/app\/job.py:1\) {2}<- FAILED$/m,
  );
  const markdown = readFileSync(summary, 'utf8');
  const row =
    '| `` `<b>`\\|@all  [2J `` | `/app/job.py:1` | 100.0 ms  10.0% | 300.0 ms  25.0% | +15.0 | 6.9 | FAILED |';
  assert.ok(markdown.split('\n').includes(row), markdown);
  assert.equal((await runWick(['diff', ...files, '--fail-over', 10, '-o', '-'])).stdout, markdown);
});

test('a real job that gains a sleep is caught', async (t) => {
  const files = save(t, '', '');
  for (const [index, seconds] of [0, 1.5].entries()) {
    const script = `import time\ndef back_off(): time.sleep(${seconds})\nsum(range(10**7))\nback_off()`;
    await runWickOk(['record', '--format', 'wick', '-o', files[index], '--', PYTHON, '-c', script]);
  }
  const { functions } = await diffFiles(files, ['--fail-over', 10]);
  const row = functions.find(({ name, measure }) => name === 'back_off' && measure === 'waiting');
  // On a loaded machine ticks come late, which can leave so short a run unclear.
  assert.notEqual(row.verdict, 'passed', JSON.stringify(row));
});
