// Which nodes of a phase are on show.

import type { PhaseGraph } from './code-graph';

/** A larger phase opens with its control nodes alone, unless blocks keep it in order. */
const SMALL_PHASE = 30;
/** A pick brings at most this many nodes out of hiding. */
const MOST_REVEALED = 300;

export function opensWhole({ phase: { nodes, blocks } }: PhaseGraph): boolean {
  return nodes.length <= SMALL_PHASE || blocks.length > 0 || !nodes.some(({ control }) => control);
}

export class NodeChoice {
  /** In order. It is a new list only after a change. */
  nodes: number[];

  constructor(
    private readonly graph: PhaseGraph,
    all: boolean,
  ) {
    this.nodes = graph.phase.nodes.flatMap(({ control, dead }, i) =>
      all || (control && !dead) ? i : [],
    );
  }

  reveal(nodes: Iterable<number>): void {
    this.show([...nodes].slice(0, MOST_REVEALED));
  }

  hide(nodes: Iterable<number>): void {
    const hidden = new Set(nodes);
    const left = this.nodes.filter((node) => !hidden.has(node));
    if (left.length < this.nodes.length) this.nodes = left;
  }

  /** Shows the neighbours on that side, or hides them if all are on show. */
  toggle(nodes: Set<number>, side: 'inputs' | 'uses'): void {
    const others = [...nodes]
      .flatMap((node) => this.graph.neighbours(node, side))
      .filter((node) => !nodes.has(node));
    if (!this.show(others)) this.hide(others);
  }

  private show(nodes: number[]): boolean {
    const all = new Set([...this.nodes, ...nodes]);
    if (all.size === this.nodes.length) return false;
    this.nodes = [...all].sort((a, b) => a - b);
    return true;
  }
}
