// The rows of a code view's source pane: each source's lines, cut where places begin and end.

import type { Code, Heated } from '../decode/code';
import { type Line, type Piece, splitSource } from './source';

/** A longer line is minified code. It may be the whole function, so it is folded and not cut short. */
const [LONG_LINE, FOLD, LONGEST_LINE] = [400, 40, 200_000];

/** A heading has no `line`. A folded line is several rows, and the first has its samples. */
export interface SourceRow extends Heated {
  source: number;
  line?: number;
  pieces: Line;
  /** Where the row starts in the source's text. */
  offset: number;
  places: number[];
}

/** A stretch of a line. `places` are those that cover it, the narrowest first. */
export interface Stretch extends Piece {
  places: number[];
}

/** A row ends between pieces, once it is full. */
function folded(whole: SourceRow): SourceRow[] {
  if (whole.pieces.reduce((sum, { text }) => sum + text.length, 0) <= LONG_LINE) return [whole];
  const rows: SourceRow[] = [];
  let offset = whole.offset;
  for (const piece of whole.pieces) {
    if (offset - (rows.at(-1)?.offset ?? -Infinity) >= FOLD)
      rows.push({ ...whole, offset, pieces: [], places: [] });
    rows[rows.length - 1].pieces.push(piece);
    offset += piece.text.length;
  }
  return rows;
}

/** Of the rows of one line: the one that has this offset. */
function rowWith(rows: SourceRow[], offset: number): SourceRow {
  const next = rows.findIndex((row) => row.offset > offset);
  return rows[next < 0 ? rows.length - 1 : Math.max(0, next - 1)];
}

/** Lines that the text lacks are listed all the same if they have code or samples. */
export function sourceRows(code: Code): SourceRow[] {
  const bySource = code.sources.map(({ text = '', firstLine }, source) => {
    const starts = [0, ...[...text.matchAll(/\r\n?|\n/g)].map((end) => end.index + end[0].length)];
    const lines = text ? splitSource(text, code.language, LONGEST_LINE) : [];
    return new Map(
      lines.map((pieces, i): [number, SourceRow[]] => [
        firstLine + i,
        folded({ source, line: firstLine + i, pieces, offset: starts[i], places: [] }),
      ]),
    );
  });
  const rowsAt = (source: number, line: number): SourceRow[] => {
    const found = bySource[source].get(line) ?? [
      { source, line, pieces: [], offset: 0, places: [] },
    ];
    bySource[source].set(line, found);
    return found;
  };
  code.places.forEach(({ source, line, start = 0 }, i) => {
    rowWith(rowsAt(source, line), start).places.push(i);
  });
  for (const { source, line, heat, calleeHeat } of code.lines)
    Object.assign(rowsAt(source, line)[0], { heat, calleeHeat });
  return bySource.flatMap((lines, source) => [
    { source, pieces: [], offset: 0, places: [] },
    ...[...lines].sort(([a], [b]) => a - b).flatMap(([, rows]) => rows),
  ]);
}

export function stretchesOf(code: Code, { pieces, offset, places }: SourceRow): Stretch[] {
  const ranges = places
    .map((place) => ({ ...code.places[place], place }))
    .map(({ start = 0, end = start, place }) => ({ start, end, place }))
    .filter(({ start, end }) => end > start)
    .sort((a, b) => a.end - a.start - (b.end - b.start));
  const cuts = [...new Set(ranges.flatMap(({ start, end }) => [start, end]))].sort((a, b) => a - b);
  let at = offset;
  return pieces.flatMap(({ role, text }) => {
    const [from, to] = [at, at + text.length];
    const bounds = [from, ...cuts.filter((cut) => cut > from && cut < to), to];
    at = to;
    return bounds.slice(0, -1).map((start, i) => ({
      role,
      text: text.slice(start - from, bounds[i + 1] - from),
      places: ranges
        .filter((range) => range.start <= start && start < range.end)
        .map(({ place }) => place),
    }));
  });
}

/** Of places that cover one stretch: the narrowest, once for each call at which it was inlined. */
export function narrowest({ places }: Code, covering: number[]): number[] {
  const { start, end } = places[covering[0]];
  return covering.filter((i) => places[i].start === start && places[i].end === end);
}
