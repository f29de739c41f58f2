import assert from 'node:assert/strict';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createConnection, createServer } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { test } from 'node:test';
import { batchOf, wickFile } from '../client/support/stream.mjs';
import { launchBrowser } from './support/browser.mjs';
import { connect, sampled, viewUrl } from './support/cdp.mjs';
import { openClient, reportOf } from './support/client.mjs';
import { defer, serveWick, startWorkload, tempDir, until, wickJson } from './support/processes.mjs';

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
  await client.press('ArrowUp', 'ArrowDown');
  const threads = await client.text('#picker-list');
  await until(async () => (await client.text('#picker-list')) !== threads);
  assert.match(await client.text('[role=option]:focus'), /^worker-busy /);

  await job.stop();
  await client.waitForText('#status', /^Target ended$/);
  assert.match(await client.text('#extent'), /^Zoomed/);
}

async function pausesAndSaves(t, browser) {
  const job = await startWorkload(t, 'threads.py', [600, 3]);
  const wick = await serveWick(t, ['attach', job.pid]);
  const client = await openClient(t, browser, wick.clientUrl);
  await client.waitForText('#summary', /Hottest functions spin /i);
  await client.press('s');
  await client.waitForText('#code', /def spin\(\):.* \d+ x = \(x \+ 7\) & 127/);

  assert.equal(await client.text('#source-caveat'), '');

  await client.press('f', ']', '.');
  const before = await client.text('#range-name');
  assert.match(before, /^Latest /);
  await moreSamples(client);
  assert.equal(await client.text('#range-name'), before);

  await client.press('w', 'Space');
  assert.equal(await client.text('#status'), 'Paused');
  const look = (each) => Promise.all(['#facts', '#extent', '#legend'].map((id) => each.text(id)));
  const paused = await look(client);
  await sampled(await connect(t, viewUrl(wick)), 'spin', 300);
  assert.deepEqual(await look(client), paused);

  const path = await client.save(t);
  await client.press('Space');
  await client.waitForText('#status', /^Live$/);
  await moreSamples(client);
  const saved = await openClient(t, browser, path);
  assert.deepEqual(await look(saved), paused);
  assert.equal((await wickJson(['report', '--json', path])).samples, await saved.fact('Samples'));
  await saved.press('s');
  assert.match(await saved.text('#source-caveat'), /--sources/);
}

async function startsFromAList(t, browser) {
  const job = await startWorkload(t, 'threads.py', [600, 3]);
  const wick = await serveWick(t, ['serve']);
  const [, startPage] = await wick.waitFor('stderr', /Start page: (\S+)\s/);
  const viewer = await openClient(t, browser, `${wick.origin}/`);
  assert.match(await viewer.text('#start'), /This page may only view/);
  await viewer.page.type('#control-url', `${wick.controlUrl}\n`);
  await viewer.waitForText('#process-rows', /threads\.py/);
  await viewer.page.evaluate(() => sessionStorage.clear());
  await viewer.page.goto(wick.clientUrl);
  await viewer.waitForText('#start', /This page may only view/);
  await viewer.page.evaluate((url) => location.assign(url), startPage);
  await viewer.waitForText('#process-rows', /threads\.py/);
  assert.equal(await viewer.page.evaluate(() => location.href), wick.clientUrl);
  await viewer.page.goto('about:blank');

  const client = await openClient(t, browser, startPage);
  const { page } = client;
  assert.equal(await page.evaluate(() => location.href), wick.clientUrl);
  assert.equal(await page.$eval('#devtools-url', (input) => input.value), wick.devtoolsUrl);
  const row = `#process-rows tr:has([data-pid="${job.pid}"])`;
  const click = () => page.locator(`${row} button`).click();
  await page.type('#process-filter', String(job.pid));
  await page.waitForSelector(row);
  await client.waitForText(
    row,
    new RegExp(`threads\\.py ${job.pid} CPython 3\\S+ [1-9]\\d*% Attach$`),
  );
  await click();
  await client.waitForText('#extent', /of CPU time/);
  await client.press('p');
  assert.match(await client.text(row), /Sampling .* Detach$/);
  await click();
  await client.waitForText(row, /Detached .* Attach$/);
  await job.stop();
  await client.waitForText('#process-rows', new RegExp(`Ended ${job.pid} `));
  assert.equal(await client.text('#status'), 'Target ended');
}

