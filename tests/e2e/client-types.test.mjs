import assert from 'node:assert/strict';
import { test } from 'node:test';
import { batchOf, StreamWriter, wickFile } from '../client/support/stream.mjs';
import { launchBrowser } from './support/browser.mjs';
import { connect } from './support/cdp.mjs';
import { openClient, reportOf } from './support/client.mjs';
import { serveWick, startWorkload, until } from './support/processes.mjs';

const MARKUP = '<img src=x onerror=alert(1)>';

async function showsReport(t, browser) {
  const stream = new StreamWriter();
  const text = { name: 'text', types: { str: 1999, [MARKUP]: 1 } };
  const bytes = wickFile(
    stream.batch([
      { stack: ['main', 'parse'], ms: 300 },
      { stack: ['main'], ms: 100 },
    ]),
    stream.types([
      { name: 'main', returns: { None: 1 } },
      { name: 'parse', calls: 2000, parameters: [text], returns: { int: 2000 }, sampled: true },
      ...Array.from({ length: 250 }, (_, i) => ({ name: `cold${i}` })),
    ]),
  );
  const client = await openClient(t, browser, await reportOf(t, bytes));
  const { page } = client;
  const signature = `parse(text: str | ${MARKUP}) -> int`;
  assert.ok((await client.hover(2, 0.3)).includes(`${signature} Types of 2,000 sampled calls`));

  await page.keyboard.press('y');
  assert.equal(await client.text('#tooltip'), '');
  assert.equal(await client.text('#types-coverage'), 'Sampled');
  assert.equal(
    await client.text('#types-rows tr'),
    `${signature} /app/job.py:1 Several types text str >99.9% 1,999 ${MARKUP} 0.1% 1 ` +
      '2,000 300 ms 75.0% 300 ms 75.0%',
  );
  assert.equal(await client.text('#types-more'), 'Show more (52 left)');
  await page.click('#types-more');
  assert.equal(await client.text('#types-more'), '');
  await page.click('#order-totalNs button');
  assert.match(await client.text('#types-rows tr'), /^main\(\) -> None /);
  await page.click('#mixed');
  assert.equal(await client.text('#matches'), '1 of 252 functions');
  await page.keyboard.type('/cold');
  assert.equal(await client.text('#types-none'), 'No function matches.');
  await page.click('#view-flame');
  assert.equal(await client.text('#types'), '');
}

async function explainsNoTypes(t, browser) {
  const report = await reportOf(t, wickFile(batchOf([{ stack: ['main'], ms: 1 }])));
  const client = await openClient(t, browser, report);
  await client.page.click('#view-types');
  assert.match(await client.text('#message'), /^No types in this recording .*wick record --types/);
  await client.page.click('#message-action');
  assert.match(await client.hover(1, 0.5), /^main /);
}

async function followsLiveTypes(t, browser) {
  const job = await startWorkload(t, 'shapes.py', [600]);
  const wick = await serveWick(t, ['attach', job.pid]);
  const client = await openClient(t, browser, wick.clientUrl);
  await client.waitForText('#extent', /of CPU time/);
  await client.page.keyboard.type('y/prices');
  assert.match(await client.text('#message'), /^No types yet .*--types/);
  await (await connect(t, wick.controlUrl)).send('Wick.startTypes', { everyCall: true });
  await client.waitForText(
    '#types-rows',
    /^prices\(name: str, price: float\) -> dict\[str, float\]/,
  );
  assert.equal(await client.text('#types-coverage'), 'Every call');
  const calls = () => client.text('#types-rows td:nth-child(2)');
  const before = await calls();
  await until(async () => (await calls()) !== before);
}

test('types in the client', async (t) => {
  const browser = await launchBrowser(t);
  await t.test('a report has signatures and a list', (each) => showsReport(each, browser));
  await t.test('a report without says how to get them', (each) => explainsNoTypes(each, browser));
  await t.test('they arrive live', (each) => followsLiveTypes(each, browser));
});
