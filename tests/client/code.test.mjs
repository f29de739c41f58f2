import assert from 'node:assert/strict';
import { test } from 'node:test';
import { decodeCode } from '../../clients/canvas/src/decode/code';
import { planBlocks } from '../../clients/canvas/src/layout/block-picture';
import { fitted, overlaps } from '../../clients/canvas/src/layout/camera';
import { layOutNodes } from '../../clients/canvas/src/layout/node-layout';
import { planNodes } from '../../clients/canvas/src/layout/node-picture';
import { counterpart, distinctName } from '../../clients/canvas/src/model/benchmarks';
import { PhaseGraph } from '../../clients/canvas/src/model/code-graph';
import { marksOf } from '../../clients/canvas/src/model/code-links';
import { sourceRows, stretchesOf } from '../../clients/canvas/src/model/code-source';

function codeOf(members) {
  const name = { function: 'f', file: '', line: 0, language: 'javascript', title: '' };
  const sources = [{ function: 'f', file: '', firstLine: 1 }];
  return decodeCode({
    ...name,
    instructionSet: '',
    addressRadix: 16,
    notices: [],
    sources,
    origins: [],
    phases: [],
    ...members,
  });
}

function phaseOf(nodes, edges = [], blocks = [], kind = 'graph') {
  const graph = {
    nodes: nodes.map((node, id) => ({ id, label: 'n', ...node })),
    edges: edges.map(([from, to, kind = 'value']) => ({ from, to, kind })),
    blocks,
  };
  return { name: 'phase', kind, graph };
}

function pictureOf(plan, phase) {
  const graph = new PhaseGraph(codeOf({ phases: [phase] }).phases[0]);
  const sizeOf = ({ id }) => ({ width: 60 + 20 * (id % 3), height: 24 + 30 * (id % 2) });
  const { request, picture } = plan(graph, [...graph.phase.nodes.keys()], sizeOf);
  return picture(layOutNodes(request));
}

function assertApart(boxes) {
  for (const [i, box] of boxes.entries()) {
    assert.ok(Number.isFinite(box.x + box.y));
    assert.equal(
      boxes.slice(i + 1).find((other) => overlaps(box, other)),
      undefined,
    );
  }
}

test('a pick follows origins in both directions, and a call stands for what was inlined', () => {
  const code = codeOf({
    places: [{ line: 1 }, { line: 2 }, { line: 7, caller: 1 }].map((place) => ({
      source: 0,
      ...place,
    })),
    origins: [-1, -1, 1, 2, 1],
    phases: [
      phaseOf([
        { key: 0, place: 0 },
        { key: 1, place: 2 },
      ]),
      phaseOf(
        [
          { key: 0, place: 0 },
          { key: 4, place: 2 },
          { key: 2, place: 2 },
        ],
        [
          [0, 2],
          [1, 2],
        ],
      ),
    ],
    instructions: [
      { key: 0, place: 0 },
      { key: 3, place: 2 },
    ].map((each, address) => ({ address, text: 'nop', ...each })),
  });
  const marks = (phase, pick) => {
    const { places, nodes, instructions } = marksOf(code, code.phases[phase], pick);
    return [places, nodes, instructions].map((set) => [...set].sort().join(''));
  };
  assert.deepEqual(marks(1, 'node-0,1'), ['2', '12', '1']);
  assert.deepEqual(marks(0, 'node-1,1'), ['2', '1', '1']);
  assert.deepEqual(marks(0, 'line-0,2'), ['12', '1', '1']);
  // Node 1 has no instruction of its own, so it was folded into its use.
  assert.deepEqual(marks(1, 'instruction-1,1'), ['2', '12', '1']);
  for (const stale of ['node-9,9', 'instruction-7,99999999999', 'place-9', 'nonsense'])
    assert.deepEqual(marks(0, stale), ['', '', ''], stale);
});

test('a view with an index that leads nowhere is refused', () => {
  for (const members of [
    { phases: [phaseOf([{}], [[0, 1]])] },
    { instructions: [{ address: 0, text: 'jmp', targets: [1] }] },
    { places: [{ source: 0, line: 1, caller: 0 }] },
  ])
    assert.throws(() => codeOf(members), /damaged/);
});

