// What can be done in the code view. The arrow keys belong to the pane that has the focus.

import type { Scene } from '../../state/scene';
import type { State } from '../../state/store';
import { byId } from '../dom';
import type { Command } from '../keyboard';
import { showsAllNodes } from './graph-pane';
import { isOpen } from './panes';
import type { Shown } from './shown';
import { type CodeView, isDrawn } from './view';

type Changes = Partial<State> | undefined;

/** Undoes one thing at a time: a layout under way, a remark, the search, then the pick. */
function stepBack(view: CodeView, { state }: Scene): Changes {
  byId('code-search').blur();
  if (view.graphPane.layouts.cancel()) return undefined;
  if (state.remark) return { remark: undefined };
  return state.codeQuery ? { codeQuery: '' } : { pick: '' };
}

export function codeCommands(view: CodeView): Command[] {
  const { graphPane } = view;
  const when =
    (test: (shown: Shown) => boolean) =>
    (scene: Scene): boolean => {
      const shown = view.shownIn(scene);
      return shown !== undefined && test(shown);
    };
  const command = (
    keys: string[],
    label: string,
    run: Command['run'],
    more: Partial<Command> = {},
  ): Command => ({
    keys,
    label,
    run,
    enabled: when(() => true),
    ...more,
  });
  const inGraph = (id: string): Partial<Command> => ({
    id,
    enabled: when(({ graph }) => isDrawn(graph.phase)),
  });
  const onNodes = (id: string): Partial<Command> => ({
    id,
    enabled: when(({ graph, marks }) => isDrawn(graph.phase) && marks.nodes.size > 0),
  });
  const phase = (key: string, label: string, id: string, by: number): Command =>
    command([key], label, (scene) => ({ phase: (view.shownIn(scene)?.phaseIndex ?? 0) + by }), {
      id,
      enabled: when(({ code, phaseIndex }) => phaseIndex + by in code.phases),
    });
  const clock = (name: 'cpu' | 'wall', key: string, label: string): Command =>
    command([key], label, () => ({ clock: name }), {
      id: `code-${name}`,
      pressed: when(({ heat }) => heat.clock === name),
    });
  const pane = (key: string, name: string, index: number): Command =>
    command(
      [key],
      `Close or open the ${name}`,
      ({ state }) => ({ closedPanes: state.closedPanes ^ (1 << index) }),
      {
        id: `fold-${name}`,
        pressed: ({ state }) => isOpen(state, index),
      },
    );
  const allNodes = when(showsAllNodes);
  return [
    phase('[', 'Previous phase', 'previous-phase', -1),
    phase(']', 'Next phase', 'next-phase', 1),
    command(['/', 'Ctrl+F'], 'Search the phase', () => view.startSearch()),
    command(['N'], 'Next match', () => view.stepToMatch(1)),
    command(['Shift+N'], 'Previous match', () => view.stepToMatch(-1)),
    command(
      ['A'],
      'All nodes, or only control nodes',
      (scene) => ({ allNodes: !allNodes(scene) }),
      {
        ...inGraph('all-nodes'),
        shown: when(({ graph }) => graph.phase.nodes.some(({ control }) => control)),
        pressed: allNodes,
      },
    ),
    command(
      ['Shift+I'],
      'Show or hide the inputs',
      () => graphPane.toggle('inputs'),
      onNodes('toggle-inputs'),
    ),
    command(
      ['Shift+U'],
      'Show or hide the uses',
      () => graphPane.toggle('uses'),
      onNodes('toggle-uses'),
    ),
    command(['H'], 'Hide the selected nodes', () => graphPane.hideMarked(), onNodes('hide-nodes')),
    command(['=', '+'], 'Zoom in', () => graphPane.zoom(1.5), inGraph('zoom-in')),
    command(['-'], 'Zoom out', () => graphPane.zoom(1 / 1.5), inGraph('zoom-out')),
    command(['0'], 'Fit the graph', () => graphPane.fit(), inGraph('fit')),
    pane('Shift+S', 'source', 0),
    pane('Shift+P', 'phase', 1),
    pane('Shift+M', 'instructions', 2),
    clock('cpu', 'C', 'CPU time'),
    clock('wall', 'W', 'Wall-clock time'),
    command(['R'], 'Read the code and its samples again', () => view.views.refresh(), {
      id: 'code-refresh',
      shown: (scene) => scene.isLive && scene.showsCode,
      enabled: undefined,
    }),
    command(['Escape'], 'Clear the search, the selection', (scene) => stepBack(view, scene), {
      enabled: (scene) => scene.showsCode,
    }),
  ];
}
