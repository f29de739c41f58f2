// The boxes and wires of the nodes on show, in the graph's own pixels, for drawing and hit testing.

import type { Block, CodeNode, Edge, EdgeKind } from '../decode/code';
import type { PhaseGraph } from '../model/code-graph';
import { boundsOf, middleOf, type Rectangle } from './camera';
import type { LayoutRequest, NodeLayout, Point, Size } from './node-layout';
import { type End, flowWires, uprightWire } from './wires';

export interface NodeBox extends Rectangle {
  node: number;
  /** Whether some of its neighbours on that side are not on show. */
  hides: Record<'inputs' | 'uses', boolean>;
}

export interface Wire extends Edge {
  points: Point[];
  bounds: Rectangle;
  /** It is drawn only while one of its ends is marked or pointed at. */
  isQuiet: boolean;
}

export interface BlockBox extends Rectangle {
  block: Block;
}

export interface NodePicture {
  boxes: Map<number, NodeBox>;
  blocks: BlockBox[];
  wires: Wire[];
  bounds: Rectangle;
}

/** What to ask of the layout, and how to make a picture of its answer. */
export interface Plan {
  request: LayoutRequest;
  picture(layout: NodeLayout): NodePicture;
}

const PULLS: Record<EdgeKind, [weight: number, reach: number]> = {
  control: [4, 12],
  effect: [3, 4],
  value: [1, 2],
  context: [1, 1],
  'frame-state': [1, 2],
  next: [4, 200],
  jump: [1, 200],
  handler: [1, 4],
};
/** Where an edge leaves its input, as a share of the width, so that kinds do not cover each other. */
const OUTLETS: Partial<Record<EdgeKind, number>> = {
  value: 0.25,
  control: 0.65,
};

export function edgesAmong({ phase }: PhaseGraph, nodes: number[]): number[] {
  const shown = new Set(nodes);
  return phase.edges.flatMap(({ from, to }, i) => (shown.has(from) && shown.has(to) ? i : []));
}

function layoutRequest(
  graph: PhaseGraph,
  nodes: number[],
  sizeOf: (node: CodeNode) => Size,
): LayoutRequest {
  const { phase } = graph;
  const position = new Map(nodes.map((node, i) => [node, i]));
  const loops = graph.loopEdges();
  return {
    sizes: nodes.map((node) => sizeOf(phase.nodes[node])),
    links: edgesAmong(graph, nodes).map((i) => {
      const { from, to, kind } = phase.edges[i];
      // Any node may be tied to a control node, and only ties between those give the shape.
      const isTie = kind === 'control' && !phase.nodes[to].control;
      const [weight, reach] = PULLS[isTie ? 'value' : kind];
      return {
        from: position.get(from) ?? 0,
        to: position.get(to) ?? 0,
        weight,
        reach,
        back: loops.has(i),
      };
    }),
  };
}

export function endsOf({ sizes }: LayoutRequest, { centres }: NodeLayout): End[] {
  return sizes.map(({ width, height }, i) => {
    const row = centres[i];
    return { x: row.x - width / 2, y: row.y - height / 2, width, height, row };
  });
}

export function wireOf(edge: Edge, points: Point[], isQuiet = false): Wire {
  return { ...edge, points, bounds: boundsOf(points), isQuiet };
}

/** `places` has a rectangle for each node on show. */
export function pictureOf(
  graph: PhaseGraph,
  places: Map<number, Rectangle>,
  wires: Wire[],
  blocks: BlockBox[] = [],
): NodePicture {
  const boxes = [...places].map(([node, place]): NodeBox => {
    const [inputs, uses] = (['inputs', 'uses'] as const).map((side) =>
      graph.neighbours(node, side).some((other) => !places.has(other)),
    );
    return { ...place, node, hides: { inputs, uses } };
  });
  return {
    boxes: new Map(boxes.map((box) => [box.node, box])),
    blocks,
    wires,
    bounds: boundsOf([...boxes, ...blocks, ...wires.map(({ bounds }) => bounds)]),
  };
}

/** Each node is placed by its edges. */
export function planNodes(
  graph: PhaseGraph,
  nodes: number[],
  sizeOf: (node: CodeNode) => Size,
): Plan {
  const request = layoutRequest(graph, nodes, sizeOf);
  const picture = (layout: NodeLayout): NodePicture => {
    const ends = endsOf(request, layout);
    const places = new Map(ends.map((end, i) => [nodes[i], end]));
    const flow = graph.phase.kind === 'cfg' && flowWires(ends, request.links, layout.routes);
    const wires = edgesAmong(graph, nodes).map((index, i) => {
      const edge = graph.phase.edges[index];
      if (flow) return wireOf(edge, flow[i]);
      const [from, to] = [edge.from, edge.to].map((node) => places.get(node) as End);
      const inputs = graph.inputs[edge.to];
      const ports = [OUTLETS[edge.kind] ?? 0.5, (inputs.indexOf(index) + 1) / (inputs.length + 1)];
      return wireOf(edge, uprightWire(from, to, ports, layout.routes[i]));
    });
    return pictureOf(graph, places, wires);
  };
  return { request, picture };
}

/** The nearest box that lies wholly to the left (-1) or right (1), counting height as further. */
export function boxBeside(
  { boxes }: NodePicture,
  from: NodeBox,
  side: number,
): NodeBox | undefined {
  const here = middleOf(from);
  const distance = (box: NodeBox): number =>
    Math.abs(middleOf(box).x - here.x) + 20 * Math.abs(middleOf(box).y - here.y);
  return [...boxes.values()]
    .filter((box) => (middleOf(box).x - here.x) * side > from.width / 2)
    .sort((a, b) => distance(a) - distance(b))[0];
}
