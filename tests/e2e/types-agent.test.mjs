// What the agent records, on every interpreter.
import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import {
  run,
  startWorkload,
  tempDir,
  until,
  wickJson,
  workloadPath,
} from './support/processes.mjs';
import { defaultPython, pythons } from './support/pythons.mjs';
import {
  attach,
  launch,
  ONE_OF_EACH,
  startObedient,
  threadsIn,
  typesIn,
} from './support/type-agent.mjs';

const PYTHON = defaultPython().path;
const SIGNATURES = workloadPath('signatures.py');
const each = (names, count) => Object.fromEntries(names.map((name) => [name, count]));
const union = (counts) => Object.keys(counts).sort().join(' | ').replaceAll('__main__.', '');

function assertShapes(types, expected) {
  for (const [name, { args, returns, yields = '', kind = 'function' }] of Object.entries(
    expected,
  )) {
    const seen = types[name];
    assert.ok(seen, `${name} is missing`);
    const seenArgs = Object.entries(seen.args).map(([arg, counts]) => [arg, union(counts)]);
    assert.deepEqual(
      [name, seen.kind, Object.fromEntries(seenArgs), union(seen.returns), union(seen.yields)],
      [name, kind, args, returns, yields],
    );
  }
}

function assertParameters(types) {
  const { every_kind: all, captured } = types;
  assert.deepEqual(
    all.arguments.map(({ name, kind }) => `${name} ${kind}`).join(', '),
    'a positionalOnly, b ordinary, rest variadic, key keywordOnly, other keywordOnly, ' +
      'options variadicKeyword',
  );
  assert.deepEqual(all.args, {
    a: { int: 1000 },
    b: { str: 1000 },
    rest: { float: 1000, bytes: 1000 },
    key: { bool: 1000 },
    other: { None: 1000 },
    options: { str: 1000 },
  });
  assert.deepEqual(captured.args, { outer: { int: 1000 }, plain: { str: 1000 } });
  assert.deepEqual(types['captured.<locals>.inner'].returns, { float: 1000 });
  assert.deepEqual(types['Shop.open'].args, { cls: { 'type[__main__.Shop]': 1 } });
  assert.deepEqual(types['Shop.sell'].args.item, { '__main__.Shop.Item': 1 });
  assert.deepEqual(types.größe.args, { maß: { complex: 1 } });
  for (const name of ['Shop.size', 'Shop.Item.price', 'decorated.<locals>.wrapper']) {
    assert.equal(types[name]?.calls, 1, name);
  }
}

function assertEndings(types) {
  const ending = ({ kind, calls, raises, yields, returns }) => [
    kind,
    calls,
    raises,
    yields,
    returns,
  ];
  assert.deepEqual(ending(types.fails), ['function', 1000, 1000, {}, {}]);
  assert.deepEqual(ending(types.numbers), [
    'generator',
    1000,
    0,
    { int: 1000, str: 1000 },
    { float: 1000 },
  ]);
  assert.deepEqual(ending(types.abandoned), ['generator', 1000, 0, { int: 1000 }, {}]);
  assert.deepEqual(ending(types.waits), ['coroutine', 1, 0, {}, { str: 1 }]);
  assert.deepEqual(ending(types.ticks), ['asyncGenerator', 1, 0, { int: 3 }, { None: 1 }]);
}

function assertValues(types) {
  assert.deepEqual(types.holds.args.value, {
    ...each(['list[Never]', 'dict[Never, Never]', 'tuple[()]', 'set[Never]'], 1),
    ...each(['list[None | int | str]', 'list[int | str]', 'list[list[int]]', 'frozenset[str]'], 1),
    ...each(['dict[str, float]', 'dict[int, float]', 'dict[tuple[str, int], list[bytes]]'], 1),
    ...each(['tuple[int, str]', 'tuple[int, ...]', 'type[__main__.Shop]', '__main__.Proxy'], 1),
    ...each(['generator', 'builtin_function_or_method', 'odd?name.a??b?'], 1),
    ...each(['list[list[list]]', 'set[int]', 'unittest.mock.Mock'], 2),
  });
  const made = Array.from({ length: 50 }, (_, i) => `__main__.Made${i}`);
  assert.deepEqual(types.short_lived.args.value, each(made, 1));
}

for (const python of pythons()) {
  test(`${python.name}: a launched script has exact types from its first line to its last`, async (t) => {
    const { status, stdout, stderr, types } = await launch(
      t,
      ['--types=all'],
      [python.path, SIGNATURES],
    );
    assert.equal(status, 0, stderr);
    assert.deepEqual(JSON.parse(stdout), { meddling: [], alive: 0, reused: true, left: [1] });
    assert.deepEqual(types.first_line.args, { value: { int: 1 } });
    assert.deepEqual(types.at_exit.args, { value: { str: 1 } });
    assert.equal(types.in_thread.calls, 20);
    assertParameters(types);
    assertEndings(types);
    assertValues(types);
    const odd = Object.values(types).filter(
      ({ sampled, file, name }) => sampled || file !== SIGNATURES || /<(?!lambda)\w+>$/.test(name),
    );
    assert.deepEqual(odd, []);
  });
}

