// wick relay: the protocol on standard input and output.
import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { test } from 'node:test';
import { runWick, startWick, startWorkload, until } from './support/processes.mjs';

function startRelay(t, args = []) {
  const relay = startWick(t, ['relay', ...args]);
  const messages = () =>
    relay.stdout
      .split(/Content-Length: \d+\r\n\r\n/)
      .slice(1)
      .flatMap((body) => {
        try {
          return [JSON.parse(body)];
        } catch {
          return [];
        }
      });
  const write = (body) =>
    relay.process.stdin.write(`Content-Length: ${Buffer.byteLength(body)}\r\n\r\n${body}`);
  const find = (isWanted) => until(() => messages().find(isWanted));
  const call = (id, method, params) => {
    write(JSON.stringify({ id, method, params }));
    return find((message) => message.id === id);
  };
  const daemonPid = () => Number(readFileSync(`/proc/${relay.pid}/task/${relay.pid}/children`));
  return Object.assign(relay, { write, find, call, daemonPid });
}

test('carries requests and events, outlives bad messages, and ends with its input', async (t) => {
  const job = await startWorkload(t, 'split.py', [600]);
  const relay = startRelay(t, ['--', '--rate=100']);
  assert.deepEqual(await relay.call(70, 'Wick.attach', { pid: job.pid }), { id: 70, result: {} });
  const first = await relay.find(() => true);
  assert.equal(first.method, 'Relay.ready');
  assert.match(first.params.url, /^ws:\/\/127\.0\.0\.1:\d+\/\w+$/);
  assert.doesNotMatch(relay.stderr, /ws:|token|control=/);

  relay.write('{');
  await relay.find(({ error }) => error?.code === -32700);
  assert.equal((await relay.call(71, 5)).error.code, -32600);
  assert.match((await relay.call(72, 'No.such')).error.message, /No\.such/);
  assert.ok((await relay.call(73, 'Wick.attach', { pad: 'x'.repeat(2 << 20) })).error);

  await relay.call(74, 'Wick.subscribe');
  await relay.find(({ params }) => params?.batch?.frames?.name.includes('hot_sixty'));

  const daemon = relay.daemonPid();
  relay.write(JSON.stringify({ id: 75, method: 'Wick.listProcesses' }));
  relay.process.stdin.end();
  assert.equal((await relay.wait()).status, 0);
  assert.ok(!existsSync(`/proc/${daemon}`));
  assert.ok(!job.ended);
});

test('fails with the reason if its daemon does', async (t) => {
  const refused = await runWick(['relay', '--', '--rate=0']);
  assert.equal(refused.status, 2);
  assert.match(refused.stderr, /rate[^\n]*\n$/);
  assert.equal(refused.stdout, '');

  const relay = startRelay(t);
  await relay.call(1, 'Schema.getDomains');
  process.kill(relay.daemonPid(), 'SIGKILL');
  const { status, stderr } = await relay.wait();
  assert.equal(status, 2);
  assert.match(stderr, /wick: [^\n]+\n$/);
});
