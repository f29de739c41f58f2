import type { Code } from '../../decode/code';
import type { PhaseGraph } from '../../model/code-graph';
import type { Heat } from '../../model/code-heat';
import { type Marks, pickText } from '../../model/code-links';
import type { State } from '../../state/store';

/** What every pane of the code view draws from. */
export interface Shown {
  state: State;
  code: Code;
  graph: PhaseGraph;
  phaseIndex: number;
  marks: Marks;
  heat: Heat;
  /** Nodes of the phase, or lines of its text. Undefined without a search. */
  matches: Set<number> | undefined;
  /** Differs for another view, but not for the same one with fresh samples. */
  identity: string;
}

/** With `toggle`, they join the marked nodes, or leave them. */
export function pickNodes(
  { marks, phaseIndex }: Shown,
  nodes: number[],
  toggle = false,
): Partial<State> {
  const picked = new Set(toggle ? marks.nodes : []);
  for (const node of nodes) if (!picked.delete(node)) picked.add(node);
  return { pick: picked.size ? pickText('node', [phaseIndex, ...picked]) : '' };
}
