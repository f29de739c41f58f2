// Uses the canvas client as a person does: by pointer, keys and what is on the screen.
import assert from 'node:assert/strict';
import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { newPage } from './browser.mjs';
import { defer, runWickOk, tempDir, until } from './processes.mjs';

const ROW_HEIGHT = 22;
const DRAWN = 'new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))';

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
    // A person clicks what has been drawn, and a frame that is still due may replace the element.
    const click = page.click.bind(page);
    page.click = (...args) => this.drawn().then(() => click(...args));
  }

  /** Waits until whatever was asked for so far has been drawn. */
  drawn() {
    return this.page.evaluate(DRAWN);
  }

  /**
   * Once the page is drawn, calls `read` there with an element and `args`. It is one message to the
   * browser, where Puppeteer's `$eval` takes several for each element.
   */
  read(selector, read, ...args) {
    const [found, rest] = [selector, args].map((each) => JSON.stringify(each));
    return this.page.evaluate(`${DRAWN}.then(() => {
      const element = document.querySelector(${found});
      if (!element) throw new Error('nothing matches ' + ${found});
      return (${read})(element, ...${rest});
    })`);
  }

  /** An element's visible text on one line, or '' if it is not shown. */
  async text(selector) {
    const text = await this.read(selector, (it) =>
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

  box(selector) {
    return this.read(selector, (it) => it.getBoundingClientRect().toJSON());
  }

  /** The window position of a row in view, at a fraction of the graph's width. */
  async point(row, fraction) {
    const { x, y, width } = await this.box('#flame-canvas');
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

  /** Presses keys one after another, each a name such as 'n', 'Enter' or 'Shift+N'. */
  async press(...keys) {
    const { keyboard } = this.page;
    for (const key of keys) {
      const [main, modifier] = key.split(/\+(?=.)/).reverse();
      await this.drawn();
      if (modifier) await keyboard.down(modifier);
      await keyboard.press(main);
      if (modifier) await keyboard.up(modifier);
    }
    await this.drawn();
  }

  /** Drags between two fractions of an element's width, `down` pixels below its top. */
  async drag(from, to, selector = '#timeline-field', down = 25) {
    const { x, y, width } = await this.box(selector);
    const { mouse } = this.page;
    await mouse.move(x + width * from, y + down);
    await mouse.down();
    await mouse.move(x + width * to, y + down, { steps: 2 });
    await mouse.up();
    await this.drawn();
  }

  /** Drops a file on the left of the window to open it, or on the right to compare with it. */
  async drop(path, side = 'left') {
    const input = await this.page.createCDPSession();
    const data = { items: [], files: [path], dragOperationsMask: 1 };
    for (const type of ['dragEnter', 'dragOver', 'dragOver', 'drop']) {
      await input.send('Input.dispatchDragEvent', {
        type,
        x: side === 'left' ? 200 : 1000,
        y: 400,
        data,
      });
      await this.drawn();
    }
  }

  /** Clicks Save, and returns the path of the report. */
  async save(t) {
    const downloadPath = tempDir(t);
    const browser = await this.page.browser().target().createCDPSession();
    await browser.send('Browser.setDownloadBehavior', { behavior: 'allow', downloadPath });
    await this.page.click('#save');
    return join(
      downloadPath,
      await until(() => readdirSync(downloadPath).find((name) => name.endsWith('.html'))),
    );
  }

  /** The [red, green, blue] of a box, above its label. */
  colour(row, fraction) {
    const read = (canvas, top, across) => {
      const [x, y] = [canvas.width * across, top * devicePixelRatio].map(Math.floor);
      return [...canvas.getContext('2d').getImageData(x, y, 1, 1).data].slice(0, 3);
    };
    return this.read('#flame-canvas', read, row * ROW_HEIGHT + 3, fraction);
  }
}

/**
 * Opens a URL or a report's path, and waits until it has loaded. When the test ends, it fails if
 * the page threw, broke its security policy, or asked for anything but its own origin.
 */
export async function openClient(t, browser, address) {
  const url = address.startsWith('/') ? pathToFileURL(address) : new URL(address);
  const [base] = url.href.split('#');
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
      other === base ||
      /^(data|blob):/.test(other) ||
      (url.host && new URL(other).host === url.host);
    assert.ok(requests.includes(base), 'requests are being watched');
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
