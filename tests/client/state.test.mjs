import assert from 'node:assert/strict';
import { test } from 'node:test';
import { decodeBatch } from '../../clients/canvas/src/decode/batch';
import { abridge, formatShare, formatTime } from '../../clients/canvas/src/model/format';
import { fromFragment, toFragment } from '../../clients/canvas/src/state/choices';
import { stageMessage } from '../../clients/canvas/src/state/message';
import {
  panBy,
  stepToMatch,
  toggleFollow,
  zoomBy,
  zoomTo,
} from '../../clients/canvas/src/state/navigation';
import { Store } from '../../clients/canvas/src/state/store';
import { dump, nameOfPath, pathNamed, recordingOf, sceneOf } from './support/model.mjs';
import { batchOf, MS, StreamWriter } from './support/stream.mjs';

test('a zoom and a search outlive new batches', () => {
  const writer = new StreamWriter();
  const recording = recordingOf(writer.batch([{ stack: ['main', 'work'], ms: 1 }]));
  const whole = sceneOf(recording);
  const { layout } = whole.graph;
  const scene = whole.with({
    ...zoomTo(whole, { path: pathNamed(whole.tree, 'main;work') }),
    query: 'work',
  });
  assert.equal(scene.graph.layout, layout, 'zooming and searching lay nothing out');

  recording.append(decodeBatch(writer.batch([{ stack: ['another', 'work'], ms: 5 }])));
  const { focus, matches, tree } = scene;
  assert.deepEqual(
    [nameOfPath(tree.paths, focus), matches.count, matches.totalNs],
    ['main;work', 2, 6 * MS],
  );
});

test('a zoom that the other clock lacks falls back to its nearest ancestor', () => {
  const whole = sceneOf([
    { stack: ['main'], ms: 1 },
    { stack: ['main', 'nap'], ms: 1, state: 'sleep' },
  ]);
  const path = pathNamed(whole.tree, 'main;nap');
  const scene = whole.with(zoomTo(whole, { path }));
  assert.equal(nameOfPath(scene.tree.paths, scene.with({ clock: 'cpu' }).focus), 'main');
  assert.equal(scene.with({ clock: 'wall' }).focus, path);
});

test('a zoom outlasts a look at the table, but not a change of graph or shape', () => {
  const zoomAfter = (...steps) => {
    const store = new Store(() => {});
    for (const changes of [{ zoom: [9] }, ...steps]) store.update(changes);
    return store.state.zoom;
  };
  assert.deepEqual(zoomAfter({ view: 'functions' }, { view: 'flame' }), [9]);
  assert.deepEqual(zoomAfter({ view: 'functions' }, { view: 'inverted' }), []);
  assert.deepEqual(zoomAfter({ byLine: true }), []);
});

test('going back to a comparison of ranges ends that with a file', () => {
  const store = new Store(() => {});
  store.update({ baseline: store.state.home });
  store.update(fromFragment('baseRange=1,2'));
  assert.deepEqual([store.state.baseline, store.state.baseRange], [undefined, [1, 2]]);
});

test('every choice survives the URL, and nonsense in one is passed over', () => {
  const start = fromFragment('');
  assert.equal(toFragment(start), '');
  const changed = {
    ...Object.fromEntries(
      Object.entries(start).map(([name, value]) => [name, typeof value === 'number' ? 7 : !value]),
    ),
    ...{
      view: 'chart',
      clock: 'wall',
      threads: 'g0:a&b=#-*',
      threadFilter: 'שלום,',
      query: '100% +x',
    },
    ...{
      range: [1, 2e18],
      window: [0.25, 1 / 3],
      baseRange: [0, 5],
      zoom: [9, 10],
      order: 'name',
      typeOrder: 'calls',
    },
    ...{ pick: 'node-2,5,6', codeQuery: 'Int32(Add|Mul)', panes: [20.5, 49.5, 30] },
  };
  assert.deepEqual(fromFragment(`#${toFragment(changed)}`), changed);
  assert.deepEqual(
    fromFragment('#view=x&range=5,1&window=NaN,1&zoom=a&selected=-1&threads=%&control=1'),
    start,
  );
});

