// Is the canvas client quick on a large profile, beside speedscope, and are its reports and its
// memory small? LIVE_SECONDS=600 watches the live view for that long instead of for two windows.
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import { launchBrowser, newPage } from '../e2e/support/browser.mjs';
import { ROOT, runWickOk, scoped, serveWick, tempDir, until } from '../e2e/support/processes.mjs';
import { defaultPython } from '../e2e/support/pythons.mjs';
import { largeProfile, OUTERMOST } from './support/large-profile.mjs';
import { QUICK, startTarget, UNTIL_KILLED } from './support/machine.mjs';
import { exactly, median, medianAndRange } from './support/statistics.mjs';
import { atLeast, atMost, Table } from './support/table.mjs';

const [SAMPLES, STACKS] = QUICK ? [100_000, 10_000] : [1_000_000, 100_000];
const LOADS = QUICK ? 1 : 2;
const STEPS = 20;
const FRAME_MS = 16;
const REPORT_SECONDS = QUICK ? 3 : 60;
/** It fills in seconds the window that the default rate fills in eight minutes. */
const LIVE_RATE_HZ = 40_000;
const PATIENCE_MS = 300_000;
const MB = 1e6;
const SHORT = QUICK && 'too short';

/** Speedscope gets the form that it reads fastest, loaded as its own command loads it. */
async function prepareFiles(directory) {
  const [input, report, profile, script] = [
    'large.wick',
    'large.html',
    'large.cpuprofile',
    'large.js',
  ].map((name) => join(directory, name));
  writeFileSync(input, largeProfile(SAMPLES, STACKS));
  await runWickOk(['convert', input, '-o', report, '-o', profile], { timeoutMs: PATIENCE_MS });
  writeFileSync(
    script,
    `speedscope.loadFileFromBase64("large.cpuprofile", "${readFileSync(profile, 'base64')}")`,
  );
  const speedscope = pathToFileURL(
    join(ROOT, 'tests/node_modules/speedscope/dist/release/index.html'),
  );
  return {
    wick: pathToFileURL(report).href,
    speedscope: `${speedscope}#localProfilePath=${script}&view=left-heavy`,
  };
}

/** Both have painted when they first write the outermost function's name on a canvas. */
async function load(browser, url) {
  const { page } = await newPage(browser);
  page.setDefaultTimeout(PATIENCE_MS);
  await page.evaluateOnNewDocument((name) => {
    const { prototype } = CanvasRenderingContext2D;
    const { fillText } = prototype;
    prototype.fillText = function (text, ...place) {
      if (text === name) {
        prototype.fillText = fillText;
        queueMicrotask(() => {
          globalThis.paintedMs = performance.now();
        });
      }
      fillText.call(this, text, ...place);
    };
  }, OUTERMOST);
  await page.goto(url);
  const paintedMs = await (
    await page.waitForFunction(() => globalThis.paintedMs, { polling: 100 })
  ).jsonValue();
  return { page, paintedMs };
}

/** The script time of each step: its events and the frame that follows, on the thread's CPU clock. */
async function scriptTimes(page, count, step) {
  const metrics = await page.createCDPSession();
  await metrics.send('Performance.enable', { timeDomain: 'threadTicks' });
  const settledMs = async () => {
    await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done))));
    const { metrics: all } = await metrics.send('Performance.getMetrics');
    return 1000 * all.find(({ name }) => name === 'ScriptDuration').value;
  };
  const times = [];
  for (let i = 0, before = await settledMs(); i < count; i++) {
    await step(i);
    const after = await settledMs();
    times.push(after - before);
    before = after;
  }
  await metrics.detach();
  return times;
}

/** The same keys and wheel turns mean the same in both. */
async function gestureTimes(page, steps) {
  const { keyboard, mouse } = page;
  await mouse.move(500, 500);
  await keyboard.down('Control');
  const zoom = await scriptTimes(page, steps, () => mouse.wheel({ deltaY: -30 }));
  await keyboard.up('Control');
  const pan = await scriptTimes(page, steps, () => mouse.wheel({ deltaX: 40 }));
  await keyboard.press('0');
  const find = async () => {
    await keyboard.down('Control');
    await keyboard.press('f');
    await keyboard.up('Control');
  };
  const query = 'method_12';
  const search = await scriptTimes(page, 1 + query.length, (i) =>
    i ? keyboard.press(query[i - 1]) : find(),
  );
  return { zoom, pan, search };
}

