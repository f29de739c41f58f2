// Uses the canvas client as a person does: by pointer, keys and what is on the screen.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { newPage } from './browser.mjs';
import { defer, runWickOk, tempDir, until } from './processes.mjs';

const ROW_HEIGHT = 22;

/** Has Wick turn the bytes of a .wick file into a report, and returns the report's path. */
export async function reportOf(t, bytes, args = []) {
  const directory = tempDir(t);
  const [input, report] = ['input.wick', 'report.html'].map((name) => join(directory, name));
  writeFileSync(input, bytes);
  await runWickOk(['convert', input, '-o', report, ...args]);
  return report;
}

class Client {
  constructor(page) {
    this.page = page;
  }

  /** Waits until whatever was asked for so far has been drawn. */
  drawn() {
    return this.page.evaluate(
      () => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))),
    );
  }

  /** An element's visible text on one line, or '' if it is not shown. */
  async text(selector) {
    await this.drawn();
    const text = await this.page.$eval(selector, (it) =>
      // biome-ignore lint/performance/useDomNodeTextContent: the point is what a reader sees.
      it.checkVisibility() ? it.innerText : '',
    );
    return text.replace(/\s+/g, ' ').trim();
  }

  async waitForText(selector, pattern) {
    const what = `${pattern} in ${selector}`;
    return until(async () => (await this.text(selector)).match(pattern), { what });
  }

  async fact(name) {
    const [, value] = (await this.text('#facts')).match(new RegExp(`${name} ([\\d,.]+)`));
    return Number(value.replaceAll(',', ''));
  }

  /** The window position of a row in view, at a fraction of the graph's width. */
  async point(row, fraction) {
    await this.drawn();
    const { x, y, width } = await (await this.page.$('canvas')).boundingBox();
    return [x + width * fraction, y + (row + 0.5) * ROW_HEIGHT];
  }

  /** Returns the tooltip's text. */
  async hover(row, fraction) {
    await this.page.mouse.move(...(await this.point(row, fraction)));
    return this.text('#tooltip');
  }

  async click(row, fraction) {
    await this.page.mouse.click(...(await this.point(row, fraction)));
  }

  async pick(thread) {
    await this.page.click('#picker-button');
    await this.page.click(`[role=option] ::-p-text(${thread})`);
  }

  /** The [red, green, blue] of a box, above its label. */
  async colour(row, fraction) {
    await this.drawn();
    const read = (canvas, top, across) => {
      const [x, y] = [canvas.width * across, top * devicePixelRatio].map(Math.floor);
      return [...canvas.getContext('2d').getImageData(x, y, 1, 1).data].slice(0, 3);
    };
    return this.page.$eval('canvas', read, row * ROW_HEIGHT + 3, fraction);
  }
}

/**
 * Opens a URL or a report's path, and waits until it has loaded. When the test ends, it fails if
 * the page threw, broke its security policy, or asked for anything but its own origin.
 */
export async function openClient(t, browser, address) {
  const url = address.startsWith('/') ? pathToFileURL(address) : new URL(address);
  const { page, errors } = await newPage(browser);
  const requests = [];
  const network = await page.createCDPSession();
  network.on('Network.requestWillBeSent', ({ request }) => requests.push(request.url));
  network.on('Network.webSocketCreated', (socket) => requests.push(socket.url));
  await network.send('Network.enable');
  page.on('console', (message) => {
    if (/Content.Security.Policy/.test(message.text())) errors.push(message.text());
  });
  defer(t, async () => {
    await page.close();
    const isOwn = (other) =>
      other === url.href ||
      other.startsWith('data:') ||
      (url.host && new URL(other).host === url.host);
    assert.ok(requests.includes(url.href), 'requests are being watched');
    assert.deepEqual(
      requests.filter((other) => !isOwn(other)),
      [],
    );
    assert.deepEqual(errors, []);
  });
  await page.emulateMediaFeatures([{ name: 'prefers-color-scheme', value: 'light' }]);
  await page.goto(url.href);
  const client = new Client(page);
  await client.waitForText('#message', /^(?!Opening|Connecting)/);
  return client;
}