for (const python of ONE_OF_EACH) {
  test(`${python.name}: every call of shapes.py is counted, the rare str too`, async (t) => {
    // The job looks at the clock once in 1,000 turns, so this one gives it 100,000 however slow it is.
    const script = `import itertools, runpy, sys, time
time.monotonic = itertools.count().__next__
sys.argv = ["shapes.py", "101"]
runpy.run_path(${JSON.stringify(workloadPath('shapes.py'))}, run_name="__main__")`;
    const { stdout, types } = await launch(t, ['--types=all'], [python.path, '-c', script]);
    const { work, types: expected } = JSON.parse(stdout.split('\n')[1]);
    assert.equal(work, 100_000);
    assertShapes(types, expected);
    assert.deepEqual(types.rare.args.value, { int: work - 1, str: 1 });
    assert.deepEqual(types.count_up.yields, { int: 3 * work });
    for (const name of Object.keys(expected)) {
      assert.equal(types[name].calls, work + (name === 'Point.__init__'), name);
    }
  });

  test(`${python.name}: by default a running job is sampled, and hooks come back`, async (t) => {
    const job = await startObedient(t, python);
    await job.ask(`import threading
argument = 1
def spin():
    while True:
        work(argument)
threading.Thread(target=spin, daemon=True).start()`);
    const wick = await attach(t, job.pid, ['--types']);
    await until(async () => (await typesIn(wick.file)).work?.calls > 0);
    await job.ask('argument = b""');
    await until(async () => (await typesIn(wick.file)).work.args.value.bytes);
    assert.equal((await wick.finish()).work.sampled, true);
  });

  test(`${python.name}: sampling finds the types of shapes.py, under the sampler's names`, async (t) => {
    const job = await startWorkload(t, 'shapes.py', [3600], { python });
    const wick = await attach(t, job.pid, ['--types', '--rate', '1000']);
    const { stdout } = await run(python.path, [workloadPath('shapes.py'), 0]);
    await until(async () => (await typesIn(wick.file)).rare);
    const { rare, ...expected } = JSON.parse(stdout.split('\n')[1]).types;
    const types = await wick.finish();
    assertShapes(types, expected);
    assert.ok(types.rare.args.value.int > 0 && types.add.sampled);
    assert.deepEqual(await threadsIn(wick.file), ['MainThread']);
    const { functions } = await wickJson(['report', '--json', wick.file]);
    const lines = readFileSync(workloadPath('shapes.py'), 'utf8').split('\n');
    for (const { name, file, line } of functions.filter(({ name }) => name in expected)) {
      assert.deepEqual([types[name].file, types[name].line], [file, line]);
      assert.match(lines[line - 1], new RegExp(`def ${name.split('.').at(-1)}\\(`));
    }
  });
}

for (const ending of ['_exit', 'kill']) {
  test(`the last counts of a job that ends by ${ending} are kept`, async (t) => {
    const { types } = await launch(t, ['--types=all'], [PYTHON, SIGNATURES, ending]);
    assert.deepEqual(types.classes_come_and_go.returns, { 'tuple[int, bool]': 1 });
    assert.equal(types.at_exit, undefined);
  });
}

test('a job is held through exec, and sees nothing of it in its environment', async (t) => {
  const script = 'def f(x): pass\nf(1)\nimport os; print(sorted(os.environ))';
  const command = ['sh', '-c', 'exec "$0" -I -c "$1"', PYTHON, script];
  const { types, stdout } = await launch(t, ['--types=all'], command);
  assert.deepEqual([types.f.calls, types.f.sampled], [1, false]);
  assert.equal(stdout, (await launch(t, [], command)).stdout);
});

test('each script that a launcher starts is held, and one that is killed is seen to end', async (t) => {
  const steps = `sh -c 'kill -KILL $$'; "$0" -c "$1"; timeout 60 "$0" -c "$1"; exit 7`;
  const command = ['sh', '-c', steps, PYTHON, 'def f(x): pass\nf(1)'];
  const { status, types } = await launch(t, ['--types=all'], command);
  assert.deepEqual([status, types.f.calls, types.f.sampled], [7, 2, false]);
});

test('libraries are left out unless they are asked for', async (t) => {
  const packages = join(tempDir(t), 'site-packages');
  mkdirSync(packages);
  for (const name of ['shop', 'shopping']) {
    mkdirSync(join(packages, name));
    writeFileSync(join(packages, name, 'cart.py'), `def in_${name}(x): pass`);
  }
  const script = `import sys, textwrap
sys.path.append(${JSON.stringify(packages)})
import shop.cart, shopping.cart
def own(): shop.cart.in_shop(1), shopping.cart.in_shopping(1), textwrap.dedent("")
own()`;
  const seen = async (...flags) => {
    const { types } = await launch(t, ['--types=all', ...flags], [PYTHON, '-c', script]);
    return ['own', 'in_shop', 'in_shopping', 'dedent'].filter((name) => name in types);
  };
  assert.deepEqual(await seen(), ['own']);
  assert.deepEqual(await seen('--include', 'shop'), ['own', 'in_shop']);
  assert.deepEqual(await seen('--internal'), ['own', 'in_shop', 'in_shopping', 'dedent']);
});

test('a slot with too many types counts the rest as Any', async (t) => {
  const script = 'def f(x): pass\nfor i in range(300): f(type(f"C{i}", (), {})())';
  const { types } = await launch(t, ['--types=all'], [PYTHON, '-c', script]);
  assert.equal(Object.keys(types.f.args.x).length, 257);
  assert.equal(types.f.args.x.Any, 44);
});
