import { ticks } from '../layout/activity';
import { fractionOf, lengthOf, type Range } from '../model/range';
import { element, setChildren } from './dom';

/** In CSS pixels. */
const TICK_SPACING = 110;
const GLYPH_WIDTH = 6;

export function percent(fraction: number): string {
  return `${(100 * fraction).toFixed(3)}%`;
}

export function renderRuler(ruler: HTMLElement, span: Range, zeroNs: number, width: number): void {
  const marks = ticks(span, zeroNs, Math.max(2, width / TICK_SPACING)).map(({ ns, label }) => {
    const fits = (1 - fractionOf(span, ns)) * width > label.length * GLYPH_WIDTH;
    const mark = element('span', '', fits ? label : '\u00a0');
    mark.style.left = percent(fractionOf(span, ns));
    return mark;
  });
  setChildren(ruler, marks);
}

/** Lays an element over a part of a span, or hides it. */
export function cover(target: HTMLElement, span: Range, part: Range | undefined): void {
  target.hidden = !part || part[1] <= span[0];
  if (!part) return;
  const from = Math.max(span[0], part[0]);
  target.style.left = percent(fractionOf(span, from));
  target.style.width = percent((part[1] - from) / lengthOf(span));
}
