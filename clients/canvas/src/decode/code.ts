// A code view, as schemas/code.schema.json defines it. After the checks, every index has its row.

import {
  type Check,
  damaged,
  isCount,
  isInteger,
  isObject,
  isText,
  list,
  object,
  optional,
  row,
  rows,
} from './check';

export interface Weight {
  samples: number;
  cpuNs: number;
  wallNs: number;
}

export interface Heated {
  heat?: Weight;
  calleeHeat?: Weight;
}

/** The frame that a view belongs to, and what tells it from that frame's other views. */
export interface CodeName {
  function: string;
  file: string;
  line: number;
  language: string;
  title: string;
}

export interface CodeSource {
  function: string;
  file: string;
  firstLine: number;
  text?: string;
  relativeLines?: boolean;
}

export interface Place {
  source: number;
  line: number;
  start?: number;
  end?: number;
  caller?: number;
}

export interface Instruction extends Heated {
  address: number;
  text: string;
  note?: string;
  place?: number;
  key?: number;
  targets?: number[];
}

export interface CodeNode extends Heated {
  id: number;
  label: string;
  detail?: string;
  key?: number;
  place?: number;
  block?: number;
  control?: boolean;
  dead?: boolean;
  instructions?: [first: number, end: number];
}

export const EDGE_KINDS = [
  'control',
  'effect',
  'value',
  'context',
  'frame-state',
  'next',
  'jump',
  'handler',
] as const;
export type EdgeKind = (typeof EDGE_KINDS)[number];

export interface Edge {
  from: number;
  to: number;
  kind: EdgeKind;
}

export interface Block {
  label: string;
  deferred?: boolean;
  successors: number[];
}

export interface Phase {
  name: string;
  /** Any but `graph`, `cfg` and `schedule` is shown as its text. */
  kind: string;
  text: string;
  nodes: CodeNode[];
  edges: Edge[];
  blocks: Block[];
}

export interface Code extends CodeName, Heated {
  instructionSet: string;
  addressRadix: number;
  notices: string[];
  sources: CodeSource[];
  places: Place[];
  lines: (Heated & { source: number; line: number })[];
  origins: number[];
  phases: Phase[];
  instructions: Instruction[];
}

export const NAME_CHECKS = {
  function: isText,
  file: isText,
  line: isCount,
  language: isText,
  title: isText,
};

const isWeight: Check = (value) =>
  isObject(value) && [value.samples, value.cpuNs, value.wallNs].every(isCount);
const HEAT_CHECKS = { heat: optional(isWeight), calleeHeat: optional(isWeight) };
const isAnything: Check = () => true;

function indexIn(all: unknown): Check {
  const length = Array.isArray(all) ? all.length : 0;
  return (value) => isCount(value) && (value as number) < length;
}

function listOf(check: Check): Check {
  return (value) => Array.isArray(value) && value.every(check);
}

function decodePhase(value: unknown, code: Record<string, unknown>): Phase {
  const { name, kind, text, graph } = row<{
    name: string;
    kind: string;
    text?: string;
    graph?: Record<string, unknown>;
  }>(value, 'phase', {
    name: isText,
    kind: isText,
    text: optional(isText),
    graph: optional(isObject),
  });
  const [isNode, isBlock, isInstruction] = [graph?.nodes, graph?.blocks, code.instructions].map(
    indexIn,
  );
  const phase: Phase = {
    name,
    kind,
    text: text ?? '',
    nodes: rows<CodeNode>(graph?.nodes, 'nodes', {
      id: isInteger,
      label: isText,
      detail: optional(isText),
      key: optional(indexIn(code.origins)),
      place: optional(indexIn(code.places)),
      block: optional(isBlock),
      control: isAnything,
      dead: isAnything,
      instructions: optional(
        (ends) => Array.isArray(ends) && isInstruction(ends[0]) && isInstruction(ends[1] - 1),
      ),
      ...HEAT_CHECKS,
    }),
    edges: rows<Edge>(graph?.edges, 'edges', {
      from: isNode,
      to: isNode,
      kind: (each) => EDGE_KINDS.includes(each as EdgeKind),
    }),
    blocks: rows<Block>(graph?.blocks, 'blocks', {
      label: isText,
      deferred: isAnything,
      successors: listOf(isBlock),
    }),
  };
  // Control also runs through calls and checks, and without them its nodes would hang apart.
  for (const edge of phase.edges)
    if (edge.kind === 'control') phase.nodes[edge.from].control = true;
  return phase;
}

export function decodeCode(value: unknown): Code {
  const code = object(value, 'a code view');
  const [isSource, isPlace, isKey] = [code.sources, code.places, code.origins].map(indexIn);
  const places = rows<Place>(code.places, 'places', {
    source: isSource,
    line: isCount,
    start: optional(isCount),
    end: optional(isCount),
    caller: optional(isPlace),
  });
  if (places.some(({ caller = -1 }, i) => caller >= i))
    throw damaged('a call is inlined in itself');
  return {
    ...row<CodeName & Heated & Pick<Code, 'instructionSet' | 'addressRadix'>>(code, 'code', {
      ...NAME_CHECKS,
      ...HEAT_CHECKS,
      instructionSet: isText,
      addressRadix: (radix) => radix === 10 || radix === 16,
    }),
    notices: list(code.notices, 'notices', isText) as string[],
    sources: rows<CodeSource>(code.sources, 'sources', {
      function: isText,
      file: isText,
      firstLine: isCount,
      text: optional(isText),
      relativeLines: isAnything,
    }),
    places,
    lines: rows<Code['lines'][number]>(code.lines, 'lines', {
      source: isSource,
      line: isCount,
      ...HEAT_CHECKS,
    }),
    origins: list(code.origins, 'origins', (key) => key === -1 || isKey(key)) as number[],
    phases: list(code.phases, 'phases', isObject).map((phase) => decodePhase(phase, code)),
    instructions: rows<Instruction>(code.instructions, 'instructions', {
      address: isCount,
      text: isText,
      note: optional(isText),
      place: optional(isPlace),
      key: optional(isKey),
      targets: optional(listOf(indexIn(code.instructions))),
      ...HEAT_CHECKS,
    }),
  };
}
