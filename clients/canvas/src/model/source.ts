// Source text in lines of coloured pieces, with observed types beside the parameters.

import type { Frame } from './frames';
import { typeText } from './signature';
import { type Slot, type TypedFunction, unionOf } from './types';

export interface Piece {
  role: 'plain' | 'word' | 'keyword' | 'text' | 'number' | 'comment' | 'hint';
  text: string;
}

export type Line = Piece[];

const KEYWORDS = new Set(
  (
    'and as assert async await break case catch class const continue def default del do elif else enum ' +
    'except export extends false False final finally fn for from func function if impl import in is ' +
    'lambda let match new None not null or pass private protected pub public raise return static ' +
    'struct switch this throw true True try typedef var void while with yield'
  ).split(' '),
);

const REST = String.raw`(?<number>\d[\w.]*)|(?<word>[\p{L}_$][\p{L}\p{N}_$]*)|[ \t]+|[^]`;
const QUOTED = String.raw`"(?:\\.|[^"\\\n]){0,4000}"|'(?:\\.|[^'\\\n]){0,4000}'`;
const PYTHON = new RegExp(
  `(?<comment>#.*)|(?<text>"""[^]*?(?:"""|$)|'''[^]*?(?:'''|$)|${QUOTED})|${REST}`,
  'gu',
);
const BRACED = new RegExp(
  String.raw`(?<comment>//.*|/\*[^]*?(?:\*/|$))|(?<text>${QUOTED}|\x60[^\x60]*\x60)|${REST}`,
  'gu',
);

/** Past this, a line is minified code, which nobody reads. */
const LONGEST_LINE = 1000;
/** How far past its frame's line a declaration may end, as after decorators. */
const LINES_AHEAD = 30;

/** An opening bracket, which may start the parameters of a frame's function. */
interface Bracket {
  followsName: boolean;
  wordBeforeName?: string;
  /** 0 on the frame's own line. */
  linesPastFrame: number;
}

interface Syntax {
  tokens: RegExp;
  /** How far before its frame's line a declaration may start. */
  linesBack: number;
  declares(bracket: Bracket): boolean;
}

const COMMON_SYNTAX: Syntax = {
  tokens: BRACED,
  linesBack: 0,
  declares: (at) => at.linesPastFrame === 0,
};
const SYNTAXES = new Map<string, Syntax>([
  [
    'python',
    {
      tokens: PYTHON,
      linesBack: 0,
      declares: (at) => at.followsName && at.wordBeforeName === 'def',
    },
  ],
  // A frame's line is that of the first statement.
  [
    'java',
    { tokens: BRACED, linesBack: 8, declares: (at) => at.followsName && at.linesPastFrame <= 0 },
  ],
]);

function syntaxOf(language: string): Syntax {
  return SYNTAXES.get(language) ?? COMMON_SYNTAX;
}

/** The colours come from a rough scan that suits Python, or any language with C's comments. */
export function splitSource(text: string, language: string, longest = LONGEST_LINE): Line[] {
  const shortened = text
    .split(/\r\n?|\n/)
    .map((line) => (line.length > longest ? `${line.slice(0, longest)}…` : line));
  if (shortened.at(-1) === '') shortened.pop();
  const lines: Line[] = [[]];
  for (const { 0: token, groups = {} } of shortened
    .join('\n')
    .matchAll(syntaxOf(language).tokens)) {
    const found = (['comment', 'text', 'number', 'word'] as const).find((name) => groups[name]);
    const role = found === 'word' && KEYWORDS.has(token) ? 'keyword' : (found ?? 'plain');
    token.split('\n').forEach((part, i) => {
      if (i) lines.push([]);
      if (part) lines[lines.length - 1].push({ role, text: part });
    });
  }
  return lines;
}

type Placed = { piece: Piece; line: number };

/** If a list of just these parameters opens at `open`: each one's name, then the closing bracket. */
function matchParameters(
  pieces: Placed[],
  open: number,
  { parameters }: TypedFunction,
): Placed[] | undefined {
  const found: Placed[] = [];
  for (let at = open, depth = 0, awaitsName = true; at < pieces.length; at++) {
    const { role, text } = pieces[at].piece;
    if (role === 'plain') depth += Number('([{'.includes(text)) - Number(')]}'.includes(text));
    if (depth === 0) return found.length === parameters.length ? [...found, pieces[at]] : undefined;
    if (depth === 1 && awaitsName && text === parameters[found.length]?.name) {
      found.push(pieces[at]);
      awaitsName = false;
    }
    awaitsName ||= depth === 1 && text === ',';
  }
  return undefined;
}

function findDeclaration(lines: Line[], frame: Frame, typed: TypedFunction): Placed[] | undefined {
  const syntax = syntaxOf(frame.language);
  const first = Math.max(0, frame.line - 1 - syntax.linesBack);
  const pieces = lines
    .slice(first, frame.line + LINES_AHEAD)
    .flatMap((line, i) => line.map((piece) => ({ piece, line: first + i })))
    .filter(({ piece }) => piece.role !== 'comment' && piece.text.trim());
  const name = frame.name.slice(frame.name.lastIndexOf('.') + 1);
  for (let at = 1; at < pieces.length; at++) {
    if (pieces[at].piece.text !== '(') continue;
    const declares = syntax.declares({
      followsName: pieces[at - 1].piece.text === name,
      wordBeforeName: pieces[at - 2]?.piece.text,
      linesPastFrame: pieces[at].line + 1 - frame.line,
    });
    const found = declares && matchParameters(pieces, at, typed);
    if (found) return found;
  }
  return undefined;
}

/** A copy with hints. A function gets them only if the text still declares its parameters there. */
export function withHints(lines: Line[], functions: [Frame, TypedFunction][]): Line[] {
  const hinted = [...lines];
  for (const [frame, typed] of functions) {
    const places = typed.kind === 'declared' ? undefined : findDeclaration(lines, frame, typed);
    const results: [string, Slot] = typed.yields.size
      ? ['yields ', typed.yields]
      : ['→ ', typed.returns];
    places?.forEach(({ piece, line }, i) => {
      const [prefix, slot] =
        i < typed.parameters.length ? ['', typed.parameters[i].types] : results;
      const types = unionOf(slot).map((type) => typeText(typed, type));
      const hint: Piece = { role: 'hint', text: prefix + types.join(' | ') };
      const isReceiver = i === 0 && piece.text === 'self' && types.length === 1;
      if (types.length && !isReceiver)
        hinted[line] = hinted[line].flatMap((each) => (each === piece ? [each, hint] : each));
    });
  }
  return hinted;
}
