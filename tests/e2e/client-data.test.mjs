// What the daemon gives the client: trees that both agree on, sources, and uploaded files.
import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { gunzipSync } from 'node:zlib';
import { batchOf, wickFile } from '../client/support/stream.mjs';
import { connect, viewUrl } from './support/cdp.mjs';
import { assertRefused, PYTHON } from './support/cli.mjs';
import { ROOT, run, runWickOk, serveWick, tempDir, workloadPath } from './support/processes.mjs';

function sourcesIn(bytes) {
  const embedded = /id="wick-recording"[^>]*>(H4sI[^<]*)/.exec(bytes.toString('latin1'))?.[1];
  const lines = gunzipSync(embedded ? Buffer.from(embedded, 'base64') : bytes)
    .toString()
    .trim()
    .split('\n');
  const tables = lines.flatMap((line) => JSON.parse(line).attachments ?? []);
  const rows = tables.flatMap(({ kind, name, text }) =>
    name.flatMap((file, i) => (kind[i] === 'source' ? [[file, text[i]]] : [])),
  );
  return Object.fromEntries(rows);
}

/** The client's own modules, bundled for Node. */
async function clientModel(t) {
  const bundle = join(tempDir(t), 'model.mjs');
  const entry = join(ROOT, 'tests/client/support/model.mjs');
  const { status, stderr } = await run('esbuild', [
    '--bundle',
    '--format=esm',
    '--platform=node',
    entry,
    `--outfile=${bundle}`,
  ]);
  assert.equal(status, 0, stderr);
  return import(pathToFileURL(bundle));
}

/** Sorted lines of a path, its self time and its total, from nodes whose parents come first. */
function linesOf(nodes) {
  const names = [];
  const lines = nodes.map(({ parent, name, file, line, selfNs, totalNs }, id) => {
    names[id] = id
      ? `${names[parent]};${name.startsWith('(') ? name : `${name} ${file}:${line}`}`
      : '';
    return totalNs ? [`${names[id]} ${selfNs} ${totalNs}`] : [];
  });
  return lines.flat().sort();
}

