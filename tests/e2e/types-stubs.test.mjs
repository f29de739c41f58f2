// `wick types --stubs`, judged by mypy.
import assert from 'node:assert/strict';
import {
  appendFileSync,
  copyFileSync,
  cpSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { StreamWriter, wickFile } from '../client/support/stream.mjs';
import { PYTHON } from './support/cli.mjs';
import { run, runWickOk, tempDir, workloadPath } from './support/processes.mjs';

const STORE = workloadPath('store');

const CART = `
class Cart(Any):
    class Line(Any):
        def describe(self) -> str: ...
    def __init__(self, owner: str) -> None: ...
    def __len__(self) -> int: ...
    def add(self, item: _shop_cart_Item | _shop_stock_items_Item, count: int = ..., *, note: None | str = ...) -> None: ...
    def list(self) -> _builtins_list[int]: ...
    def first_line(self) -> Cart.Line: ...
    def Item(self) -> _shop_cart_Item: ...
    @property
    def owner(self) -> str: ...
    @owner.setter
    def owner(self, name: str) -> None: ...
    @property
    def size(self) -> int: ...
    @size.setter
    def size(self, value: Any) -> None: ...
    @cached_property
    def weight(self) -> float: ...
    @classmethod
    def empty(cls) -> Cart: ...
    @staticmethod
    def tax(amount: Decimal) -> Decimal: ...

def every_kind(a: int, /, b: str, *rest: float, key: bytes, other: None = ..., **options: str) -> int: ...
def keywords(*, width: int, height: int = ...) -> int: ...
def tolerant(value: _builtins_list[int] | None) -> None: ...
def faked(service: Any, services: _builtins_list[Any], local: Any, callback: Callable[..., Any]) -> int: ...
def foreign(stream: StringIO, table: OrderedDict, keys: KeysView[Any], kind: type[Receipt], pair: tuple[int, str], nothing: tuple[()]) -> None: ...
def numbers(n: int) -> Generator[int, Any, str]: ...
def opened(name: str) -> AbstractContextManager[str]: ...
def ticks() -> AsyncGenerator[float, Any]: ...
async def fetch(key: str) -> int: ...

class Item(Any): ...

def __getattr__(name: str) -> Any: ...
contextlib: Any
functools: Any
LIMIT: Any
Refused: Any
never_called: Any
`;

function filesUnder(directory) {
  return readdirSync(directory, { withFileTypes: true })
    .flatMap((entry) =>
      entry.isDirectory()
        ? filesUnder(join(directory, entry.name)).map((name) => `${entry.name}/${name}`)
        : [entry.name],
    )
    .sort();
}

test('stubs', async (t) => {
  const cache = tempDir(t);
  const mypy = async (cwd, ...args) => {
    const { stdout, stderr } = await run('mypy', ['--cache-dir', cache, ...args], { cwd });
    return stdout + stderr;
  };
  const recording = join(tempDir(t), 'store.wick');
  await runWickOk(['record', '--types=all', '-o', recording, PYTHON, '-B', join(STORE, 'main.py')]);
  const write = (stubs, cwd = STORE) => runWickOk(['types', recording, '--stubs', stubs], { cwd });

  await t.test(
    'declare what was seen, accept the job itself, and reject a wrong call',
    async () => {
      const stubs = tempDir(t);
      await write(stubs);
      assert.deepEqual(filesUnder(stubs), [
        'main.pyi',
        'shop/__init__.pyi',
        'shop/cart.pyi',
        'shop/stock/__init__.pyi',
        'shop/stock/items.pyi',
      ]);
      const cart = readFileSync(join(stubs, 'shop/cart.pyi'), 'utf8');
      assert.equal(cart.slice(cart.indexOf('\nclass ')), CART);
      assert.match(await mypy(stubs, '--strict', '.'), /^Success: no issues found in 5 /);

      rmSync(join(stubs, 'main.pyi'));
      copyFileSync(join(STORE, 'main.py'), join(stubs, 'main.py'));
      appendFileSync(join(stubs, 'main.py'), 'from shop import Cart\nCart(5)\n');
      const errors = (await mypy(stubs, '--check-untyped-defs', 'main.py')).match(/error: .*/g);
      assert.equal(errors.length, 1, errors.join('\n'));
      assert.match(errors[0], /"Cart" has incompatible type "int"; expected "str"/);
    },
  );

  await t.test('find the sources in a checkout at another path', async () => {
    const [checkout, stubs] = [tempDir(t), tempDir(t)];
    cpSync(STORE, checkout, { recursive: true });
    await runWickOk(['types', recording, '--stubs', stubs, '--source-root', checkout]);
    assert.ok(readFileSync(join(stubs, 'shop/cart.pyi'), 'utf8').endsWith(CART));
  });

  await t.test('without the sources, guess nothing that could reject good code', async () => {
    const stubs = tempDir(t);
    assert.match((await write(stubs, stubs)).stderr, /give --source-root DIR/);
    const cart = readFileSync(join(stubs, 'shop/cart.pyi'), 'utf8');
    assert.match(cart, /def keywords\(\*, width: int = \.\.\., height: int = \.\.\.\)/);
    assert.match(cart, /@classmethod\n +def empty\(cls\)/);
    assert.match(cart, /@staticmethod\n +def tax\(/);
    assert.doesNotMatch(cart, /def (owner|size|weight)\(/);
    assert.match(await mypy(stubs, '--strict', '.'), /^Success/);
  });

  await t.test('replace their own files, and keep those of people', async () => {
    const stubs = tempDir(t);
    await write(stubs, stubs);
    writeFileSync(join(stubs, 'main.pyi'), 'def mine() -> None: ...\n');
    appendFileSync(join(stubs, 'shop/stock/items.pyi'), 'EDITED: int\n');
    const { stderr } = await write(stubs);
    assert.equal(stderr.match(/kept .*(main|items)\.pyi, which was written or edited/g).length, 2);
    assert.equal(readFileSync(join(stubs, 'main.pyi'), 'utf8'), 'def mine() -> None: ...\n');
    assert.match(readFileSync(join(stubs, 'shop/stock/items.pyi'), 'utf8'), /EDITED/);
    assert.match(readFileSync(join(stubs, 'shop/cart.pyi'), 'utf8'), /def owner/);
    assert.match(await mypy(stubs, '--strict', '.'), /^Success/);
  });

  await t.test('take neither a path nor code from a name', async () => {
    const directory = tempDir(t);
    const odd = 'x\nimport evil';
    const oddTypes = [
      odd,
      `${odd}.A`,
      `m.${odd}`,
      'm.class',
      'list[int',
      'list[int]]',
      'dict[int]',
      'int[int]',
      'tuple[int, int, ...]',
      `${'list['.repeat(10000)}int${']'.repeat(10000)}`,
    ];
    const functions = [
      ...['../evil', `${directory}/evil`, 'a..b', '', odd].map((module) => ({ name: 'f', module })),
      { name: 'f', module: '__main__', file: '/app/...py' },
      { name: 'evil', file: '<string>' },
      { name: odd },
      { name: 'pass' },
      { name: 'g', parameters: [{ name: odd }] },
      { name: 'h', parameters: [{ name: 'a' }, { name: 'a' }] },
      ...oddTypes.map((type, i) => ({ name: `kept${i}`, returns: { [type]: 1 } })),
      { name: 'Any', returns: { 'absent.Any': 1 } },
    ];
    writeFileSync(join(directory, 'odd.wick'), wickFile(new StreamWriter().types(functions)));
    await runWickOk(['types', 'odd.wick', '--stubs', 'a/b'], { cwd: directory });
    assert.deepEqual(filesUnder(directory), ['a/b/job.pyi', 'odd.wick']);
    const text = readFileSync(join(directory, 'a/b/job.pyi'), 'utf8');
    assert.doesNotMatch(text, /evil/);
    assert.equal(text.match(/^def kept\d\(\) -> _typing_Any: \.\.\.$/gm).length, oddTypes.length);
    assert.match(await mypy(join(directory, 'a/b'), '--strict', '.'), /^Success/);
  });
});
