import { join } from 'node:path';
import puppeteer from 'puppeteer-core';
import { defer } from './cleanup.mjs';
import { findProgram } from './programs.mjs';
import { TIMEOUT_MS } from './until.mjs';

const FLAGS = [
  '--disable-gpu',
  '--disable-quic',
  '--no-first-run',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
  // Each new page would load the address bar's popups and a spare renderer, at twice its own cost.
  '--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,InitialWebUI,WebUIReloadButton,PreloadTopChromeWebUI,SpareRendererForSitePerProcess',
  // Chromium looks up its maker's hosts at every start; a test needs only loopback.
  '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost',
  // As root it does not start with its sandbox.
  ...(process.getuid() === 0 ? ['--no-sandbox'] : []),
];

/**
 * Starts headless Chromium ($CHROMIUM, or the one on PATH) with an empty profile, and closes it
 * when the test ends. `options` go to Puppeteer's `launch`.
 */
export async function launchBrowser(t, { args = [], ...options } = {}) {
  const executablePath =
    process.env.CHROMIUM ?? findProgram('chromium', 'chromium-browser', 'google-chrome');
  if (!executablePath) throw new Error('no browser found; install chromium or set CHROMIUM');
  const browser = await puppeteer.launch({
    executablePath,
    headless: true,
    // With a pipe the browser opens no port, and ends when this process does.
    pipe: true,
    args: [...FLAGS, ...args],
    defaultViewport: { width: 1280, height: 800 },
    timeout: TIMEOUT_MS,
    ...options,
  });
  defer(t, () => browser.close());
  return browser;
}

/** Opens a blank page, closed with the browser. `errors` collects its uncaught exceptions. */
export async function newPage(browser) {
  const page = await browser.newPage();
  page.setDefaultTimeout(TIMEOUT_MS);
  const errors = [];
  page.on('pageerror', (error) => errors.push(error.message));
  return { page, errors };
}

/** Saves a picture if $SCREENSHOTS names a directory for them. */
export async function screenshot(page, name) {
  if (process.env.SCREENSHOTS) await page.screenshot({ path: join(process.env.SCREENSHOTS, name) });
}
