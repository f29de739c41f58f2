// The structure of one phase: who uses whom, and which edges close a loop.

import type { CodeNode, Phase } from '../decode/code';
import { textMatcher } from './pattern';
import { backEdges } from './ranks';

export class PhaseGraph {
  /** Indexes of edges, by node. Inputs are in their order. */
  readonly inputs: number[][];
  readonly uses: number[][];

  constructor(readonly phase: Phase) {
    this.inputs = phase.nodes.map(() => []);
    this.uses = phase.nodes.map(() => []);
    phase.edges.forEach(({ from, to }, i) => {
      this.uses[from].push(i);
      this.inputs[to].push(i);
    });
  }

  neighbours(node: number, side: 'inputs' | 'uses'): number[] {
    return this[side][node].map((i) => this.phase.edges[i][side === 'inputs' ? 'from' : 'to']);
  }

  /**
   * The edges that bring a value round a loop. Any edge of such a cycle could be made to point up,
   * but a reader expects it to be the one into the loop's head or its phi.
   */
  loopEdges(): Set<number> {
    const { nodes, edges } = this.phase;
    const control = edges.flatMap(({ kind }, i) => (kind === 'control' ? i : []));
    const closing = [
      ...backEdges(
        nodes.length,
        control.map((i) => edges[i]),
      ),
    ];
    const found = new Set(closing.map((i) => control[i]));
    const heads = new Set([...found].map((i) => edges[i].to));
    nodes.forEach(({ label }, node) => {
      const isPhi = label.includes('Phi');
      if (!isPhi || !this.neighbours(node, 'inputs').some((input) => heads.has(input))) return;
      for (const i of this.inputs[node].slice(1)) if (edges[i].kind !== 'control') found.add(i);
    });
    return found;
  }
}

export function nodeTitle({ id, label, instructions }: CodeNode): string {
  return instructions || id < 0 ? label : `${id}: ${label}`;
}

/** For a box, where the address of a heap object would leave no room for its name. */
export function shortTitle(node: CodeNode): string {
  return nodeTitle(node)
    .slice(0, 200)
    .replace(/0x[\da-f]{8,} (?=<)/g, '')
    .replace(/<String\[\d+\]: ([^>]*)>/g, '$1');
}

/** A number finds the node with that id. Anything else is sought in the texts of each node. */
export function findNodes(
  nodes: CodeNode[],
  query: string,
  textsOf: (node: CodeNode) => string[],
): number[] | undefined {
  const isMatch = textMatcher(query);
  if (!isMatch) return undefined;
  const id = /^\s*#?(\d+)\s*$/.exec(query)?.[1];
  const named = id ? nodes.findIndex((node) => node.id === Number(id)) : -1;
  return named >= 0 ? [named] : nodes.flatMap((node, i) => (textsOf(node).some(isMatch) ? i : []));
}
