// What `wick lsp` shows and writes in each language. The languages' own checkers judge the result.
import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { PYTHON } from './support/cli.mjs';
import { JAVAS } from './support/javas.mjs';
import { startServer } from './support/lsp.mjs';
import { ANY_NODE } from './support/nodes.mjs';
import { ROOT, run, runWickOk, serveWick, start, tempDir, until } from './support/processes.mjs';
import { pythons } from './support/pythons.mjs';

function writeFiles(root, files) {
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), text);
  }
}

async function assertSucceeds(cwd, command, ...args) {
  const { status, stdout, stderr } = await run(command, args, { cwd });
  assert.equal(status, 0, stdout + stderr);
}

// Each module is given as it is before the action, with what the action adds in «».
const MODULES = {
  'shop/__init__.py': 'from shop.cart import Cart\n',
  // It is imported by cart.py, whose class it takes.
  'shop/prices.py': `("""Prices.""")«

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from decimal import Decimal
    from shop.cart import Cart»

def price(cart«: "Cart"», rate: float, note«: "str | None" »=« »None, *extra«: int», **named«: "Decimal"»)« -> float»:
    return rate

def kept(a: object, b«: int») -> object:
    return a

def commented(a):  # type: (int) -> int
    return a
`.replaceAll('\n', '\r\n'),
  'shop/cart.py': `import contextlib  # for opened«
from collections.abc import AsyncGenerator, Generator
from typing import Any, TYPE_CHECKING»
from shop import prices«

if TYPE_CHECKING:
    from builtins import list as _builtins_list»

def before(cart«: "Cart"»)« -> None»:
    pass

class Cart:
    def merge(self, other«: "Cart"»)« -> "Cart"»:
        return self

    def list(self, items«: "_builtins_list[int]"»)« -> int»:
        return len(items)

    @classmethod
    def make(cls, /, size«: int»)« -> "Cart"»:
        return cls()

    @staticmethod
    def tax(
        amount«: float»,  # 💶
    )« -> float»:
        return amount

    def __eq__(self, other):
        return True

@contextlib.contextmanager
def opened(cart«: Cart»)« -> Generator[Cart, Any, None]»:
    yield cart

async def ticks(count«: int»)« -> AsyncGenerator[int, Any]»:
    yield count
`,
  'shop/lazy.py': `from __future__ import annotations
import typing

if typing.TYPE_CHECKING:
\timport os«
\tfrom shop.cart import Cart»

def pick(value«: Cart | None», local)« -> Cart | None»:
\treturn value

@typing.overload
def same(value: int) -> int: ...
@typing.overload
def same(value: str) -> str:
\t...
def same(value):
\treturn value
`,
  'shop/bare.py': `#!/usr/bin/env python3
# A licence.

«from collections.abc import Callable
from typing import Any


»# About call.
def call(function«: Callable[..., Any]»)« -> int»:
    return function()
`,
  'main.py': `import decimal
from shop import Cart, bare, cart, lazy, prices

def use(one«: Cart»)« -> None»:
    class Local: pass
    prices.price(one, 1.0, "a", 1, fee=decimal.Decimal(1))
    prices.kept(1, 2), prices.commented(1), bare.call(lambda: 1)
    cart.before(one)
    lazy.same(1)
    one.merge(one).list([1]), Cart.make(1).tax(1.0), one == one
    lazy.pick(one, Local()), lazy.pick(one, Local()), lazy.pick(None, Local())
    with cart.opened(one):
        next(cart.ticks(1).asend(None).__await__(), None)

use(Cart())
`,
};
const before = (text) => text.replace(/«[^»]*»/g, '');
const after = (text) => text.replace(/[«»]/g, '');

test('annotated Python passes mypy, and still runs on the oldest version', async (t) => {
  const root = tempDir(t);
  for (const [name, text] of Object.entries(MODULES)) writeFiles(root, { [name]: before(text) });
  await runWickOk(['record', '--types=all', '--', PYTHON, 'main.py'], { cwd: root });
  const server = await startServer(t, [], { root });

  const one = server.open(join(root, 'shop/prices.py'));
  assert.equal((await one.typedLines()).at(-2), 'def kept(a: object, b«: int») -> object:');
  assert.ok(await one.annotate('    return a'));
  assert.equal(one.text, before(MODULES['shop/prices.py']).replace('b)', 'b: int)'));

  for (const [name, text] of Object.entries(MODULES)) {
    const document = server.open(join(root, name));
    await document.annotate();
    assert.equal(document.text, after(text));
    assert.equal(await document.annotate(), false);
    writeFiles(root, { [name]: document.text });
  }
  await assertSucceeds(root, 'mypy', '--python-version=3.11', 'main.py');
  await assertSucceeds(root, pythons()[0].path, 'main.py');
});