test('next and previous go through the matches from the widest, and enlarge a narrow one', () => {
  let scene = sceneOf(
    [
      { stack: ['a', 'hit'], ms: 1 },
      { stack: ['b', 'hit'], ms: 900 },
      { stack: ['c', 'hit'], ms: 99 },
    ],
    { query: 'hit' },
  );
  const visited = [1, 1, 1, 1, -1].map((step) => {
    scene = scene.with(stepToMatch(scene, step));
    return `${nameOfPath(scene.tree.paths, scene.state.cursor.path)} ${scene.visible}`;
  });
  assert.deepEqual(visited, [
    'b;hit 0,1',
    'c;hit 0,1',
    'a;hit 0,0.025',
    'b;hit 0,1',
    'a;hit 0,0.025',
  ]);
});

test('zooming keeps the point under the pointer, and panning stops at the edges', () => {
  let scene = sceneOf([{ stack: ['f'], ms: 1 }]);
  scene = scene.with(zoomBy(scene, 0.5, 0.25));
  assert.deepEqual(scene.visible, [0.125, 0.625]);
  assert.deepEqual(panBy(scene, 5).window, [0.5, 1]);
  assert.equal(zoomBy(scene, 3, 0).window, undefined);
});

test('following keeps the range at the latest samples', () => {
  const writer = new StreamWriter();
  const recording = recordingOf(writer.batch([{ stack: ['early'], ms: 10 }]));
  const still = sceneOf(recording, { range: [0, 4 * MS] }, 'live');
  const following = still.with(toggleFollow(still));
  recording.append(decodeBatch(writer.batch([{ stack: ['late'], ms: 3 }])));
  assert.deepEqual(dump(following.tree), { '': [4, 0], early: [1, 1], late: [3, 3] });
  assert.deepEqual(dump(still.tree), { '': [4, 0], early: [4, 4] });
});

test('many updates make one render', () => {
  const frames = [];
  const store = new Store((render) => frames.push(render));
  const seen = [];
  store.subscribe(() => seen.push(store.state.query));
  for (const query of ['a', 'ab']) store.update({ query });
  for (const render of frames) render();
  assert.deepEqual(seen, ['ab']);
});

test('each reason for an empty graph has its own message', () => {
  const asleep = batchOf([{ stack: ['nap'], ms: 1, state: 'sleep' }]);
  const title = (batch, choices, source) =>
    stageMessage(sceneOf(recordingOf(batch), choices, source))?.title;
  assert.equal(title({ processes: asleep.processes }, {}, 'live'), 'Waiting for samples…');
  assert.equal(title({ processes: asleep.processes }), 'No samples');
  assert.equal(title(asleep, { clock: 'cpu' }), 'No CPU time');
  assert.equal(title(asleep), undefined);
  assert.equal(title(asleep, { threadFilter: 'other' }), 'No samples in this selection');
  assert.equal(title(asleep, { range: [5 * MS, 6 * MS] }), 'This range is not on the timeline');
  assert.equal(
    title(batchOf([{ stack: ['f'], ms: 1, calls: 1 }]), { view: 'chart' }),
    'No timeline in this recording',
  );
});

test('figures are rounded without misleading', () => {
  assert.deepEqual([0, 999, 1000, 999_600, 12_345_678, 1e9, 7.2e12].map(formatTime), [
    '0 s',
    '999 ns',
    '1.00 µs',
    '1.00 ms',
    '12.3 ms',
    '1.00 s',
    '7,200 s',
  ]);
  assert.deepEqual(
    [0, 1, 33_333, 99_999, 100_000].map((part) => formatShare(part, 100_000)),
    ['0%', '<0.1%', '33.3%', '>99.9%', '100%'],
  );
  assert.equal(abridge('a😀xxxx😀b', 4), 'a…b');
});
