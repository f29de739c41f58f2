// A plot of each benchmark's iterations. Plots in one unit share their axis.

import { axisTop, type Benchmark, counterpart, distinctName, largest } from '../model/benchmarks';
import { abridge, formatCount, formatPlural, signed } from '../model/format';
import { memo } from '../state/memo';
import type { Scene } from '../state/scene';
import { byId, element, setText } from './dom';
import { NAME_LIMIT } from './names';

const FIGURES = new Intl.NumberFormat('en-US', { maximumSignificantDigits: 4 });
const NONE: Benchmark[] = [];
/** Where there are more dots, they are drawn smaller. */
const CROWD = 150;

function shape(
  tag: string,
  attributes: Record<string, string | number>,
  ...children: Node[]
): Element {
  const made = document.createElementNS('http://www.w3.org/2000/svg', tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.append(...children);
  return made;
}

/** The share of the width at which the warm-up ends. Each part gets room, however few its dots. */
function edgeOf({ warmup, iterations }: Benchmark): number {
  const share = warmup.length / (warmup.length + iterations.length);
  return warmup.length && iterations.length ? Math.min(0.5, Math.max(0.25, share)) : share;
}

/** The dot at a share of the width, numbered as in the terminal. */
function describeDot(run: Benchmark, across: number): string {
  const { group = 1, unit } = run;
  const edge = edgeOf(run);
  const [part, values, share] =
    across < edge
      ? ['Warm-up', run.warmup, across / edge]
      : ['Measured', run.iterations, (across - edge) / (1 - edge)];
  const index = Math.floor(share * values.length);
  if (!(index in values)) return '';
  const which = group > 1 ? `iterations from ${index * group}` : `iteration ${index}`;
  return `${part} ${which}: ${FIGURES.format(values[index])} ${unit}`;
}

/** It is drawn in a unit square, so the page can stretch it. Dots are strokes without length. */
function plot(run: Benchmark, top: number): Element {
  const { warmup, iterations, mean, interval } = run;
  const count = warmup.length + iterations.length;
  const edge = edgeOf(run);
  const y = (value: number): number => 1 - Math.max(0, Math.min(1, value / top));
  const dots = (className: string, values: number[], from: number, to: number): Element =>
    shape('path', {
      class: `dots ${className}${count > CROWD ? ' many' : ''}`,
      d: values
        .map((value, i) => `M${from + ((to - from) * (i + 0.5)) / values.length} ${y(value)}h0`)
        .join(''),
    });
  const band = interval
    ? [
        shape('path', {
          class: 'interval',
          d: `M${edge} ${y(interval[0])}H1V${y(interval[1])}H${edge}z`,
        }),
      ]
    : [];
  const line =
    typeof mean === 'number' ? [shape('path', { class: 'mean', d: `M${edge} ${y(mean)}H1` })] : [];
  return shape(
    'svg',
    { viewBox: '0 0 1 1', preserveAspectRatio: 'none', 'aria-hidden': 'true' },
    shape('path', { class: 'unprofiled', d: `M0 0H${edge}V1H0z` }),
    ...band,
    ...line,
    dots('warm', warmup, 0, edge),
    dots('measured', iterations, edge, 1),
  );
}

function describeValue({ aggregate, value, interval, unit }: Benchmark): string {
  if (typeof value !== 'number') return '';
  const bounds = interval ? `, 95% interval ${interval.map(FIGURES.format).join(' to ')}` : '';
  return `${aggregate.replace(/^./, (first) => first.toUpperCase())} ${FIGURES.format(value)} ${unit}${bounds}`;
}

function describeChange(before: Benchmark | undefined, after: Benchmark): string {
  if (!before?.value || typeof after.value !== 'number') return '';
  const change = signed(
    (100 * (after.value - before.value)) / before.value,
    (size) => `${size.toFixed(1)}%`,
  );
  const [a, b] = [before.interval, after.interval];
  return a && b && a[0] <= b[1] && b[0] <= a[1] ? `${change}, but the intervals overlap` : change;
}

function text(className: string, content: string): HTMLElement {
  return element('bdi', className, abridge(content, NAME_LIMIT));
}

function caption({ name, runtime, mode, metric }: Benchmark, side: string): HTMLElement {
  const how = [runtime, mode === 'interpreter' && 'JIT off', metric].filter(Boolean).join(' · ');
  return element('figcaption', '', element('b', '', side), text('name', name), text('where', how));
}

function parts({ warmup, iterations, group = 1, unit }: Benchmark, top: number): HTMLElement {
  const count = ({ length }: number[]): string =>
    group > 1
      ? `${formatPlural(length, 'mean')} of ${formatCount(group)}`
      : formatPlural(length, 'iteration');
  const slowest = largest(warmup);
  const beyond = slowest > top ? `, up to ${FIGURES.format(slowest)} ${unit}` : '';
  return element(
    'p',
    'parts',
    text('', warmup.length ? `Warm-up, not profiled: ${count(warmup)}${beyond}` : ''),
    text('', `Measured: ${count(iterations)}`),
  );
}

function figure(run: Benchmark, side: string, top: number, change = ''): HTMLElement {
  const drawing = plot(run, top);
  const pointed = element('output', 'pointed');
  drawing.addEventListener('pointermove', (event) => {
    const { left, width } = drawing.getBoundingClientRect();
    setText(pointed, describeDot(run, ((event as PointerEvent).clientX - left) / width));
  });
  drawing.addEventListener('pointerleave', () => setText(pointed, ''));
  const axis = element(
    'div',
    'axis',
    text('', `${FIGURES.format(top)} ${run.unit}`),
    text('', '0'),
  );
  const remarks = [run.error ?? '', ...(run.notices ?? [])].filter(Boolean);
  return element(
    'figure',
    '',
    caption(run, side),
    element('p', '', text('', describeValue(run)), element('b', '', change), pointed),
    element('div', 'plot', axis, drawing),
    parts(run, top),
    ...remarks.map((remark) => element('p', 'caution', abridge(remark, 1000))),
  );
}

const renderRuns = memo((after: Benchmark[], before: Benchmark[], ..._counts: number[]) => {
  const all = [...before, ...after].filter((run) => run.warmup.length + run.iterations.length > 0);
  const isComparing = before.length > 0 && after.length > 0;
  const figures = all.map((run) => {
    const top = axisTop(all.filter(({ unit }) => unit === run.unit));
    const side = before.includes(run) ? before : after;
    const named = { ...run, name: distinctName(run, side) };
    if (side === before) return figure(named, 'Before', top);
    const change = describeChange(counterpart(run, after, before), run);
    return figure(named, isComparing ? 'After' : '', top, change);
  });
  byId('benchmark-runs').replaceChildren(...figures);
  setText(byId('benchmark-title'), figures.length > 1 ? 'Benchmarks' : 'Benchmark');
  return figures.length > 0;
});

export function renderBenchmarks(scene: Scene, isWanted: boolean): void {
  const sides = [scene.state.baseline?.recording.benchmarks ?? NONE, scene.recording.benchmarks];
  const [before, after] = scene.state.swapped && scene.state.baseline ? sides.reverse() : sides;
  byId('benchmarks').hidden = !(renderRuns(after, before, after.length, before.length) && isWanted);
}
