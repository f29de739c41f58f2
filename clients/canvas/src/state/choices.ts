// All that the user has chosen, and its form in a URL's fragment.

import type { FunctionOrder } from '../model/functions';
import type { Range } from '../model/range';
import type { Clock } from '../model/recording';
import { ALL_THREADS, type ThreadChoice } from '../model/threads';
import type { TypeOrder } from '../model/type-list';

export const VIEWS = [
  'flame',
  'chart',
  'inverted',
  'functions',
  'source',
  'types',
  'code',
  'start',
] as const;
export type ViewName = (typeof VIEWS)[number];

/** A choice that is undefined follows from the recording, or from the size of the window. */
export interface Choices {
  view: ViewName;
  clock: Clock | undefined;
  threads: ThreadChoice;
  threadFilter: string;
  hiddenStates: number;
  range: Range | undefined;
  /** If not 0, the range is the latest time of this length. */
  followNs: number;
  foldRecursion: boolean;
  hideLibraries: boolean;
  byLine: boolean;
  mergePools: boolean | undefined;
  flipped: boolean;
  heaviestFirst: boolean;
  /** The frames of the path that was zoomed to. The tree on show may lack it. */
  zoom: readonly number[];
  /** The part of the graph's axis that fills the width. */
  window: Range | undefined;
  query: string;
  /** A function's id, or 0, and one of its lines, or 0. */
  selected: number;
  line: number;
  order: FunctionOrder | undefined;
  reversed: boolean;
  typeOrder: TypeOrder;
  onlyMixed: boolean;
  /** The range that the selection is compared with. */
  baseRange: Range | undefined;
  absolute: boolean;
  swapped: boolean;
  summary: boolean | undefined;
  timeline: boolean;
  /** Which code view, from 1: of those that the recording keeps, or else of the live function's. */
  codeView: number;
  phase: number;
  /** As `pickText` writes it. */
  pick: string;
  codeQuery: string;
  allNodes: boolean | undefined;
  /** The shares of the width that the code view's panes have, and a bit for each that is closed. */
  panes: readonly number[];
  closedPanes: number;
}

/** `read` gives undefined for text that is no such value. */
interface Field<Value> {
  initial: Value;
  read(text: string): Value | undefined;
}

function oneOf<Value extends string, Initial extends Value | undefined>(
  values: readonly Value[],
  initial: Initial,
): Field<Value | Initial> {
  return { initial, read: (text) => values.find((value) => value === text) };
}

function flag<Initial extends boolean | undefined>(initial: Initial): Field<boolean | Initial> {
  return { initial, read: (text) => text === 'true' };
}

function numbers(text: string): number[] | undefined {
  const values = text.split(',').map(Number);
  return values.every((value) => value >= 0 && Number.isFinite(value)) ? values : undefined;
}

const COUNT: Field<number> = {
  initial: 0,
  read: (text) => (/^\d{1,18}$/.test(text) ? Number(text) : undefined),
};
const TEXT: Field<string> = { initial: '', read: (text) => text };
const RANGE: Field<Range | undefined> = {
  initial: undefined,
  read(text) {
    const [from, to] = numbers(text) ?? [];
    return to > from ? [from, to] : undefined;
  },
};

const FIELDS: { [Name in keyof Choices]: Field<Choices[Name]> } = {
  view: oneOf(VIEWS, 'flame'),
  clock: oneOf(['cpu', 'wall'] as const, undefined),
  threads: { initial: ALL_THREADS, read: (text) => (/^[ptgk]\d/.test(text) ? text : undefined) },
  threadFilter: TEXT,
  hiddenStates: COUNT,
  range: RANGE,
  followNs: COUNT,
  foldRecursion: flag(false),
  hideLibraries: flag(false),
  byLine: flag(false),
  mergePools: flag(undefined),
  flipped: flag(false),
  heaviestFirst: flag(false),
  zoom: { initial: [], read: numbers },
  window: RANGE,
  query: TEXT,
  selected: COUNT,
  line: COUNT,
  order: oneOf(['name', 'selfNs', 'totalNs', 'calls', 'change'] as const, undefined),
  reversed: flag(false),
  typeOrder: oneOf(['selfNs', 'totalNs', 'calls'], 'selfNs'),
  onlyMixed: flag(false),
  baseRange: RANGE,
  absolute: flag(false),
  swapped: flag(false),
  summary: flag(undefined),
  timeline: flag(true),
  codeView: COUNT,
  phase: COUNT,
  pick: TEXT,
  codeQuery: TEXT,
  allNodes: flag(undefined),
  panes: {
    initial: [30, 40, 30],
    read(text) {
      const shares = numbers(text);
      return shares?.length === 3 && shares.every((share) => share >= 1) ? shares : undefined;
    },
  },
  closedPanes: COUNT,
};

const NAMES = Object.keys(FIELDS) as (keyof Choices)[];

/** Only what differs from the start is written. */
export function toFragment(choices: Choices): string {
  const changed = NAMES.filter((name) => String(choices[name]) !== String(FIELDS[name].initial));
  const pairs = changed.map((name) => [name, String(choices[name])]);
  return new URLSearchParams(pairs).toString().replaceAll('%2C', ',');
}

/** What it cannot read is left as at the start, as a link may have been cut or edited. */
export function fromFragment(fragment: string): Choices {
  const given = new URLSearchParams(fragment.replace(/^#/, ''));
  const entries = NAMES.map((name) => {
    const text = given.get(name);
    return [name, (text ? FIELDS[name].read(text) : undefined) ?? FIELDS[name].initial];
  });
  return Object.fromEntries(entries);
}
