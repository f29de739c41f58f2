// `wick lsp`: its sources of data, edited files, and bad input.
import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, symlinkSync, utimesSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { test } from 'node:test';
import { assertRefused, NO_SUCH_PID, PYTHON } from './support/cli.mjs';
import { framed, startBareServer, startServer } from './support/lsp.mjs';
import { perfRefusal } from './support/native.mjs';
import {
  defer,
  run,
  runWick,
  runWickOk,
  serveWick,
  startWorkload,
  tempDir,
  until,
} from './support/processes.mjs';

const JOB = `import sys, time

def burn(é𝒳, seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(range(20000))
    return é𝒳

def first(depth):
    if depth:
        return first(depth - 1)
    return burn("a", 0.3)

def second(depth):
    if depth:
        return second(depth - 1)
    return burn("a", 0.1)

print("ready", flush=True)
first(3), second(0)
while sys.argv[1:]:
    second(0)
`;
const BURN = 'def burn(é𝒳«: str», seconds«: float»)«-> str»:';
const HOT = 'sum(range(20000))';

function writeJob(t, text = JOB) {
  const root = tempDir(t);
  const path = join(root, 'job.py');
  writeFileSync(path, text);
  return { root, path, file: join(root, 'wick.html') };
}

const record = ({ root, path }, ...options) =>
  runWickOk(['record', '--types=all', ...options, '--', PYTHON, path], { cwd: root });

async function hotTexts(document) {
  return (await document.hotLines()).map(({ text }) => text);
}

const childrenOf = (pid) =>
  readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').match(/\d+/g) ?? [];

function hasEnded(pid) {
  try {
    return /\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return true;
  }
}

test('a recording', async (t) => {
  const job = writeJob(t);
  await record(job);
  const server = await startServer(t, [job.file]);
  const document = server.open(job.path);
  const hot = await document.hotLines();
  const texts = hot.map(({ text }) => text);

  await t.test('has its hints at the first request, and counts recursion once', async () => {
    assert.equal((await document.typedLines())[0], BURN);
    const percentOf = (text) => hot.find((line) => line.text === text).percent;
    const lens = Number.parseFloat((await document.lenses())['def first(depth):']);
    assert.ok(Math.abs(percentOf('return first(depth - 1)') - lens) < 5, `${lens}`);
    assert.ok(lens <= percentOf('first(3), second(0)'));
    assert.ok(percentOf(HOT) > 25);
    assert.match(
      await document.hover('def burn'),
      /Called by\n {2}first in job.py: .*\n {2}second in job.py: /,
    );
    assert.equal(await document.hover('import sys'), undefined);
  });

  await t.test('gives the same for CRLF, a byte order mark and no last line break', async () => {
    document.change(`\ufeff${JOB.trimEnd().replaceAll('\n', '\r\n')}`);
    assert.deepEqual(await document.hotLines(), hot);
    assert.equal((await document.typedLines())[0], BURN);
  });

  await t.test('follows edits that are not saved', async () => {
    document.change(`# 🔥\n\n${JOB.replace('    while time', '    pass\n    while time')}`);
    assert.deepEqual(await hotTexts(document), texts);
    assert.equal((await document.typedLines())[0], BURN);

    document.change(JOB.replace('20000', '30000'));
    assert.deepEqual(
      await hotTexts(document),
      texts.filter((text) => text !== HOT),
    );
  });

  await t.test("never gives a line's time to an equal line of another function", async () => {
    const call = 'return burn("a", 0.3)';
    document.change(JOB.replace(call, `return 0\n\ndef third(depth):\n    ${call}`));
    assert.deepEqual(
      await hotTexts(document),
      texts.filter((text) => text !== call),
    );

    document.change(JOB.replace(/def first[\s\S]*?\n\n/, '').replace('"a", 0.1', '"a", 0.3'));
    assert.ok(!(await hotTexts(document)).includes(call));
    assert.deepEqual(Object.keys(await document.lenses()), [
      'def burn(é𝒳, seconds):',
      'def second(depth):',
    ]);
  });

  await t.test('shows nothing after a change was lost, until the next', async () => {
    server.write(framed('{"method": "textDocument/didChange", "params": "\\ud800"}'));
    assert.deepEqual(await document.lenses(), {});
    document.change(JOB);
    assert.deepEqual(await document.hotLines(), hot);
    assert.deepEqual(server.shown, []);
  });

  await t.test('maps paths, and sees through links', async (t) => {
    const copy = writeJob(t);
    const pathMappings = [
      { localRoot: '/nowhere', remoteRoot: '/' },
      { localRoot: '.', remoteRoot: `${job.root}/` },
    ];
    const mapped = await startServer(t, [], {
      root: copy.root,
      settings: { file: job.file, pathMappings },
    });
    assert.deepEqual(await mapped.open(copy.path).hotLines(), hot);
    assert.deepEqual(await mapped.open(job.path).lenses(), {});
    symlinkSync(job.root, join(copy.root, 'link'));
    assert.deepEqual(await server.open(join(copy.root, 'link/job.py')).hotLines(), hot);
  });

  await t.test('has no times for a file that was edited before it was opened', async (t) => {
    const withSources = join(job.root, 'sources.wick');
    await runWickOk([
      'convert',
      job.file,
      '--sources',
      '--source-root',
      job.root,
      '-o',
      withSources,
    ]);
    // Even its date says that it is the file that ran.
    writeFileSync(job.path, JOB.replace('    return burn("a", 0.3)', '    pass\n$&'));
    utimesSync(job.path, 0, 0);
    const later = await startServer(t, [job.file]);
    const edited = later.open(job.path);
    assert.deepEqual(await edited.hotLines(), []);
    assert.deepEqual(Object.keys(await edited.lenses()), [
      'def burn(é𝒳, seconds):',
      'def first(depth):',
    ]);
    assert.equal(later.shown.length, 1);
    assert.match(later.shown[0], /job.py may have changed since it ran/);

    assert.deepEqual(await hotTexts((await startServer(t, [withSources])).open(job.path)), texts);
  });
});

