// The whole job on a program that is not ours: pydoc's server, under load.
import assert from 'node:assert/strict';
import { get } from 'node:http';
import { join } from 'node:path';
import { test } from 'node:test';
import { launchBrowser } from './support/browser.mjs';
import { PYTHON } from './support/cli.mjs';
import { openClient } from './support/client.mjs';
import { openDevTools, record } from './support/devtools.mjs';
import { defer, runWickOk, serveWick, start, tempDir, until } from './support/processes.mjs';

const PAGES = ['argparse', 'decimal', 'logging', 'typing', 'tarfile', 'collections'];
const MOST_REQUESTS = 20_000;

function fetchPage(url) {
  return new Promise((resolve, reject) => {
    get(url, (reply) => reply.resume().on('end', () => resolve(reply.statusCode))).on(
      'error',
      reject,
    );
  });
}

/** Asks for one page after another until the test ends. `served` counts the good replies. */
function applyLoad(t, origin) {
  const load = { served: 0, stopping: false };
  const done = (async () => {
    while (!load.stopping && load.served < MOST_REQUESTS) {
      assert.equal(await fetchPage(`${origin}${PAGES[load.served % PAGES.length]}.html`), 200);
      load.served++;
    }
  })();
  defer(t, () => {
    load.stopping = true;
    return done;
  });
  return load;
}

async function assertShowsPydoc(client) {
  await client.page.type('#search', 'HTMLDoc.docroutine');
  await client.waitForText('#matches', /^[1-9][\d,]* match/);
}

test('pydoc under load shows in DevTools, live in the client, and in a report', async (t) => {
  const pydoc = start(t, PYTHON, ['-u', '-m', 'pydoc', '-n', '127.0.0.1', '-p', '0']);
  const [origin] = await pydoc.waitFor('stdout', /http:\/\/127\.0\.0\.1:\d+\//);
  const load = applyLoad(t, origin);
  const wick = await serveWick(t, ['attach', pydoc.pid]);
  const browser = await launchBrowser(t);

  const devtools = await openDevTools(browser, wick.devtoolsUrl);
  const tracks = await record(devtools.page, () => {
    const enough = load.served + 20;
    return until(() => load.served >= enough);
  });
  const functionsOf = (name) => tracks.find((track) => track.name.includes(name)).functions;
  assert.ok(functionsOf('Thread-1').includes('HTMLDoc.docroutine'));
  assert.ok(functionsOf('MainThread').includes('(waiting: io)'));

  const live = await openClient(t, browser, wick.clientUrl);
  await live.waitForText('h1', /-m pydoc/);
  await assertShowsPydoc(live);

  const report = join(tempDir(t), 'pydoc.html');
  await runWickOk(['record', '-p', pydoc.pid, '-d', 1, '-o', report]);
  const saved = await openClient(t, browser, report);
  await assertShowsPydoc(saved);
});
