import assert from 'node:assert/strict';
import { test } from 'node:test';
import { FlameGraph, layOut } from '../../clients/canvas/src/layout/flame-layout';
import { fitName } from '../../clients/canvas/src/layout/label';
import { boxAt, neighbour, rowTop, visibleRows } from '../../clients/canvas/src/layout/viewport';
import { pathNamed, treeOf } from './support/model.mjs';

const VIEW = { visible: [0, 1], width: 100, height: 200, scroll: 0, rowHeight: 20, flipped: false };
const ROWS = [
  { stack: ['main'], ms: 10, state: 'io' },
  { stack: ['main', 'write', 'flush', 'send'], ms: 20 },
  { stack: ['main', 'parse', 'scan'], ms: 30 },
  { stack: ['main', 'parse'], ms: 30 },
  { stack: ['main'], ms: 10 },
];

function visibleBoxes(layout, view) {
  const graph = new FlameGraph(layout, view.focus);
  const boxes = visibleRows(graph, view)
    .reverse()
    .flatMap((row) => graph.rowBoxes(view, row));
  return boxes.map((box) => ({ ...box, top: rowTop(view, box.row) }));
}

function picture(layout, view) {
  const { paths } = layout.tree;
  return visibleBoxes(layout, view).map(
    ({ path, left, right, top }) => `${top}: ${paths.frameAt(path).name} ${left}-${right}`,
  );
}

test('siblings go by name, with waiting after them and self time last', () => {
  assert.deepEqual(picture(layOut(treeOf(ROWS, 'all', 'wall')), VIEW), [
    '0: (root) 0-100',
    '20: main 0-100',
    '40: parse 0-60',
    '40: write 60-80',
    '40: (waiting: io) 80-90',
    '60: scan 0-30',
    '60: flush 60-80',
    '80: send 60-80',
  ]);
});

test('a zoom gives the width to the focus and its ancestors, and drops other branches', () => {
  const layout = layOut(treeOf(ROWS, 'all', 'wall'));
  const focus = pathNamed(layout.tree, 'main;parse');
  assert.deepEqual(picture(layout, { ...VIEW, focus }), [
    '0: (root) 0-100',
    '20: main 0-100',
    '40: parse 0-100',
    '60: scan 0-50',
  ]);
  assert.equal(new FlameGraph(layout, focus).rows, 4);
  assert.equal(new FlameGraph(layout).rows, 5);
});

test('hit testing is exact at edges, and follows scrolling', () => {
  const layout = layOut(treeOf(ROWS, 'all', 'wall'));
  const nameAt = (x, y, scroll = 0) => {
    const box = boxAt(new FlameGraph(layout), { ...VIEW, scroll }, x, y);
    return box && layout.tree.paths.frameAt(box.path).name;
  };
  assert.deepEqual(
    [nameAt(59.9, 40), nameAt(60, 59.9), nameAt(60, 60)],
    ['parse', 'write', 'flush'],
  );
  assert.equal(nameAt(60, 5, 75), 'send');
  for (const [x, y] of [
    [95, 45],
    [-1, 5],
    [100, 5],
    [5, -1],
    [65, 100],
  ])
    assert.equal(nameAt(x, y), undefined);
});

test('a window enlarges a part, and a flipped graph grows from the bottom', () => {
  const layout = layOut(treeOf(ROWS, 'all', 'wall'));
  const view = { ...VIEW, visible: [0.5, 0.75], flipped: true };
  assert.deepEqual(picture(layout, view).slice(1, 4), [
    '160: main 0-100',
    '140: parse 0-40',
    '140: write 40-100',
  ]);
  assert.equal(
    boxAt(new FlameGraph(layout), view, 40, 141).path,
    pathNamed(layout.tree, 'main;write'),
  );
});

