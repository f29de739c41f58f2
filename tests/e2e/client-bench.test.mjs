import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { batchOf, wickFile } from '../client/support/stream.mjs';
import { launchBrowser } from './support/browser.mjs';
import { openClient, reportOf } from './support/client.mjs';
import { tempDir, wickJson } from './support/processes.mjs';

const MARKUP = '<img src=x onerror=alert(1)>';
const { format } = new Intl.NumberFormat('en-US', { maximumSignificantDigits: 4 });

/** Each dot's height as a share of the axis, from left to right. */
async function heights(client, part) {
  const path = await client.page.$eval(`.dots.${part}`, (it) => it.getAttribute('d'));
  return [...path.matchAll(/ (\S+?)h0/g)].map(([, y]) => 1 - Number(y));
}

async function plotsARun(t, browser) {
  const [file, report] = ['nap.py', 'nap.html'].map((name) => join(tempDir(t), name));
  writeFileSync(file, 'import time\n\ndef run():\n    time.sleep(0.01)\n');
  const { results } = await wickJson(['bench', file, '-w', 2, '-i', 5, '--json', '-o', report]);
  const [{ iterations, mean }] = results;
  const client = await openClient(t, browser, report);
  const text = await client.text('#benchmarks');
  assert.match(
    text,
    /^Benchmark nap.py CPython .* Warm-up, not profiled: 2 iterations.* Measured: 5 iterations/,
  );
  assert.ok(text.includes(`Mean ${format(mean)} ms, 95% interval`), text);
  const top = Number.parseFloat((await client.text('.axis')).replaceAll(',', ''));
  assert.equal((await heights(client, 'warm')).length, 2);
  assert.deepEqual(
    (await heights(client, 'measured')).map(
      (share, i) => Math.abs(share * top - iterations[i]) < 1e-3,
    ),
    iterations.map(() => true),
  );
  const { x, y, width } = await (await client.page.$('.plot svg')).boundingBox();
  await client.page.mouse.move(x + width - 5, y + 5);
  assert.equal(await client.text('.pointed'), `Measured iteration 4: ${format(iterations[4])} ms`);
}

function fileOf(run) {
  const text = JSON.stringify({
    ...{ name: MARKUP, runtime: null, mode: 'standard', metric: 'max-rss', unit: 'MiB' },
    ...{ aggregate: 'maximum', warmup: [], mean: null, interval: null, notices: [], ...run },
  });
  const attachments = { kind: ['bench'], name: [MARKUP], text: [text] };
  return wickFile({ ...batchOf([{ stack: ['run'], ms: 10 }]), attachments });
}

async function comparesRuns(t, browser) {
  const old = join(tempDir(t), 'old.wick');
  writeFileSync(old, fileOf({ iterations: [40, 80], value: 80 }));
  const failed = fileOf({ warmup: [900], iterations: [10, 20], value: 20, error: MARKUP });
  const client = await openClient(t, browser, await reportOf(t, failed));
  await client.drop(old, 'right');
  await client.waitForText('#benchmarks', /Before/);
  assert.equal(
    await client.text('#benchmark-runs'),
    `Before ${MARKUP} max-rss Maximum 80 MiB 300 MiB 0 Measured: 2 iterations ` +
      `After ${MARKUP} max-rss Maximum 20 MiB −75.0% 300 MiB 0 ` +
      `Warm-up, not profiled: 1 iteration, up to 900 MiB Measured: 2 iterations ${MARKUP}`,
  );
  await client.press('x');
  assert.match(await client.text('#benchmark-runs'), /After .* Maximum 80 MiB \+300.0%/);
}

test('the plot of a benchmark', async (t) => {
  const browser = await launchBrowser(t);
  await t.test('has a dot at the time of each iteration', (t) => plotsARun(t, browser));
  await t.test('compares two runs on one axis, with names as text', (t) =>
    comparesRuns(t, browser),
  );
});
