import assert from 'node:assert/strict';
import { test } from 'node:test';
import { buildFlameTree } from '../../clients/canvas/src/model/flame-tree';
import { signatureParts } from '../../clients/canvas/src/model/signature';
import { filterTypes, listTypes } from '../../clients/canvas/src/model/type-list';
import { recordingOf } from './support/model.mjs';
import { MS, StreamWriter } from './support/stream.mjs';

const rowsOf = (recording, order = 'selfNs', clock = 'cpu') =>
  listTypes(buildFlameTree(recording, 'all', clock), order);
const textOf = ({ typed, frame }) =>
  signatureParts(typed, frame.name)
    .map((part) => part.text)
    .join('');
const signatureOf = (typed) =>
  textOf(rowsOf(recordingOf(new StreamWriter().types([{ name: 'f', ...typed }])))[0]);

test('a signature has every kind of parameter and result', () => {
  const parameters = ['a', 'b', 'rest', 'key', 'options'].map((name, kind) => ({ name, kind }));
  assert.equal(signatureOf({ parameters }), 'f(a, /, b, *rest, key, **options)');
  assert.equal(
    signatureOf({ parameters: [{ name: 'k', kind: 3, types: { int: 1, 'm.A::B': 2 } }] }),
    'f(*, k: m.A.B | int)',
  );
  const [yields, returns] = [{ int: 1 }, { None: 1 }];
  assert.equal(signatureOf({ kind: 1, yields, returns }), 'f() -> Generator[int, Any, None]');
  assert.equal(signatureOf({ kind: 2, returns }), 'async f() -> None');
  assert.equal(signatureOf({ kind: 3, yields }), 'async f() -> AsyncGenerator[int, Any]');
});

test('counts add up over batches and module names, and an empty list is no second type', () => {
  const stream = new StreamWriter();
  const recording = recordingOf(
    stream.types([
      { name: 'f', returns: { str: 2, int: 1 } },
      { name: 'g', returns: { 'list[Never]': 5, 'list[int]': 1 } },
    ]),
    stream.types([{ name: 'f', module: '__main__', returns: { int: 2 }, sampled: true }]),
  );
  assert.deepEqual(
    rowsOf(recording).map((row) => [textOf(row), row.calls, row.mixed, row.typed.sampled]),
    [
      ['f() -> int | str', 2, true, true],
      ['g() -> list[int]', 1, false, false],
    ],
  );
});

test('rows go by time, count recursion once, and can be searched', () => {
  const stream = new StreamWriter();
  const recording = recordingOf(
    stream.batch([
      { stack: ['main', 'walk', 'leaf'], ms: 30 },
      { stack: ['main', 'walk', 'walk'], ms: 20 },
      { stack: ['main', 'leaf'], ms: 5 },
      { stack: ['main'], ms: 100, state: 'sleep' },
    ]),
    stream.types([
      { name: 'main' },
      { name: 'walk', returns: { Node: 1, None: 1 } },
      { name: 'leaf' },
      { name: 'unsampled', calls: 9 },
    ]),
  );
  const times = (...how) =>
    rowsOf(recording, ...how).map(
      (row) => `${row.frame.name} ${row.selfNs / MS} ${row.totalNs / MS}`,
    );
  assert.deepEqual(times(), ['leaf 35 35', 'walk 20 50', 'main 0 55', 'unsampled 0 0']);
  assert.equal(times('selfNs', 'wall')[0], 'main 100 155');
  assert.equal(times('calls')[0], 'unsampled 0 0');
  const found = (...how) => filterTypes(rowsOf(recording), ...how).map((row) => row.frame.name);
  assert.deepEqual(found('LE', false), ['leaf', 'unsampled']);
  assert.deepEqual(found('type: node', false), ['walk']);
  assert.deepEqual(found('', true), ['walk']);
});

test('types that refer to nothing are refused', () => {
  for (const [column, value] of [
    ['function', 1],
    ['slot', 0],
    ['slot', -5],
  ]) {
    const batch = new StreamWriter().types([{ name: 'f' }]);
    batch.types[column] = [value];
    assert.throws(() => recordingOf(batch), /does not define/);
  }
});
