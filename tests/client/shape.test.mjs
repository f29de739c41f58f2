// Selecting, shaping, inverting, listing and comparing.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { changeOf } from '../../clients/canvas/src/model/compare';
import { lineTimes, neighboursOf } from '../../clients/canvas/src/model/functions';
import { MOST_CALLERS } from '../../clients/canvas/src/model/invert';
import { patternFault, textMatcher } from '../../clients/canvas/src/model/pattern';
import { summarise } from '../../clients/canvas/src/model/summary';
import { likeThreads } from '../../clients/canvas/src/model/threads';
import { documentOf, dump, pathNamed, sceneOf } from './support/model.mjs';
import { MS } from './support/stream.mjs';

const library = (name) => ({ name, file: '/lib/json.py', category: 'stdlib' });
const at = (name, line) => ({ name, at: line });
const treeWith = (rows, choices) => dump(sceneOf(rows, { clock: 'wall', ...choices }).drawnTree);

test('a range counts the part of a sample that lies in it, and no totals', () => {
  const rows = [
    { stack: ['a'], ms: 10, cpuMs: 5 },
    { stack: ['b'], ms: 10, skipMs: 5 },
    { stack: ['old'], ms: 100, calls: 1 },
  ];
  const range = [6 * MS, 17 * MS];
  assert.deepEqual(treeWith(rows, { range }), { '': [6, 0], a: [4, 4], b: [2, 2] });
  assert.deepEqual(treeWith(rows, { range, clock: 'cpu' }).a, [2, 2]);
});

const POOL = ['main', 'pool-1-thread-1', 'pool-1-thread-12', 'pool-2-thread-1'].map(
  (thread, i) => ({
    stack: ['run'],
    ms: 2 ** i,
    thread,
    state: i ? 'running' : 'io',
  }),
);

test('threads are chosen by id, pool, name and state', () => {
  const total = (choices) => treeWith(POOL, choices)[''][0];
  assert.equal(total({ threads: 't0,3' }), 9);
  assert.equal(total({ threads: 'g0:pool-1-thread-*' }), 6);
  assert.equal(total({ threadFilter: 'THREAD-1$' }), 10);
  assert.equal(total({ hiddenStates: 1 }), 1);
});

test('a pool is one lane, and idle threads come last', () => {
  assert.deepEqual(
    sceneOf(POOL, { mergePools: true }).lanes.map(({ choice }) => choice),
    ['p0', 'g0:pool-1-thread-*', 't3', 't0'],
  );
});

test('folding joins direct and indirect recursion, and keeps the whole', () => {
  const rows = [
    { stack: ['main', 'a', 'a', 'a'], ms: 1 },
    { stack: ['main', 'a', 'b', 'a', 'b', 'c'], ms: 2 },
  ];
  assert.deepEqual(treeWith(rows, { foldRecursion: true }), {
    '': [3, 0],
    main: [3, 0],
    'main;a': [3, 1],
    'main;a;b': [2, 0],
    'main;a;b;c': [2, 2],
  });
});

test("a hidden library's time goes to its caller, and its calls go nowhere", () => {
  const rows = [
    { stack: [library('boot'), 'main', library('dumps'), 'hook'], ms: 1 },
    { stack: [library('boot'), 'main', library('dumps')], ms: 2, calls: 50 },
    { stack: [library('boot'), library('wait')], ms: 4 },
  ];
  const { tree } = sceneOf(rows, { hideLibraries: true });
  assert.deepEqual(dump(tree), {
    '': [7, 0],
    '(library code)': [4, 4],
    main: [3, 2],
    'main;hook': [1, 1],
  });
  assert.equal(Math.max(...tree.calls), 0);
});

const LINES = [
  { stack: [at('main', 3), at('walk', 7), at('walk', 7), at('walk', 8)], ms: 1 },
  { stack: [at('main', 4), at('walk', 8)], ms: 2, state: 'io' },
  { stack: [at('main', 4), at('leaf', 20)], ms: 4 },
];

