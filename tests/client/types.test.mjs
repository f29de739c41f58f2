import assert from 'node:assert/strict';
import { test } from 'node:test';
import { signatureParts } from '../../clients/canvas/src/model/signature';
import { splitSource, withHints } from '../../clients/canvas/src/model/source';
import { filterTypes } from '../../clients/canvas/src/model/type-list';
import { recordingOf, sceneOf } from './support/model.mjs';
import { MS, StreamWriter } from './support/stream.mjs';

const rowsOf = (recording, order = 'selfNs', clock = 'cpu') =>
  sceneOf(recording, { view: 'types', typeOrder: order, clock }).types.all;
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

test('each language has its own notation', () => {
  const rest = { name: 'rest', kind: 2, types: { 'list[number | list]': 2, 'list[Never]': 1 } };
  assert.equal(
    signatureOf({
      language: 'javascript',
      kind: 2,
      parameters: [{ name: 'a', types: { Anything: 1 } }, rest],
      returns: { 'list[Any]': 1 },
    }),
    'async function f(a: Anything, ...rest: Array<Array<number | Array>>): Promise<Array<unknown>>',
  );
  const parameters = [
    { name: 'text', types: { 'java.lang.String': 2, null: 1 } },
    { name: 'unseen' },
  ];
  assert.equal(
    signatureOf({ language: 'java', parameters, returns: { 'int[]': 1 } }),
    'int[] f(java.lang.String | null text, ? unseen)',
  );
  assert.equal(signatureOf({ language: 'java', name: 'A.<init>' }), 'A.<init>()');
  const declared = {
    kind: 4,
    parameters: [
      { name: 's', types: { 'const char *': 1 } },
      { name: '', types: { 'a::b': 1 } },
    ],
    returns: { int: 1 },
  };
  assert.equal(signatureOf({ language: 'c++', ...declared }), 'int f(const char *s, a::b)');
  assert.equal(signatureOf({ language: 'rust', ...declared }), 'f(s: const char *, a::b) -> int');
});

function hinted(text, typed) {
  const [row] = rowsOf(
    recordingOf(new StreamWriter().types([{ name: 'A.f', returns: { R: 1 }, ...typed }])),
  );
  const lines = withHints(splitSource(text, row.frame.language), [[row.frame, row.typed]]);
  const textOf = ({ role, text }) => (role === 'hint' ? `‹${text}›` : text);
  return lines.map((line) => line.map(textOf).join('')).join('\n');
}

test('types stand beside their parameters, unless the source has changed', () => {
  const parameters = [
    { name: 'a', types: { X: 1 } },
    { name: 'b', types: { Y: 2, Z: 1 } },
  ];
  assert.equal(
    hinted('@cache(a, b)\r\ndef f(a: T[b, b] = ", b)",  # b\r\n      *b):\r\n', { parameters }),
    '@cache(a, b)\ndef f(a‹X›: T[b, b] = ", b)",  # b\n      *b‹Y | Z›)‹→ R›:',
  );
  assert.equal(hinted('def f(a, c): pass', { parameters }), 'def f(a, c): pass');
  assert.equal(
    hinted('const f = (a, /* b */ b) => 1;', { parameters, language: 'javascript' }),
    'const f = (a‹X›, /* b */ b‹Y | Z›)‹→ R› => 1;',
  );
  assert.equal(
    hinted('R f(X a, Y b) {\n  return g();', { parameters, language: 'java', line: 2 }),
    'R f(X a‹X›, Y b‹Y | Z›)‹→ R› {\n  return g();',
  );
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
