import assert from 'node:assert/strict';
import { test } from 'node:test';
import CDP from 'chrome-remote-interface';
import { batchOf, wickFile } from '../client/support/stream.mjs';
import { launchBrowser } from './support/browser.mjs';
import { openClient, reportOf } from './support/client.mjs';
import { defer, serveWick, startWorkload, until } from './support/processes.mjs';

async function moreSamples(client) {
  const before = await client.fact('Samples');
  await until(async () => (await client.fact('Samples')) > before);
}

async function keepsItsPlace(t, browser) {
  const job = await startWorkload(t, 'threads.py', [600, 4]);
  const wick = await serveWick(t, ['attach', job.pid]);
  const client = await openClient(t, browser, wick.clientUrl);
  const { page } = client;
  await client.waitForText('#extent', /of CPU time/);
  assert.equal(await client.text('#status'), 'Live');
  assert.ok((await client.text('#subtitle')).includes(`pid ${job.pid}`));

  // Thread._bootstrap, Thread._bootstrap_inner, Thread.run, run, spin.
  await client.pick('worker-busy');
  await until(async () => /^spin /.test(await client.hover(5, 0.5)));
  await client.click(5, 0.5);
  await page.keyboard.type('/spin');
  const tooltip = await client.text('#tooltip');
  await client.waitForText('#tooltip', /^spin /);
  await until(async () => (await client.text('#tooltip')) !== tooltip);
  assert.match(await client.text('#tooltip'), /^spin /);
  assert.match(await client.text('#extent'), /^Zoomed/);
  assert.match(await client.text('#matches'), /^1 match/);

  await page.click('#picker-button');
  const threads = await client.text('#picker-list');
  await until(async () => (await client.text('#picker-list')) !== threads);
  assert.match(await client.text('[role=option]:focus'), /^worker-busy /);

  await job.stop();
  await client.waitForText('#status', /^Target ended$/);
  assert.match(await client.text('#extent'), /^Zoomed/);
}

async function followsADaemon(t, browser) {
  const wick = await serveWick(t, ['serve']);
  const client = await openClient(t, browser, `${wick.origin}/`);
  assert.match(await client.text('#message'), /^No target yet/);

  const job = await startWorkload(t, 'threads.py', [600, 3]);
  const control = await CDP({ target: wick.controlUrl, local: true });
  defer(t, () => control.close());
  await control.send('Wick.attach', { pid: job.pid });
  await client.waitForText('#extent', /of CPU time/);
  await moreSamples(client);

  await wick.stop();
  await client.waitForText('#notices', /connection to Wick has closed/);
  assert.notEqual(await client.text('#status'), 'Live');
  assert.match(await client.hover(0, 0.5), /^All threads/);
}

async function viewsASavedProfile(t, browser) {
  const report = await reportOf(t, wickFile(batchOf([{ stack: ['nap'], ms: 8, state: 'sleep' }])));
  const wick = await serveWick(t, ['view', '--clock', 'wall', report]);
  const client = await openClient(t, browser, wick.clientUrl);
  await client.waitForText('#extent', /^8.00 ms of wall-clock time$/);
  assert.equal(await client.text('#status'), '');

  const stale = await openClient(t, browser, `${wick.origin}/?token=from-an-earlier-run`);
  assert.match(await stale.text('#message'), /^Cannot reach Wick .*Open the client URL/);
}

test('the served client in Chromium', async (t) => {
  const browser = await launchBrowser(t);
  await t.test('keeps zoom, search, tooltip and picker through updates', (t) =>
    keepsItsPlace(t, browser),
  );
  await t.test('finds its token, waits for a target, and outlives Wick', (t) =>
    followsADaemon(t, browser),
  );
  await t.test('shows a saved profile, and explains a stale token', (t) =>
    viewsASavedProfile(t, browser),
  );
});
