// The options that ask for types, and `wick types`.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { StreamWriter, wickFile } from '../client/support/stream.mjs';
import { assertRefused, PYTHON, report, types } from './support/cli.mjs';
import {
  runWick,
  runWickOk,
  serveWick,
  startWick,
  startWorkload,
  tempDir,
  until,
  workloadPath,
} from './support/processes.mjs';

const named = (json, name) => json.functions.find((each) => each.name === name);
const union = (slot) => slot.map(({ name }) => name.replace('__main__.', '')).join(' | ');

test('a recording holds the types whole, through reports, merging and --thread', async (t) => {
  const [wick, html, merged] = ['a.wick', 'a.html', 'b.wick'].map((name) => join(tempDir(t), name));
  const job = [PYTHON, workloadPath('shapes.py'), 0.2];
  const { stdout } = await runWickOk(['record', '--types=all', '-o', wick, '-o', html, ...job]);
  const truth = JSON.parse(stdout.trimEnd().split('\n').at(-1));
  const json = await types([wick]);
  assert.equal(json.sampled, false);
  for (const [name, expected] of Object.entries(truth.types)) {
    if (name === 'rare') continue;
    const seen = named(json, name);
    const args = Object.fromEntries(seen.arguments.map((each) => [each.name, union(each.types)]));
    assert.deepEqual(
      { kind: seen.kind, args, yields: union(seen.yields), returns: union(seen.returns) },
      { kind: 'function', yields: '', ...expected },
    );
  }
  assert.deepEqual(named(json, 'shift').returns, [{ name: '__main__.Point', count: truth.work }]);
  assert.deepEqual(await types([html]), json);
  await runWickOk(['convert', wick, html, '--thread', 'Main*', '-o', merged]);
  assert.equal(named(await types([merged]), 'add').calls, 2 * truth.work);
});

test('signatures are printed by frequency, with counts, as text', async (t) => {
  const file = join(tempDir(t), 'a.wick');
  const value = { name: 'value', types: { str: 1, int: 1200 } };
  const functions = [
    { name: 'later\x1b[2J', line: 9, kind: 2, raises: 1, sampled: true },
    { name: 'A.rare', line: 2, calls: 1201, parameters: [value], returns: { 'job.A::B': 1201 } },
    { name: 'count', line: 5, kind: 1, yields: { int: 3 }, returns: { None: 1 } },
  ];
  writeFileSync(file, wickFile(new StreamWriter().types(functions)));
  assert.deepEqual((await runWickOk(['types', file])).stdout.split('\n'), [
    '# 3 functions. Sampled: counts are of the calls seen, and a rare type may be missing.',
    '',
    '# /app/job.py',
    'def A.rare(value: int | str) -> job.A.B  # line 2, 1,201 calls',
    '    # value: int 1,200 times; str 1 time',
    'def count() -> Generator[int, Any, None]  # line 5, 1 call',
    'async def later\\x1b[2J()  # line 9, 1 call, 1 raise',
    '',
  ]);
});

test('libraries are left out unless they are asked for', async (t) => {
  const file = join(tempDir(t), 'a.wick');
  const code = 'import json, shlex\ndef own(): json.dumps(shlex.quote("a"))\nown()';
  const seen = async (...options) => {
    await runWickOk(['record', '--types=all', ...options, '-o', file, PYTHON, '-c', code]);
    const json = await types([file]);
    return ['own', 'dumps', 'quote'].filter((name) => named(json, name));
  };
  assert.deepEqual(await seen(), ['own']);
  assert.deepEqual(await seen('--include', 'json', '--include', 'absent'), ['own', 'dumps']);
  assert.deepEqual(await seen('--internal'), ['own', 'dumps', 'quote']);
});

test('plain --types on a running job says that it is sampled', async (t) => {
  const job = await startWorkload(t, 'shapes.py', [600]);
  const file = join(tempDir(t), 'a.wick');
  startWick(t, ['record', '--types', '-p', job.pid, '-o', file]);
  await until(async () => (await runWick(['types', file])).status === 0);
  assert.equal((await types([file])).sampled, true);
});

test('a target that refuses the agent is still sampled, and the status says so', async (t) => {
  const job = await startWorkload(t, 'shapes.py', [600]);
  await serveWick(t, ['attach', '--types', job.pid]);
  const file = join(tempDir(t), 'a.wick');
  const second = await runWick(['record', '--types', '-p', job.pid, '-d', 0.3, '-o', file]);
  assert.match(second.stderr, /^wick: sampling without types: .+\nwick: wrote .+\n$/);
  assert.equal(second.status, 2);
  assert.match((await report([file])).notices.join(), /sampling without types/);
  await assertRefused(['types', file], /holds no types, since --types was refused: ./);
});

test('a recording without types says whether they were asked for', async (t) => {
  const job = await startWorkload(t, 'parked.py');
  const file = join(tempDir(t), 'a.wick');
  const record = ['record', '-p', job.pid, '-d', 0.2, '-o', file];
  await runWick(record);
  await assertRefused(['types', file], /holds no types; record with `wick record --types`/);
  await runWick([...record, '--types']);
  await assertRefused(['types', file], /was recorded with --types, but no types were seen/);
});

test('options that cannot work are refused before anything starts', async () => {
  await assertRefused(['serve', '--types', '--no-inject'], /which --no-inject forbids/);
  await assertRefused(['serve', '--types=some'], /bad --types=some; write --types/);
  await assertRefused(['serve', '--types', 'all'], /write --types=all/);
  await assertRefused(['serve', '--internal'], /add --types/);
  await assertRefused(['serve', '--types', '--include', 'src/shop'], /as it is imported/);
  await assertRefused(['dump', '--types', '1'], /dump does not take --types/);
});