/** A relay stands for a tunnel that drops, and that later leads to another Wick. */
async function reconnects(t, browser) {
  const job = await startWorkload(t, 'threads.py', [600, 3]);
  let wick = await serveWick(t, ['attach', job.pid]);
  const sockets = new Set();
  let isUp = true;
  const relay = createServer((near) => {
    if (!isUp) return near.destroy();
    const far = createConnection(wick.port, '127.0.0.1');
    sockets.add(near);
    pipeline(near, far, near, () => {});
  });
  const cut = () => {
    isUp = false;
    for (const socket of sockets) socket.destroy();
  };
  defer(t, () => {
    cut();
    relay.close();
  });
  await once(relay.listen(0, '127.0.0.1'), 'listening');
  const client = await openClient(
    t,
    browser,
    wick.clientUrl.replace(`:${wick.port}`, `:${relay.address().port}`),
  );
  await client.waitForText('#extent', /of CPU time/);
  cut();
  await client.waitForText('#status', /^Reconnecting$/);
  assert.match(await client.hover(0, 0.5), /^All threads/);
  isUp = true;
  await client.waitForText('#status', /^Live$/);
  await moreSamples(client);

  await wick.stop();
  wick = await serveWick(t, ['serve']);
  await client.waitForText('#start', /^Choose a process/);
  await client.page.click('#show-earlier');
  assert.match(await client.text('h1'), /threads\.py/);
}

async function opensDroppedFiles(t, browser) {
  const directory = tempDir(t);
  const write = (name, content) => {
    writeFileSync(join(directory, name), content);
    return join(directory, name);
  };
  const wick = await serveWick(t, [
    'view',
    write('first.wick', wickFile(batchOf([{ stack: ['first'], ms: 8 }]))),
  ]);
  const client = await openClient(t, browser, wick.clientUrl);
  await client.drop(write('notes.bin', Buffer.from([0, 1, 2, 255])));
  await client.waitForText('#remark', /^(?!Reading).*notes\.bin/);
  assert.equal(await client.text('#extent'), '8.00 ms of CPU time');

  // Large enough to go in several pieces.
  await client.drop(write('new.folded', `${'main;parse 1\n'.repeat(90_000)}main;write 10000\n`));
  await client.waitForText('#extent', /^100,000 samples$/);
  assert.equal(await client.text('#facts'), 'Samples 100,000');
  assert.equal(await client.text('#timeline'), '');
  assert.match(await client.hover(2, 0.5), /^parse Total 90,000 samples 90.0%/);

  await client.drop(write('old.folded', 'main;parse 1\nmain;write 1\n'), 'right');
  await client.waitForText('#comparison', /^Before old\.folded After new\.folded/);
  assert.match(
    await client.hover(2, 0.5),
    /^parse Before 1 sample 50.0% After 90,000 samples 90.0% Change \+40.0 points/,
  );
  await client.page.click('#close-file');
  assert.equal(await client.text('#extent'), '8.00 ms of CPU time');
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
  await t.test('shows source, follows, pauses, and saves what is on screen', (t) =>
    pausesAndSaves(t, browser),
  );
  await t.test('lists processes, attaches and detaches', (t) => startsFromAList(t, browser));
  await t.test('reconnects, and keeps what an earlier Wick sent', (t) => reconnects(t, browser));
  await t.test('opens dropped files through the daemon', (t) => opensDroppedFiles(t, browser));
  await t.test('shows a saved profile, and explains a stale token', (t) =>
    viewsASavedProfile(t, browser),
  );
});
