// "Why is it slow?": the selection's story in a few lines, each of which leads to its source.

import type { Palette } from '../draw/palette';
import { shortPlace } from '../layout/label';
import { abridge, formatCount, formatShare, formatTime, formatWeight } from '../model/format';
import { GIL, RUNNABLE } from '../model/frames';
import type { Recording } from '../model/recording';
import { type HotSpot, type Summary, summarise, type Wait } from '../model/summary';
import type { Sums } from '../model/sums';
import { tallyOf } from '../model/threads';
import { byId, definition, element, setChildren } from './dom';
import { sourceLink } from './function-link';
import { chip, swatch } from './legend';
import { NAME_LIMIT, STATE_NAMES } from './names';

function name(text: string): HTMLElement {
  return element('bdi', 'what', abridge(text, NAME_LIMIT));
}

function verdict(summary: Summary): HTMLElement {
  const { cpuNs, stateNs } = summary.whole;
  const { readyNs, elapsedNs, hottest, workNs } = summary;
  const cores = `${(cpuNs / elapsedNs).toFixed(cpuNs < elapsedNs / 10 ? 2 : 1)} cores`;
  const lost = (state: number): string =>
    `Threads with work to do spent ${formatShare(stateNs[state], readyNs)} of that time waiting for`;
  const top = hottest[0]
    ? [name(hottest[0].frame.name), ` itself has ${formatShare(hottest[0].ns, workNs)}.`]
    : [];
  const [title, ...text] = {
    waiting: [
      'Mostly waiting',
      `It used ${cores} on average, so faster code would gain little. Look at where threads wait.`,
    ],
    gil: [
      'Held back by the GIL',
      `${lost(GIL)} the GIL. More threads will not help; more processes would.`,
    ],
    cores: [
      'Short of cores',
      `${lost(RUNNABLE)} a core. The machine is crowded, or a CPU quota is too low.`,
    ],
    cpu: ['Busy computing', `It used ${cores} on average. `, ...top],
    unknown: ['Where the time goes', ...top],
  }[summary.verdict];
  return element('div', 'verdict', element('h3', '', title), element('p', '', ...text));
}

function entry(link: HTMLElement, figure: string, ...note: (Node | string)[]): HTMLElement {
  link.append(element('b', '', figure));
  return element('li', '', link, element('p', 'note', ...note));
}

function hotEntry({ frame, ns, via }: HotSpot, workNs: number, palette: Palette): HTMLElement {
  const link = sourceLink(frame, 0, swatch(palette, frame.category), name(frame.name));
  const note = via
    ? ['mostly under ', sourceLink(via, 0, name(via.name))]
    : [name(shortPlace(frame))];
  return entry(link, formatShare(ns, workNs), ...note);
}

function waitEntry(
  recording: Recording,
  { frame, line, state, ns }: Wait,

  palette: Palette,
): HTMLElement {
  const link = sourceLink(frame, line, chip(palette.states[state]), name(frame.name));
  const place = shortPlace({ file: frame.file, line });
  return entry(
    link,
    formatWeight(recording, ns),

    name(`${STATE_NAMES[state]}${place ? ` at ${place}` : ''}`),
  );
}

function section(title: string, tag: string, items: HTMLElement[]): HTMLElement[] {
  return items.length
    ? [element('section', '', element('h3', '', title), element(tag, '', ...items))]
    : [];
}

function contention({ stateNs }: Sums, readyNs: number): HTMLElement[] {
  return Object.entries({ 'For the GIL': stateNs[GIL], 'For a core': stateNs[RUNNABLE] })
    .filter(([, ns]) => ns)
    .map(([term, ns]) => definition(term, `${formatTime(ns)} · ${formatShare(ns, readyNs)}`));
}

function sampler(recording: Recording): HTMLElement[] {
  const { ticks, lateTicks, sampledNs, samplerCpuNs } = recording.stats;
  if (!sampledNs) return [];
  const { samples, dropped } = tallyOf(recording);
  return [
    definition(
      'Rate',
      `${formatCount((ticks * 1e9) / sampledNs)} Hz, ${formatShare(lateTicks, ticks)} late`,
    ),
    definition('Cost', `${formatShare(samplerCpuNs, sampledNs)} of a core`),
    definition('Dropped', `${formatCount(dropped)} of ${formatCount(samples)}`),
  ];
}

export function renderSummary(sums: Sums, palette: Palette): void {
  const { recording } = sums;
  const summary = summarise(sums);
  const { hottest, waits, workNs, readyNs } = summary;
  const hot = section(
    'Hottest functions',
    'ul',
    hottest.map((spot) => hotEntry(spot, workNs, palette)),
  );
  const waiting = section(
    'Where threads wait',
    'ul',
    waits.map((wait) => waitEntry(recording, wait, palette)),
  );
  const ready = section('Ready to run, but waiting', 'dl', contention(summary.whole, readyNs));
  setChildren(byId('summary-body'), [
    verdict(summary),
    ...(summary.verdict === 'waiting'
      ? [...waiting, ...hot, ...ready]
      : [...hot, ...ready, ...waiting]),
    ...section('The sampler, over the whole recording', 'dl', sampler(recording)),
  ]);
}
