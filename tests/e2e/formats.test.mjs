import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { gunzipSync, gzipSync } from 'node:zlib';
import { launchBrowser, newPage } from './support/browser.mjs';
import { loadProfile } from './support/load-profile.mjs';
import { ROOT, runWick, runWickOk, tempDir } from './support/processes.mjs';
import { JOB, streamOf } from './support/scenes.mjs';

const STORED = readFileSync(join(ROOT, 'tests/e2e/fixtures/version-1.wick'));

const JOB_FOLDED = `Compositor;late (/app/job.py:1) 150000
MainThread;run (/app/job.py:1) 50000
MainThread;run (/app/job.py:1);(waiting: io) 250000
MainThread;run (/app/job.py:1);parse (/app/job.py:1) 361000
MainThread;run (/app/job.py:1);render (/app/job.py:1) 329000
ThreadPoolExecutor-0_0;worker (/app/job.py:1);(waiting: lock) 1000000
`;

const DEEP_STACK = `${'descend:1 '.repeat(5000)}bottom:9`;
const DEEP = [
  {
    name: 'deep',
    spans: [
      [0, 5, DEEP_STACK],
      [0, 7, DEEP_STACK, 'io'],
    ],
  },
];

function sum(numbers) {
  return numbers.reduce((a, b) => a + b, 0);
}

function convert(input, format, clock = 'wall') {
  return runWickOk(['convert', '-', '-o', '-', '--format', format, '--clock', clock], { input });
}

async function textOf(input, format, clock) {
  return (await convert(input, format, clock)).stdout;
}

async function streamRead(input) {
  return gunzipSync((await convert(input, 'wick')).stdoutBytes).toString();
}

test('a stored version-1 file opens', async () => {
  assert.equal(await textOf(STORED, 'folded'), JOB_FOLDED);
  const batch = JSON.parse((await streamRead(STORED)).split('\n')[1]);
  assert.deepEqual(batch.notices, ['The rate was lowered.']);
  assert.deepEqual(batch.gaps, { thread: [0], timeNs: [4e8], cause: [0], count: [2] });
  assert.deepEqual(batch.stats, { ticks: 1000, lateTicks: 3, sampledNs: 1e9, samplerCpuNs: 2e7 });
  assert.equal(batch.processes[0].exitStatus, 0);
});

test('a stored version-1 report opens, whole', async () => {
  // Release 0.1.0 wrote it from that file. Its script and style are left out, for size.
  const report = readFileSync(join(ROOT, 'tests/e2e/fixtures/version-1.html'));
  assert.equal(await streamRead(report), await streamRead(STORED));
});

test('a file reads the same however it was saved again', async () => {
  const expected = await streamRead(STORED);
  const plain = gunzipSync(STORED).toString();
  const html = await textOf(STORED, 'html');
  const onWindows = (text) => `\ufeff${text.replaceAll('\n', '\r\n')}`;
  const variants = {
    plain,
    'no last newline': plain.trimEnd(),
    'blank lines, CRLF and a BOM': onWindows(`\n${plain.replaceAll('\n', '\n \n')}`),
    'two gzip members': Buffer.concat([gzipSync(plain.slice(0, 99)), gzipSync(plain.slice(99))]),
    html,
    'html with CRLF and a BOM': onWindows(html),
    'gzipped html': gzipSync(html),
    'wrapped base64': html.replace(/H4sI[\w+/=]{99,}/, (text) => text.replace(/.{70}/g, '$&\n  ')),
  };
  for (const [name, input] of Object.entries(variants)) {
    assert.equal(await streamRead(input), expected, name);
  }
});

test('a cut-off file gives its whole batches and stays marked', async () => {
  const [header, batch] = streamOf(JOB).split('\n');
  const cut = `${header}\n${batch}\n{"samples":{"thread":[0,`;
  assert.equal(await textOf(cut, 'folded'), JOB_FOLDED);
  assert.doesNotMatch(await streamRead(await textOf(cut, 'html')), /"complete"/);
});

