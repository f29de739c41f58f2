// Type profiles and the Wick domain's types, through a stock client.
import assert from 'node:assert/strict';
import { rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { StreamWriter, wickFile } from '../client/support/stream.mjs';
import { connect, viewUrl } from './support/cdp.mjs';
import { ROOT, run, serveWick, startWorkload, tempDir, until } from './support/processes.mjs';
import { pythons } from './support/pythons.mjs';

const JOB = `import json, sys
import helper
print("ready", flush=True)
for number, line in enumerate(sys.stdin):
    helper.echo(json.loads(line))
    print("called", number, flush=True)
`;
const HELPER = '\ufeff# 😀\r\ndef echo(value):\r\n    return value\r\n\r\n# the end\r\n';

const AWKWARD = String.raw`"""def not_this(a): 😀"""
import functools
@functools.wraps(
    lambda skipped, also=(1, 2): skipped  # def nor_this(b):
)
@ functools.cache
async def decorated(
    first: "dict[str, ')']" = {"a,": (1, 2), '#': "😀"},  # second, (
    /,
    é𠀀=lambda x, y=1: x <= y,
    *rest: int,
    key: list[int, ] = 1 == 2, **options,
) -> "a: b":
    text = """
def inside(a): pass
"""
    # trailing comment

def one_line(a, *, b): return a; pass
def continued \
  (ﬁ, b = '\'', c = r'\\'):
	if ﬁ:
		return (1,
2)
class Outer:
    class Inner:
        def method(self, __private): ...
    def closure(self):
        def inner(*, z): return f"{z!r:>{z}} {{ {'}'}"
        return inner
pick = sorted([], key=lambda item: (item,
    1), reverse=True)
table = {1: lambda: {2: 3}, 4: 5}
later = [lambda v, *w, **x: v if v else w for _ in ()]
def last(a):
    return a`;

const AWKWARD_SINCE_3_12 = `
def generic[T: (int, str), *Ts](a: T = f"{"(" + f'{"#"}'}", *b: *Ts):
    return f"{a # a comment with "
    }"
def after(c): pass
`;

async function startEcho(t, wickOptions = []) {
  const directory = tempDir(t);
  const helper = join(directory, 'helper.py');
  writeFileSync(helper, HELPER);
  writeFileSync(join(directory, 'job.py'), JOB);
  const job = await startWorkload(t, join(directory, 'job.py'));
  const wick = await serveWick(t, ['attach', ...wickOptions, job.pid]);
  let calls = 0;
  const call = (value) => {
    job.process.stdin.write(`${JSON.stringify(value)}\n`);
    return job.waitFor('stdout', new RegExp(`called ${calls++}\n`));
  };
  return { wick, helper, call };
}

const ALL = { everyCall: true };
const take = (client) => client.send('Profiler.takeTypeProfile');

/** The types of the first entry of each script. */
async function takeNames(client) {
  const { result } = await take(client);
  return result.map((script) => script.entries[0].types.map((type) => type.name));
}

test('a type profile', async (t) => {
  const { wick, helper, call } = await startEcho(t);
  const [first, second] = [await connect(t, wick.controlUrl), await connect(t, wick.controlUrl)];

  await t.test('needs the control URL, and a start', async () => {
    const viewer = await connect(t, viewUrl(wick));
    for (const method of ['Profiler.startTypeProfile', 'Wick.startTypes']) {
      assert.match((await viewer.refusal(method)).message, /needs the control URL/);
    }
    assert.match(
      (await first.refusal('Profiler.takeTypeProfile')).message,
      /startTypeProfile first/,
    );
    assert.equal((await first.refusal('Wick.startTypes', { include: ['a/b'] })).code, -32602);
    await first.send('Profiler.stopTypeProfile');
    assert.doesNotMatch(wick.stderr, /agent/);
  });

  await t.test('has offsets into the script, and is cleared by a take', async () => {
    await first.send('Debugger.enable');
    await first.send('Profiler.startTypeProfile', ALL);
    await call(1);
    await first.send('Profiler.startTypeProfile', ALL);
    await call(['a']);
    await call(['b']);
    const profile = await take(first);
    const url = pathToFileURL(helper).href;
    const { scriptId } = first.events('Debugger.scriptParsed').find((each) => each.url === url);
    const { scriptSource } = await first.send('Debugger.getScriptSource', { scriptId });
    const entries = ['echo(value', 'return value'].map((text) => ({
      offset: scriptSource.indexOf(text) + text.length,
      types: [{ name: 'list[str]' }, { name: 'int' }],
    }));
    assert.deepEqual(profile, { result: [{ scriptId, url, entries }] });
    assert.deepEqual(await take(first), { result: [] });
  });

  await t.test('belongs to one client', async () => {
    await call(1.5);
    await second.send('Profiler.startTypeProfile', { inspectInternal: true });
    await call(null);
    assert.deepEqual(await takeNames(first), [['None', 'float']]);
    const { result } = await take(second);
    assert.ok(result.some(({ url }) => url.endsWith('/json/decoder.py')));
    assert.deepEqual(result.find(({ url }) => url.endsWith('/helper.py')).entries[0].types, [
      { name: 'None' },
    ]);
    await second.send('Profiler.stopTypeProfile');
    assert.equal((await second.refusal('Profiler.takeTypeProfile')).code, -32000);
    await call(true);
    assert.deepEqual(await takeNames(first), [['bool']]);
  });

  await t.test('says what it cannot place in an edited or missing file', async () => {
    const changes = [
      [() => writeFileSync(helper, `\n${HELPER}`), /may have been edited/],
      [() => writeFileSync(helper, HELPER.replace('(value', '(other')), /may have been edited/],
      [() => rmSync(helper), /helper\.py/],
    ];
    for (const [change, reason] of changes) {
      change();
      await call(1);
      const { result, omitted } = await take(first);
      assert.deepEqual(result, []);
      assert.deepEqual([omitted.length, omitted[0].functionName, omitted[0].line], [1, 'echo', 2]);
      assert.match(omitted[0].reason, reason);
    }
  });
});

test('the Wick domain streams types until its client stops or leaves', async (t) => {
  const { wick, call } = await startEcho(t);
  const viewer = await connect(t, viewUrl(wick));
  await viewer.send('Wick.subscribe');
  const seen = () => viewer.events('Wick.batch').flatMap(({ batch }) => batch.types?.type ?? []);
  /** A probe's type has arrived if it ever will, once a later request has been answered. */
  const collects = async (value) => {
    const before = seen().length;
    await call(value);
    await viewer.send('Wick.getThreads');
    await viewer.send('Wick.getThreads');
    return seen().length > before;
  };
  const owner = await connect(t, wick.controlUrl);
  await owner.send('Wick.startTypes', ALL);
  await call('text');
  await owner.send('Wick.stopTypes');
  await until(() => seen().includes('str'));
  assert.equal(await collects(1), false);

  await owner.send('Wick.startTypes', ALL);
  await owner.send('Profiler.startTypeProfile', ALL);
  assert.equal(await collects(1), true);
  await owner.stock.close();
  await until(async () => !(await collects(1)));
});

test('--no-inject refuses types over the protocol', async (t) => {
  const { wick } = await startEcho(t, ['--no-inject']);
  const client = await connect(t, wick.controlUrl);
  for (const method of ['Profiler.startTypeProfile', 'Wick.startTypes']) {
    assert.match((await client.refusal(method)).message, /--no-inject forbids/);
  }
  assert.match((await client.refusal('Profiler.takeTypeProfile')).message, /first/);
});

/** Serves a recording in which each slot has a type of its own, and compares with Python's parser. */
async function assertOffsets(t, python, files) {
  const oracle = await run(python, [join(ROOT, 'tests/e2e/support/declarations.py'), ...files]);
  assert.equal(oracle.status, 0, oracle.stderr);
  const functions = JSON.parse(oracle.stdout);
  const expected = [];
  const typeAt = (file, offset) => {
    expected.push(`${pathToFileURL(file)} ${offset} at${offset}`);
    return { [`at${offset}`]: 1 };
  };
  for (const each of functions) {
    each.returns = typeAt(each.file, each.end);
    for (const parameter of each.parameters) parameter.types = typeAt(each.file, parameter.end);
  }
  const recording = join(tempDir(t), 'a.wick');
  writeFileSync(recording, wickFile(new StreamWriter().types(functions)));
  const wick = await serveWick(t, ['view', '--source-root', dirname(files[0]), recording]);
  const client = await connect(t, wick.controlUrl);
  await client.send('Profiler.startTypeProfile');
  const { result, omitted } = await take(client);
  assert.equal(omitted, undefined, JSON.stringify(omitted));
  const found = result.flatMap(({ url, entries }) => {
    assert.ok(entries.every((entry, i) => i === 0 || entries[i - 1].offset < entry.offset));
    return entries.map(({ offset, types }) => `${url} ${offset} ${types.map(({ name }) => name)}`);
  });
  assert.deepEqual(found.sort(), [...new Set(expected)].sort());
  return functions.length;
}

const newest = pythons().findLast(({ minor }) => minor >= 11);

test('offsets are those of Python', { skip: !newest && 'needs CPython 3.11' }, async (t) => {
  const directory = tempDir(t);
  const text = AWKWARD + (newest.minor >= 12 ? AWKWARD_SINCE_3_12 : '');
  const files = ['\n', '\r\n', '\r'].map((newline, i) => {
    const file = join(directory, `awkward${i}.py`);
    writeFileSync(file, (i ? '\ufeff' : '') + text.replaceAll('\n', newline));
    return file;
  });
  assert.ok((await assertOffsets(t, newest.path, files)) >= 3 * 12);

  const { stdout } = await run(newest.path, ['-c', 'import ast; print(ast.__file__, end="")']);
  const library = ['typing', 'argparse', 'dataclasses', 'inspect', 'enum'].map((name) =>
    join(dirname(stdout), `${name}.py`),
  );
  assert.ok((await assertOffsets(t, newest.path, library)) > 500);
});