test('lines have their own time, with recursion counted once', () => {
  const scene = sceneOf(LINES, { clock: 'wall', view: 'functions', byLine: true });
  const expected = ['20 4 4', '8 3 3', '4 0 6', '3 0 1', '7 0 1'];
  const text = (line, { selfNs, totalNs }) => `${line} ${selfNs / MS} ${totalNs / MS}`;
  assert.deepEqual(
    scene.functions.all.map((row) => text(row.frame.line, row)),
    expected,
  );
  const times = [...lineTimes(scene.lineTree, '/app/job.py')].map((entry) => text(...entry));
  assert.deepEqual(times.sort(), expected.sort());
});

test('a function has its callers and callees, whether or not the graph is folded', () => {
  const scene = sceneOf(LINES, { clock: 'wall', view: 'functions', foldRecursion: true });
  const walk = scene.functions.all.find(({ frame }) => frame.name === 'walk');
  const lists = Object.values(neighboursOf(scene.tree, walk.index));
  assert.deepEqual(
    lists.map((list) => list.map(({ frame, ns }) => `${frame.name} ${ns / MS}`)),
    [
      ['main 3', 'walk 1'],
      ['(waiting: io) 2', 'walk 1'],
    ],
  );
});

test('the inverted graph starts where time was spent, and follows callers only so far', () => {
  const rows = [
    { stack: ['main', 'a', 'copy'], ms: 1 },
    { stack: ['main', 'copy'], ms: 2 },
  ];
  assert.deepEqual(treeWith(rows, { view: 'inverted' }), {
    '': [3, 0],
    copy: [3, 0],
    'copy;a': [1, 0],
    'copy;a;main': [1, 1],
    'copy;main': [2, 2],
  });
  const deep = sceneOf([{ stack: Array(5000).fill('f'), ms: 1 }], { view: 'inverted' });
  assert.equal(deep.graph.rows, MOST_CALLERS + 1);
});

test('recordings are compared across moved lines and checkouts, by share or by time', () => {
  const job = (root, line, times) =>
    Object.entries(times).map(([key, ms]) => {
      const [file, name] = key.split(':');
      return { stack: [{ name, file: `${root}/${file}`, line }], ms };
    });
  const baseline = documentOf(
    job('/old', 1, { 'utils.py:f': 10, 'pkg/utils.py:f': 20, 'utils.py:gone': 10 }),
  );
  const after = job('/ci/new', 9, { 'pkg/utils.py:f': 20, 'utils.py:f': 40, 'utils.py:new': 20 });
  const changes = (choices) => {
    const { comparison, functions } = sceneOf(after, { baseline, view: 'functions', ...choices });
    assert.equal(
      changeOf(comparison, pathNamed(comparison.both, 'gone')),
      choices.swapped ? 1 : -1,
    );
    return functions.all.map(({ frame, change }) => `${frame.file}:${frame.name} ${change / MS}`);
  };
  assert.deepEqual(changes({ absolute: true }), [
    '/ci/new/utils.py:f 30',
    '/ci/new/utils.py:new 20',
    '/ci/new/pkg/utils.py:f 0',
    '/old/utils.py:gone -10',
  ]);
  assert.equal(changes({})[2], '/ci/new/pkg/utils.py:f -20');
  assert.equal(changes({ swapped: true, absolute: true })[0], '/old/utils.py:gone 10');
});

test('the summary names the cause, and a job that mostly waits opens on the wall clock', () => {
  const opened = (states) => {
    const scene = sceneOf(
      Object.entries(states).map(([state, ms]) => ({ stack: ['f'], ms, state })),
    );
    return `${summarise(scene.sums).verdict} ${scene.clock}`;
  };
  assert.equal(opened({ running: 9, io: 1 }), 'cpu cpu');
  assert.equal(opened({ running: 4, io: 6 }), 'waiting wall');
  assert.equal(opened({ running: 4, gil: 6 }), 'gil cpu');
  assert.equal(opened({ running: 1, runnable: 3, gil: 6 }), 'cores cpu');
  const idlePool = Array.from({ length: 9 }, (_, i) => ({
    stack: ['f'],
    ms: 9,
    state: 'lock',
    thread: `w${i}`,
  }));
  assert.equal(sceneOf([{ stack: ['f'], ms: 9 }, ...idlePool]).clock, 'cpu');
});

