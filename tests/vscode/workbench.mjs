// Drives code-server in Chromium, as a user would.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { launchBrowser } from '../e2e/support/browser.mjs';
import { defer, run, start, tempDir, until, WICK } from '../e2e/support/processes.mjs';
import { CACHE } from '../e2e/support/programs.mjs';

const PATIENCE_MS = 180_000;
const PREFIX = join(CACHE, 'code-server');
const NODE = join(PREFIX, 'bin/node');
const ENTRY = join(PREFIX, 'share/code-server/out/node/entry.js');

const USER_SETTINGS = {
  'telemetry.telemetryLevel': 'off',
  'update.mode': 'none',
  'extensions.autoCheckUpdates': false,
  'extensions.autoUpdate': false,
  'extensions.ignoreRecommendations': true,
  'workbench.enableExperiments': false,
  'json.schemaDownload.enable': false,
  'remote.autoForwardPorts': false,
  'chat.disableAIFeatures': true,
  'git.enabled': false,
  'security.workspace.trust.startupPrompt': 'never',
  'workbench.startupEditor': 'none',
  'workbench.secondarySideBar.defaultVisibility': 'hidden',
  'workbench.colorTheme': 'Default Light Modern',
  'editor.minimap.enabled': false,
};

export function writeJson(path, value) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, JSON.stringify(value));
}

/** It polls slowly, as each look takes time from the page. */
export function eventually(what, condition) {
  return until(async () => (await condition()) || sleep(200), { what, timeoutMs: PATIENCE_MS });
}

/** Installs the packed extension into a new home, and serves that. */
async function startServer(t) {
  const home = tempDir(t);
  const password = randomUUID();
  writeJson(join(home, 'data/User/settings.json'), USER_SETTINGS);
  writeJson(join(home, 'config.yaml'), { 'bind-addr': '127.0.0.1:0', auth: 'password', password });
  const env = { HOME: home, XDG_DATA_HOME: home, XDG_CONFIG_HOME: home, EXTENSIONS_GALLERY: '{}' };
  const words = [
    ...[ENTRY, '--config', join(home, 'config.yaml'), '--user-data-dir', join(home, 'data')],
    ...['--extensions-dir', join(home, 'extensions')],
    ...['--disable-telemetry', '--disable-update-check', '--disable-proxy'],
  ];
  const vsix = join(dirname(WICK), 'wick.vsix');
  const installed = await run(NODE, [...words, '--install-extension', vsix], {
    env,
    timeoutMs: PATIENCE_MS,
  });
  assert.match(installed.stdout, /successfully installed/, installed.stderr);
  const server = start(t, NODE, words, { env });
  // Its workers outlive it, and hold none of our pipes.
  defer(t, () => server.killGroup());
  const [, origin] = await server.waitFor('stdout', /listening on (http:\/\/127\.0\.0\.1:\d+)/);
  return { origin, password };
}

/** The text of each match. Puppeteer's own queries miss a panel, whose document is rewritten. */
export function texts(frame, selector) {
  return frame.evaluate(
    (wanted) =>
      [...document.querySelectorAll(wanted)].map((each) => each.textContent.replace(/\s/g, ' ')),
    selector,
  );
}

class Workbench {
  constructor(page) {
    this.page = page;
  }

  async sees(selector, pattern, frame = this.page) {
    let seen;
    try {
      await eventually(`${pattern} in ${selector}`, async () => {
        seen = await texts(frame, selector);
        return seen.some((text) => pattern.test(text));
      });
    } catch (error) {
      await this.screenshot('vscode-failure.png');
      throw new Error(`${error.message}, but saw ${JSON.stringify(seen)}`);
    }
  }

  /** It clicks a place, as the workbench may replace the element at any time. */
  async click(selector, pattern) {
    const locate = (wanted, source) =>
      [...document.querySelectorAll(wanted)]
        .find((each) => new RegExp(source).test(each.textContent))
        ?.getBoundingClientRect()
        .toJSON();
    const { x, y, width, height } = await eventually(`${pattern} in ${selector}`, () =>
      this.page.evaluate(locate, selector, pattern.source),
    );
    await this.page.mouse.click(x + width / 2, y + height / 2);
  }

  /** Types into the open quick pick, and takes the row that matches. */
  async pick(typed, pattern) {
    await this.page.keyboard.type(typed);
    await this.sees('.quick-input-list .monaco-list-row.focused', pattern);
    await this.page.keyboard.press('Enter');
  }

  async openPalette() {
    // A key that is pressed in a panel takes a detour.
    await this.page.click('.part.statusbar');
    await this.page.keyboard.press('F1');
    await this.page.waitForSelector('.quick-input-box input:focus');
  }

  async command(title) {
    await this.openPalette();
    await this.pick(title, new RegExp(`^${title}`));
  }

  /** Waits until a quick pick or an input box asks this. */
  asks(start) {
    return this.page.waitForSelector(`.quick-input-box input[placeholder^="${start}"]:focus`);
  }

  frameWith(selector, pattern) {
    return eventually(`a frame with ${pattern} in ${selector}`, async () => {
      for (const frame of this.page.frames()) {
        const seen = await texts(frame, selector).catch(() => []);
        if (seen.some((text) => pattern.test(text))) return frame;
      }
    });
  }

  /** The frame that holds the canvas client. */
  panel() {
    return this.frameWith('#flame-canvas', /^/);
  }

  /** Where an element of the panel is on the page. */
  async boxInPanel(selector) {
    const outer = await (await this.page.$('iframe.webview')).boundingBox();
    const inner = await (await this.panel()).evaluate(
      (wanted) => document.querySelector(wanted).getBoundingClientRect().toJSON(),
      selector,
    );
    return { ...inner, x: outer.x + inner.x, y: outer.y + inner.y };
  }

  /** Moves the pointer over the graph until the tooltip names the function, and clicks there. */
  async clickFrame(name) {
    const panel = await this.panel();
    await eventually(`a box for ${name}`, async () => {
      const { x, y, width, height } = await this.boxInPanel('#flame-canvas');
      for (let down = height - 8; down > 0; down -= 16) {
        await this.page.mouse.move(x + width * 0.3, y + down);
        await panel.evaluate(async () => {
          for (const _ of [1, 2]) await new Promise(requestAnimationFrame);
        });
        if (!(await texts(panel, '#tooltip:not([hidden])'))[0]?.includes(name)) continue;
        await this.page.mouse.click(x + width * 0.3, y + down);
        return true;
      }
    });
  }

  screenshot(name) {
    return this.page.screenshot({ path: join(dirname(WICK), name) });
  }
}

export async function openWorkbench(t, folder) {
  const [{ origin, password }, browser] = await Promise.all([
    startServer(t),
    launchBrowser(t, { defaultViewport: { width: 1500, height: 820 } }),
  ]);
  const page = await browser.newPage();
  page.setDefaultTimeout(PATIENCE_MS);
  await page.goto(`${origin}/login?folder=${encodeURIComponent(folder)}`);
  await page.type('input[type=password]', password);
  await page.keyboard.press('Enter');
  await page.waitForSelector('.part.statusbar .statusbar-item');
  return new Workbench(page);
}
