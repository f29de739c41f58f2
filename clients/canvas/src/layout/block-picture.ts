// A graph whose nodes have blocks. Its control flow is between those and not among its edges, so the
// blocks are laid out, and each holds its nodes in a column, in the order in which they run.

import type { Block, CodeNode } from '../decode/code';
import type { PhaseGraph } from '../model/code-graph';
import type { Rectangle } from './camera';
import type { LayoutRequest, NodeLayout, Size } from './node-layout';
import { edgesAmong, endsOf, type NodePicture, type Plan, pictureOf, wireOf } from './node-picture';
import { flowWires, sideWire } from './wires';

export const BLOCK_HEADING = 22;
const [GAP, LEFT, NARROWEST] = [4, 10, 90];
/** Room for the wires between a block's nodes. */
const RIGHT = 42;
const NO_BLOCK: Block = { label: 'in no block', successors: [] };
/** A wire between blocks belongs to no node. */
const FLOW = { from: -1, to: -1, kind: 'control' } as const;

interface Column extends Size {
  block: Block;
  members: (Size & { node: number; top: number })[];
}

function columnsOf(
  { phase }: PhaseGraph,
  nodes: number[],
  sizeOf: (node: CodeNode) => Size,
): Column[] {
  const hasLoose = nodes.some((node) => phase.nodes[node].block === undefined);
  const columns = [...phase.blocks, ...(hasLoose ? [NO_BLOCK] : [])].map(
    (block): Column => ({
      block,
      members: [],
      width: NARROWEST + LEFT + RIGHT,
      height: BLOCK_HEADING + GAP,
    }),
  );
  for (const node of nodes) {
    const column = columns[phase.nodes[node].block ?? phase.blocks.length];
    const size = sizeOf(phase.nodes[node]);
    column.members.push({ ...size, node, top: column.height - GAP });
    column.width = Math.max(column.width, LEFT + size.width + RIGHT);
    column.height += size.height + GAP;
  }
  return columns;
}

export function planBlocks(
  graph: PhaseGraph,
  nodes: number[],
  sizeOf: (node: CodeNode) => Size,
): Plan {
  const { phase } = graph;
  const columns = columnsOf(graph, nodes, sizeOf);
  const request: LayoutRequest = {
    sizes: columns.map(({ width, height }) => ({ width, height })),
    links: phase.blocks.flatMap(({ successors }, from) =>
      successors.map((to) => ({
        from,
        to,
        weight: phase.blocks[to].deferred ? 1 : 4,
        reach: 200,
        back: false,
      })),
    ),
  };
  const picture = (layout: NodeLayout): NodePicture => {
    const ends = endsOf(request, layout);
    const places = new Map<number, Rectangle>();
    for (const [i, { x, y, width }] of ends.entries()) {
      for (const { node, top, height } of columns[i].members)
        places.set(node, { x: x + LEFT, y: y + top, width: width - LEFT - RIGHT, height });
    }
    const flow = flowWires(ends, request.links, layout.routes).map((points) =>
      wireOf(FLOW, points),
    );
    const uses = edgesAmong(graph, nodes).map((index) => {
      const edge = phase.edges[index];
      const [from, to] = [edge.from, edge.to].map((node) => places.get(node) as Rectangle);
      return wireOf(
        edge,
        sideWire(from, to),
        phase.nodes[edge.from].block !== phase.nodes[edge.to].block,
      );
    });
    const blocks = ends.map((end, i) => ({ ...end, block: columns[i].block }));
    return pictureOf(graph, places, [...flow, ...uses], blocks);
  };
  return { request, picture };
}
