// Bad messages, limits, slow clients and shutdown.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { get } from 'node:http';
import { connect as connectTcp } from 'node:net';
import { join } from 'node:path';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { connect, connectRaw, fetchPage, sampled, viewUrl } from './support/cdp.mjs';
import { defer, runWick, serveWick, startWorkload, tempDir, until } from './support/processes.mjs';

const MIB = 1 << 20;
const message = (id, method, params) => JSON.stringify({ id, method, params });

function paddedTo(size) {
  const empty = message(1, 'Runtime.getIsolateId', { padding: '' });
  return message(1, 'Runtime.getIsolateId', { padding: 'x'.repeat(size - empty.length) });
}

/** A saved profile whose flame tree is some 20 MB of JSON, more than sockets buffer. */
function writeBigProfile(t, count) {
  const width = 100;
  const column = (value, length = count) => Array.from({ length }, (_, i) => value(i));
  const [zeros, ones, ids] = [column(() => 0), column(() => 1), column((i) => i + 1)];
  const lines = [
    { format: 'wick', version: 1, originUnixUs: 0 },
    {
      processes: [{ id: 0, pid: 1, host: '', name: 'big', runtime: '' }],
      threads: [{ id: 0, process: 0, tid: 1, name: 'main', kind: 'thread', startNs: 0 }],
      frames: {
        name: column((i) => `${'é'.repeat(400)}${i}`, width),
        file: column(() => '', width),
        line: column(() => 0, width),
        language: column(() => '', width),
        category: column(() => 0, width),
      },
      stacks: {
        parent: column((i) => Math.floor(i / width)),
        frame: column((i) => (i % width) + 1),
        line: zeros,
      },
      totals: {
        thread: zeros,
        stack: ids,
        state: zeros,
        wallNs: ones,
        cpuNs: ones,
        count: ones,
        calls: zeros,
      },
      complete: true,
    },
  ];
  const path = join(tempDir(t), 'big.wick');
  writeFileSync(path, gzipSync(lines.map((line) => `${JSON.stringify(line)}\n`).join('')));
  return path;
}

test('bad input leaves the daemon and the target alive', async (t) => {
  const job = await startWorkload(t, 'pool.py');
  const wick = await serveWick(t, ['attach', job.pid]);
  const bystander = await connect(t, viewUrl(wick));

  await t.test('each bad message gets its standard code and one line', async (t) => {
    const socket = await connectRaw(t, wick.controlUrl);
    for (const [text, code, id] of [
      ['', -32700],
      ['{"id": 1, "method"', -32700],
      [Buffer.from([0x22, 0xff, 0x0a]), -32700],
      ['['.repeat(100_000), -32700],
      ['{"id": 1, "method": "Wick.getThreads\\u0000"}', -32700],
      ['[]', -32600],
      ['{"method": "Wick.getThreads"}', -32600],
      ['{"id": "1", "method": "Wick.getThreads"}', -32600],
      ['{"id": 2, "method": 3}', -32600, 2],
      [message(3, 'Wick'), -32601, 3],
      [message(4, `Page.\n${'é'.repeat(200)}`), -32601, 4],
      [message(5, 'Wick.attach'), -32602, 5],
      [message(6, 'Wick.attach', { pid: '1' }), -32602, 6],
      [message(7, 'Wick.getFlameTree', { clock: 'moon' }), -32602, 7],
      [message(8, 'Wick.getThreads', []), -32602, 8],
      [message(9, 'Tracing.start', { transferMode: 'ReturnAsStream' }), -32602, 9],
      [message(10, 'Tracing.end'), -32000, 10],
    ]) {
      socket.send(text);
      const reply = await socket.next();
      assert.deepEqual([reply.error?.code, reply.id], [code, id], `${text}`.slice(0, 80));
      assert.match(reply.error.message, /^.{10,300}$/);
    }
  });

  await t.test('a message of 1 MiB is taken, and a larger one refused', async (t) => {
    for (const size of [MIB + 1, 20 * MIB]) {
      const socket = await connectRaw(t, viewUrl(wick));
      socket.send(paddedTo(MIB));
      assert.ok((await socket.next()).result.id);
      socket.send(paddedTo(size));
      const [code, reason] = await socket.closed;
      assert.equal(code, 1009);
      assert.match(reason, /1 MiB/);
    }
  });

  await t.test('fragments join, and pipelined requests are answered in order', async (t) => {
    const socket = await connectRaw(t, viewUrl(wick));
    socket.send('{"id": 0, "met', { fin: false });
    socket.ping();
    socket.send('hod": "Wick.getThreads"}');
    const ids = Array.from({ length: 2000 }, (_, id) => id);
    for (const id of ids.slice(1)) socket.send(message(id, 'Runtime.getIsolateId'));
    await until(() => socket.messages.length === ids.length);
    assert.deepEqual(
      socket.messages.map(({ id, result }) => result && id),
      ids,
    );
  });

  await t.test('what is not a plain GET is turned away', async () => {
    const host = `Host: 127.0.0.1:${wick.port}\r\n`;
    for (const text of [
      '\u0016\u0003\u0001 nonsense\r\n\r\n',
      `CONNECT 127.0.0.1:${wick.port} HTTP/1.1\r\n${host}\r\n`,
      `POST /json HTTP/1.1\r\n${host}Content-Length: 2\r\n\r\n{}`,
      'GET /json HTTP/1.0\r\n\r\n',
      `GET /json HTTP/1.1\r\n${host}Connection: Upgrade\r\nUpgrade: h2c\r\n\r\n`,
      `GET /json HTTP/1.1\r\n${host}Connection: Upgrade\r\nUpgrade: other\r\n\r\n`,
      `GET /json HTTP/1.1\r\n${host}Cookie: ${'x'.repeat(MIB)}\r\n\r\n`,
    ]) {
      const socket = connectTcp(wick.port, '127.0.0.1').on('error', () => {});
      let answer = '';
      socket.on('data', (data) => {
        answer += data;
      });
      socket.write(text);
      await until(() => socket.closed, { what: `a hang-up after ${text.slice(0, 40)}` });
      assert.doesNotMatch(answer, /^HTTP\S+ [12]/);
    }
  });

  await t.test('the 129th client is refused until another leaves', async (t) => {
    const join = () => connectRaw(t, viewUrl(wick)).catch(() => undefined);
    const sockets = [];
    while (sockets.length < 127) sockets.push(await until(join));
    await assert.rejects(connectRaw(t, viewUrl(wick)), /503/);
    sockets[0].close();
    await until(join);
  });

  await t.test('a port that is taken gives one line with the fix', async () => {
    const { status, stderr } = await runWick(['serve', '--port', wick.port]);
    assert.equal(status, 2);
    assert.match(stderr, new RegExp(`^.*port ${wick.port}: it is in use.*--port 0.*\n$`));
  });

  await sampled(bystander, 'crunch');
  assert.equal((await fetchPage(wick, '/json/version')).status, 200);
  assert.doesNotMatch(wick.stderr, /lws|\] [EWN]: /);
});