const TYPESCRIPT = `import { Cart, hidden } from './cart';

class Box<T> {
  constructor(public size«: number») {}
  grow(by«: number», note?«: string»)«: Box<any>» {
    return new Box<T>(this.size + by + (note ?? '').length);
  }
}
function weigh(/* 💶 */ cart«: Cart», items«: Array<number | string>», scale = 2)«: number» {
  return cart.count + items.length * scale;
}
function kept(a: unknown, ...rest«: Array<number>»): unknown {
  return [a, rest];
}
const twice = «(»n«: number)»«: number» => n * 2;
function note(table«: Map<any, any>», secret, plain)«: void» {
  table.set(secret, plain.key);
}
async function load(when«: Date | null»)«: Promise<boolean>» {
  return [when].some((each) => each);
}
const typed: (a: number | string) => void = (a) => void a;
const shaped: (a: number) => { a: number } = (a) => ({ a });
type Handler = (a: number | string) => void;
const handler: Handler = (a) => void a;
function either(a: string): string;
function either(a: number): number;
function either(a) {
  return a;
}
class Pair {
  pick(a: string): string;
  pick(a: number): number;
  pick(a) {
    return a;
  }
}
function first<T>(table: Map<T, [number]>, [a, b]«: Array<number>»)«: number» {
  return table.size + a + b;
}
let flag = true;
if (flag) { const flip = (flag«: boolean»)«: boolean» => !flag; flag = flip(flag); }
const tools = { half: async (a«: number»)«: Promise<number>» => a / 2 };

note(new Map(), hidden(), { key: weigh(new Cart(), [twice(1), 'a']) });
`;

// Node's types are sampled within a budget, so a job would take minutes to show all of these.
const OBSERVED = [
  ['constructor', 'Box', { size: 'number' }, 'undefined'],
  ['grow(', 'grow', { by: 'number', note: 'string' }, 'Box'],
  ['weigh(', 'weigh', { cart: 'Cart', items: 'list[number | string]', scale: 'number' }, 'number'],
  ['kept(', 'kept', { a: 'number', '...rest': 'number' }, 'list[number]'],
  ['twice =', 'twice', { n: 'number' }, 'number'],
  ['function note(', 'note', { table: 'Map', secret: 'Secret', plain: 'Object' }, 'undefined'],
  ['load(', 'load', { when: ['Date', 'null'] }, 'boolean'],
  ['.some(', '(anonymous)', { each: 'Date' }, 'Date'],
  ['typed:', 'typed', { a: 'number' }, 'undefined'],
  ['shaped:', 'shaped', { a: 'number' }, 'null'],
  ['handler:', 'handler', { a: 'number' }, 'undefined'],
  ['either(a)', 'either', { a: 'number' }, 'number'],
  ['pick(a)', 'pick', { a: 'number' }, 'number'],
  ['first<', 'first', { table: 'Map', '[a, b]': 'list[number]' }, 'number'],
  ['flip =', 'flip', { flag: 'boolean' }, 'boolean'],
  ['half:', 'half', { a: 'number' }, 'number'],
];

/** The bytes of a .wick file that has those types. */
function recordingOf(file, text) {
  const batches = OBSERVED.map(([part, name, parameters, result], id) => {
    const line = text.split('\n').findIndex((each) => each.includes(part)) + 1;
    const names = Object.keys(parameters);
    const rows = [result, ...Object.values(parameters)].flatMap((types, i) =>
      [types].flat().map((type) => [i - 1, type]),
    );
    const ones = rows.map(() => 1);
    return {
      frames: { name: [name], file: [file], line: [line], language: ['javascript'], category: [1] },
      functions: [
        {
          frame: id + 1,
          module: 'main',
          kind: ['load', 'half'].includes(name) ? 2 : 0,
          lastLine: 0,
          parameters: {
            name: names.map((each) => each.replace('...', '')),
            kind: names.map((each) => (each[0] === '.' ? 2 : 1)),
          },
        },
      ],
      types: {
        function: rows.map(() => id),
        slot: rows.map(([slot]) => slot),
        type: rows.map(([, type]) => type),
        count: ones,
        sampled: ones,
      },
    };
  });
  const lines = [{ format: 'wick', version: 1, originUnixUs: 0 }, ...batches, { complete: true }];
  return gzipSync(lines.map((line) => `${JSON.stringify(line)}\n`).join(''));
}

