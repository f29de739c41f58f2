// Node's DecompressionStream reports corrupt gzip later than a browser's does, so telling it from a
// cut is tested in Chromium.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { constants, gunzipSync, gzipSync } from 'node:zlib';
import { DataError } from '../../clients/canvas/src/decode/check';
import { fromBase64, readFile } from '../../clients/canvas/src/decode/file';
import { Recording } from '../../clients/canvas/src/model/recording';
import { tallyOf } from '../../clients/canvas/src/model/threads';
import { batchOf, HEADER, jsonLines, StreamWriter, wickFile } from './support/stream.mjs';

async function read(bytes) {
  const recording = await readFile(new Uint8Array(bytes), (header) => new Recording(header));
  return { recording, complete: recording.complete };
}

function refuses(bytes, pattern) {
  return assert.rejects(read(bytes), (error) => {
    assert.ok(error instanceof DataError, error);
    assert.match(error.message, pattern);
    return true;
  });
}

const ROW = { stack: ['main', 'work'], ms: 3 };

test('text survives the chunks in which a large file is inflated', async () => {
  const names = Array.from({ length: 30_000 }, (_, i) => `函数😀${(i * 2654435761) % 2 ** 32}`);
  const file = wickFile(batchOf(names.map((name) => ({ stack: [name], ms: 1 }))));
  const { recording, complete } = await read(fromBase64(file.toString('base64')));
  assert.equal(complete, true);
  assert.deepEqual(
    recording.frames.slice(-names.length).map((frame) => frame.name),
    names,
  );
});

test('a file cut at any byte gives every whole batch before the cut', async () => {
  const writer = new StreamWriter();
  const file = wickFile(...[1, 2, 3, 4].map((i) => writer.batch([{ stack: [`f${i}`], ms: 1 }])));
  const seen = new Set();
  for (let length = 100; length < file.length; length++) {
    const cut = file.subarray(0, length);
    const text = gunzipSync(cut, { finishFlush: constants.Z_SYNC_FLUSH }).toString();
    if (!text.includes('\n')) continue;
    const { recording, complete } = await read(cut);
    assert.equal(
      tallyOf(recording).samples,
      text.split('"unitNs":1000}}').length - 1,
      `at ${length}`,
    );
    assert.equal(complete, text.includes('{"complete":true}'));
    seen.add(tallyOf(recording).samples);
  }
  assert.deepEqual([...seen], [0, 1, 2, 3, 4]);
});

test('unknown members, blank lines, CRLF and a missing last newline are harmless', async () => {
  const lines = jsonLines([
    { ...HEADER, more: 1 },
    { ...batchOf([ROW]), later: {} },
  ]);
  const text = `${lines}\n{"complete":true}`.replaceAll('\n', '\r\n');
  const { recording, complete } = await read(gzipSync(text));
  assert.deepEqual([tallyOf(recording).samples, complete], [3, true]);
});

test('what is not a readable stream is refused in words', async () => {
  assert.throws(() => fromBase64('<p>'), /not base64/);
  await refuses(Buffer.alloc(0), /does not start with a Wick header/);
  await refuses(Buffer.from('plain text, not gzip'), /is damaged/);
  await refuses(gzipSync('{"nodes":[]}\n'), /does not start with a Wick header/);
  await refuses(gzipSync(jsonLines([{ ...HEADER, version: 2 }])), /version 2.*newer Wick/);
  await refuses(gzipSync(`${jsonLines([HEADER])}{oops\n{}\n`), /line 2 is not JSON/);
  await refuses(wickFile([]), /a batch is not an object/);
});

for (const [table, column, cells, pattern] of [
  ['samples', 'wall', [-1], /samples.wall holds an invalid value/],
  ['samples', 'cpu', ['3'], /samples.cpu holds an invalid value/],
  ['samples', 'count', [1, 1], /columns of samples differ/],
  ['samples', 'skip', undefined, /samples.skip is not a list/],
  ['samples', 'unitNs', 0, /samples.unitNs/],
  ['samples', 'stack', [3], /stack 3/],
  ['samples', 'thread', [1], /thread 1/],
  ['samples', 'state', [8], /state 8/],
  ['stacks', 'parent', [0, 2], /stack 2/],
  ['stacks', 'frame', [1, 3], /frame 3/],
  ['frames', 'name', ['main', null], /frames.name/],
  ['frames', 'category', [1, 6], /category 6/],
]) {
  test(`${table}.${column} = ${JSON.stringify(cells)} is refused`, () => {
    const batch = batchOf([ROW]);
    batch[table][column] = cells;
    return refuses(wickFile(batch), pattern);
  });
}

test('ids that leave a hole are refused', async () => {
  const batch = batchOf([ROW]);
  await refuses(
    wickFile(batch, { threads: [{ ...batch.threads[0], id: 4e9 }] }),
    /thread 4000000000/,
  );
  await refuses(wickFile(batch, { threads: [{ ...batch.threads[0], process: 1 }] }), /process 1/);
});