test('slow clients', async (t) => {
  const count = 20_000;
  const wick = await serveWick(t, ['view', writeBigProfile(t, count)]);
  const stalled = async (t) => {
    const socket = await connectRaw(t, viewUrl(wick));
    socket._socket.pause();
    for (const id of [1, 2, 3]) socket.send(message(id, 'Wick.getFlameTree'));
    return socket;
  };

  await t.test('one that stalls delays nobody, and gets its big replies later', async (t) => {
    const socket = await stalled(t);
    const other = await connect(t, viewUrl(wick));
    assert.equal((await other.send('Wick.getFlameTree')).nodes.length, count + 1);
    socket._socket.resume();
    for (const id of [1, 2, 3]) {
      const reply = await socket.next();
      assert.deepEqual([reply.id, reply.result.nodes.length], [id, count + 1]);
    }
  });

  await t.test('chrome://inspect gets a big reply as one frame', async (t) => {
    const headers = {
      Connection: 'Upgrade',
      Upgrade: 'WebSocket',
      'Sec-WebSocket-Key': 'dGhlIHNhbXBsZSBub25jZQ==',
      'Sec-WebSocket-Version': 13,
    };
    const [, socket] = await once(get(viewUrl(wick).replace('ws', 'http'), { headers }), 'upgrade');
    defer(t, () => socket.destroy());
    const [finalText, masked] = [0x81, 0x80];
    const text = Buffer.from(message(1, 'Wick.getFlameTree'));
    const chunks = [];
    socket.on('data', (chunk) => chunks.push(chunk));
    socket.write(Buffer.from([finalText, masked | text.length, 0, 0, 0, 0, ...text]));
    const header = await until(() => chunks[0]);
    assert.equal(header[0], finalText);
    const size = 10 + Number(header.readBigUInt64BE(2));
    await until(() => chunks.reduce((total, chunk) => total + chunk.length, 0) === size);
    assert.equal(JSON.parse(Buffer.concat(chunks).subarray(10)).result.nodes.length, count + 1);
  });

  await t.test('one that keeps asking without reading is dropped', async (t) => {
    const socket = await stalled(t);
    let dropped = false;
    socket.closed.then(() => {
      dropped = true;
    });
    await until(() => {
      socket.send(paddedTo(MIB), (error) => error && socket.terminate());
      return dropped;
    });
    await (await connect(t, viewUrl(wick))).send('Wick.getThreads');
  });

  await t.test('shutdown is clean with work under way, and says goodbye', async (t) => {
    await stalled(t);
    const [idle, leaver] = await Promise.all([1, 2].map(() => connectRaw(t, viewUrl(wick))));
    const silent = connectTcp(wick.port, '127.0.0.1').on('error', () => {});
    await once(silent, 'connect');
    leaver.send(message(1, 'Wick.subscribe'));
    leaver.send(message(2, 'Wick.export', { format: 'html' }));
    await leaver.next();
    leaver.terminate();
    const { status } = await wick.stop();
    silent.destroy();
    assert.equal(status, 0);
    assert.deepEqual(await idle.closed, [1001, 'Wick has stopped']);
  });
});
