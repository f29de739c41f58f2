// The function's source, and below it that of each function inlined into it.

import type { Code } from '../../decode/code';
import type { Heat } from '../../model/code-heat';
import { callersOf, parsePick, pickText } from '../../model/code-links';
import { narrowest, type SourceRow, sourceRows, stretchesOf } from '../../model/code-source';
import { abridge } from '../../model/format';
import { memo } from '../../state/memo';
import type { Store } from '../../state/store';
import { element, withAttributes } from '../dom';
import { NAME_LIMIT, placeName } from '../names';
import { type Content, headingRow, heatCell, Rows } from './rows';
import type { Shown } from './shown';

function sourceHeading({ sources }: Code, index: number): HTMLElement {
  const { function: name, file, firstLine, relativeLines, text } = sources[index];
  const notes = [
    index > 0 && name !== sources[0].function ? 'inlined' : '',
    placeName({ file, line: relativeLines ? 0 : firstLine }),
    relativeLines ? 'lines count from its start' : '',
    text === undefined ? 'no source text' : '',
  ];
  return headingRow(
    element('bdi', '', abridge(name, NAME_LIMIT) || '(anonymous)'),
    element('bdi', 'where', notes.filter(Boolean).join(' · ')),
  );
}

function contentOf(rows: SourceRow[], heat: Heat): Content {
  const { code } = heat;
  const build = (index: number): HTMLElement => {
    const row = rows[index];
    if (row.line === undefined) return sourceHeading(code, row.source);
    const stretches = stretchesOf(code, row).map(({ role, text, places }) => {
      const span = element('span', role, text);
      return places.length ? withAttributes(span, { 'data-places': places.join() }) : span;
    });
    const cells = [
      ...(code.lines.length ? [heatCell(heat, row)] : []),
      element('span', 'number', rows[index - 1].line === row.line ? '' : String(row.line)),
    ];
    return element(
      'div',
      row.places.length ? 'line compiled' : 'line',
      element('span', 'gutter', ...cells),
      element('code', '', ...stretches),
    );
  };
  return { count: rows.length, build };
}

function placesOf(span: HTMLElement): number[] {
  return (span.dataset.places ?? '').split(',').map(Number);
}

/** A range that ends at the edge of an element intersects it, and has none of its text. */
function holdsTextOf(range: Range, span: HTMLElement): boolean {
  const { startContainer, startOffset, endContainer, endOffset } = range;
  const text = span.firstChild as Text;
  const onlyTouches =
    (startContainer === text && startOffset === text.length) ||
    (endContainer === text && endOffset === 0);
  return range.intersectsNode(text) && !onlyTouches;
}

export class SourcePane {
  private readonly list: Rows;
  private readonly rowsOf = memo(sourceRows);
  private readonly contentOf = memo(contentOf);
  private readonly callersOf = memo(callersOf);
  private shown: Shown | undefined;

  constructor(private readonly store: Store) {
    this.list = new Rows('source-rows', store, {
      click: (index, event) => this.click(index, event),
      step: (by) => this.stepLine(by),
    });
    // Text stays selected through a click on it, which would then pick all of it again.
    this.list.scroller.addEventListener('mousedown', ({ button, shiftKey }) => {
      if (button === 0 && !shiftKey) getSelection()?.removeAllRanges();
    });
    this.list.scroller.addEventListener('keydown', (event) => {
      const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (by && !event.shiftKey && this.stepPlace(by)) event.preventDefault();
    });
  }

  render(shown: Shown): void {
    this.shown = shown;
    const { code, marks, heat, state } = shown;
    const rows = this.rowsOf(code);
    const content = this.contentOf(rows, heat);
    const callers = this.callersOf(code, marks.places);
    const isNew = this.list.reveal(content, `${shown.identity} ${state.pick}`, () =>
      state.pick ? this.markedRows(shown) : [Math.max(0, heat.hottest(rows))],
    );
    const picked = parsePick(state.pick);
    const isMarked = (place: number): boolean => marks.places.has(place);
    this.list.render(content, (line, index) => {
      const { source, line: number, places } = rows[index];
      const isPicked = picked?.kind === 'line' && String(picked.items) === `${source},${number}`;
      const isWhole = places.some(
        (place) => isMarked(place) && code.places[place].start === undefined,
      );
      line.classList.toggle('picked', isPicked || isWhole);
      line.classList.toggle('holds', isPicked || places.some(isMarked));
      line.classList.toggle(
        'caller',
        places.some((place) => callers.has(place)),
      );
      for (const span of line.querySelectorAll<HTMLElement>('[data-places]'))
        span.classList.toggle('picked', placesOf(span).some(isMarked));
    });
    if (isNew) this.list.revealAcross('span.picked');
  }

  private markedRows({ code, marks }: Shown): number[] {
    return this.rowsOf(code).flatMap(({ places }, i) =>
      places.some((place) => marks.places.has(place)) ? i : [],
    );
  }

  /** Selected text picks every place in it, a click on a place that one, and any other its line. */
  private click(index: number, { target }: MouseEvent): void {
    if (!this.shown) return;
    const { code } = this.shown;
    const selection = getSelection();
    const range = selection?.isCollapsed === false ? selection.getRangeAt(0) : undefined;
    const spans = [...this.list.scroller.querySelectorAll<HTMLElement>('[data-places]')].filter(
      (span) => (range ? holdsTextOf(range, span) : span === target),
    );
    const places = new Set(spans.flatMap((span) => narrowest(code, placesOf(span))));
    if (places.size) this.store.update({ pick: pickText('place', places) });
    else this.pickLine(this.rowsOf(code)[index]);
  }

  private pickLine(row: SourceRow | undefined): void {
    if (row?.line !== undefined)
      this.store.update({ pick: pickText('line', [row.source, row.line]) });
  }

  private stepLine(by: number): void {
    if (!this.shown) return;
    const rows = this.rowsOf(this.shown.code);
    const [from] = this.markedRows(this.shown);
    const isPassed = ({ source, line, places }: SourceRow): boolean =>
      places.length === 0 || (source === rows[from]?.source && line === rows[from].line);
    let index = from ?? this.list.firstInSight;
    while (rows[index] && isPassed(rows[index])) index += by;
    this.pickLine(rows[index]);
  }

  /** Returns whether the source has places narrower than a line. */
  private stepPlace(by: number): boolean {
    if (!this.shown) return false;
    const { code, marks, state } = this.shown;
    const ranged = [...code.places.entries()].filter(([, { start }]) => start !== undefined);
    ranged.sort(([, a], [, b]) => by * (a.source - b.source || (a.start ?? 0) - (b.start ?? 0)));
    const picked = parsePick(state.pick);
    const own = picked?.kind === 'place' ? new Set(picked.items) : undefined;
    const at = own
      ? ranged.reduce((last, [place], i) => (own.has(place) ? i : last), -1) + 1
      : Math.max(
          0,
          ranged.findIndex(([place]) => marks.places.has(place)),
        );
    const [, next] = ranged[at] ?? [];
    const same = ranged.filter(
      ([, { source, start }]) => source === next?.source && start === next.start,
    );
    if (same.length)
      this.store.update({
        pick: pickText(
          'place',
          same.map(([place]) => place),
        ),
      });
    return ranged.length > 0;
  }
}
