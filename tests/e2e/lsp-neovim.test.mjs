// `wick lsp` in a real editor.
import assert from 'node:assert/strict';
import { copyFileSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { PYTHON } from './support/cli.mjs';
import {
  ROOT,
  run,
  runWickOk,
  tempDir,
  WICK,
  wickJson,
  workloadPath,
} from './support/processes.mjs';
import { CACHE } from './support/programs.mjs';
import { TIMEOUT_MS } from './support/until.mjs';

const NEOVIM = join(CACHE, 'nvim0.12/bin/nvim');
const skip = !existsSync(NEOVIM) && 'Neovim is not installed; run `make neovim`';

const TYPED_LINES = [
  'def __init__(self, x«: int», y«: int»)« -> None»:',
  'def add(a«: int», b«: int»)« -> int»:',
  'def scale(value«: float», factor«: float»)« -> float»:',
  'def label(prefix«: str», n«: int»)« -> str»:',
  'def discard(value«: None»)« -> None»:',
  'def total(numbers«: list[int]»)« -> int»:',
  'def prices(name«: str», price«: float»)« -> dict[str, float]»:',
  'def lookup(table«: dict[str, float]», key«: str»)« -> float»:',
  'def shift(point«: Point», dx«: int»)« -> Point»:',
  'def count_up(n«: int»)« -> Generator[int, Any, None]»:',
  'async def fetch(key«: str»)« -> int»:',
  'def rare(value«: int | str»)« -> int | str»:',
  'def main()« -> None»:',
];

// The workload's clock becomes a count of rounds, so that any machine reaches the rare call.
const ROUNDS = 200;
const DRIVER = `
import itertools, runpy, sys, time
time.monotonic = itertools.count().__next__
sys.argv = ["shapes.py", "${ROUNDS + 1}"]
runpy.run_path(sys.argv[0], run_name="__main__")`;

const trimmed = ({ lines }, pattern) =>
  lines.filter((line) => pattern.test(line)).map((line) => line.trim());
const TIME_HINT = /« [\d.]+% · [\d.]+ [mu]?s»$/;

test('Neovim draws the hints and lenses of shapes.py, and annotates it', { skip }, async (t) => {
  const cwd = tempDir(t);
  copyFileSync(workloadPath('shapes.py'), join(cwd, 'shapes.py'));
  await runWickOk(['record', '--types=all', '--', PYTHON, '-c', DRIVER], { cwd });
  const script = join(ROOT, 'tests/e2e/fixtures/neovim.lua');
  const words = ['--clean', '-n', '--headless', '-l', script, 'shapes.py', WICK, 'lsp'];
  const env = { PATIENCE_MS: TIMEOUT_MS, XDG_STATE_HOME: cwd, XDG_CACHE_HOME: cwd };
  const neovim = await run(NEOVIM, words, { cwd, env, timeoutMs: 2 * TIMEOUT_MS });
  assert.equal(neovim.status, 0, neovim.stderr);
  const { first, edited, hover, annotated } = JSON.parse(neovim.stdout);

  assert.deepEqual(trimmed(first, /«(:| ->)/), TYPED_LINES);
  const plain = TYPED_LINES.map((line) => line.replace(/«.*?»/g, ''));
  assert.deepEqual(Object.keys(first.above).sort(), [...plain].sort());

  const { functions, cpu } = await wickJson(['report', '--json', 'wick.html'], { cwd });
  for (const [line, title] of Object.entries(first.above)) {
    const name = /def (\w+)/.exec(line)[1].replace('__init__', 'Point.__init__');
    const row = functions.find((each) => each.name === name && each.file.endsWith('shapes.py'));
    const [, total, self, calls] =
      /^[<>]?([\d.]+)% total · <?([\d.]+)% self · ([\d,]+) calls?$/.exec(title);
    for (const [shown, us] of [
      [total, row?.total],
      [self, row?.self],
    ])
      assert.ok(Math.abs(shown - (100 * (us ?? 0)) / cpu) < 0.11, `${line} ${title}`);
    const expected = { main: 1, 'Point.__init__': 1000 * ROUNDS + 1 }[name] ?? 1000 * ROUNDS;
    assert.equal(calls, expected.toLocaleString('en'), line);
  }
  const hot = trimmed(first, TIME_HINT);
  assert.ok(
    hot.some((line) => line.startsWith('total(list(count_up(3)))«')),
    hot.join('\n'),
  );

  const notOfRare = (line) => !/^(def rare|return value«)/.test(line);
  assert.deepEqual(trimmed(edited, /«(:| ->)/), TYPED_LINES.filter(notOfRare));
  assert.deepEqual(trimmed(edited, TIME_HINT), hot.filter(notOfRare));
  assert.deepEqual(Object.keys(edited.above).sort(), plain.filter(notOfRare).sort());

  assert.match(hover, /^def rare\(value: int \| str\) -> int \| str\n/);
  assert.match(hover, /value: int 199,998 times; str 2 times\n/);

  assert.deepEqual(
    trimmed(annotated, /def /),
    TYPED_LINES.map((line) => line.replace(/[«»]/g, '').replaceAll('int | str', '"int | str"')),
  );
  assert.deepEqual(trimmed(annotated, TIME_HINT), hot);
  assert.match((await run('mypy', ['--strict', 'shapes.py'], { cwd })).stdout, /^Success/);
});
