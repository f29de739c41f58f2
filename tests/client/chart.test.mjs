// What is laid out by time: the chart, the timeline's strips and the ruler.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { activity, ticks } from '../../clients/canvas/src/layout/activity';
import { boxAt, visibleRows } from '../../clients/canvas/src/layout/viewport';
import { stepToMatch } from '../../clients/canvas/src/state/navigation';
import { sceneOf } from './support/model.mjs';
import { MS } from './support/stream.mjs';

const ROWS = [
  { stack: ['main', 'parse'], ms: 20 },
  { stack: ['main', 'parse', 'scan'], ms: 10 },
  { stack: ['main'], ms: 30, state: 'io' },
  { stack: ['main', 'parse'], ms: 30, skipMs: 10 },
  { stack: ['parse'], ms: 25, skipMs: 50, thread: 'helper' },
];
const VIEW = {
  visible: [0, 100 * MS],
  width: 100,
  height: 200,
  scroll: 0,
  rowHeight: 20,
  flipped: false,
};

function picture(graph, view) {
  const boxes = visibleRows(graph, view).map((row) => graph.rowBoxes(view, row));
  const text = ({ path, left, right }) => `${graph.paths.frameAt(path).name} ${left}-${right}`;
  return boxes.reverse().map((row) => row.map(text).join(', '));
}

test('calls are in time order, in a band for each thread, and a gap in the samples parts them', () => {
  assert.deepEqual(picture(sceneOf(ROWS, { view: 'chart' }).graph, VIEW), [
    '(root) 0-100',
    'main 0-60, main 70-100',
    'parse 0-30, (waiting: io) 30-60, parse 70-100',
    'scan 20-30',
    '',
    '(root) 0-100',
    'parse 50-75',
  ]);
});

test('a call that is hit has its whole extent, also beyond the window', () => {
  const { graph } = sceneOf(ROWS, { view: 'chart' });
  const view = { ...VIEW, visible: [25 * MS, 35 * MS] };
  const extentAt = (x, y) =>
    graph.placeOf(graph.spotOf(boxAt(graph, view, x, y), view)).range.map((ns) => ns / MS);
  assert.deepEqual(
    [extentAt(49, 45), extentAt(50, 45), extentAt(0, 25), extentAt(0, 65)],
    [
      [0, 30],
      [30, 60],
      [0, 60],
      [20, 30],
    ],
  );
  assert.equal(boxAt(graph, view, 50, 65), undefined);
});

test('next and previous go from call to call, and on to the next thread', () => {
  let scene = sceneOf(ROWS, { view: 'chart', query: 'parse' });
  const visited = [1, 1, 1, 1, -1, -1, -1].map((step) => {
    scene = scene.with(stepToMatch(scene, step));
    return scene.graph.placeOf(scene.state.cursor).range[0] / MS;
  });
  assert.deepEqual(visited, [0, 70, 50, 0, 50, 70, 0]);
});

test("a strip's column has each state's share of its time, summed over a pool", () => {
  const { tracks, span } = sceneOf(ROWS).recording;
  const cells = activity(tracks, span, 2);
  const rounded = (state) => [0, 1].map((x) => Number(cells[x * 8 + state].toFixed(3)));
  assert.deepEqual(
    [rounded(0), rounded(5)],
    [
      [0.6, 1.1],
      [0.4, 0.2],
    ],
  );
});

test('ticks are round, and have the digits that tell them apart', () => {
  const labels = (...how) => ticks(...how).map(({ label }) => label);
  assert.deepEqual(labels([7e9, 12.5e9], 7e9, 3), ['0 s', '2 s', '4 s']);
  assert.deepEqual(labels([60.0011e9, 60.0032e9], 0, 3), ['60.002 s', '60.003 s']);
});