test("the workspace's wick.html is read when it appears, and again when it changes", async (t) => {
  const job = writeJob(t);
  const server = await startServer(t, [], { root: job.root });
  const document = server.open(job.path);
  assert.deepEqual(await document.lenses(), {});
  await record(job);
  await until(async () => (await hotTexts(document)).includes(HOT));

  document.change(JOB.replace('20000', '30000'));
  writeFileSync(job.path, document.text);
  await record(job);
  await until(async () => (await hotTexts(document)).includes('sum(range(30000))'));
  await until(() => childrenOf(server.child.pid).length === 0);
});

test('a live job', async (t) => {
  const job = writeJob(t);
  const target = await startWorkload(t, job.path, ['forever']);

  await t.test('refreshes its hints, and is let go when the bridge is killed', async (t) => {
    const server = await startServer(t, ['-p', target.pid, '--types']);
    const document = server.open(job.path);
    await until(async () => (await document.typedLines()).includes(BURN));
    await until(async () => (await hotTexts(document)).includes(HOT));
    const before = await document.hover('def burn');
    const seen = server.messages.length;
    for (const kind of ['inlayHint', 'codeLens'])
      await until(() =>
        server.messages.slice(seen).some(({ method }) => method === `workspace/${kind}/refresh`),
      );
    await until(async () => (await document.hover('def burn')) !== before);

    const [daemon] = childrenOf(server.child.pid);
    await server.child.stop('SIGKILL');
    await until(() => hasEnded(daemon));
    assert.ok(!target.ended);
  });

  await t.test(
    'at a URL lends its source to a workspace that differs, and uses no proxy',
    async (t) => {
      const wick = await serveWick(t, ['attach', target.pid]);
      let proxied = 0;
      const proxy = createServer((socket) => socket.destroy(void proxied++));
      await new Promise((resolve) => proxy.listen(0, '127.0.0.1', resolve));
      defer(t, () => proxy.close());
      const copy = writeJob(t, `# newer\n${JOB}`);
      const server = await startServer(t, [wick.controlUrl], {
        settings: { pathMappings: [{ localRoot: copy.root, remoteRoot: job.root }] },
        env: { http_proxy: `127.0.0.1:${proxy.address().port}` },
      });
      const document = server.open(copy.path);
      await until(async () => (await hotTexts(document)).includes(HOT));
      assert.equal(proxied, 0);

      const stranger = await startServer(t, [`${wick.controlUrl}0`]);
      assert.deepEqual(await stranger.open(job.path).lenses(), {});
      assert.match(stranger.shown[0], /^wick: 127.0.0.1:\d+ refused .* 403; give the whole ws:/);

      await wick.stop();
      await until(() => server.shown.some((text) => text.includes('closed the connection')));
      assert.ok((await hotTexts(document)).includes(HOT));
    },
  );

  await t.test('has no times for a file that was edited before Wick attached', async (t) => {
    writeFileSync(job.path, JOB.replace(/( +end = .*\n)( +while .*\n)( +sum.*\n)/, '$2$3$1'));
    utimesSync(job.path, 0, 0);
    const server = await startServer(t, [], { settings: { pid: target.pid } });
    const document = server.open(job.path);
    await until(async () => {
      assert.deepEqual(await document.hotLines(), []);
      return server.shown.some((text) => text.includes('may have changed'));
    });
    assert.ok('def burn(é𝒳, seconds):' in (await document.lenses()));
  });
});

