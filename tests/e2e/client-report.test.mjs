import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { batchOf, HEADER, jsonLines, MS, wickFile } from '../client/support/stream.mjs';
import { launchBrowser } from './support/browser.mjs';
import { openClient, reportOf } from './support/client.mjs';
import { runWickOk, tempDir, until, workloadPath } from './support/processes.mjs';
import { defaultPython } from './support/pythons.mjs';

const DECODE = { name: 'decode', file: '/lib/json/decoder.py', line: 333, category: 'stdlib' };

//  CPU clock:  | main                                              |
//              | parse                       | write         |
//              | decode       | parse |
const JOB = {
  ...batchOf([
    { stack: ['main', 'parse', DECODE], ms: 300, calls: 1200 },
    { stack: ['main', 'parse', 'parse'], ms: 200 },
    { stack: ['main', 'parse'], ms: 100 },
    { stack: ['main'], ms: 100 },
    { stack: ['main', 'write'], ms: 300, thread: 'writer' },
    { stack: ['main', 'idle'], ms: 1000, thread: 'sleeper', state: 'lock' },
  ]),
  gaps: { thread: [0, 0], timeNs: [0, 0], cause: [0, 1], count: [7, 2] },
  stats: { ticks: 990, lateTicks: 0, sampledNs: 1000 * MS, samplerCpuNs: MS },
  notices: ['The rate was lowered.'],
};

const brightness = (colour) => colour[0] + colour[1] + colour[2];

async function showsFacts(client) {
  assert.equal(await client.text('.identity'), 'job.py CPython 3.13.1pid 40box3 threads');
  assert.equal(
    await client.text('#facts'),
    'Duration 1.00 s CPU time 1.00 s Samples 2,000 Rate 990 Hz Dropped 7 Truncated 2',
  );
  assert.equal(await client.text('#notices'), 'The rate was lowered.');
  assert.equal(await client.text('#legend'), 'Own code 70.0% Standard library 30.0%');
}

async function showsTooltips(client) {
  assert.equal(
    await client.hover(2, 0.3),
    'parse /app/job.py:1 Total 600 ms 60.0% Self 100 ms 10.0% Own code',
  );
  assert.equal(
    await client.hover(3, 0.1),
    'decode /lib/json/decoder.py:333 Total 300 ms 30.0% Self 300 ms 30.0% Calls 1,200 Standard library',
  );
  const ring = await (await client.page.$('#flame-highlight')).boundingBox();
  const [x, y] = await client.point(3, 0.15);
  assert.ok(Math.hypot(ring.x + ring.width / 2 - x, ring.y + ring.height / 2 - y) < 2, 'ringed');
  assert.equal(await client.hover(2, 0.95), '');
}

async function zooms(client) {
  const [ancestor, focus] = [await client.colour(1, 0.5), await client.colour(2, 0.5)];
  await client.click(2, 0.3);
  assert.match(await client.hover(2, 0.95), /^parse /);
  assert.match(await client.hover(3, 0.45), /^decode .* 30.0% .* Of the zoom 50.0%/);
  assert.match(await client.text('#extent'), /^Zoomed to 600 ms · 60.0%/);
  assert.ok(brightness(await client.colour(1, 0.5)) > brightness(ancestor) + 60, 'faded');
  assert.deepEqual(await client.colour(2, 0.5), focus);
  await client.page.click('#reset');
  assert.match(await client.hover(2, 0.7), /^write /);
  assert.deepEqual(await client.colour(1, 0.5), ancestor);
}

async function searches(client) {
  const { keyboard } = client.page;
  const [match, other] = [await client.colour(2, 0.3), await client.colour(2, 0.7)];
  await keyboard.type('/PARSE');
  assert.equal(await client.text('#matches'), '2 matches · 60.0% of CPU time');
  assert.deepEqual(await client.colour(2, 0.3), match);
  assert.ok(brightness(await client.colour(2, 0.7)) > brightness(other) + 60, 'dimmed');
  await keyboard.type('w');
  assert.equal(await client.text('#matches'), 'No matches');

  await client.click(2, 0.3);
  await keyboard.press('Escape');
  assert.equal(await client.text('#matches'), '');
  assert.equal(await client.page.$eval('#search', (input) => input.value), '');
  assert.match(await client.text('#extent'), /^Zoomed/);
  await keyboard.press('Escape');
  assert.equal(await client.text('#extent'), '1.00 s of CPU time');
}

async function picksThreadsAndClocks(client) {
  const { page } = client;
  await page.click('#picker-button');
  assert.equal(
    await client.text('#picker-list'),
    'All threads 1.00 s 2.00 s main 40 700 ms 700 ms writer 41 300 ms 300 ms sleeper 42 0 s 1.00 s',
  );
  for (const key of ['ArrowDown', 'ArrowDown', 'Enter']) await page.keyboard.press(key);
  assert.match(await client.hover(0, 0.5), /^writer Total 300 ms 100%/);

  await client.pick('sleeper');
  assert.match(await client.text('#message'), /^No CPU time This thread was waiting/);
  await page.click('#message-action');
  assert.equal(await client.hover(3, 0.5), '(waiting: lock) Total 1.00 s 100% Waiting');

  await client.pick('All threads');
  assert.equal(await client.text('#extent'), '2.00 s of wall-clock time');
  await page.click('#clock-cpu');
  assert.equal(await client.text('#extent'), '1.00 s of CPU time');
}