test('no boxes overlap and only loops point up, in a graph of several bands', () => {
  const nodes = Array(402).fill({});
  const diamonds = [...Array(133).keys()].flatMap((i) =>
    [
      [0, 1],
      [0, 2],
      [1, 3],
      [2, 3],
    ].map((ends) => ends.map((end) => 3 * i + end)),
  );
  const edges = [...diamonds, [399, 0], [5, 5]].map((ends) => [...ends, 'jump']);
  const { boxes, wires } = pictureOf(
    planNodes,
    phaseOf(nodes, [[400, 0, 'next'], ...edges], [], 'cfg'),
  );
  assertApart([...boxes.values()]);
  const upward = wires.filter(({ from, to }) => boxes.get(to).y < boxes.get(from).y);
  assert.deepEqual(
    upward.map(({ from, to }) => [from, to]),
    [[399, 0]],
  );
  assert.ok(wires.every(({ bounds }) => Number.isFinite(bounds.width + bounds.height)));
});

test('nodes that have blocks stand in them, in their order', () => {
  const blocks = [[1], [1, 2], []].map((successors, i) => ({ label: `B${i}`, successors }));
  const nodes = [0, 0, 1, 1, 1, undefined].map((block) => ({ block }));
  const picture = pictureOf(
    planBlocks,
    phaseOf(
      nodes,
      [
        [0, 1],
        [1, 3],
      ],
      blocks,
    ),
  );
  const boxes = [...picture.boxes.values()];
  assertApart(boxes);
  assertApart(picture.blocks);
  assert.deepEqual(
    boxes.map((box) => picture.blocks.find((block) => overlaps(block, box)).block.label),
    ['B0', 'B0', 'B1', 'B1', 'B1', 'in no block'],
  );
  assert.ok(boxes.slice(1, 5).every(({ y }, i) => y > boxes[i].y));
  assert.equal(picture.wires.filter(({ kind }) => kind === 'control').length, 3);
});

test('a minified function is shown whole, with each place on its own text', () => {
  const names = [...Array(900).keys()].map((i) => `v${i}`);
  const text = `(){\r\n${names.join('+')}\n}`;
  const places = names.map((name) => {
    const start = text.search(new RegExp(`\\b${name}\\b`));
    return { source: 0, line: 2, start, end: start + name.length };
  });
  const heat = { samples: 1, cpuNs: 1, wallNs: 1 };
  const code = codeOf({
    sources: [{ function: 'f', file: '', firstLine: 1, text }],
    places,
    lines: [{ source: 0, line: 2, heat }],
  });
  const rows = sourceRows(code).filter(({ line }) => line === 2);
  const stretches = rows.flatMap((row) => stretchesOf(code, row));
  assert.equal(stretches.map(({ text }) => text).join(''), names.join('+'));
  assert.deepEqual(
    stretches.filter(({ places }) => places.length).map(({ text, places }) => [text, places]),
    names.map((name, i) => [name, [i]]),
  );
  assert.deepEqual(
    rows.filter((row) => row.heat),
    [rows[0]],
  );
});

test('a fitted graph starts below its buttons', () => {
  const { y, scale } = fitted({ x: 0, y: 0, width: 10, height: 900 }, { width: 500, height: 500 });
  assert.ok(-y * scale > 36);
});

test('a benchmark is compared with its own earlier run, or with none', () => {
  const runAt = (path, runtime = 'CPython') => ({ name: 'run.py', path, runtime, unit: 'ms' });
  const before = [runAt('a/run.py'), runAt('b/run.py'), runAt('b/run.py', 'PyPy')];
  const after = [runAt('b/run.py', 'PyPy'), runAt('b/run.py'), runAt('c/run.py')];
  assert.deepEqual(
    after.map((run) => before.indexOf(counterpart(run, after, before))),
    [2, 1, -1],
  );
  assert.equal(distinctName(before[1], before), 'b/run.py');
  assert.equal(distinctName(before[1], before.slice(1)), 'run.py');
});
