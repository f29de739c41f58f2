// Who can reach the server, and what each token allows.
import assert from 'node:assert/strict';
import { chmodSync, readdirSync, readFileSync, readlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { connect, connectRaw, fetchPage, SCHEMA, sampled, viewUrl } from './support/cdp.mjs';
import { run, serveWick, start, startWorkload, tempDir } from './support/processes.mjs';
import { defaultPython } from './support/pythons.mjs';

const STRANGER = { uid: 54321, gid: 54321, cwd: '/' };
const SUDOER = { uid: 54322, gid: 54322, cwd: '/' };
const AS_ROOT = { skip: process.getuid() !== 0 && 'only root can start a child as another user' };
const tokenOf = (url) => new URL(url).pathname.slice(1);

const FETCH = `
import http.client, sys
connection = http.client.HTTPConnection(sys.argv[1], int(sys.argv[2]))
connection.request("GET", sys.argv[3], headers={"Host": "localhost"})
response = connection.getresponse()
print(response.status, response.read().decode())`;

async function fetchAs(user, wick, path) {
  const args = ['-I', '-c', FETCH, '127.0.0.1', wick.port, path];
  const { stdout, stderr } = await run(defaultPython().path, args, user);
  return stdout + stderr;
}

test('access to a live job', async (t) => {
  const job = await startWorkload(t, 'pool.py');
  const wick = await serveWick(t, ['attach', job.pid], { env: { SUDO_UID: `${SUDOER.uid}` } });
  const [viewToken, controlToken] = [viewUrl(wick), wick.controlUrl].map(tokenOf);

  await t.test('it listens on 127.0.0.1 alone', () => {
    const port = wick.port.toString(16).toUpperCase().padStart(4, '0');
    const listening = readdirSync('/proc/net')
      .filter((name) => /^tcp6?$/.test(name))
      .flatMap((name) => readFileSync(`/proc/net/${name}`, 'utf8').split('\n'))
      .map((line) => line.trim().split(/\s+/))
      .filter(([, local, , state]) => local?.endsWith(`:${port}`) && state === '0A');
    assert.deepEqual(
      listening.map(([, local]) => local),
      [`0100007F:${port}`],
    );
  });

  await t.test('its sockets are close-on-exec', async (t) => {
    await connectRaw(t, viewUrl(wick));
    const sockets = readdirSync(`/proc/${wick.pid}/fd`).filter((fd) => {
      try {
        return fd > 2 && readlinkSync(`/proc/${wick.pid}/fd/${fd}`).startsWith('socket:');
      } catch {
        return false; // one of the sampler's, closed since the listing
      }
    });
    assert.ok(sockets.length >= 2);
    for (const fd of sockets) {
      const [, flags] = readFileSync(`/proc/${wick.pid}/fdinfo/${fd}`, 'utf8').match(
        /flags:\s+(\d+)/,
      );
      assert.ok(Number.parseInt(flags, 8) & 0o2000000, `descriptor ${fd}`);
    }
  });

  await t.test('discovery gives the view token, and no page the control token', async () => {
    assert.match(`${viewToken} ${controlToken}`, /^[0-9a-f]{32} [0-9a-f]{32}$/);
    const pages = {};
    for (const path of ['/', '/json', '/json/list', '/json/version', '/json/protocol', '/nope']) {
      pages[path] = await fetchPage(wick, path);
      assert.equal(pages[path].status, path === '/nope' ? 404 : 200);
      assert.ok(!JSON.stringify(pages[path]).includes(controlToken));
      assert.equal(pages[path].body.includes(viewToken), ['/json', '/json/list'].includes(path));
      assert.equal(pages[path].headers['access-control-allow-origin'], undefined);
    }
    const [target] = JSON.parse(pages['/json/list'].body);
    assert.equal(target.webSocketDebuggerUrl, viewUrl(wick));
    assert.equal(target.devtoolsFrontendUrl, wick.devtoolsUrl);
    assert.deepEqual(JSON.parse(pages['/json/protocol'].body), SCHEMA);
    assert.match(JSON.parse(pages['/json/version'].body).Browser, /^Wick\/\d/);
    const { headers } = pages['/'];
    assert.match(headers['content-security-policy'], /^default-src 'none'.*script-src 'sha256-/);
    assert.equal(headers['referrer-policy'], 'no-referrer');
  });

  await t.test('a foreign Host or Origin is refused, even with a token', async (t) => {
    for (const headers of [
      { Host: `rebound.invalid:${wick.port}` },
      { Host: `127.0.0.1.rebound.invalid:${wick.port}` },
      { Host: 'localhost.rebound.invalid' },
      { Origin: 'https://page.invalid' },
      { Origin: 'null' },
      { Origin: `http://127.0.0.1:${wick.port + 1}` },
      { Origin: 'devtools://devtools.invalid' },
    ]) {
      const { status, body } = await fetchPage(wick, '/json/list', { headers });
      assert.equal(status, 403, JSON.stringify(headers));
      assert.match(body, /^.+; .+\n$/);
      await assert.rejects(connectRaw(t, wick.controlUrl, { headers }), /403/);
    }
  });

  await t.test('DevTools, its own page, VS Code and tunnels are admitted', async (t) => {
    for (const headers of [
      { Origin: 'devtools://devtools' },
      { Origin: wick.origin },
      { Host: 'localhost' },
      { Host: 'localhost:8000', Origin: 'http://localhost:8000' },
    ]) {
      const socket = await connectRaw(t, viewUrl(wick), { headers });
      socket.send('{"id": 1, "method": "Wick.getThreads"}');
      assert.ok((await socket.next()).result);
    }
    const { body } = await fetchPage(wick, '/json', { headers: { Host: 'localhost:8000' } });
    assert.equal(JSON.parse(body)[0].webSocketDebuggerUrl, `ws://127.0.0.1:8000/${viewToken}`);
  });

  await t.test('a wrong token is refused', async (t) => {
    const { id } = JSON.parse((await fetchPage(wick, '/json')).body)[0];
    for (const path of ['', id, viewToken.slice(0, -1), `${viewToken}0`, `?${controlToken}`]) {
      await assert.rejects(connectRaw(t, `ws://127.0.0.1:${wick.port}/${path}`), /403/);
    }
  });

  await t.test('a viewer that tries more is told which URL to use', async (t) => {
    const viewer = await connect(t, viewUrl(wick));
    const other = await startWorkload(t, 'pool.py');
    for (const [method, params] of [
      ['Wick.listProcesses'],
      ['Wick.attach', { pid: other.pid }],
      ['Wick.detach', { pid: job.pid }],
      ['Wick.dump', { pid: other.pid }],
      ['Runtime.evaluate', { expression: '1' }],
    ]) {
      const { code, message } = await viewer.refusal(method, params);
      assert.equal(code, -32000);
      assert.match(message, /control URL.*Debugger listening on/);
      assert.ok(!message.includes(controlToken));
    }
    const { processes } = await viewer.send('Wick.getThreads');
    assert.deepEqual(
      processes.map(({ pid, endNs }) => [pid, endNs]),
      [[job.pid, undefined]],
    );
    const control = await connect(t, wick.controlUrl);
    assert.equal((await control.send('Wick.dump', { pid: other.pid })).threads[0].pid, other.pid);
  });

  await t.test('another local user gets no token, unless they ran sudo', AS_ROOT, async () => {
    for (const path of ['/json', '/json/', '/json/list']) {
      assert.match(await fetchAs(STRANGER, wick, path), /^403 discovery is only for the user/);
    }
    assert.match(await fetchAs(SUDOER, wick, '/json'), new RegExp(`^200 [^]*${viewToken}`));
  });
});

test("a target's sources are read with the rights that it has dropped to", AS_ROOT, async (t) => {
  const directory = tempDir(t);
  chmodSync(directory, 0o755);
  writeFileSync(join(directory, 'private.py'), 'for root alone\n', { mode: 0o640 });
  writeFileSync(join(directory, 'public.py'), '\ufefffor anyone\n');
  const program = `
import os
print("ready", flush=True)
input()
os.setgroups([]); os.setgid(${STRANGER.gid}); os.setuid(${STRANGER.uid})
exec(compile("def inner(): input()", "private.py", "exec"))
exec(compile("inner()", "public.py", "exec"))`;
  const job = start(t, defaultPython().path, ['-c', program], { cwd: directory });
  await job.waitFor('stdout', /ready/);
  const client = await connect(t, (await serveWick(t, ['serve'])).controlUrl);
  await client.send('Wick.attach', { pid: job.pid });
  job.process.stdin.write('\n');
  await sampled(client, 'inner', 10);
  await job.stop();
  await client.send('Debugger.enable');
  const script = (name) =>
    client.events('Debugger.scriptParsed').find(({ url }) => url.endsWith(name));

  const { scriptId, sourceMapURL } = script('private.py');
  assert.equal(sourceMapURL, undefined);
  const refusal = await client.refusal('Debugger.getScriptSource', { scriptId });
  assert.match(refusal.message, /private\.py: Permission denied/);
  const source = await client.send('Debugger.getScriptSource', {
    scriptId: script('public.py').scriptId,
  });
  assert.equal(source.scriptSource, 'for anyone\n');
});