async function followsTheTheme(client) {
  const surface = () => client.page.$eval('body', (body) => getComputedStyle(body).backgroundColor);
  const canvasSurface = async () => `rgb(${(await client.colour(3, 0.9)).join(', ')})`;
  const light = await client.colour(1, 0.5);
  assert.equal(await canvasSurface(), await surface());
  await client.page.emulateMediaFeatures([{ name: 'prefers-color-scheme', value: 'dark' }]);
  await until(async () => brightness(await client.colour(1, 0.5)) < brightness(light) - 100);
  assert.equal(await canvasSurface(), await surface());
}

async function staysSharp(client) {
  const { page } = client;
  await client.press('e');
  const sizes = (canvas) => ({
    cells: [canvas.width, canvas.height],
    device: ['width', 'height'].map(
      (side) => canvas.getBoundingClientRect()[side] * devicePixelRatio,
    ),
    overflow: canvas.ownerDocument.documentElement.scrollWidth - innerWidth,
  });
  for (const [width, deviceScaleFactor] of [
    [1280, 2],
    [1280, 1.25],
    [1001, 1.1],
    [375, 2.625],
  ]) {
    await page.setViewport({ width, height: 800, deviceScaleFactor });
    // Unlike a real screen, an emulated one does not make Chromium check media queries again.
    await page.emulateMediaType('screen');
    await page.emulateMediaType();
    await until(async () => {
      const { cells, device } = await page.$eval('#flame-canvas', sizes);
      const fillsWindow = Math.abs(cells[0] / deviceScaleFactor - width) < 60;
      return fillsWindow && cells.every((count, i) => Math.abs(count - device[i]) < 0.05);
    });
    assert.equal((await page.$eval('#flame-canvas', sizes)).overflow, 0);
    assert.match(await client.hover(2, 0.59), /^parse /);
    assert.match(await client.hover(2, 0.61), /^write /);
  }
}

async function scrollsDeepStacks(t, browser) {
  const stack = Array.from({ length: 5000 }, (_, i) => `level_${i + 1}`);
  const client = await openClient(
    t,
    browser,
    await reportOf(t, wickFile(batchOf([{ stack, ms: 5 }]))),
  );
  assert.match(await client.hover(1, 0.5), /^level_1 /);
  const canvas = await (await client.page.$('#flame-canvas')).boundingBox();
  assert.ok(canvas.height < 800);
  await client.page.mouse.move(640, canvas.y + canvas.height - 10);
  await client.page.mouse.wheel({ deltaY: 200_000 });
  await client.waitForText('#tooltip', /^level_5000 .* Self 5.00 ms/);
  await client.page.mouse.click(640, canvas.y + canvas.height - 10);
  assert.match(await client.text('#extent'), /^Zoomed/);
  assert.match(await client.text('#tooltip'), /^level_5000 /);
}

async function keepsNamesAsText(t, browser) {
  const markup = `</script><b id="markup">"it's" &amp; <!--`;
  const names = [markup, 'שלום \u202eעולם', 'x'.repeat(10_000)];
  const batch = batchOf(
    names.map((thread) => ({ stack: names.map((name) => ({ name, file: name })), ms: 1, thread })),
  );
  batch.processes[0].name = markup;
  batch.processes[0].runtime = names[2];
  const client = await openClient(
    t,
    browser,
    await reportOf(
      t,
      wickFile({
        ...batch,
        notices: names,
        attachments: { kind: ['source'], name: [markup], text: [names.join('\n')] },
      }),
      ['--sources'],
    ),
  );
  const { page } = client;
  assert.equal(await client.text('h1'), markup);
  assert.equal(await client.text('#notices'), names.join(' '));
  assert.ok((await client.hover(1, 0.5)).startsWith(`${markup} ${markup}:1 `));
  assert.ok((await client.hover(2, 0.5)).startsWith(names[1]));
  assert.match(await client.text('#summary'), /x{100}…x{100}/);
  assert.match(await client.hover(3, 0.99), /^x{150}…x{150} /);
  const tooltip = await (await page.$('#tooltip')).boundingBox();
  assert.ok(tooltip.x + tooltip.width <= 1280 && tooltip.y + tooltip.height <= 800);
  await page.mouse.move(0, 0);
  for (const [keys, selector, count] of [
    [[], '#lanes', 1],
    [['t'], '#picker-list', 1],
    [['Escape', 'u'], '#functions', 1],
    [['/', 'b', 'Enter', 'Escape', 's'], '#source', 4],
  ]) {
    await client.press(...keys);
    assert.ok((await client.text(selector)).split(markup).length > count, selector);
    assert.equal(await page.$('#markup'), null);
    assert.equal(await page.$eval('html', (html) => html.scrollWidth), 1280, selector);
  }
  const saved = await openClient(t, browser, await client.save(t));
  assert.equal(await saved.text('h1'), markup);
  assert.ok((await saved.text('#code')).includes(markup));
  assert.equal(await saved.page.$('#markup'), null);
}

