// Stubs accept what the source allows, beyond the calls that were seen.
import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { StreamWriter, wickFile } from '../client/support/stream.mjs';
import { PYTHON } from './support/cli.mjs';
import { run, runWickOk, tempDir } from './support/processes.mjs';

const SOURCES = {
  'app/__init__.py': 'from .core import *\nfrom . import listed\nVERSION = 1\n',
  'app/listed.py': `__all__ = ["shown", "_private"]
__all__ += ("later",)
def shown(n): return n
def unlisted(n): return n
def _private(): pass
def later(): pass
`,
  'app/core.py': `import functools, os.path, json as codec
from typing import Any, AnyStr, Generic, ParamSpec, TypeVar
T = TypeVar("T")
Out = TypeVar("Out", covariant=True)
P = ParamSpec("P")
first, (second, *rest) = third = 1, (2, 3)
annotated: int = 1
try: import absent
except ImportError: fallback = None
if first:
    def conditional(): pass
def never():
    global late
    local = late = 1
class Unused: pass
def version(info): return info
def defaults(a=None, b=0, c="", d=(), e=-1.5): pass
@functools.lru_cache(maxsize=2)
def cached(n): return n
@functools.singledispatch
def dispatched(n): return n
def rewrapped(n): return n
rewrapped = functools.cache(rewrapped)
class Box(Generic[T]):
    def __init__(self, value): pass
    @functools.cache
    def size(self): return 1
    class Lid(Generic[T, Out]):
        def open(self): return 1
class Table(dict[AnyStr, list[T]]):
    def size(self): return 1
class Hook(Generic[P, T]):
    def size(self): return 1
`,
  'main.py': `import sys
from app import *
version(sys.version_info), version(sys.flags), version(sys.float_info)
defaults(1, "b", 1, [1], "e"), cached(1), dispatched(1), rewrapped(1)
Box(1).size(), Box.Lid().open(), Table().size(), Hook().size()
listed.shown(1), listed.unlisted(1)
`,
};

// Each line that mypy must reject says so.
const USE = `import sys
from app import *
from app.listed import *
import app.listed
version(sys.version_info).major
defaults(None, 0, "", (), -1.5)
defaults("a")  # rejected
cached.cache_clear(); cached.cache_info().hits; rewrapped.cache_clear()
cached(1).upper()  # rejected
dispatched.register(str)
box = Box(1)
box.size.cache_clear()
Box("a")  # rejected
boxes: Box[int] = Box[int](1)
lid = Box.Lid()
narrow: Box.Lid[int, int]
wide: Box.Lid[int, object] = narrow
table: Table[str, int] = Table()
hook: Hook[[int], str]
wrong: Box[int, int]  # rejected
never(), conditional(), Unused(), os, codec, first, second, rest, third, annotated, fallback, late
unused: Unused
print(VERSION, shown(1), later(), _private(), app.listed.unlisted(1))
app.listed.shown("a")  # rejected
unlisted(1)  # rejected
local  # rejected
`;

test('stubs and their sources', async (t) => {
  const cache = tempDir(t);
  const mypy = async (cwd, ...args) =>
    (await run('mypy', ['--cache-dir', cache, '--strict', ...args], { cwd })).stdout;

  await t.test('keep defaults, wrappers, type parameters and uncalled names', async () => {
    const [cwd, stubs] = [tempDir(t), tempDir(t)];
    for (const [path, text] of Object.entries(SOURCES)) {
      mkdirSync(dirname(join(cwd, path)), { recursive: true });
      writeFileSync(join(cwd, path), text);
    }
    await runWickOk(['record', '--types=all', '-o', 'job.wick', PYTHON, 'main.py'], { cwd });
    await runWickOk(['types', 'job.wick', '--stubs', stubs], { cwd });
    writeFileSync(join(stubs, 'use.py'), USE);
    const report = await mypy(stubs, '.');
    assert.deepEqual(
      report.match(/^\S+(?=: error)/gm),
      USE.split('\n').flatMap((line, i) => (line.endsWith('rejected') ? [`use.py:${i + 1}`] : [])),
      report,
    );
  });

  await t.test('name no class of the standard library that is not a type', async () => {
    const cwd = tempDir(t);
    const script = fileURLToPath(new URL('support/standard_classes.py', import.meta.url));
    const classes = JSON.parse((await run(PYTHON, ['-I', script])).stdout);
    assert.ok(classes.includes('sys.flags'));
    const functions = classes.map((type, i) => ({ name: `f${i}`, returns: { [type]: 1 } }));
    writeFileSync(join(cwd, 'all.wick'), wickFile(new StreamWriter().types(functions)));
    await runWickOk(['types', 'all.wick', '--stubs', '.'], { cwd });
    // The setting that excuses other libraries must not be what makes this pass.
    const stub = join(cwd, 'job.pyi');
    writeFileSync(stub, readFileSync(stub, 'utf8').replace(/.*disable-error-code.*/, ''));
    assert.match(await mypy(cwd, 'job.pyi'), /^Success/);
  });
});
