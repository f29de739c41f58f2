// What is picked in one pane of a code view, and its counterparts in every pane and phase.

import type { Code, CodeNode, Phase } from '../decode/code';

/**
 * `place`: indexes of places. `line`: a source and a line. `node`: a phase, then indexes of its
 * nodes. `instruction`: the index at which a stretch was begun, and that at which it was ended.
 */
export interface Picked {
  kind: 'place' | 'line' | 'node' | 'instruction';
  items: number[];
}

export interface Marks {
  places: Set<number>;
  /** Of the phase on show. */
  nodes: Set<number>;
  instructions: Set<number>;
}

export function pickText(kind: Picked['kind'], items: Iterable<number>): string {
  return `${kind}-${[...items].join(',')}`;
}

export function parsePick(text: string): Picked | undefined {
  const [, kind, items] = /^(place|line|node|instruction)-([\d,]+)$/.exec(text) ?? [];
  return kind ? { kind: kind as Picked['kind'], items: items.split(',').map(Number) } : undefined;
}

function indexesWhere<Row>(all: Row[], test: (row: Row, index: number) => boolean): Set<number> {
  const found = new Set<number>();
  all.forEach((each, i) => {
    if (test(each, i)) found.add(i);
  });
  return found;
}

function has(set: Set<number>, value: number | undefined): boolean {
  return value !== undefined && set.has(value);
}

function valuesOf<Row>(all: Row[], indexes: Set<number>, get: (row: Row) => number | undefined) {
  return new Set([...indexes].flatMap((i) => get(all[i]) ?? []));
}

/** For each key, the nearest that the phase has: itself, or else what it was made from. Or -1. */
function keysIn({ origins }: Code, { nodes }: Phase): Int32Array {
  const UNKNOWN = -2;
  const nearest = new Int32Array(origins.length).fill(UNKNOWN);
  for (const { key } of nodes) if (key !== undefined) nearest[key] = key;
  for (let start = 0; start < origins.length; start++) {
    const chain: number[] = [];
    let key = start;
    for (; key >= 0 && nearest[key] === UNKNOWN; key = origins[key]) {
      // This also ends a cycle, which a damaged file may have.
      nearest[key] = -1;
      chain.push(key);
    }
    for (const each of chain) nearest[each] = key < 0 ? -1 : nearest[key];
  }
  return nearest;
}

/** The nodes of an earlier phase that were, or became, these keys. */
function nodesBehind(code: Code, phase: Phase, keys: Set<number>): Set<number> {
  const nearest = keysIn(code, phase);
  const wanted = new Set([...keys].map((key) => nearest[key]));
  return indexesWhere(phase.nodes, ({ key }) => has(wanted, key));
}

/** Whether a later node or an instruction is one of these keys of the phase, or was made from one. */
function madeFrom(code: Code, phase: Phase, keys: Set<number>) {
  const nearest = keysIn(code, phase);
  return ({ key }: { key?: number }): boolean => key !== undefined && keys.has(nearest[key]);
}

function stretch(first: number, end: number): number[] {
  return Array.from({ length: Math.max(0, end - first) }, (_, i) => first + i);
}

function instructionsOf({ instructions }: CodeNode): number[] {
  return instructions ? stretch(...instructions) : [];
}

/** Where origins lead nowhere, nodes still have their place in common. */
function nodesFor(phase: Phase, marks: Omit<Marks, 'nodes'>, byOrigin = new Set<number>()) {
  if (phase.kind === 'cfg') {
    return indexesWhere(phase.nodes, (node) =>
      instructionsOf(node).some((i) => marks.instructions.has(i)),
    );
  }
  if (byOrigin.size) return byOrigin;
  return indexesWhere(phase.nodes, ({ place }) => has(marks.places, place));
}

