// The real DevTools front end against a real job. $SCREENSHOTS names a directory for pictures.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { launchBrowser, screenshot } from './support/browser.mjs';
import { connect, sampled, viewUrl } from './support/cdp.mjs';
import { openDevTools, readEditor, record, selectCall } from './support/devtools.mjs';
import { runWickOk, serveWick, startWorkload, tempDir } from './support/processes.mjs';

function functionsOf(tracks, threadName) {
  const found = tracks.filter(({ name }) => name.replaceAll(/\p{Cf}/gu, '').includes(threadName));
  assert.equal(found.length, 1, `${threadName} among ${tracks.map(({ name }) => name)}`);
  return found[0].functions;
}

function assertTrackPerThread(tracks) {
  const pool = functionsOf(tracks, 'ThreadPoolExecutor-0_0');
  const waiter = functionsOf(tracks, 'waiter');
  assert.ok(pool.includes('crunch') && pool.includes('(waiting: sleep)'), `${pool}`);
  assert.ok(waiter.includes('wait_for_end') && waiter.includes('(waiting: lock)'), `${waiter}`);
  assert.ok(!waiter.includes('crunch'));
  assert.ok(functionsOf(tracks, 'MainThread').includes('(waiting: io)'));
}

async function assertLinksToSource(page) {
  const link = await selectCall(page, 'crunch');
  await screenshot(page, 'devtools.png');
  assert.match(await link.evaluate((element) => element.textContent), /pool\.py:15/);
  await link.click();
  const { cursorLine, timedLines } = await readEditor(page, 'def');
  await screenshot(page, 'devtools-source.png');
  assert.equal(cursorLine, 'def crunch():');
  assert.ok(timedLines.includes('x = (x + 7) & 127'), `${timedLines}`);
}

test('DevTools', async (t) => {
  const job = await startWorkload(t, 'pool.py');
  const wick = await serveWick(t, ['attach', job.pid]);
  const observer = await connect(t, viewUrl(wick));
  const browser = await launchBrowser(t);

  await t.test(
    'Record gives a named track for each thread, and frames link to source',
    async () => {
      const { page, errors } = await openDevTools(browser, wick.devtoolsUrl);
      assertTrackPerThread(await record(page, () => sampled(observer, 'crunch', 300)));
      await assertLinksToSource(page);
      assert.deepEqual(errors, []);
      await page.close();
    },
  );

  await t.test('the front end for Node records one track through Profiler', async () => {
    const url = wick.devtoolsUrl.replace('devtools_app', 'js_app');
    const { page, errors } = await openDevTools(browser, url);
    const tracks = await record(page, () => sampled(observer, 'crunch'));
    assert.ok(functionsOf(tracks, 'Main').includes('crunch'));
    assert.deepEqual(errors, []);
    await page.close();
  });

  await t.test('under `wick view`, Record shows the whole saved profile', async (t) => {
    const file = join(tempDir(t), 'pool.wick');
    await runWickOk(['record', '-p', job.pid, '-d', '0.5', '-o', file]);
    const viewer = await serveWick(t, ['view', file]);
    const { page, errors } = await openDevTools(browser, viewer.devtoolsUrl);
    assertTrackPerThread(await record(page, () => {}));
    assert.deepEqual(errors, []);
    await page.close();
  });
});
