import assert from 'node:assert/strict';
import { test } from 'node:test';
import { decodeBatch } from '../../clients/canvas/src/decode/batch';
import { categoryTimes } from '../../clients/canvas/src/model/flame-tree';
import { PairTable } from '../../clients/canvas/src/model/pair-table';
import { Recording } from '../../clients/canvas/src/model/recording';
import { search } from '../../clients/canvas/src/model/search';
import { tallyOf } from '../../clients/canvas/src/model/threads';
import { dump, pathNamed, recordingOf, sceneOf, treeOf } from './support/model.mjs';
import { batchOf, MS, StreamWriter } from './support/stream.mjs';

const MIXED = [
  { stack: ['main', 'work'], ms: 6 },
  { stack: ['main', 'work'], ms: 4, cpuMs: 1, state: 'lock' },
  { stack: ['main'], ms: 2, thread: 'helper' },
  { stack: ['coroutine'], ms: 5, thread: 'Task-1', kind: 'task' },
];

test('the CPU clock has no waiting leaves, and keeps the CPU time of waiting samples', () => {
  assert.deepEqual(dump(treeOf(MIXED)), { '': [9, 0], main: [9, 2], 'main;work': [7, 7] });
});

test('the wall clock puts waiting in a leaf', () => {
  assert.deepEqual(dump(treeOf(MIXED, 't0', 'wall')), {
    '': [10, 0],
    main: [10, 0],
    'main;work': [10, 6],
    'main;work;(waiting: lock)': [4, 4],
  });
});

test('each state has the leaf that the format gives it', () => {
  const states = ['runnable', 'stopped', 'gil', 'lock', 'io', 'sleep', 'other'];
  const tree = treeOf(
    states.map((state) => ({ stack: [], ms: 1, state })),
    'all',
    'wall',
  );
  const waits = states.slice(2).map((state) => `(waiting: ${state})`);
  assert.deepEqual(Object.keys(dump(tree)), ['', '(waiting: core)', '(stopped)', ...waits]);
});

test('a task is left out of all threads, and can be chosen', () => {
  const { cpu, wall } = tallyOf(recordingOf(batchOf(MIXED)));
  assert.deepEqual([cpu, wall], [9 * MS, 12 * MS]);
  assert.deepEqual(dump(treeOf(MIXED, 't2')), { '': [5, 0], coroutine: [5, 5] });
});

test('stacks that differ only in their lines merge, children included', () => {
  const rows = [3, 4].map((at) => ({ stack: [{ name: 'main', at }, 'work'], ms: at }));
  assert.deepEqual(dump(treeOf(rows)), { '': [7, 0], main: [7, 0], 'main;work': [7, 7] });
});

test("totals add to samples, and calls are the function's own", () => {
  const tree = treeOf(
    [
      { stack: ['main'], ms: 1 },
      { stack: ['main'], ms: 2, calls: 1 },
      { stack: ['main', 'step'], ms: 4, calls: 30 },
      { stack: ['main', 'step'], ms: 8, calls: 2, state: 'io' },
    ],
    'all',
    'wall',
  );
  assert.deepEqual(dump(tree).main, [15, 3]);
  const calls = ['main', 'main;step', 'main;step;(waiting: io)'].map(
    (name) => tree.calls[pathNamed(tree, name)],
  );
  assert.deepEqual(calls, [1, 32, 0]);
});

test('facts add up over batches, and a known id replaces its row', () => {
  const writer = new StreamWriter();
  const extras = {
    stats: { ticks: 5, lateTicks: 1, sampledNs: 5 * MS, samplerCpuNs: 7 },
    gaps: { thread: [0, 0], timeNs: [0, 0], cause: [0, 1], count: [2, 3] },
    notices: ['slowed down'],
  };
  const [first, second] = [0, 1].map(() => ({
    ...writer.batch([{ stack: ['f'], ms: 5 }]),
    ...extras,
  }));
  first.samples.skip = [2000];
  second.samples.skip = [20_000];
  second.threads = [{ ...first.threads[0], name: 'renamed' }];
  assert.equal(recordingOf(first).ended, false);
  const recording = recordingOf(first, second, {
    processes: [{ ...first.processes[0], endNs: 0 }],
  });
  const { samples: sampleCount, dropped, truncated } = tallyOf(recording);
  const { stats, durationNs, ended, notices } = recording;
  assert.deepEqual(
    [sampleCount, dropped, truncated, stats.ticks, durationNs, ended],
    [10, 4, 6, 10, 23 * MS, true],
  );
  assert.deepEqual([...notices], ['slowed down']);
  assert.deepEqual(
    recording.threads.map((thread) => thread.name),
    ['renamed'],
  );
  assert.equal(recording.tallies[0].cpu, 10 * MS);
});

test('a full window takes no more memory, and loses no weight', () => {
  const writer = new StreamWriter();
  const recording = new Recording(undefined, 500);
  const sizeAfter = (batches) => {
    for (let i = 0; i < batches; i++) recording.append(decodeBatch(writer.batch(MIXED)));
    const columns = recording.tracks.flatMap((track) => track.columns);
    return columns.reduce((sum, { cells }) => sum + cells.length, recording.totals.length);
  };
  const full = sizeAfter(1000);
  assert.ok(sizeAfter(1000) <= full);
  assert.ok(recording.tracks.reduce((sum, track) => sum + track.length, 0) <= 500);
  assert.deepEqual(dump(sceneOf(recording, { clock: 'cpu' }).tree).main, [18_000, 4000]);
  assert.equal(recording.durationNs, 20_000 * MS);
  assert.ok(recording.span[0] > 10_000 * MS, 'the timeline is of the latest samples');
});

test('a pair keeps its id as the table grows', () => {
  const table = new PairTable();
  for (let pass = 0; pass < 2; pass++) {
    for (let id = 0; id < 100_000; id++)
      assert.equal(table.intern(id % 317, Math.floor(id / 317)), id);
  }
});

test('self times by category add up to the total', () => {
  const tree = treeOf(
    [
      { stack: ['main'], ms: 1 },
      { stack: ['main', { name: 'dumps', category: 'stdlib' }], ms: 2 },
      { stack: ['main'], ms: 4, state: 'gil' },
      { stack: [], ms: 8 },
    ],
    'all',
    'wall',
  );
  assert.deepEqual(Object.fromEntries(categoryTimes(tree)), {
    own: MS,
    stdlib: 2 * MS,
    contended: 4 * MS,
    unknown: 8 * MS,
  });
});

test('search counts every matching box, and the time under nested matches once', () => {
  const tree = treeOf([
    { stack: ['main', 'Walk', 'visit', 'Walk'], ms: 3 },
    { stack: ['main', 'Walk'], ms: 1 },
    { stack: ['main', { name: 'a.b(', file: '/lib/json.py' }, 'walker'], ms: 2 },
    { stack: ['main', 'walk_idle'], ms: 9, state: 'sleep' },
    { stack: ['main'], ms: 4 },
  ]);
  const found = (query) => [search(tree, query).count, search(tree, query).totalNs / MS];
  assert.deepEqual(found('wALK'), [3, 6]);
  assert.deepEqual(found('.b('), [1, 2]);
  assert.deepEqual(found('file:JSON'), [1, 2]);
  assert.deepEqual(found('json'), [0, 0]);
  assert.deepEqual(found('root'), [0, 0]);
  assert.deepEqual(found('^(visit|walker)$'), [2, 5]);
  assert.deepEqual(found('file:\\.py$'), [6, 10]);
  assert.equal(search(tree, '  '), undefined);
});
