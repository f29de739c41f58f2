// A pane's long list, of which only the rows in sight are elements.

import type { Heated } from '../../decode/code';
import type { Heat } from '../../model/code-heat';
import { formatPlural, formatShare, formatTime } from '../../model/format';
import type { Store } from '../../state/store';
import { byId, element, rowsInSight, withBar } from '../dom';

const ROW_HEIGHT = 20;

export interface Content {
  count: number;
  build(index: number): HTMLElement;
}

export interface Listener {
  click(index: number, event: MouseEvent): void;
  /** The up or down arrow. */
  step(by: 1 | -1, event: KeyboardEvent): void;
}

export class Rows {
  readonly scroller: HTMLElement;
  private readonly list: HTMLElement;
  private content: Content | undefined;
  /** Rows stay while they are in sight, and with them any text that the user has selected. */
  private built = new Map<number, HTMLElement>();
  private revealed = '';

  constructor(id: string, store: Store, listener: Listener) {
    this.scroller = byId(id);
    this.list = this.scroller.firstElementChild as HTMLElement;
    this.scroller.addEventListener('scroll', () => store.redraw());
    new ResizeObserver(() => store.redraw()).observe(this.scroller);
    this.list.addEventListener('click', (event) => {
      const found = [...this.built].find(([, row]) => row.contains(event.target as Node));
      listener.click(found?.[0] ?? -1, event);
    });
    this.scroller.addEventListener('keydown', (event) => {
      if (event.key !== 'ArrowUp' && event.key !== 'ArrowDown') return;
      event.preventDefault();
      listener.step(event.key === 'ArrowUp' ? -1 : 1, event);
    });
  }

  get firstInSight(): number {
    return Math.ceil(this.scroller.scrollTop / ROW_HEIGHT);
  }

  /** Returns whether `reason` is new. If so, it scrolls to the first wanted row, unless one is in sight. */
  reveal({ count }: Content, reason: string, wanted: () => number[]): boolean {
    const { scroller } = this;
    if (scroller.clientHeight === 0) this.revealed = '';
    if (scroller.clientHeight === 0 || reason === this.revealed) return false;
    this.revealed = reason;
    this.list.style.height = `${count * ROW_HEIGHT}px`;
    const indexes = wanted().filter((index) => index >= 0);
    const [first, room] = [this.firstInSight, scroller.clientHeight / ROW_HEIGHT];
    if (indexes.length && !indexes.some((index) => index >= first && index + 1.5 < first + room))
      scroller.scrollTop = Math.round(indexes[0] - room / 3) * ROW_HEIGHT;
    return true;
  }

  /** Scrolls sideways to the first of these parts of rows, unless one is in sight. */
  revealAcross(selector: string): void {
    const { scroller } = this;
    const parts = [...scroller.querySelectorAll(selector)].map((it) => it.getBoundingClientRect());
    const left = scroller.querySelector('.gutter')?.getBoundingClientRect().right ?? 0;
    const right = scroller.getBoundingClientRect().left + scroller.clientWidth;
    if (parts.length && !parts.some((part) => part.right > left && part.left < right))
      scroller.scrollLeft += parts[0].left - (left + right) / 2;
  }

  render(content: Content, decorate: (row: HTMLElement, index: number) => void): void {
    const [first, end] = rowsInSight(this.scroller, this.list, content.count, ROW_HEIGHT);
    const old = this.built;
    const isSame = content === this.content;
    this.content = content;
    this.built = new Map();
    for (let index = first; index < end; index++)
      this.built.set(index, (isSame && old.get(index)) || content.build(index));
    for (const [index, row] of old) if (this.built.get(index) !== row) row.remove();
    [...this.built].forEach(([index, row], i) => {
      decorate(row, index);
      if (this.list.children[i] !== row) this.list.insertBefore(row, this.list.children[i] ?? null);
    });
  }
}

export function headingRow(...content: (Node | string)[]): HTMLElement {
  return element('div', 'line divider', element('span', 'label', ...content));
}

export function describeHeat(heat: Heat, { heat: self, calleeHeat }: Heated): string {
  return Object.entries({ itself: self, 'in what it called': calleeHeat })
    .filter(([, weight]) => heat.ns(weight))
    .map(
      ([where, weight]) =>
        `${formatTime(heat.ns(weight))} ${where}, ${formatPlural(weight?.samples ?? 0, 'sample')}`,
    )
    .join('; ');
}

/** Its share of the function's time, over a bar in which the part of callees is the paler. */
export function heatCell(heat: Heat, row: Heated): HTMLElement {
  const ns = heat.totalNs(row);
  if (!ns) return element('span', 'heat');
  const cell = withBar(element('span', 'heat', formatShare(ns, heat.wholeNs)), ns / heat.wholeNs);
  cell.style.setProperty('--self', `${(100 * heat.ns(row.heat)) / heat.wholeNs}%`);
  cell.title = describeHeat(heat, row);
  return cell;
}
