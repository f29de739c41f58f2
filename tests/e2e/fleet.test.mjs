// Scrapers, the token file, and --host. 127.0.0.2 stands for an outside address: it is on loopback,
// but Wick treats every address except 127.0.0.1 alike.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { chmodSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { test } from 'node:test';
import { gunzipSync } from 'node:zlib';
import { connect, connectRaw, fetchPage, sampled, viewUrl } from './support/cdp.mjs';
import { assertRefused, PYTHON } from './support/cli.mjs';
import { readPprof, runPprof, WITH_GO } from './support/pprof.mjs';
import {
  run,
  serveWick,
  start,
  startWorkload,
  tempDir,
  until,
  WICK,
} from './support/processes.mjs';
import { JOB, streamOf } from './support/scenes.mjs';

const PATH = '/debug/pprof/profile';
const PLACES = 128;
const OUTSIDE = '127.0.0.2';
const tokenOf = (url) => new URL(url).searchParams.get('token');
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

function view(t, args = []) {
  return serveWick(t, ['view', '-', ...args], { input: streamOf(JOB) });
}

test('scraping a live job', async (t) => {
  const job = await startWorkload(t, 'split.py', [600]);
  const wick = await serveWick(t, ['attach', job.pid, '--host', OUTSIDE]);
  const token = tokenOf(wick.clientUrl);
  const [, url] = wick.stderr.match(/^pprof: (\S+)$/m);
  const outside = (path, options) => fetchPage(wick, path, { host: OUTSIDE, ...options });

  await t.test('go tool pprof gets the period that it asks for, labelled', WITH_GO, async () => {
    await sampled(await connect(t, viewUrl(wick)), 'hot_sixty', 300);
    const asked = Date.now();
    const [cpu, wall] = await Promise.all(
      ['', '&clock=wall'].map((clock) => readPprof(t, `${url}&seconds=1${clock}`)),
    );
    const waitedMs = Date.now() - asked;
    assert.match(cpu.text, /^samples\/count cpu\/nanoseconds$/m);
    assert.ok(cpu.samples.some(({ stack }) => /^hot_\w+ .*split\.py:\d+$/.test(stack.at(-1))));
    for (const { labels } of cpu.samples) {
      assert.deepEqual([labels.pid, labels.tid], [`${job.pid}`, `${job.pid}`]);
      assert.match(labels.process, /split\.py/);
      assert.equal(labels.thread, 'MainThread');
    }
    const wallMs = sum(wall.samples.map(({ values }) => values[1])) / 1e6;
    assert.ok(waitedMs >= 1000 && wallMs > 200 && wallMs < waitedMs + 200, `${wallMs} ms`);
  });

  await t.test('it takes the view token, in the query or as a bearer', async () => {
    const bearer = (text) => ({ headers: { authorization: `Bearer ${text}` } });
    const control = new URL(wick.controlUrl).pathname.slice(1);
    for (const query of ['', '?token=', `?token=${token}0`, `?token=${control}`]) {
      assert.equal((await fetchPage(wick, PATH + query)).status, 403, query);
    }
    assert.equal((await outside(PATH, bearer('0'.repeat(32)))).status, 403);
    const { status, headers } = await outside(`${PATH}?seconds=1`, bearer(token));
    assert.deepEqual([status, headers['content-type']], [200, 'application/octet-stream']);
  });

  await t.test('a request with a body gets its profile too', async () => {
    const path = `${PATH}?token=${token}&seconds=1`;
    const asked = request({ host: OUTSIDE, port: wick.port, path, agent: false });
    const [response] = await once(asked.setHeader('content-length', 3).end('abc'), 'response');
    assert.equal(response.resume().statusCode, 200);
  });

  await t.test('a bad query is refused with the fix', async () => {
    for (const query of ['seconds=0', 'seconds=1.5', 'seconds=301', 'seconds=', 'clock=gpu']) {
      const { status, body } = await outside(`${PATH}?token=${token}&${query}`);
      assert.equal(status, 400, query);
      assert.match(body, /^bad \w+; give /);
    }
  });

  await t.test('go tool pprof shows a refusal', WITH_GO, async () => {
    const { stderr } = await runPprof(t, ['-top', `${wick.origin}${PATH}?seconds=1`]);
    assert.match(stderr, /403 Forbidden - this takes the view token/);
  });

  await t.test('the outside address offers viewing and nothing more', async (t) => {
    const moved = (address) => address.replace('127.0.0.1', OUTSIDE);
    await assert.rejects(connectRaw(t, moved(wick.controlUrl)), /403/);
    const posing = { headers: { host: '127.0.0.1' } };
    await assert.rejects(connectRaw(t, moved(wick.controlUrl), posing), /403/);
    assert.equal((await outside('/json/list', posing)).status, 403);
    const viewer = await connect(t, moved(viewUrl(wick)));
    await sampled(viewer, 'hot_sixty', 1);
    assert.match((await viewer.refusal('Wick.listProcesses')).message, /control URL/);
    await (await connect(t, wick.controlUrl)).send('Wick.listProcesses');

    const named = { host: 'pod-1.example:80' };
    assert.equal((await outside('/', { headers: named })).status, 200);
    assert.equal((await fetchPage(wick, '/', { headers: named })).status, 403);
    assert.equal((await outside('/', { headers: { host: 'a; script-src *' } })).status, 400);
    const foreign = { headers: { origin: 'http://page.example' } };
    assert.equal((await outside(`${PATH}?token=${token}`, foreign)).status, 403);
  });

  await t.test(
    'scrapers that leave free their places, and Wick ends with some waiting',
    async () => {
      const path = `${PATH}?token=${token}&seconds=300`;
      const fill = async () => {
        const requests = Array.from({ length: PLACES + 8 }, () =>
          request({ host: OUTSIDE, port: wick.port, path, agent: false }).on('error', () => {}),
        );
        const answers = requests.map((each) => once(each.end(), 'response').catch(() => {}));
        const [refusal] = await Promise.race(answers);
        assert.equal(refusal.statusCode, 503);
        return requests;
      };
      for (const each of await fill()) each.destroy();
      await until(async () => (await outside(`${PATH}?token=${token}&seconds=0`)).status === 400);
      await fill();
      assert.equal((await wick.stop()).status, 0);
    },
  );
});

