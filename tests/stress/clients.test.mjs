// Crowds of clients, and clients that send damaged bytes.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { connect as connectTcp } from 'node:net';
import { test } from 'node:test';
import { connect, connectRaw, fetchPage, sampled, viewUrl } from '../e2e/support/cdp.mjs';
import { serveWick, until } from '../e2e/support/processes.mjs';
import { PYTHON, startJob } from './support/jobs.mjs';
import { METHODS, plainMembers } from './support/requests.mjs';
import { seeded, sized } from './support/seed.mjs';

const random = seeded();
const request = (id, method, params) => JSON.stringify({ id, method, params });

/** The wall time in each batch that a subscriber has had, as a running total. */
function totalsOf(socket) {
  let total = 0;
  const batches = socket.messages.filter(({ method }) => method === 'Wick.batch');
  return batches.map(({ params }) => {
    const { samples } = params.batch;
    for (const wall of samples?.wall ?? []) total += wall * samples.unitNs;
    return total;
  });
}

test('of 100 clients, those that read miss nothing, whatever the others do', async (t) => {
  const job = await startJob(t, [...PYTHON.build(t), 20]);
  const wick = await serveWick(t, ['attach', job.pid, '--rate', 100]);
  const [readers, stalled, leavers] = [[], [], []];
  for (let count = 0; count < 100; count++) {
    const socket = await connectRaw(t, viewUrl(wick));
    socket.send(request(1, 'Wick.subscribe'));
    random.pick([readers, readers, readers, readers, stalled, leavers]).push(socket);
  }
  // Together these are more than a socket holds.
  const exports = 60;
  for (const socket of stalled) {
    socket._socket.pause();
    for (let id = 2; id < 2 + exports; id++)
      socket.send(request(id, 'Wick.export', { format: 'html' }));
  }
  for (const socket of leavers) {
    socket.send(request(2, 'Tracing.start'));
    socket.send(request(3, 'Tracing.end'), () => socket.terminate());
  }

  const client = await connect(t, wick.controlUrl);
  await sampled(client, 'main', sized(1000, 10_000));
  await client.send('Wick.detach', { pid: job.pid });
  const { nodes } = await client.send('Wick.getFlameTree', { clock: 'wall' });
  const [latecomer] = stalled;
  latecomer._socket.resume();
  for (const socket of [...readers, latecomer]) {
    await until(() => totalsOf(socket).at(-1) === nodes[0].totalNs, { what: 'every sample' });
  }
  await until(() => latecomer.messages.filter(({ result }) => result).length === 1 + exports);
  assert.equal((await wick.stop()).status, 0);
  await job.finish();
});

function frame(opcode, payload) {
  const bytes = Buffer.from(payload);
  const size = bytes.length < 126 ? [bytes.length] : [126, bytes.length >> 8, bytes.length & 0xff];
  return Buffer.from([opcode, 0x80 | size[0], ...size.slice(1), 0, 0, 0, 0, ...bytes]);
}

function damaged(bytes) {
  const at = random.below(bytes.length);
  const insertions = ['\0', '\r\n', '%', '%00', '&', '\xff', '?', '-1', 'x'.repeat(5000)];
  const middle = random.pick([
    () => Buffer.alloc(0),
    () => Buffer.from([random.below(256)]),
    () => Buffer.from(random.pick(insertions), 'latin1'),
    () => bytes.subarray(random.below(bytes.length)),
  ])();
  return Buffer.concat([bytes.subarray(0, at), middle, bytes.subarray(at + random.below(3))]);
}

test('damaged requests and frames harm no other client', async (t) => {
  const job = await startJob(t, PYTHON.build(t));
  const wick = await serveWick(t, ['attach', job.pid, '--rate', 100]);
  const bystander = await connect(t, viewUrl(wick));
  const token = new URL(viewUrl(wick)).pathname.slice(1);
  const get = (path, ...headers) =>
    Buffer.from([`GET ${path} HTTP/1.1`, 'Host: localhost', ...headers, '\r\n'].join('\r\n'));
  const upgrade = get(
    `/${token}`,
    ...['Connection: Upgrade', 'Upgrade: websocket', 'Sec-WebSocket-Version: 13'],
    'Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==',
  );
  const pages = [
    upgrade,
    get('/json/list', 'Origin: devtools://devtools'),
    get(`/debug/pprof/profile?seconds=1&token=${token}`),
    get('/debug/pprof/profile?seconds=1', `Authorization: Bearer ${token}`, 'Content-Length: 1'),
  ];
  const frames = () => {
    const { method, parameters } = random.pick(METHODS);
    const text = request(1, method, plainMembers(parameters, { format: 'folded' }));
    const parts = [frame(0x01, text.slice(0, 9)), frame(0x89, 'ping'), frame(0x80, text.slice(9))];
    return Buffer.concat([...parts, frame(0x81, text), frame(0x88, [3, 232])]);
  };

  for (let round = 0; round < sized(600, 20_000); round++) {
    const socket = connectTcp(wick.port, '127.0.0.1').on('error', () => {});
    const closed = new Promise((resolve) => socket.on('close', resolve));
    if (round % 2) {
      socket.write(upgrade);
      await Promise.race([once(socket, 'data'), closed]);
    }
    socket.resume().end(damaged(round % 2 ? frames() : random.pick(pages)));
    // Wick may be waiting for the rest, or be profiling for a second.
    const impatience = setTimeout(() => socket.destroy(), 50);
    await closed;
    clearTimeout(impatience);
  }
  await sampled(bystander, 'main');
  assert.equal((await fetchPage(wick, '/json/list')).status, 200);
  assert.doesNotMatch(wick.stderr, /CRITICAL/);
  assert.equal((await wick.stop()).status, 0);
  await job.finish();
});