/** Wick writes no broken report, so these are made by changing the data in a good one. */
async function explainsBrokenData(t, browser, report) {
  const open = (data) => {
    const path = join(tempDir(t), 'changed.html');
    const text = typeof data === 'string' ? data : data.toString('base64');
    writeFileSync(
      path,
      readFileSync(report, 'utf8').replace(/(<script id="wick-recording"[^>]*>)[^<]*/, `$1${text}`),
    );
    return openClient(t, browser, path);
  };
  const corrupt = wickFile(JOB);
  corrupt[corrupt.length - 6] ^= 1;
  for (const [data, pattern] of [
    ['not base64!', /not base64/],
    [corrupt, /compressed data is corrupt/],
    [gzipSync(jsonLines([{ ...HEADER, version: 99 }])), /version 99.* newer Wick/],
    [wickFile(JOB, { stacks: { parent: [77], frame: [1], line: [0] } }), /stack 77/],
  ]) {
    const client = await open(data);
    assert.match(await client.text('#message'), pattern);
    assert.equal(await client.text('#facts'), '');
  }

  // Long enough to inflate in many chunks, the last of which holds the weight.
  const padding = { padding: 'x'.repeat(3_000_000) };
  const unfinished = { padding: Array.from({ length: 500 }, (_, i) => i ** 3) };
  const client = await open(wickFile(padding, JOB, unfinished).subarray(0, -200));
  assert.equal(await client.text('#status'), 'Cut off');
  assert.match(await client.text('#notices'), /cut off before its end/);
  assert.equal(await client.text('#extent'), '1.00 s of CPU time');
}

async function showsARealRecording(t, browser) {
  const report = join(tempDir(t), 'threads.html');
  const job = [defaultPython().path, workloadPath('threads.py'), '1', '4'];
  await runWickOk(['record', '--clock', 'wall', '-o', report, '--', ...job]);
  const client = await openClient(t, browser, report);
  assert.match(await client.text('.identity'), /threads\.py CPython 3.*exit status 0$/);
  await client.pick('worker-lock');
  await client.page.keyboard.type('/waiting: lock');
  const [, share] = await client.waitForText('#matches', /([\d.]+)% of wall-clock time/);
  assert.ok(Number(share) > 50, share);
}

test('a report in Chromium', async (t) => {
  const browser = await launchBrowser(t);
  const report = await reportOf(t, wickFile(JOB));
  for (const [name, use] of Object.entries({
    "states the recording's facts": showsFacts,
    'describes the box under the pointer': showsTooltips,
    'zooms on a click, fades ancestors, and resets': zooms,
    'searches, and Esc clears the search and then the zoom': searches,
    'switches thread and clock': picksThreadsAndClocks,
    'follows the light or dark theme': followsTheTheme,
    'has a canvas pixel for each device pixel, as the ratio changes': staysSharp,
  })) {
    await t.test(name, async (t) => use(await openClient(t, browser, report)));
  }
  await t.test('scrolls to the end of a stack 5,000 deep', (t) => scrollsDeepStacks(t, browser));
  await t.test('shows any name as text', (t) => keepsNamesAsText(t, browser));
  await t.test('explains broken data', (t) => explainsBrokenData(t, browser, report));
  await t.test('shows a real recording', (t) => showsARealRecording(t, browser));
});

test('at a real pixel ratio of 1.25, the screen shows the canvas pixel for pixel', async (t) => {
  const args = ['--force-device-scale-factor=1.25', '--window-size=1001,700'];
  const browser = await launchBrowser(t, { args, defaultViewport: null });
  const client = await openClient(t, browser, await reportOf(t, wickFile(JOB)));
  const png = await client.page.screenshot({ encoding: 'base64', captureBeyondViewport: false });
  const compare = async (canvas, base64) => {
    const screenshot = new Image();
    screenshot.src = `data:image/png;base64,${base64}`;
    await screenshot.decode();
    const { x, y } = canvas.getBoundingClientRect();
    const copy = new OffscreenCanvas(canvas.width, canvas.height);
    const offset = [x, y].map((edge) => -Math.round(edge * devicePixelRatio));
    copy.getContext('2d').drawImage(screenshot, ...offset);
    const [drawn, shown] = [canvas, copy].map(
      (each) => each.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data,
    );
    return [
      devicePixelRatio,
      canvas.width > 800,
      drawn.filter((byte, i) => byte !== shown[i]).length,
    ];
  };
  assert.deepEqual(await client.page.$eval('#flame-canvas', compare, png), [1.25, true, 0]);
});
