// Drives the DevTools front end that ships inside Chromium. The functions that run in its page use
// its internals (checked with Chromium 156), so look there first if an upgrade breaks a test.
import { newPage } from './browser.mjs';

/** Opens a devtools:// URL: {page, errors}. */
export async function openDevTools(browser, url) {
  const { page, errors } = await newPage(browser);
  await page.setViewport({ width: 1400, height: 800 });
  await page.evaluateOnNewDocument(() =>
    localStorage.setItem('hide-shortcuts-dialog-for-test', 'true'),
  );
  await page.goto(url);
  return { page, errors };
}

// Zooms out, opens every track and lists its functions. Gives null until a recording is on screen.
async function readFlameChart() {
  const { TimelinePanel } = await import('./panels/timeline/timeline.js');
  const { TraceBounds } = await import('./services/trace_bounds/trace_bounds.js');
  const view = TimelinePanel.TimelinePanel.instance().getFlameChart();
  const provider = view.getMainDataProvider();
  const data = provider.timelineData();
  if (!data?.groups.length) return null;

  const boundsManager = TraceBounds.BoundsManager.instance();
  const bounds = boundsManager.state().micro.entireTraceBounds;
  boundsManager.setTimelineVisibleWindow(bounds);

  return data.groups.map((group, index) => {
    const endLevel = data.groups[index + 1]?.startLevel ?? Infinity;
    const functions = new Set();
    data.entryLevels.forEach((level, entry) => {
      if (level < group.startLevel || level >= endLevel) return;
      const event = provider.eventByIndex(entry);
      // Calls outside the time axis are held but can never be seen.
      if (event?.callFrame && event.ts < bounds.max && event.ts + event.dur > bounds.min) {
        functions.add(event.callFrame.functionName);
      }
    });
    if (!group.expanded) view.getMainFlameChart().toggleGroupExpand(index);
    return { name: group.name, functions: [...functions] };
  });
}

/** Presses Record, waits for `meanwhile`, presses Stop, and gives the tracks: [{name, functions}]. */
export async function record(page, meanwhile) {
  await page.locator('pierce/devtools-button[aria-label^="Record"]').click();
  await page.waitForFunction(async () => {
    const { TimelinePanel } = await import('./panels/timeline/timeline.js');
    return TimelinePanel.TimelinePanel.instance().state === 'Recording';
  });
  await meanwhile();
  await page.locator('pierce/.stop-button devtools-button').click();
  return (await page.waitForFunction(readFlameChart, { polling: 250 })).jsonValue();
}

/** Selects a call of the function in the flame chart, and gives the source link in its summary. */
export async function selectCall(page, functionName) {
  await page.evaluate(async (name) => {
    const { TimelinePanel, TimelineSelection } = await import('./panels/timeline/timeline.js');
    const panel = TimelinePanel.TimelinePanel.instance();
    const provider = panel.getFlameChart().getMainDataProvider();
    const call = Array.from(provider.timelineData().entryLevels, (_, i) =>
      provider.eventByIndex(i),
    ).find((event) => event?.callFrame?.functionName === name);
    panel.select(TimelineSelection.selectionFromEvent(call));
  }, functionName);
  return page.waitForSelector('pierce/.timeline-details-view .devtools-link', { visible: true });
}

/** What the Sources panel shows, once it has timings and has coloured `keyword`. */
export async function readEditor(page, keyword) {
  const editor = await page.waitForSelector('pierce/devtools-text-editor');
  const shown = await page.waitForFunction(
    ({ shadowRoot, editor: view }, word) => {
      const all = (selector) => [...shadowRoot.querySelectorAll(selector)];
      const lineAt = (y) =>
        view.state.doc.lineAt(view.lineBlockAtHeight(y - view.documentTop).from);
      const timedLines = all('.cm-performanceGutter .cm-gutterElement')
        .filter((cell) => /\d/.test(cell.textContent) && cell.offsetHeight > 0)
        .map((cell) => lineAt(cell.getBoundingClientRect().top + 2).text.trim());
      const keywords = all('.token-keyword').map((token) => token.textContent);
      const cursorLine = view.state.doc.lineAt(view.state.selection.main.head).text;
      return timedLines.length > 0 && keywords.includes(word) && { cursorLine, timedLines };
    },
    { polling: 100 },
    editor,
    keyword,
  );
  return shown.jsonValue();
}
