// A file with the time on each line, beside the functions from which to choose.

import type { Palette } from '../draw/palette';
import { abridge, formatShare, formatWeight } from '../model/format';
import type { Frame } from '../model/frames';
import { type LineTimes, lineTimes } from '../model/functions';
import { ROOT } from '../model/paths';
import type { Recording } from '../model/recording';
import { type Line, splitSource, withHints } from '../model/source';
import type { TypedFunction } from '../model/types';
import { memo } from '../state/memo';
import type { Scene } from '../state/scene';
import type { Sources } from '../state/sources';
import type { Store } from '../state/store';
import { byId, element, rowsInSight, setChildren, setText, withBar } from './dom';
import { NAME_LIMIT, placeName } from './names';
import type { View } from './shell';
import { keepingFocus, listedLink } from './table-view';

const LINE_HEIGHT = 20;
const LISTED = 60;
const LINES_ABOVE = 3;

function typedIn({ types, frames }: Recording, file: string): [Frame, TypedFunction][] {
  return [...types.byFrame]
    .filter(([frame]) => frames[frame].file === file)
    .flatMap(([frame, functions]) =>
      [...functions].map((typed): [Frame, TypedFunction] => [frames[frame], typed]),
    );
}

/** The line on which a function spent the most time itself, or 0. */
function hottestLine({ lineTree: { paths, selfNs } }: Scene, { id }: Frame): number {
  const times = new Map<number, number>();
  for (let path = ROOT + 1; path < selfNs.length; path++) {
    const frame = paths.frameAt(path);
    if (frame.id === id) times.set(frame.line, (times.get(frame.line) ?? 0) + selfNs[path]);
  }
  return [...times].sort((a, b) => b[1] - a[1])[0]?.[0] ?? 0;
}

function lineElement(
  { recording, tree }: Scene,
  number: number,
  line: Line,
  times: LineTimes,
  mostNs: number,
): HTMLElement {
  const { selfNs = 0, totalNs = 0 } = times.get(number) ?? {};
  const time = (ns: number): HTMLElement => {
    const cell = withBar(
      element('span', 'time', ns ? formatWeight(recording, ns) : ''),
      ns / mostNs,
    );
    if (ns) cell.title = `${formatShare(ns, tree.totalNs[ROOT])} of the whole`;
    return cell;
  };
  const pieces = line.map(({ role, text }) =>
    role === 'plain' || role === 'word' ? text : element('span', role, abridge(text, 1000)),
  );
  const gutter = element(
    'span',
    'gutter',
    time(totalNs),
    time(selfNs),
    element('span', 'number', String(number)),
  );
  return element('div', totalNs ? 'line timed' : 'line', gutter, element('code', '', ...pieces));
}

export class SourceView implements View {
  readonly root = byId('source');
  private readonly scroller = byId('code');
  private readonly split = memo(splitSource);
  private readonly hinted = memo(
    (lines: Line[], recording: Recording, file: string, _revision: number) =>
      withHints(lines, typedIn(recording, file)),
  );
  private readonly timesOf = memo(lineTimes);
  private revealed = '';

  constructor(
    store: Store,
    private readonly sources: Sources,
  ) {
    this.scroller.addEventListener('scroll', () => store.update({}));
    new ResizeObserver(() => store.update({})).observe(this.scroller);
  }

  render(scene: Scene, palette: Palette): undefined {
    const { recording, state } = scene;
    // A function with types may have no samples, and so no row.
    const chosen = recording.frames[state.selected];
    const frame = chosen?.file ? chosen : scene.selectedRow?.frame;
    const { text, caveat } = this.sources.of(recording, frame?.file ?? '');
    const place = `${frame?.id} ${state.line} ${text !== undefined}`;
    const hasMoved = place !== this.revealed;
    this.revealed = place;
    this.renderList(scene, frame, hasMoved, palette);
    setText(byId('source-name'), abridge(frame?.name ?? '', NAME_LIMIT));
    setText(byId('source-file'), frame ? placeName(frame) : '');
    setText(byId('source-caveat'), caveat ?? '');
    if (frame) this.renderLines(scene, frame, text, hasMoved);
    else byId('code-lines').replaceChildren();
  }

  hide(): void {
    this.revealed = '';
  }

  private renderList(
    scene: Scene,
    selected: Frame | undefined,
    hasMoved: boolean,
    palette: Palette,
  ): void {
    const { found } = scene.functions;
    const at = found.findIndex(({ frame }) => frame === selected);
    const items = [...found.slice(0, LISTED), ...(at >= LISTED ? [found[at]] : [])].map((row) => {
      const link = listedLink(scene, row, row.frame === selected, palette);
      link.append(element('span', 'share', formatShare(row.selfNs, scene.tree.totalNs[ROOT])));
      return element('li', '', link);
    });
    keepingFocus(byId('source-list'), hasMoved, () => setChildren(byId('source-list'), items));
  }

  /** Without the text, the lines that have time are still worth listing. */
  private renderLines(
    scene: Scene,
    frame: Frame,
    text: string | undefined,
    hasMoved: boolean,
  ): void {
    const { recording, state } = scene;
    const times = this.timesOf(scene.lineTree, frame.file);
    const lines =
      text === undefined
        ? []
        : this.hinted(this.split(text, frame.language), recording, frame.file, recording.revision);
    const extra = [...times.keys()].filter((number) => number > lines.length).sort((a, b) => a - b);
    const count = lines.length + extra.length;
    const list = byId('code-lines');
    if (hasMoved) {
      list.style.height = `${count * LINE_HEIGHT}px`;
      const indexOf = (number: number): number =>
        number <= lines.length
          ? number - 1
          : lines.length + extra.filter((each) => each < number).length;
      const [start, wanted] = [
        frame.line,
        state.line || hottestLine(scene, frame) || frame.line,
      ].map(indexOf);
      const inSight = this.scroller.clientHeight / LINE_HEIGHT;
      const showsBoth = wanted >= start && wanted - start < inSight - 2 * LINES_ABOVE;
      this.scroller.scrollTop =
        (showsBoth ? start - LINES_ABOVE : Math.round(wanted - inSight / 2)) * LINE_HEIGHT;
    }
    const [first, end] = rowsInSight(this.scroller, list, count, LINE_HEIGHT);
    const mostNs = [...times.values()].reduce((most, { totalNs }) => Math.max(most, totalNs), 0);
    const rows = Array.from({ length: Math.max(0, end - first) }, (_, i) => {
      const number = first + i < lines.length ? first + i + 1 : extra[first + i - lines.length];
      const row = lineElement(scene, number, lines[first + i] ?? [], times, mostNs);
      row.classList.toggle('marked', number === (state.line || frame.line));
      return row;
    });
    setChildren(list, rows);
  }
}
