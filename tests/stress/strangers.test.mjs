// Another local user and a foreign web page try a Wick whose agents are loaded.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { test } from 'node:test';
import { launchBrowser, newPage } from '../e2e/support/browser.mjs';
import { viewUrl } from '../e2e/support/cdp.mjs';
import { ORDINARY } from '../e2e/support/native.mjs';
import { listeningPorts } from '../e2e/support/nodes.mjs';
import { defer, run, serveWick, until } from '../e2e/support/processes.mjs';
import { finishJob, onEveryRuntime, PYTHON, pauseJob, startJob } from './support/jobs.mjs';
import { family, openFiles } from './support/usage.mjs';

/** The names of the Unix sockets on which a process listens. */
function unixListeners(pid) {
  const own = openFiles(pid);
  return readFileSync(`/proc/${pid}/net/unix`, 'utf8')
    .split('\n')
    .map((line) => line.trim().split(/\s+/))
    .filter((row) => row[3] === '00010000' && own.includes(`socket:[${row[6]}]`))
    .map((row) => row[7]);
}

onEveryRuntime('another user finds no door to a paused job', async (t, runtime, command) => {
  if (process.getuid() !== 0) return t.skip('only root can start a child as another user');
  const { wick, client } = await pauseJob(t, runtime, command);
  const pids = family(wick.pid);
  assert.ok(pids.length > 1);
  assert.deepEqual(pids.flatMap(listeningPorts), [wick.port]);
  await until(() => pids.flatMap(unixListeners).length === 0);

  const look = 'for p; do cat /proc/$p/cmdline /proc/$p/environ; ls -l /proc/$p/fd/; done';
  const [setpriv, ...words] = [...ORDINARY, 'sh', '-c', look, 'sh', ...pids];
  const { stdout } = await run(setpriv, words, { cwd: '/' });
  assert.match(stdout, /--rate/);
  assert.doesNotMatch(stdout, /PATH=|socket:|memfd:/);
  for (const url of [viewUrl(wick), wick.controlUrl]) {
    assert.ok(!stdout.includes(new URL(url).pathname.slice(1)));
  }
  await client.send('Debugger.disable');
  await finishJob(wick);
});

/** Runs in a page. Gives the ways that brought it something. */
async function tryEverything(origin, sockets, token) {
  const loads = (tag, src) =>
    new Promise((onload, onerror) => {
      document.body.append(Object.assign(document.createElement(tag), { src, onload, onerror }));
    });
  const opens = (url) =>
    new Promise((onopen, onerror) => Object.assign(new WebSocket(url), { onopen, onerror }));
  const reads = async (path) => {
    if (!(await fetch(`${origin}${path}`)).ok) throw new Error('refused');
  };
  const ways = {
    discovery: reads('/json/list'),
    pprof: reads(`/debug/pprof/profile?seconds=1&token=${token}`),
    script: loads('script', `${origin}/json/list`),
    view: opens(sockets[0]),
    control: opens(sockets[1]),
  };
  const outcomes = await Promise.allSettled(Object.values(ways));
  return Object.keys(ways).filter((_, i) => outcomes[i].status === 'fulfilled');
}

test('a foreign page gets nothing, even with both tokens', async (t) => {
  const job = await startJob(t, PYTHON.build(t));
  const wick = await serveWick(t, ['attach', job.pid]);
  const site = createServer((_, response) => response.end('<!doctype html><body>'));
  await once(site.listen(0, '127.0.0.1'), 'listening');
  defer(t, () => site.close());
  const rules = 'MAP rebound.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1';
  const { page } = await newPage(
    await launchBrowser(t, { args: [`--host-resolver-rules=${rules}`] }),
  );
  await page.setBypassCSP(true);
  const token = new URL(viewUrl(wick)).pathname.slice(1);
  const gains = async (from, host) => {
    const at = (url) => url.replace('127.0.0.1', host);
    await page.goto(from);
    return page.evaluate(
      tryEverything,
      at(wick.origin),
      [viewUrl(wick), wick.controlUrl].map(at),
      token,
    );
  };

  const ownPage = `${wick.origin}/json/version`;
  assert.deepEqual(await gains(ownPage, '127.0.0.1'), ['discovery', 'pprof', 'view', 'control']);
  assert.deepEqual(await gains(`http://127.0.0.1:${site.address().port}/`, '127.0.0.1'), []);
  assert.deepEqual(await gains(`http://rebound.test:${wick.port}/`, 'rebound.test'), []);
});
