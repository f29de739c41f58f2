const ELLIPSIS = '…';

/** No glyph that can be read is narrower than this many pixels. */
const NARROWEST_GLYPH = 2;

type Measure = (text: string) => number;

function prefix(text: string, length: number): string {
  const splitsPair = (text.codePointAt(length - 1) ?? 0) > 0xffff;
  return text.slice(0, splitsPair ? length - 1 : length);
}

/** Such as "parser.py:12". */
export function shortPlace({ file, line }: { file: string; line: number }): string {
  const name = file.slice(file.lastIndexOf('/') + 1);
  return name && line ? `${name}:${line}` : name;
}

export function fits(text: string, room: number, measure: Measure): boolean {
  return text.length * NARROWEST_GLYPH <= room && measure(text) <= room;
}

/** The text, or its start and an ellipsis, or "". Work depends on `room`, not on the text's length. */
function fitText(text: string, room: number, measure: Measure): string {
  if (fits(text, room, measure)) return text;
  let low = 0;
  let high = Math.min(text.length - 1, Math.floor(room / NARROWEST_GLYPH));
  while (low < high) {
    const middle = (low + high + 1) >>> 1;
    if (measure(prefix(text, middle) + ELLIPSIS) <= room) low = middle;
    else high = middle - 1;
  }
  return low < 2 ? '' : prefix(text, low) + ELLIPSIS;
}

/**
 * A name that does not fit first loses what it shares with its neighbours: "Parser.read" becomes
 * ".read", and "(waiting: gil)" becomes "(gil)".
 */
export function fitName(name: string, room: number, measure: Measure): string {
  if (fits(name, room, measure)) return name;
  const dot = name.lastIndexOf('.');
  const isQualified = dot > 0 && /[a-z_<]/i.test(name.charAt(dot + 1));
  return fitText(isQualified ? name.slice(dot) : name.replace(/^\(waiting: /, '('), room, measure);
}