test('annotated TypeScript passes tsc', async (t) => {
  const root = tempDir(t);
  const path = join(root, 'main.ts');
  writeFiles(root, {
    'main.ts': before(TYPESCRIPT),
    'cart.ts':
      'export class Cart { count = 1; }\nclass Secret {}\nexport const hidden = () => new Secret();\n',
    'types.wick': recordingOf(path, TYPESCRIPT),
  });
  const document = (await startServer(t, ['types.wick'], { cwd: root })).open(path);
  assert.equal(
    (await document.typedLines())[5],
    'function note(table«: Map», secret«: Secret», plain«: Object»)«: undefined» {',
  );
  await document.annotate();
  assert.equal(document.text, after(TYPESCRIPT));
  assert.equal(await document.annotate(), false);
  writeFiles(root, { 'main.ts': document.text });
  const options = '--noEmit --strict --noImplicitAny false --skipLibCheck --lib es2022'.split(' ');
  await assertSucceeds(root, join(ROOT, 'tests/node_modules/.bin/tsc'), ...options, 'main.ts');
});

test("a Node job's hints go to its TypeScript through a source map", {
  skip: ANY_NODE.skip,
}, async (t) => {
  const root = tempDir(t);
  const loop = 'for (let i = 0; i < rounds; i++) state = (state * 31 + i) | 0;';
  const text = `interface Unused {
  field: number;
}
let state = 1;
function scramble(rounds«: number»)«: number» {
  ${loop}
  return state;
}
scramble(1);
setInterval(() => scramble(3e6), 20);
`;
  writeFiles(root, { 'job.ts': before(text) });
  await assertSucceeds(root, 'esbuild', 'job.ts', '--sourcemap', '--outdir=out');
  const wick = await serveWick(t, ['run', '--types', '--', ANY_NODE.path, 'out/job.js'], {
    cwd: root,
  });
  const document = (await startServer(t, [wick.controlUrl])).open(join(root, 'job.ts'));
  await until(async () => (await document.hotLines()).some((line) => line.text === loop));
  await until(async () => (await document.typedLines()).includes(text.split('\n')[4]));
  await document.annotate('scramble(');
  assert.equal(document.text, after(text));
});

test('a stale source map gives no times to a function that has moved', {
  skip: ANY_NODE.skip,
}, async (t) => {
  const root = tempDir(t);
  const loop = 'for (let i = 0; i < 3e6; i++) state = (state * 31 + i) | 0;';
  const text = `let state = 1;
function stayed() {
  ${loop}
}
«state++;
»function moved() {
  ${loop}
}
setInterval(() => [moved(), stayed()], 20);
`;
  writeFiles(root, { 'job.ts': before(text) });
  await assertSucceeds(root, 'esbuild', 'job.ts', '--sourcemap', '--outdir=out');
  writeFiles(root, { 'job.ts': after(text) });
  const wick = await serveWick(t, ['run', '--', ANY_NODE.path, 'out/job.js'], { cwd: root });
  const document = (await startServer(t, [wick.controlUrl])).open(join(root, 'job.ts'));
  const hot = await until(async () => {
    const lines = (await document.hotLines()).map((line) => line.text);
    return lines.includes(loop) && lines;
  });
  assert.ok(!hot.includes('function moved() {'), hot.join('\n'));
});

const JAVA = `package shop;

public class Spin {
    static long sink;

    static void spin(Object tag,
                     long rounds) {
        // A comment comes first.
        for (long i = 0; i < rounds; i++) sink = sink * 31 + i;
    }

    public static void main(String[] args) {
        System.out.println("ready");
        while (true) spin("a", 1000000);
    }
}
`;

test('Java is found by the end of its path', {
  skip: !JAVAS.length && 'there is no JDK',
}, async (t) => {
  const root = tempDir(t);
  const name = 'src/shop/Spin.java';
  writeFiles(root, { [name]: JAVA });
  await assertSucceeds(
    root,
    JAVAS[0].tool('javac'),
    '-J-XX:TieredStopAtLevel=1',
    '-g',
    '-d',
    'out',
    name,
  );
  const job = start(t, JAVAS[0].java, ['-cp', 'out', 'shop.Spin'], {
    cwd: root,
    endWith: 'SIGTERM',
  });
  await job.waitFor('stdout', /ready/);
  const document = (await startServer(t, ['-p', job.pid, '--types'])).open(join(root, name));
  await until(async () => (await document.hotLines()).some(({ text }) => text.startsWith('for (')));
  await until(async () => (await document.typedLines()).length);
  assert.deepEqual(Object.keys(await document.lenses()), [
    'static void spin(Object tag,',
    'public static void main(String[] args) {',
  ]);
  assert.match(
    (await document.typedLines())[0],
    /^static void spin\(Object tag,«.*String tag, long rounds\)»$/,
  );
  assert.equal(await document.annotate(), false);
});
