// Time by function, and the callers and callees of one. It is a plain table, for screen readers.

import type { Palette } from '../draw/palette';
import type { FlameTree } from '../model/flame-tree';
import { formatCount, formatShare, formatWeight } from '../model/format';
import { isWaitingFrame } from '../model/frames';
import {
  type FunctionOrder,
  type FunctionRow,
  type Neighbour,
  neighboursOf,
} from '../model/functions';
import { ROOT } from '../model/paths';
import type { Recording } from '../model/recording';
import { memo } from '../state/memo';
import type { Scene } from '../state/scene';
import type { Store } from '../state/store';
import {
  button,
  byId,
  element,
  onClickOf,
  setChildren,
  setRows,
  setText,
  withAttributes,
  withBar,
} from './dom';
import { codeLinks, functionLabel, functionLink, sourceLink } from './function-link';
import type { View } from './shell';
import { formatChange } from './tooltip';

interface Column {
  title: string;
  order?: FunctionOrder;
  cell(row: FunctionRow): HTMLElement;
}

const PAGE_ROWS = 60;
const MOST_NEIGHBOURS = 50;

function timeCell(recording: Recording, ns: number, wholeNs: number): HTMLElement {
  const figures = element(
    'div',
    'amount',
    element('span', '', formatWeight(recording, ns)),
    ' ',
    element('span', 'share', formatShare(ns, wholeNs)),
  );
  return element('td', ns ? '' : 'none', withBar(figures, ns / wholeNs));
}

function figureColumns(scene: Scene): Column[] {
  const { comparison } = scene;
  const wholeNs = (comparison?.after ?? scene.tree).totalNs[ROOT];
  const time = (title: string, order: 'selfNs' | 'totalNs'): Column => ({
    title,
    order,
    cell: (row) => timeCell(scene.sides[1], row[order], wholeNs),
  });
  if (comparison) {
    return [
      {
        title: 'Self before',
        cell: (row) => timeCell(scene.sides[0], row.beforeNs, comparison.before.totalNs[ROOT]),
      },
      time('Self after', 'selfNs'),
      {
        title: 'Change',
        order: 'change',
        cell: ({ change }) =>
          element('td', change > 0 ? 'more' : 'less', formatChange(scene, comparison, change)),
      },
    ];
  }
  const calls: Column = {
    title: 'Calls',
    order: 'calls',
    cell: (row) => element('td', '', row.calls ? formatCount(row.calls) : ''),
  };
  return [
    time('Self', 'selfNs'),
    time('Total', 'totalNs'),
    ...(scene.functions.all.some((row) => row.calls) ? [calls] : []),
  ];
}

function heading(scene: Scene, { title, order }: Omit<Column, 'cell'>): HTMLElement {
  const content = order ? withAttributes(button('', title), { 'data-order': order }) : title;
  const isAscending = (order === 'name') !== scene.state.reversed;
  const sort = order !== scene.order ? 'none' : isAscending ? 'ascending' : 'descending';
  return withAttributes(element('th', '', content), { scope: 'col', 'aria-sort': sort });
}

function rowHeading(content: HTMLElement): HTMLElement {
  return withAttributes(element('th', '', content), { scope: 'row' });
}

/** A list's one stop for the Tab key is its selected row, and arrow keys move from there. */
export function listedLink(
  scene: Scene,
  row: FunctionRow,
  isSelected: boolean,
  palette: Palette,
): HTMLElement {
  const line = scene.state.view === 'functions' && scene.state.byLine ? row.frame.line : 0;
  const link = functionLink(row.frame, line, ...functionLabel(row.frame, palette));
  return withAttributes(link, { 'aria-current': isSelected, tabindex: isSelected ? 0 : -1 });
}

/** Runs `render`, and keeps the focus on the selected row of a list that had it. */
export function keepingFocus(list: HTMLElement, hasMoved: boolean, render: () => void): void {
  const hadFocus = list.contains(document.activeElement);
  render();
  const current = list.querySelector<HTMLElement>('[aria-current="true"]');
  if (hadFocus) current?.focus({ preventScroll: true });
  if (hasMoved) current?.scrollIntoView({ block: 'nearest' });
}