test('bad input gets one line with the file and the cause', async (t) => {
  const [header, batch, last] = streamOf(JOB).split('\n');
  const wrongChecksum = Buffer.from(STORED);
  wrongChecksum[STORED.length - 6] ^= 1;
  const blankLines = gzipSync(`${' '.repeat(1 << 20)}\n`);
  const cases = [
    ['', /it is empty; Wick reads \.wick files and its own HTML reports/],
    ['{"nodes":[]}', /not a profile that Wick knows; Wick reads \.wick/],
    ['<!DOCTYPE html><p>hello', /holds no recording/],
    ['{"format":"wick","version":2}\n', /version 2.*upgrade Wick/],
    ['{"format":"wick","ver', /cut off before any of the recording/],
    [`${header}\n\n${batch.slice(0, 50)}\n${last}\n`, /line 3 .*stops short/],
    [`${header}\n${batch.replace('"skip":[0', '"skip":[-5')}`, /line 2 .*skip\[0\] is -5/],
    [`${header}\n{"a":${'['.repeat(1e5)}`, /line 2 .*JSON is invalid/],
    [Buffer.concat([STORED, STORED]), /second recording.*wick convert/],
    [wrongChecksum, /gzip data is damaged by byte \d+/],
    [gzipSync(`${header}\n${'0'.repeat(9 << 20)}`), /line 2 is longer than 8 MiB/],
    [Buffer.concat([gzipSync(`${header}\n`), ...Array(2000).fill(blankLines)]), /expands to over/],
  ];
  const path = join(tempDir(t), 'bad.wick');
  for (const [content, cause] of cases) {
    writeFileSync(path, content);
    const { status, stderr } = await runWick(['report', path]);
    assert.equal(status, 2, String(cause));
    assert.match(stderr, /^[^\n]*cannot read \S+bad\.wick: [^\n]+\n$/);
    assert.match(stderr, cause);
  }
});

test('a cpuprofile gives the same times by deltas, hits and samples', async () => {
  const task = { name: 'task', kind: 'task', spans: [[0, 77, 'run:2 parse:10']] };
  const profile = JSON.parse(await textOf(streamOf([...JOB, task]), 'cpuprofile', 'cpu'));
  const { nodes, samples, timeDeltas, startTime, endTime } = profile;
  assert.equal(endTime - startTime, 890_000);
  assert.equal(sum(timeDeltas), 890_000);
  const nameOf = (id) => nodes.find((node) => node.id === id).callFrame.functionName;
  assert.deepEqual(nodes[0].children.map(nameOf), ['MainThread', 'Compositor']);
  assert.equal(sum(nodes.map((node) => node.hitCount)), 890);
  for (const [name, ms] of Object.entries({ run: 50, parse: 361, render: 329, late: 150 })) {
    const node = nodes.find((each) => each.callFrame.functionName === name);
    const lengths = samples.flatMap((id, i) => (id === node.id ? [timeDeltas[i + 1]] : []));
    assert.deepEqual([sum(lengths) / 1000, lengths.length, node.hitCount], [ms, ms, ms], name);
    assert.equal(sum(node.positionTicks.map(({ ticks }) => ticks)), ms);
    assert.equal(node.callFrame.url, 'file:///app/job.py');
    assert.equal(node.callFrame.lineNumber, 0);
  }
});

test('a cpuprofile and folded stacks keep all of a deep stack', async () => {
  const { nodes, samples } = JSON.parse(await textOf(streamOf(DEEP), 'cpuprofile', 'cpu'));
  assert.equal(nodes.length, 5002);
  assert.ok(nodes.slice(1).every((node, i) => nodes[i].children.includes(node.id)));
  assert.equal(samples[0], nodes.at(-1).id);
  assert.equal((await textOf(streamOf(DEEP), 'folded', 'cpu')).split(';').length, 5002);
});

test('an empty recording is valid in every format', async () => {
  const empty = streamOf([]);
  const { nodes, samples, timeDeltas } = JSON.parse(await textOf(empty, 'cpuprofile'));
  assert.deepEqual([nodes.length, nodes[0].children, samples, timeDeltas], [1, [], [], []]);
  assert.equal(JSON.parse(await textOf(empty, 'trace')).traceEvents.length, 1);
  assert.equal(await textOf(await textOf(empty, 'html'), 'folded'), '');
});