test("the summary traces a library's work and waits to the job's own code", () => {
  const { hottest, waits } = summarise(
    sceneOf([
      { stack: ['main', 'save', library('dumps')], ms: 5 },
      { stack: ['main'], ms: 1 },
      { stack: ['main', at('fetch', 12), library('recv')], ms: 7, state: 'io' },
    ]).sums,
  );
  assert.deepEqual(
    hottest.map(({ frame, via }) => [frame.name, via?.name]),
    [
      ['dumps', 'save'],
      ['main', undefined],
    ],
  );
  assert.deepEqual(
    waits.map(({ frame, line, ns }) => [frame.name, line, ns / MS]),
    [['fetch', 12, 7]],
  );
});

test('leaving out a state does not change the verdict', () => {
  const verdict = (states, hiddenStates) => {
    const rows = Object.entries(states).map(([state, ms]) => ({ stack: ['f'], ms, state }));
    return summarise(sceneOf(rows, { hiddenStates }).sums).verdict;
  };
  assert.equal(verdict({ running: 1, sleep: 9 }, 1 << 6), 'waiting');
  assert.equal(verdict({ running: 9, sleep: 1 }, 1), 'cpu');
  assert.equal(verdict({ running: 9, gil: 1 }, 1), 'cpu');
});

test('a pattern that could run for years is plain text', () => {
  const name = 'a'.repeat(10_000);
  for (const pattern of ['(\\w+)*!', '(a|a)+!', '((a)*b?){9,}!', '(?:(a+)b?)+!', '((a)+)+!']) {
    assert.match(patternFault(pattern), /repeated group/, pattern);
    assert.deepEqual([name, pattern].map(textMatcher(pattern)), [false, true]);
  }
  for (const pattern of ['(?:aa)+$', '^(a+|b)?$', '([+*]|a)a+', '(\\+?a)', '([a+])+', '.*.*a$']) {
    assert.equal(patternFault(pattern), undefined, pattern);
    assert.ok(textMatcher(pattern)(name), pattern);
  }
  assert.equal(textMatcher('.*.*.*!')(name), false);
});

test('a repeated group that can match in only one way is a pattern', () => {
  for (const [pattern, name] of [
    ['^(\\w+::)+push$', 'std::vec::push'],
    ['^(get|put)+$', 'getPut'],
    ['^(?:[^/]*/)*main$', 'src/app/main'],
  ]) {
    assert.equal(patternFault(pattern), undefined, pattern);
    assert.deepEqual([name, `${name.repeat(500)}!`].map(textMatcher(pattern)), [true, false]);
  }
  for (const pattern of ['(\\w+_)+!', '(get|G)+!', '(.*/)*!', '((\\w+::)+)+!', '(a+A)+!', '(a|)+!'])
    assert.match(patternFault(pattern), /repeated group/, pattern);
});

test('samples are never subtracted from time', () => {
  const baseline = documentOf([{ stack: ['f'], ms: 1 }]);
  const scale = () =>
    sceneOf([{ stack: ['f'], ms: 5 }], { baseline, absolute: true }).comparison.scale;
  assert.equal(scale(), 1);
  baseline.recording.untimed = true;
  assert.equal(scale(), 5);
});

test('a choice carries over to the same program of another recording, and all its threads', () => {
  const recordingWith = (programs) => ({
    processes: Object.keys(programs).map((name) => ({ name })),
    threads: Object.values(programs)
      .flatMap((names, process) => names.map((name) => ({ name, process, kind: 'thread' })))
      .map((thread, id) => ({ ...thread, id })),
  });
  const before = recordingWith({ web: ['main'], worker: ['main', 'gone'] });
  const after = recordingWith({ worker: ['main'], renamed: ['gone'] });
  assert.deepEqual(
    ['t0', 'p0', 't1', 'p1'].map((choice) => likeThreads(before, after, choice, '')),
    [[1], [1, 2], [2], [1, 2]],
  );
});
