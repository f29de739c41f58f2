// The rows of a code view's source pane: each source's lines, cut where places begin and end.

import type { Code, Heated } from '../decode/code';
import { type Line, type Piece, splitSource } from './source';

/** A heading has no `line`. */
export interface SourceRow extends Heated {
  source: number;
  line?: number;
  pieces: Line;
  /** Where the line starts in the source's text. */
  offset: number;
  places: number[];
}

/** A stretch of a line. `places` are those that cover it, the narrowest first. */
export interface Stretch extends Piece {
  places: number[];
}

/** Lines that the text lacks are listed all the same if they have code or samples. */
export function sourceRows(code: Code): SourceRow[] {
  const bySource = code.sources.map(({ text = '', firstLine }, source) => {
    const starts = [0, ...[...text.matchAll(/\r\n?|\n/g)].map((end) => end.index + end[0].length)];
    const lines = text ? splitSource(text, code.language) : [];
    return new Map(
      lines.map((pieces, i): [number, SourceRow] => [
        firstLine + i,
        { source, line: firstLine + i, pieces, offset: starts[i], places: [] },
      ]),
    );
  });
  const rowAt = (source: number, line: number): SourceRow => {
    const found = bySource[source].get(line) ?? { source, line, pieces: [], offset: 0, places: [] };
    bySource[source].set(line, found);
    return found;
  };
  code.places.forEach(({ source, line }, i) => {
    rowAt(source, line).places.push(i);
  });
  for (const { source, line, heat, calleeHeat } of code.lines)
    Object.assign(rowAt(source, line), { heat, calleeHeat });
  return bySource.flatMap((rows, source) => [
    { source, pieces: [], offset: 0, places: [] },
    ...[...rows].sort(([a], [b]) => a - b).map(([, each]) => each),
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
