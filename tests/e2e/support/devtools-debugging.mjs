// Debugs a running job in the real DevTools front end, by clicks and keys as a user would. What runs
// in its page uses its internals (checked with Chromium 156). $SCREENSHOTS names a directory for
// pictures.
import assert from 'node:assert/strict';
import { basename, join } from 'node:path';
import { openDevTools } from './devtools.mjs';

/** Opens the Sources panel with the control token, for a child of `serveWick`: {page, errors}. */
export async function openDebugger(browser, wick) {
  const [, url] = await wick.waitFor('stderr', /Debug in DevTools: +(devtools:\S+)\s/);
  return openDevTools(browser, url);
}

/** Waits for an element under any shadow root whose text matches, and gives its handle. */
export function shows(page, selector, pattern) {
  const find = (selector, source) => {
    const roots = [document];
    const textOf = (node) =>
      node.nodeType === Node.TEXT_NODE
        ? node.data
        : [...(node.shadowRoot?.childNodes ?? []), ...node.childNodes]
            .filter((child) => child.nodeName !== 'STYLE')
            .map(textOf)
            .join('');
    for (const root of roots) {
      for (const element of root.querySelectorAll('*')) {
        if (element.shadowRoot) roots.push(element.shadowRoot);
        const fits = element.matches(selector) && element.checkVisibility();
        if (fits && new RegExp(source).test(textOf(element).trim())) return element;
      }
    }
    return null;
  };
  return page.waitForFunction(find, { polling: 200 }, selector, pattern.source).catch((cause) => {
    throw new Error(`DevTools shows no ${selector} with ${pattern}`, { cause });
  });
}

const escaped = (text) => text.replaceAll(/[\\^$.*+?()[\]{}|]/g, '\\$&');
const row = (name, value = '') => new RegExp(`^${escaped(name)}: ${value && `${escaped(value)}$`}`);

/** Opens a file at a line, as the quick-open dialog would. */
async function reveal(page, file, line) {
  const open = async (name, lineNumber) => {
    const { Workspace } = await import('./models/workspace/workspace.js');
    const { Revealer } = await import('./core/common/common.js');
    const source = Workspace.WorkspaceImpl.instance()
      .uiSourceCodes()
      .find((each) => each.name() === name && each.contentType().isFromSourceMap());
    if (source) await Revealer.reveal(source.uiLocation(lineNumber));
    return source !== undefined;
  };
  await page.waitForFunction(open, { polling: 100 }, basename(file), line - 1);
}

async function clickGutter(page, line) {
  await (await shows(page, '.cm-lineNumbers .cm-gutterElement', new RegExp(`^${line}$`))).click();
}

/** Through its setting, since the pane drops a half-typed watch whenever it refreshes. */
async function addWatch(page, expression) {
  await page.evaluate(async (text) => {
    const { Settings } = await import('./core/common/common.js');
    Settings.Settings.instance().createLocalSetting('watch-expressions', []).set([text]);
  }, expression);
  await (await shows(page, '.expandable-view-title', /^Watch/)).click();
  await page.locator('pierce/[aria-label="Refresh watch expressions"]').click();
}

async function pausedAt(page, file, line) {
  await shows(page, '.call-frame-item.selected', new RegExp(`${escaped(basename(file))}:${line}$`));
}

/**
 * Sets a breakpoint in a running job by a click in the gutter, hits it, expands a nested value, adds
 * a watch, evaluates in the console, steps over, and closes DevTools in that pause. The caller then
 * checks that the job finishes with the right result.
 *
 *     file, line    where to stop; the job must come there again and again, and be sampled in that file
 *     keyword       a word near that line that only this language colours as a keyword
 *     path, value   a variable of the innermost scopes and members under it, and how the last one shows
 *     expression, result   for the console and a watch; DevTools puts a string in double quotes
 *     nextLine      where a step over ends
 */
export async function debugInDevTools(browser, wick, scenario) {
  const { file, line, keyword, path, value, expression, result, nextLine } = scenario;
  const { page, errors } = await openDebugger(browser, wick);
  const screenshot = (suffix) =>
    process.env.SCREENSHOTS &&
    page.screenshot({ path: join(process.env.SCREENSHOTS, `${basename(file)}${suffix}.png`) });
  try {
    await reveal(page, file, line);
    await shows(page, '.token-keyword', new RegExp(`^${keyword}$`));
    assert.doesNotMatch(wick.stderr, /to debug it|attached a debugger/);
    await clickGutter(page, line);
    await pausedAt(page, file, line);

    for (const name of path.slice(0, -1)) {
      await (await shows(page, 'li.parent:not(.expanded)', row(name))).click();
    }
    await shows(page, 'li', row(path.at(-1), value));

    await addWatch(page, expression);
    await shows(page, '.watch-expression-title', row(expression, result));

    await page.keyboard.press('Escape');
    await (await shows(page, '.cm-content[aria-label^="Console"]', /.*/)).click();
    await page.keyboard.sendCharacter(expression);
    await page.keyboard.press('Enter');
    await shows(page, '.console-user-command-result', new RegExp(`${escaped(result)}$`));

    await reveal(page, file, line);
    await screenshot('-stopped');

    await page.keyboard.press('F10');
    await pausedAt(page, file, nextLine);
    assert.deepEqual(errors, []);
    // The browser's profile keeps breakpoints, watches and the drawer for the next page.
    await page.evaluate(() => {
      globalThis.InspectorFrontendHost.clearPreferences();
      localStorage.clear();
    });
  } catch (error) {
    await screenshot('-failed');
    throw error;
  } finally {
    await page.close();
  }
}
