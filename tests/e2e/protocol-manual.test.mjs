// Holds the manual true: its table of standard methods, and its client example.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { connect, sampled } from './support/cdp.mjs';
import { ROOT, run, serveWick, startWorkload } from './support/processes.mjs';

const read = (path) => readFileSync(join(ROOT, path), 'utf8');

test('the manual', async (t) => {
  const job = await startWorkload(t, 'counted.py');
  const wick = await serveWick(t, ['attach', job.pid, '-r', '50']);
  const client = await connect(t, wick.controlUrl);
  await sampled(client, 'main');

  await t.test('its example prints the function that the job is in', async () => {
    const [, example] = /```js\n(.*?)```/s.exec(read('docs/protocol.md'));
    const { status, stdout, stderr } = await run(
      process.execPath,
      ['--input-type=module', '--eval', example],
      { cwd: join(ROOT, 'tests'), env: { ...process.env, WICK_URL: wick.controlUrl } },
    );
    assert.equal(status, 0, stderr);
    assert.match(stdout, /^main: [1-9]\d+ ms of wall time$/m);
  });

  await t.test('Debugger.searchInContent finds lines', async () => {
    await client.send('Debugger.enable');
    const { scriptId } = client
      .events('Debugger.scriptParsed')
      .find(({ url }) => url.endsWith('counted.py'));
    const search = async (params) =>
      (await client.send('Debugger.searchInContent', { scriptId, ...params })).result;
    const leaf = [{ lineNumber: 6, lineContent: 'def leaf(number):' }];
    assert.deepEqual(await search({ query: 'DEF leaf(' }), leaf);
    assert.deepEqual(await search({ query: 'DEF leaf(', caseSensitive: true }), []);
    assert.deepEqual(await search({ query: '^def l.*:$', isRegex: true }), leaf);
    const params = { scriptId, query: '(', isRegex: true };
    assert.match(
      (await client.refusal('Debugger.searchInContent', params)).message,
      /regular expression/,
    );
  });

  await t.test('its table says which methods the dispatcher has', async () => {
    const [served, unserved] = read('docs/protocol-methods.md')
      .split('## Not served')
      .map((part) => [...part.matchAll(/^\| \[?`(\w+\.\w+)`/gm)].map(([, method]) => method));
    // Parameters that are no object keep a method from running.
    const codeOf = async (method) => (await client.refusal(method, [0])).code;
    for (const method of served) assert.equal(await codeOf(method), -32602, method);
    for (const method of unserved) assert.equal(await codeOf(method), -32601, method);
    const { graalvm } = JSON.parse(read('schemas/standard-methods.json'));
    for (const [domain, names] of Object.entries(graalvm))
      for (const method of names.split(' ').map((name) => `${domain}.${name}`))
        assert.ok(served.includes(method) || unserved.includes(method), method);
  });
});