/** A call stands for all that was inlined at it. */
function fromPlaces(code: Code, phase: Phase, places: Set<number>): Marks {
  code.places.forEach(({ caller }, i) => {
    if (has(places, caller)) places.add(i);
  });
  const instructions = indexesWhere(code.instructions, ({ place }) => has(places, place));
  return { places, instructions, nodes: nodesFor(phase, { places, instructions }) };
}

/**
 * Adds the inputs that were folded into these nodes' instructions, as a multiplication is into its
 * check for overflow: those from the same place, of which no instruction was made.
 */
function withFolded(code: Code, phase: Phase, nodes: Set<number>): Set<number> {
  const nearest = keysIn(code, phase);
  const compiled = new Set(
    code.instructions.flatMap(({ key }) => (key === undefined ? [] : nearest[key])),
  );
  const folded = phase.nodes.map((): number[] => []);
  for (const { from, to, kind } of phase.edges) {
    const { place, key } = phase.nodes[from];
    const isAlongside = place !== undefined && place === phase.nodes[to].place;
    if (kind === 'value' && isAlongside && !has(compiled, key)) folded[to].push(from);
  }
  const all = new Set(nodes);
  for (const node of all) for (const input of folded[node]) all.add(input);
  return all;
}

function fromInstructions(code: Code, phase: Phase, instructions: Set<number>): Marks {
  const places = valuesOf(code.instructions, instructions, ({ place }) => place);
  const keys = valuesOf(code.instructions, instructions, ({ key }) => key);
  const byOrigin = withFolded(code, phase, nodesBehind(code, phase, keys));
  const nodes = nodesFor(phase, { places, instructions }, byOrigin);
  return { places, instructions, nodes };
}

function fromNodes(code: Code, phase: Phase, [homeIndex, ...indexes]: number[]): Marks {
  const home = code.phases[homeIndex] ?? NO_PHASE;
  const picked = new Set(indexes.filter((i) => i < home.nodes.length));
  if (home.kind === 'cfg') {
    const instructions = [...picked].flatMap((i) => instructionsOf(home.nodes[i]));
    return fromInstructions(code, phase, new Set(instructions));
  }
  const places = valuesOf(home.nodes, picked, ({ place }) => place);
  const keys = valuesOf(home.nodes, picked, ({ key }) => key);
  const isMade = madeFrom(code, home, keys);
  const made = indexesWhere(code.instructions, isMade);
  const instructions = made.size
    ? made
    : indexesWhere(code.instructions, ({ place }) => has(places, place));
  if (home === phase) return { places, instructions, nodes: picked };
  const byOrigin =
    code.phases.indexOf(phase) > homeIndex
      ? indexesWhere(phase.nodes, isMade)
      : nodesBehind(code, phase, keys);
  return { places, instructions, nodes: nodesFor(phase, { places, instructions }, byOrigin) };
}

export const NO_PHASE: Phase = {
  name: '',
  kind: 'text',
  text: '',
  nodes: [],
  edges: [],
  blocks: [],
};

/** Indexes that the view lacks are ignored, as a link may be for another view. */
export function marksOf(code: Code, phase: Phase, pick: string): Marks {
  const { kind, items = [] } = parsePick(pick) ?? {};
  if (kind === 'node') return fromNodes(code, phase, items);
  if (kind === 'instruction') {
    const [first, last = first] = [...items].sort((a, b) => a - b);
    const end = Math.min(last + 1, code.instructions.length);
    return fromInstructions(code, phase, new Set(stretch(first, end)));
  }
  const chosen = new Set(items);
  const places = indexesWhere(code.places, ({ source, line }, i) =>
    kind === 'line' ? source === items[0] && line === items[1] : chosen.has(i),
  );
  return fromPlaces(code, phase, places);
}

/** The calls at which these places were inlined, out to the function's own source. */
export function callersOf({ places }: Code, inner: Set<number>): Set<number> {
  const callers = new Set<number>();
  for (let i = places.length - 1; i >= 0; i--) {
    const { caller } = places[i];
    if (caller !== undefined && (inner.has(i) || callers.has(i))) callers.add(caller);
  }
  return callers;
}