test('siblings can go by weight instead', () => {
  const tree = treeOf(Array.from({ length: 20 }, (_, i) => ({ stack: [`f${i}`], ms: i + 1 })));
  assert.deepEqual(picture(layOut(tree, true), { ...VIEW, width: 210 }).slice(1, 3), [
    '20: f19 0-20',
    '20: f18 20-39',
  ]);
});

test('arrow keys lead to the widest callee, the next box in the row, and the caller', () => {
  const graph = new FlameGraph(layOut(treeOf(ROWS, 'all', 'wall')));
  let [box] = graph.rowBoxes(VIEW, 1);
  const names = ['callee', 'right', 'callee', 'left', 'caller', 'left'].map((direction) => {
    box = neighbour(graph, VIEW, box, direction);
    return box && graph.paths.frameAt(box.path).name;
  });
  assert.deepEqual(names, ['parse', 'write', 'flush', 'scan', 'parse', undefined]);
});

test('a crowd of thin paths fills its share of pixels, with at most a box for each', () => {
  const thin = Array.from({ length: 50_000 }, (_, i) => ({ stack: ['main', `f${i}`], ms: 1 }));
  const layout = layOut(treeOf([...thin, { stack: ['main'], ms: 50_000 }]));
  const boxes = new FlameGraph(layout).rowBoxes({ ...VIEW, width: 1000 }, 2);
  assert.deepEqual(
    boxes.map(({ left, right }) => [left, right]),
    Array.from({ length: 500 }, (_, x) => [x, x + 1]),
  );
});

test('at any width a box has whole edges, inside its parent and clear of its neighbour', () => {
  let seed = 1;
  const random = (limit) => {
    seed = (seed * 48271) % 2147483647;
    return seed % limit;
  };
  const rows = Array.from({ length: 500 }, () => ({
    stack: Array.from({ length: 1 + random(6) }, () => `f${random(4)}`),
    ms: 1 + random(50),
  }));
  const layout = layOut(treeOf(rows));
  const { paths, totalNs } = layout.tree;
  for (const width of [7, 333, 1281, 3841]) {
    const boxes = visibleBoxes(layout, { ...VIEW, width });
    const byPath = new Map(boxes.map((box) => [box.path, box]));
    boxes.slice(1).forEach((box, before) => {
      const parent = byPath.get(paths.parent(box.path));
      assert.ok(Number.isInteger(box.left) && Number.isInteger(box.right));
      assert.ok(box.left >= parent.left && box.right <= parent.right);
      assert.ok(box.top > boxes[before].top || box.left >= boxes[before].right);
      assert.ok(Math.abs(box.right - box.left - (width * totalNs[box.path]) / totalNs[0]) <= 1);
    });
  }
});

test('a stack 100,000 deep is laid out, and only the rows in view become boxes', () => {
  const layout = layOut(treeOf([{ stack: [...Array(99_999).fill('f'), 'leaf'], ms: 1 }]));
  assert.equal(new FlameGraph(layout).rows, 100_001);
  const view = { ...VIEW, height: 40, scroll: 99_999 * 20 };
  assert.deepEqual(picture(layout, view), ['0: f 0-100', '20: leaf 0-100']);
});

test('a label is cut between characters, and a huge one is never measured whole', () => {
  const measure = (text) => {
    assert.ok(text.length <= 55);
    return text.length * 10;
  };
  assert.equal(fitName('parse', 50, measure), 'parse');
  assert.equal(fitName('parser', 50, measure), 'pars…');
  assert.equal(fitName('parser', 20, measure), '');
  assert.equal(fitName('Parser.read', 110, measure), 'Parser.read');
  assert.equal(fitName('Parser.read', 100, measure), '.read');
  assert.equal(fitName('(waiting: gil)', 100, measure), '(gil)');
  assert.equal(fitName('libc.so.6+0x10', 80, measure), 'libc.so…');
  assert.equal(fitName('abc😀def', 50, measure), 'abc…');
  assert.equal(fitName('x'.repeat(10_000), 100, measure), 'xxxxxxxxx…');
});
