// Opens a file with Load profile in Chromium's own DevTools, and reads what it shows.
import { newPage } from './browser.mjs';

// These two run in the front end and use its internals, so look here first after an upgrade.
async function readPanel() {
  const { TimelinePanel } = await import('./panels/timeline/timeline.js');
  const { TraceBounds } = await import('./services/trace_bounds/trace_bounds.js');
  const { LineLevelProfile } = await import('./ui/legacy/components/perf_ui/perf_ui.js');
  const view = TimelinePanel.TimelinePanel.instance().getFlameChart();
  const provider = view.getMainDataProvider();
  const data = provider.timelineData();
  if (!data?.groups.length) return null;
  const boundsManager = TraceBounds.BoundsManager.instance();
  const bounds = boundsManager.state().micro.entireTraceBounds;
  boundsManager.setTimelineVisibleWindow(bounds);

  const toMs = (microseconds) => Math.round(microseconds / 10) / 100;
  const tracks = {};
  for (const [index, group] of data.groups.entries()) {
    const endLevel = data.groups[index + 1]?.startLevel ?? Number.POSITIVE_INFINITY;
    const bars = [];
    for (const [entry, level] of data.entryLevels.entries()) {
      const event = provider.eventByIndex(entry);
      if (level < group.startLevel || level >= endLevel || !event?.callFrame) continue;
      const visibleUs = Math.min(event.ts + event.dur, bounds.max) - event.ts;
      bars.push(
        `${event.callFrame.functionName} ${toMs(event.ts - bounds.min)}+${toMs(visibleUs)}`,
      );
    }
    tracks[group.name.replace('\u200b', '')] = bars;
    if (!group.expanded) view.getMainFlameChart().toggleGroupExpand(index);
  }

  const gutter = {};
  for (const scripts of LineLevelProfile.Performance.instance().helper.locationData.values()) {
    for (const [line, byColumn] of [...scripts.values()].flatMap((lines) => [...lines])) {
      gutter[line] = (gutter[line] ?? 0) + Math.round(byColumn.get(1));
    }
  }
  return { tracks, gutter };
}

async function loadText(text) {
  const { TimelinePanel } = await import('./panels/timeline/timeline.js');
  await TimelinePanel.TimelinePanel.instance().loadFromFile(new File([text], 'profile'));
}

/**
 * Gives {tracks, gutter, page}. `tracks` maps a visible name to its bars, each as
 * "function START+LENGTH" in milliseconds. `gutter` maps a line to its milliseconds.
 */
export async function loadProfile(browser, text) {
  const { page, errors } = await newPage(browser);
  await page.evaluateOnNewDocument(() => {
    localStorage.setItem('hide-shortcuts-dialog-for-test', 'true');
  });
  await page.goto('devtools://devtools/bundled/devtools_app.html?panel=timeline');
  await page.waitForSelector('pierce/devtools-button[aria-label^="Record"]');
  await page.evaluate(loadText, text);
  const shown = await (await page.waitForFunction(readPanel, { polling: 100 })).jsonValue();
  if (errors.length > 0) throw new Error(`DevTools threw: ${errors.join('\n')}`);
  return { ...shown, page };
}