test('in Chromium', async (t) => {
  const browser = await launchBrowser(t);
  const load = async (threads, format) => {
    const { page, ...shown } = await loadProfile(browser, await textOf(streamOf(threads), format));
    await page.close();
    return shown;
  };

  await t.test('a trace has a named track for each thread, with our times', async () => {
    const { tracks, gutter } = await load(JOB, 'trace');
    assert.deepEqual(tracks, {
      MainThread: [
        ...['run 0+400', 'parse 0+301', 'render 301+99'],
        ...['run 500+500', 'render 500+200', '(waiting: io) 700+250'],
      ],
      'MainThread (totals, not in time order)': ['run 0+90', 'parse 0+60', 'render 60+30'],
      'ThreadPoolExecutor-0_0': ['worker 0+1000', '(waiting: lock) 0+1000'],
      Compositor: ['late 600+150'],
    });
    assert.deepEqual(gutter, { 4: 300, 10: 340, 11: 21, 20: 329, 30: 1000, 40: 150 });
  });

  await t.test('a trace groups threads by process', async () => {
    const threads = [0, 1].map((process) => ({ name: 'main', process, spans: [[0, 9, 'run:1']] }));
    const { tracks, gutter } = await load(threads, 'trace');
    const shown = Object.entries(tracks);
    for (const number of [1, 2]) {
      const heading = `python job.py, pid ${99 + number} (${number})`;
      const beneath = shown[shown.findIndex(([name]) => name === heading) + 1];
      assert.deepEqual(beneath, [`main (${number})`, ['run 0+9']]);
    }
    assert.deepEqual(gutter, { 1: 18 });
  });

  await t.test('a cpuprofile has its threads end to end, with our times', async () => {
    const { tracks, gutter } = await load(JOB, 'cpuprofile');
    assert.deepEqual(tracks.Main, [
      ...['MainThread 0+990', 'run 0+990', 'parse 0+60', 'render 60+30', 'parse 90+301'],
      ...['render 391+299', '(waiting: io) 690+250'],
      ...['ThreadPoolExecutor-0_0 990+1000', 'worker 990+1000', '(waiting: lock) 990+1000'],
      ...['Compositor 1990+150', 'late 1990+150'],
    ]);
    assert.deepEqual(gutter, { 4: 50, 10: 340, 11: 21, 20: 329, 40: 150 });
  });

  await t.test('a trace of many uneven spans adds up', async () => {
    const stacks = [['run:2 parse:10'], ['run:2 parse:11', 'gil'], ['run:3 render:20'], ['run:4']];
    const spans = Array.from({ length: 12_000 }, (_, i) => [
      i % 50 === 49 ? 0.37 : 0,
      (1 + ((i * 7919) % 211)) / 100,
      ...stacks[(i * i + (i >> 3)) % stacks.length],
    ]);
    const { tracks } = await load([{ name: 'busy', spans }], 'trace');
    for (const name of ['run', 'parse', 'render']) {
      const bars = tracks.busy.filter((bar) => bar.startsWith(name));
      const drawn = sum(bars.map((bar) => Number(bar.split('+')[1])));
      const recorded = sum(spans.filter((span) => span[2].includes(name)).map((span) => span[1]));
      assert.equal(drawn.toFixed(2), recorded.toFixed(2), name);
    }
  });

  await t.test('a trace shortens a stack that DevTools could not draw', async () => {
    const { tracks, gutter } = await load(DEEP, 'trace');
    assert.deepEqual(tracks.deep, [
      ...Array(2000).fill('descend 0+12'),
      ...['(frames left out) 0+12', 'bottom 0+12', '(waiting: io) 5+7'],
    ]);
    assert.deepEqual(gutter, { 9: 12 });
  });

  await t.test('a report that the browser saved again reads the same', async () => {
    const path = join(tempDir(t), 'report.html');
    writeFileSync(path, await textOf(STORED, 'html'));
    const { page } = await newPage(browser);
    await page.goto(pathToFileURL(path).href);
    await page.waitForFunction(() => document.title.includes('job.py'));
    const saved = `<!-- saved from url=(0014)about:internet -->\n${await page.content()}`;
    assert.equal(await streamRead(saved), await streamRead(STORED));
  });
});