test('a saved profile is scraped whole, at once', WITH_GO, async (t) => {
  const wick = await view(t);
  const url = `${wick.origin}${PATH}?seconds=300&token=${tokenOf(wick.clientUrl)}`;
  const { samples } = await readPprof(t, url);
  assert.equal(sum(samples.map(({ values }) => values[1])), 890e6);
});

test('a profile that the socket cannot take at once arrives whole', async (t) => {
  const spans = Array.from({ length: 6000 }, () => [0, 1, `${randomBytes(500).toString('hex')}:1`]);
  const lines = streamOf([{ name: 'main', spans }]);
  const wick = await serveWick(t, ['view', '-'], { input: lines });
  const response = await fetch(`${wick.origin}${PATH}?token=${tokenOf(wick.clientUrl)}`);
  assert.ok(gunzipSync(await response.arrayBuffer()).length > 6e6);
  assert.equal((await wick.stop()).status, 0);
});

test('a page from a TLS proxy is admitted, but only beyond loopback', async (t) => {
  const wick = await view(t, ['--host', OUTSIDE]);
  const status = async (host, Host, Origin) =>
    (await fetchPage(wick, '/', { host, headers: { Host, Origin } })).status;
  assert.equal(await status(OUTSIDE, 'proxy.invalid', 'https://proxy.invalid'), 200);
  assert.equal(await status(OUTSIDE, 'proxy.invalid', 'https://page.invalid'), 403);
  assert.equal(await status('127.0.0.1', 'localhost', 'https://localhost'), 403);
});

test('a token file is made private, and keeps the view token over a restart', async (t) => {
  const directory = tempDir(t);
  const file = join(directory, 'token');
  const first = await view(t, ['--token-file', file]);
  assert.equal(readFileSync(file, 'utf8'), `${tokenOf(first.clientUrl)}\n`);
  assert.equal(statSync(file).mode & 0o777, 0o600);
  assert.deepEqual(readdirSync(directory), ['token']);
  const second = await view(t, ['--token-file', file]);
  assert.equal(tokenOf(second.clientUrl), tokenOf(first.clientUrl));
  assert.notEqual(new URL(second.controlUrl).pathname, new URL(first.controlUrl).pathname);

  const own = 'Our-own_token'.repeat(5);
  writeFileSync(file, `\ufeff${own}\r\n`);
  const third = await view(t, ['--token-file', file]);
  assert.equal((await fetchPage(third, `${PATH}?token=${own}`)).status, 200);
});

test('a bad token file or address is refused', async (t) => {
  const file = join(tempDir(t), 'token');
  const refused = (args, cause) => assertRefused(['serve', '--port', 0, ...args], cause);
  for (const content of ['', 'short', 'with a space in the middle', 'a'.repeat(2000)]) {
    writeFileSync(file, content);
    await refused(['--token-file', file], /holds no token; put 16 to 256/);
    assert.equal(readFileSync(file, 'utf8'), content);
  }
  chmodSync(file, 0o666);
  await refused(['--token-file', file], /another user could have chosen/);
  await refused(['--token-file', `${file}s/token`], /cannot create the token file/);
  await refused(['--host', 'web'], /bad --host 'web'; give one of this machine's IP addresses/);
});

const OWN_NETWORK = ['--net', 'sh', '-c', 'ip link set lo up && exec "$@"', 'sh'];
const NO_NETWORK =
  spawnSync('unshare', [...OWN_NETWORK, 'true']).status !== 0 &&
  'making a network namespace takes root and iproute2';

const PRINT_STATUSES = `
import http.client
for host in "127.0.0.1", "127.0.0.2":
    for path in "/", "/json/list":
        connection = http.client.HTTPConnection(host, 9425)
        connection.request("GET", path)
        print(connection.getresponse().status)`;

test('on every address, only 127.0.0.1 gets more', { skip: NO_NETWORK }, async (t) => {
  const command = [...OWN_NETWORK, WICK, 'serve', '--host', '0.0.0.0'];
  const wick = start(t, 'unshare', command, { endWith: 'SIGTERM' });
  await wick.waitFor('stderr', /^Remote: http:\/\/[^:]+:9425\/\?token=[\s\S]*listening/m);
  const ask = ['--target', wick.pid, '--net', PYTHON, '-c', PRINT_STATUSES];
  assert.equal((await run('nsenter', ask)).stdout, '200\n200\n200\n403\n');
});