test('a real recording with --sources', async (t) => {
  const cwd = tempDir(t);
  const script = workloadPath('example.py');
  await runWickOk(
    ['record', '--sources', '-o', 'job.wick', '-o', 'job.html', '--', PYTHON, script, 1],
    { cwd },
  );
  const wick = await serveWick(t, ['view', join(cwd, 'job.wick')]);
  const daemon = await connect(t, viewUrl(wick));

  await t.test("the client's trees equal the daemon's, for each thread and clock", async (t) => {
    const { recordingOf, sceneOf } = await clientModel(t);
    await daemon.send('Wick.subscribe');
    const { threads } = await daemon.send('Wick.getThreads');
    const recording = recordingOf(...daemon.events('Wick.batch').map(({ batch }) => batch));
    assert.ok(threads.length >= 8);
    for (const thread of [undefined, ...threads.map(({ id }) => id)]) {
      for (const clock of ['cpu', 'wall']) {
        const { nodes } = await daemon.send('Wick.getFlameTree', { thread, clock });
        const { paths, selfNs, totalNs } = sceneOf(recording, {
          clock,
          threads: thread === undefined ? 'all' : `t${thread}`,
        }).tree;
        const ours = Array.from(totalNs, (total, path) => ({
          ...paths.frameAt(path),
          parent: paths.parent(path),
          selfNs: selfNs[path],
          totalNs: total,
        }));
        assert.deepEqual(linesOf(ours), linesOf(nodes), `thread ${thread}, ${clock}`);
        assert.ok(thread !== undefined || nodes.length > 20);
      }
    }
  });

  await t.test('source text is in a file only where it was asked for', async () => {
    const sourcesOf = (name) => sourcesIn(readFileSync(join(cwd, name)));
    await runWickOk(['convert', 'job.html', '-o', 'bare.wick'], { cwd });
    await runWickOk(['convert', 'job.html', '--sources', '-o', 'kept.wick'], { cwd });
    for (const name of ['job.wick', 'job.html', 'kept.wick'])
      assert.equal(sourcesOf(name)[script], readFileSync(script, 'utf8'), name);
    assert.deepEqual(sourcesOf('bare.wick'), {});
    const { data } = await daemon.send('Wick.export', { format: 'html' });
    assert.deepEqual(sourcesIn(Buffer.from(data, 'base64')), {});
    await assertRefused(['convert', 'bare.wick', '--sources', '-o', 'x.html'], /--source-root/, 2, {
      cwd,
    });
    await assertRefused(
      ['convert', 'job.wick', '--sources', '-o', 'x.folded'],
      /only .html and .wick/,
      2,
      { cwd },
    );
  });

  await t.test(
    'an upload is refused when it is too large, out of order or unfinished',
    async () => {
      const refusal = async (...call) => (await daemon.refusal(...call)).message;
      assert.match(
        await refusal('Wick.uploadFile', { size: 2 ** 28 + 1, offset: 0, data: '' }),
        /256 MiB/,
      );
      assert.match(
        await refusal('Wick.uploadFile', { size: 2, offset: 0, data: 'AAAA' }),
        /within its size/,
      );
      assert.match(
        await refusal('Wick.uploadFile', { size: 9, offset: 3, data: 'AAAA' }),
        /offset 0/,
      );
      await daemon.send('Wick.uploadFile', { size: 9, offset: 0, data: 'AAAA' });
      assert.match(await refusal('Wick.readUpload', { name: 'x' }), /no whole file/);
      await daemon.send('Wick.uploadFile', { size: 0, offset: 0, data: '' });
      assert.match(await refusal('Wick.readUpload', { name: 'nothing.json' }), /nothing\.json/);
    },
  );
});

test('a path that a saved profile names is opened only under --source-root', async (t) => {
  const cwd = tempDir(t);
  mkdirSync(join(cwd, 'root'));
  const [inside, huge, outside] = ['root/in.py', 'root/huge.py', 'out.py'].map((name) =>
    join(cwd, name),
  );
  for (const path of [inside, outside]) writeFileSync(path, 'pass\n');
  writeFileSync(huge, '#'.repeat(2 ** 20 + 1));
  const stack = [inside, huge, outside, `${cwd}/root/../out.py`].map((file) => ({
    name: 'f',
    file,
  }));
  writeFileSync(join(cwd, 'in.wick'), wickFile(batchOf([{ stack, ms: 1 }])));

  const { stderr } = await runWickOk(
    ['convert', 'in.wick', '--sources', '--source-root', 'root', '-o', 'out.html'],
    { cwd },
  );
  assert.match(stderr, /source of 1 file and left out 3 files/);
  assert.deepEqual(sourcesIn(readFileSync(join(cwd, 'out.html'))), { [inside]: 'pass\n' });

  const daemon = await connect(
    t,
    viewUrl(await serveWick(t, ['view', '--source-root', 'root', 'in.wick'], { cwd })),
  );
  assert.deepEqual(await daemon.send('Wick.getSource', { file: inside }), { text: 'pass\n' });
  assert.match((await daemon.refusal('Wick.getSource', { file: outside })).message, /out\.py/);
  assert.match(
    (await daemon.refusal('Wick.getSource', { file: join(cwd, 'in.wick') })).message,
    /no such file/,
  );
});

test('under --host the view token may not upload', async (t) => {
  const wick = await serveWick(t, ['serve', '--host', '127.0.0.2']);
  const piece = { size: 3, offset: 0, data: 'AAAA' };
  assert.match(
    (await (await connect(t, viewUrl(wick))).refusal('Wick.uploadFile', piece)).message,
    /under --host/,
  );
  assert.deepEqual(await (await connect(t, wick.controlUrl)).send('Wick.uploadFile', piece), {});
});
