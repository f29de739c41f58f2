import assert from 'node:assert/strict';
import { test } from 'node:test';
import { decodeBatch } from '../../clients/canvas/src/decode/batch';
import { stageMessage } from '../../clients/canvas/src/state/message';
import { sceneSelector } from '../../clients/canvas/src/state/scene';
import { Store } from '../../clients/canvas/src/state/store';
import { abridge, formatShare, formatTime } from '../../clients/canvas/src/ui/format';
import { nameOfPath, pathNamed, recordingOf } from './support/model.mjs';
import { batchOf, MS, StreamWriter } from './support/stream.mjs';

const STATE = { source: 'live', threads: 'all', clock: 'cpu', zoom: 0, query: '' };

test('a zoom and a search outlive new batches', () => {
  const writer = new StreamWriter();
  const recording = recordingOf(writer.batch([{ stack: ['main', 'work'], ms: 1 }]));
  const sceneOf = sceneSelector(recording);
  const { tree, layout } = sceneOf(STATE);
  const state = { ...STATE, zoom: pathNamed(tree, 'main;work'), query: 'work' };
  assert.equal(sceneOf(state).layout, layout, 'zooming and searching lay nothing out');

  recording.append(decodeBatch(writer.batch([{ stack: ['another', 'work'], ms: 5 }])));
  const { focus, matches } = sceneOf(state);
  assert.deepEqual(
    [nameOfPath(recording, focus), matches.count, matches.totalNs],
    ['main;work', 2, 6 * MS],
  );
});

test('a zoom that the other clock lacks falls back to its nearest ancestor', () => {
  const recording = recordingOf(
    batchOf([
      { stack: ['main'], ms: 1 },
      { stack: ['main', 'nap'], ms: 1, state: 'sleep' },
    ]),
  );
  const sceneOf = sceneSelector(recording);
  const zoom = pathNamed(sceneOf(STATE).tree, 'main;nap');
  assert.equal(nameOfPath(recording, sceneOf({ ...STATE, zoom }).focus), 'main');
  assert.equal(sceneOf({ ...STATE, zoom, clock: 'wall' }).focus, zoom);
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
  const title = (batch, changes) =>
    stageMessage(recordingOf(batch), { ...STATE, ...changes })?.title;
  assert.equal(title({}), 'No target yet');
  assert.equal(title({ processes: asleep.processes }), 'Waiting for samples…');
  assert.equal(title({ processes: asleep.processes }, { source: 'saved' }), 'No samples');
  assert.equal(title(asleep), 'No CPU time');
  assert.equal(title(asleep, { clock: 'wall' }), undefined);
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