test('a C file has times only if the program was built from it', {
  skip: await perfRefusal(),
}, async (t) => {
  const cwd = tempDir(t);
  const path = join(cwd, 'spin.c');
  const loop = 'for (long i = 0; i < 1000000; i++) sink += i;';
  const text = `#include <time.h>
static volatile long sink;
static void spin(void) {
    ${loop}
    sink = 0;
}
int main(void) { while (clock() < CLOCKS_PER_SEC / 2) spin(); }
`;
  writeFileSync(path, text);
  assert.equal((await run('cc', ['-g', path, '-o', 'spin'], { cwd })).status, 0);
  const opened = async (name) => {
    await runWickOk(['record', '-o', name, '--', './spin'], { cwd });
    return (await startServer(t, [name], { cwd })).open(path);
  };
  const built = await opened('built.wick');
  assert.deepEqual(await hotTexts(built), [loop]);

  writeFileSync(path, text.replace(/( +for .*\n)( +sink = 0;\n)/, '$2$1'));
  const stale = await opened('stale.wick');
  assert.deepEqual(await stale.hotLines(), []);
  assert.match((await stale.lenses())['static void spin(void) {'], /% total · .*% self$/);
});

test('a bad message gets an error, and the next one an answer', async (t) => {
  const server = startBareServer(t, [], { cwd: tempDir(t) });
  const codeOf = async (...request) => (await server.request(...request)).error?.code;
  assert.equal(await codeOf('textDocument/hover', {}), -32002);
  for (const initializationOptions of [
    { pathMappings: 'x' },
    { pid: '1' },
    { clock: 1 },
    { types: 1 },
    { url: 'ws://x', pid: 1 },
  ])
    assert.equal(await codeOf('initialize', { initializationOptions }), -32602);
  assert.equal(await codeOf('initialize', {}), undefined);
  assert.equal(await codeOf('initialize', {}), -32600);
  assert.equal(await codeOf('textDocument/hover', { textDocument: { uri: 'file:///x' } }), -32602);

  const size = 33 << 20;
  const BAD = [
    [framed('{"id": 1,'), -32700],
    [framed(''), -32700],
    [framed('['.repeat(100000)), -32700],
    [framed('[]'), -32600],
    [framed('null'), -32600],
    [framed('{"id": {}, "method": "shutdown"}'), -32600],
    ['Content-Length: -1\r\n\r\n{}', -32700],
    ['Content-Length: 99999999999999999999999\r\n\r\n{}', -32700],
    ['Content-Type: text/plain\r\n\r\n{}', -32700],
    ['Content-Length: 3\r\n\r\n{"id": 1, "method": "shutdown"}', -32700],
    ['Content-Length: 40\r\n\r\n{}', -32700],
    ['{"id": 1, "method": "shutdown"}\n', -32700],
    [Buffer.alloc(100000), -32700],
    ['Content-Length: 999999999999\r\n\r\n{', -32600],
    [`Content-Length: ${size}\r\n\r\n${' '.repeat(size)}`, -32600],
  ];
  for (const [bytes, code] of BAD) {
    const seen = server.messages.length;
    server.write(bytes);
    assert.equal(await codeOf('no/such', {}), -32601);
    const errors = server.messages.slice(seen, -1).map(({ id, error }) => [id, error.code]);
    assert.deepEqual(errors, [[null, code]], String(bytes).slice(0, 60));
  }
  server.notify('textDocument/didOpen', { textDocument: { uri: 'file:///x', text: 7 } });
  server.notify('textDocument/didChange', { textDocument: { uri: 'file:///x' } });
  assert.deepEqual(
    await server.call('textDocument/codeLens', { textDocument: { uri: 'file:///x' } }),
    [],
  );

  assert.equal(await server.call('shutdown'), null);
  assert.equal(await codeOf('shutdown'), -32600);
  server.notify('exit');
  assert.equal((await server.child.wait()).status, 0);
});

test('a source that cannot be used is named', async (t) => {
  const cwd = tempDir(t);
  await assertRefused(['lsp', 'absent.wick'], /cannot read absent.wick/, 2, { cwd });
  await assertRefused(['lsp', '-'], /standard input is the editor's/);
  await assertRefused(['lsp', 'x.wick', '-p', NO_SUCH_PID], /either a URL, a file or -p/);
  await assertRefused(['lsp', '--rate', 10], /add -p PID/);
  assert.equal((await runWick(['lsp'], { cwd })).status, 1);

  mkdirSync(join(cwd, 'folder'));
  for (const [args, pattern] of [
    [['folder'], /folder/],
    [['-p', NO_SUCH_PID], new RegExp(NO_SUCH_PID)],
    [['http://127.0.0.1/'], /not a ws:\/\/ one/],
  ]) {
    const server = await startServer(t, args, { cwd });
    assert.deepEqual(await server.open(join(cwd, 'x.py'), '').lenses(), {});
    assert.match(server.shown[0], pattern);
  }
});