export class TableView implements View {
  readonly root = byId('functions');
  private readonly neighboursOf = memo(neighboursOf);
  private limit = PAGE_ROWS;
  private selectedIndex = -1;

  constructor(store: Store, sceneNow: () => Scene) {
    onClickOf(this.root, '[data-order]', ({ order }) => {
      const reversed = order === sceneNow().order && !store.state.reversed;
      store.update({ order: order as FunctionOrder, reversed });
    });
    byId('function-rows').addEventListener('click', ({ target }) => {
      if (!(target as Element).closest('button'))
        (target as Element).closest('tr')?.querySelector('button')?.click();
    });
    byId('function-rows').addEventListener('dblclick', () => store.update({ view: 'source' }));
    byId('functions-more').addEventListener('click', () => {
      this.limit *= 4;
      store.update({});
    });
  }

  render(scene: Scene, palette: Palette): undefined {
    const { found } = scene.functions;
    const selected = scene.selectedRow;
    const at = selected ? found.indexOf(selected) : -1;
    if (at === this.limit) this.limit += PAGE_ROWS;
    // A selection from far down the list follows the first page, without all that lies between.
    const rows = [
      ...found.slice(0, this.limit),
      ...(selected && at >= this.limit ? [selected] : []),
    ];
    const columns = figureColumns(scene);
    const titles = [
      { title: scene.state.byLine ? 'Line' : 'Function', order: 'name' as const },
      ...columns,
    ];
    this.renderHeadings(titles.map((column) => heading(scene, column)));
    const cellsOf = (row: FunctionRow): HTMLElement[] => [
      rowHeading(listedLink(scene, row, row === (at < 0 ? found[0] : selected), palette)),
      ...columns.map(({ cell }) => cell(row)),
    ];
    const body = byId<HTMLTableSectionElement>('function-rows');
    keepingFocus(body, selected?.index !== this.selectedIndex, () =>
      setRows(body, rows.map(cellsOf)),
    );
    this.selectedIndex = selected?.index ?? -1;
    byId('functions-none').hidden = found.length > 0;
    byId('functions-more').hidden = found.length <= this.limit;
    setText(byId('functions-more'), `Show more (${formatCount(found.length - this.limit)} left)`);
    byId('neighbours').hidden = !selected;
    if (selected)
      this.renderNeighbours(scene, scene.comparison?.after ?? scene.tree, selected, palette);
  }

  private renderHeadings(headings: HTMLElement[]): void {
    const row = byId('function-headings');
    const order =
      row.contains(document.activeElement) && (document.activeElement as HTMLElement).dataset.order;
    setChildren(row, headings);
    if (order) row.querySelector<HTMLElement>(`[data-order="${order}"]`)?.focus();
  }

  private renderNeighbours(
    scene: Scene,
    tree: FlameTree,
    { index, frame, totalNs }: FunctionRow,
    palette: Palette,
  ): void {
    const line = scene.state.byLine ? frame.line : 0;
    const source = sourceLink(frame, line, 'Show source');
    source.className = 'control small';
    setChildren(byId('neighbours-title'), [
      ...functionLabel(frame, palette),
      ...(frame.file ? [source] : []),
      ...codeLinks(scene, frame),
    ]);
    const cellsOf = ({ frame: other, ns }: Neighbour): HTMLElement[] => {
      const label = functionLabel(other, palette);
      const isFunction = other.category !== 'root' && !isWaitingFrame(other.id);
      const name = isFunction
        ? functionLink(other, scene.state.byLine ? other.line : 0, ...label)
        : element('span', 'link', ...label);
      return [rowHeading(name), timeCell(scene.sides[1], ns, totalNs)];
    };
    for (const [id, list] of Object.entries(this.neighboursOf(tree, index))) {
      const rows = list.slice(0, MOST_NEIGHBOURS).map(cellsOf);
      const rest =
        list.length > rows.length
          ? `and ${formatCount(list.length - rows.length)} more`
          : list.length
            ? ''
            : 'None';
      setRows(
        byId(id),
        rest ? [...rows, [withAttributes(element('td', 'note', rest), { colspan: 2 })]] : rows,
      );
    }
  }
}
