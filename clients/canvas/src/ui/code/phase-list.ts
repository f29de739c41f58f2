// The phases that are lists: a schedule's blocks with their nodes, or any other's text.

import type { Phase } from '../../decode/code';
import type { PhaseGraph } from '../../model/code-graph';
import { abridge } from '../../model/format';
import { memo } from '../../state/memo';
import type { Store } from '../../state/store';
import { element } from '../dom';
import { NAME_LIMIT } from '../names';
import { type Content, headingRow, Rows } from './rows';
import { pickNodes, type Shown } from './shown';

const TEXT_LIMIT = 1000;
const MOST_LISTED = 24;

/** A block's heading has all its nodes, and a line of text none. `item` is what a search finds. */
interface Row {
  nodes: number[];
  item?: number;
  build(): HTMLElement;
}

export const linesOf = memo(({ text }: Phase): string[] => text.split(/\r?\n/));

function listed(names: (string | number)[]): string {
  return [...names.slice(0, MOST_LISTED), ...(names.length > MOST_LISTED ? ['…'] : [])].join(', ');
}

function nodeRow(graph: PhaseGraph, node: number): Row {
  const build = (): HTMLElement => {
    const { nodes } = graph.phase;
    const { id, label, detail = '' } = nodes[node];
    const inputs = listed(graph.neighbours(node, 'inputs').map((input) => nodes[input].id));
    const text = element(
      'code',
      '',
      abridge(label, NAME_LIMIT),
      element('span', 'comment', inputs && ` (${inputs})`),
    );
    text.title = abridge(detail, TEXT_LIMIT);
    return element(
      'div',
      'line compiled',
      element('span', 'gutter', element('span', 'number', id < 0 ? '' : String(id))),
      text,
    );
  };
  return { nodes: [node], item: node, build };
}

function scheduleRows(graph: PhaseGraph): Row[] {
  const { blocks, nodes } = graph.phase;
  const [members, before] = [0, 1].map(() => blocks.map((): number[] => []));
  const loose: number[] = [];
  for (const [i, { block }] of nodes.entries())
    (block === undefined ? loose : members[block]).push(i);
  for (const [i, { successors }] of blocks.entries())
    for (const next of successors) before[next].push(i);
  const names = (arrow: string, indexes: number[]): string =>
    indexes.length ? `${arrow} ${listed(indexes.map((i) => blocks[i].label))}` : '';
  return [
    ...loose.map((node) => nodeRow(graph, node)),
    ...blocks.flatMap(({ label, deferred, successors }, i) => {
      const notes = [deferred ? 'deferred' : '', names('←', before[i]), names('→', successors)];
      const build = (): HTMLElement =>
        headingRow(
          abridge(label, NAME_LIMIT),
          element('span', 'where', abridge(notes.filter(Boolean).join(' · '), TEXT_LIMIT)),
        );
      return [{ nodes: members[i], build }, ...members[i].map((node) => nodeRow(graph, node))];
    }),
  ];
}

function rowsOf(graph: PhaseGraph): Row[] {
  if (graph.phase.kind === 'schedule') return scheduleRows(graph);
  return linesOf(graph.phase).map((text, item) => ({
    nodes: [],
    item,
    build: () => element('div', 'line', element('code', '', abridge(text, TEXT_LIMIT))),
  }));
}

export class PhaseList {
  private readonly list: Rows;
  private readonly rowsOf = memo(rowsOf);
  private readonly contentOf = memo(
    (rows: Row[]): Content => ({ count: rows.length, build: (i) => rows[i].build() }),
  );
  private shown: Shown | undefined;
  /** The line of text that a search has led to. */
  foundLine = -1;

  constructor(private readonly store: Store) {
    this.list = new Rows('phase-rows', store, {
      click: (index, event) => this.pick(index, event.ctrlKey || event.metaKey),
      step: (by) => this.step(by),
    });
  }

  render(shown: Shown): void {
    if (shown.matches !== this.shown?.matches) this.foundLine = -1;
    this.shown = shown;
    const { graph, marks, matches, state, phaseIndex } = shown;
    const rows = this.rowsOf(graph);
    const content = this.contentOf(rows);
    const isSchedule = graph.phase.kind === 'schedule';
    const isMarked = ({ item = -1 }: Row): boolean =>
      isSchedule ? marks.nodes.has(item) : item === this.foundLine;
    this.list.reveal(
      content,
      `${shown.identity} ${phaseIndex} ${isSchedule ? state.pick : this.foundLine}`,
      () => {
        const marked = rows.flatMap((row, i) => (isMarked(row) ? i : []));
        return marked.length || (isSchedule && state.pick) ? marked : [0];
      },
    );
    this.list.render(content, (line, index) => {
      line.classList.toggle('picked', isMarked(rows[index]));
      line.classList.toggle('found', matches?.has(rows[index].item ?? -1) ?? false);
    });
  }

  private pick(index: number, toggle = false): void {
    const nodes = this.shown && this.rowsOf(this.shown.graph)[index]?.nodes;
    if (this.shown && nodes?.length) this.store.update(pickNodes(this.shown, nodes, toggle));
  }

  private step(by: number): void {
    if (!this.shown) return;
    const { graph, marks } = this.shown;
    if (graph.phase.kind !== 'schedule') {
      this.list.scroller.scrollBy(0, by * 40);
      return;
    }
    const rows = this.rowsOf(graph);
    const at = rows.findIndex(({ item = -1 }) => marks.nodes.has(item));
    let index = at < 0 ? this.list.firstInSight : at + by;
    while (rows[index] && rows[index].item === undefined) index += by;
    this.pick(index);
  }
}