async function measureSpeed(t, table) {
  const urls = await prepareFiles(tempDir(t));
  // Speedscope needs WebGL, which without a GPU only this flag allows.
  const browser = await launchBrowser(t, {
    args: ['--enable-unsafe-swiftshader'],
    protocolTimeout: PATIENCE_MS,
  });
  const paints = { wick: [], speedscope: [] };
  const gestures = {};
  for (let round = 0; round < LOADS; round++) {
    for (const [name, url] of Object.entries(urls)) {
      const { page, paintedMs } = await load(browser, url);
      paints[name].push(paintedMs);
      gestures[name] ??= await gestureTimes(page, name === 'wick' ? STEPS : STEPS / 4);
      await page.close();
    }
  }
  const seconds = (name) => `${(median(paints[name]) / 1000).toFixed(2)} s`;
  const ratio = medianAndRange(paints.wick.map((ms, i) => paints.speedscope[i] / ms));
  table.judged(
    ['first paint', seconds('wick'), `${seconds('speedscope')} (${ratio.value.toFixed(1)} times)`],
    {
      target: 'twice as fast',
      verdict: atLeast(ratio, 2),
      doubt: SHORT,
    },
  );

  const { page } = await load(browser, `${urls.wick}#view=chart`);
  const chart = await gestureTimes(page, STEPS);
  const cell = (times) =>
    times ? `${median(times).toFixed(1)}, worst ${Math.max(...times).toFixed(1)} ms` : '';
  const judge = (title, ours, theirs) =>
    table.judged([title, cell(ours), cell(theirs)], {
      target: `every frame under ${FRAME_MS} ms`,
      verdict: atMost(medianAndRange(ours), FRAME_MS),
      doubt: SHORT,
    });
  for (const [name, times] of Object.entries(gestures.wick))
    judge(`${name}, script time`, times, gestures.speedscope[name]);
  for (const [name, times] of Object.entries(chart)) judge(`${name} in the chart`, times);
}

async function measureReport(t, table) {
  const report = join(tempDir(t), 'threads.html');
  const { pid } = await startTarget(t, defaultPython(), 'threads.py', [UNTIL_KILLED]);
  await runWickOk(['record', '-p', pid, '-d', REPORT_SECONDS, '-o', report], {
    timeoutMs: PATIENCE_MS,
  });
  const size = statSync(report).size / MB;
  table.judged([`report of ${REPORT_SECONDS} s of threads.py`, `${size.toFixed(2)} MB`], {
    target: 'under 1 MB',
    verdict: atMost(exactly(size), 1),
    doubt: SHORT,
  });
}

async function measureMemory(t, table) {
  const { pid } = await startTarget(t, defaultPython(), 'churn.py');
  const wick = await serveWick(t, ['attach', '--rate', LIVE_RATE_HZ, pid]);
  const { page } = await newPage(await launchBrowser(t));
  const heap = await page.createCDPSession();
  const usedMb = async () => {
    await heap.send('HeapProfiler.collectGarbage');
    const {
      usedSize,
      embedderHeapUsedSize = 0,
      backingStorageSize = 0,
    } = await heap.send('Runtime.getHeapUsage');
    return (usedSize + embedderHeapUsedSize + backingStorageSize) / MB;
  };
  const started = performance.now();
  await page.goto(wick.clientUrl);
  const firstTick = () =>
    page.$eval('#timeline-ruler', (ruler) => ruler.firstChild?.textContent ?? '0');
  const isFull = async () => (await sleep(500, true)) && Number.parseFloat(await firstTick()) > 0;
  await until(isFull, { what: 'the live window to fill', timeoutMs: PATIENCE_MS });
  const [fullMs, full] = [performance.now() - started, await usedMb()];
  await sleep(Math.max(fullMs, 1000 * (process.env.LIVE_SECONDS ?? 0) - fullMs));
  const later = await usedMb();
  const [atFull, atEnd] = [fullMs, performance.now() - started].map((ms) => Math.round(ms / 1000));
  table.judged(
    [`live memory at ${atFull} s and ${atEnd} s`, `${full.toFixed(1)}, ${later.toFixed(1)} MB`],
    {
      target: 'within 10% once the window is full',
      verdict: atMost(exactly(later / full), 1.1),
    },
  );
}

export default async function () {
  const sizes = `${SAMPLES.toLocaleString('en')} samples of ${STACKS.toLocaleString('en')} stacks`;
  const table = new Table(`The canvas client in one Chromium, on ${sizes}`, {
    '': 30,
    Wick: 20,
    speedscope: 24,
  });
  await scoped((t) => measureSpeed(t, table));
  await scoped((t) => measureReport(t, table));
  if (!QUICK) await scoped((t) => measureMemory(t, table));
}
