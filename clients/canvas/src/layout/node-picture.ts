// The boxes and wires of the nodes on show, in the graph's own pixels, for drawing and hit testing.

import type { CodeNode, Edge, EdgeKind } from '../decode/code';
import type { PhaseGraph } from '../model/code-graph';
import type { LayoutRequest, NodeLayout, Point, Size } from './node-layout';

export interface Rectangle extends Size, Point {}

export interface NodeBox extends Rectangle {
  node: number;
  /** Whether some of its neighbours on that side are not on show. */
  hides: Record<'inputs' | 'uses', boolean>;
}

export interface Wire extends Edge {
  /** The start, then two control points and an end for each curve. */
  points: Point[];
  bounds: Rectangle;
}

export interface NodePicture {
  boxes: Map<number, NodeBox>;
  wires: Wire[];
  bounds: Rectangle;
}

/** The graph's point at the canvas's top left, and CSS pixels for each of the graph's. */
export interface Camera extends Point {
  scale: number;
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
  value: 0.35,
  control: 0.65,
  jump: 0.7,
  handler: 0.85,
};
const MARGIN = 30;

function edgesAmong({ phase }: PhaseGraph, nodes: number[]): number[] {
  const shown = new Set(nodes);
  return phase.edges.flatMap(({ from, to }, i) => (shown.has(from) && shown.has(to) ? i : []));
}

export function layoutRequest(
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

export function boundsOf(parts: (Point & Partial<Size>)[]): Rectangle {
  let [left, top, right, bottom] = [Infinity, Infinity, -Infinity, -Infinity];
  for (const { x, y, width = 0, height = 0 } of parts) {
    [left, top] = [Math.min(left, x), Math.min(top, y)];
    [right, bottom] = [Math.max(right, x + width), Math.max(bottom, y + height)];
  }
  return parts.length
    ? { x: left, y: top, width: right - left, height: bottom - top }
    : { x: 0, y: 0, width: 0, height: 0 };
}

export function overlaps(a: Rectangle, b: Rectangle): boolean {
  return (
    a.x <= b.x + b.width && b.x <= a.x + a.width && a.y <= b.y + b.height && b.y <= a.y + a.height
  );
}

/** Curves that pass each stop upright. */
function curvesThrough(stops: Point[]): Point[] {
  return stops.flatMap((stop, i) => {
    if (i === 0) return [stop];
    const y = (stops[i - 1].y + stop.y) / 2;
    return [{ x: stops[i - 1].x, y }, { x: stop.x, y }, stop];
  });
}

/** Without a route, a wire that would run through a column of boxes swings out to their right. */
function wirePoints(from: NodeBox, to: NodeBox, [out, into]: number[], route?: Point[]): Point[] {
  const isUp = to.y + to.height <= from.y;
  const start = { x: from.x + out * from.width, y: from.y + (isUp ? 0 : from.height) };
  const end = { x: to.x + into * to.width, y: to.y + (isUp ? to.height : 0) };
  const rise = Math.abs(end.y - start.y);
  const isClear = rise < 70 || Math.abs(end.x - start.x) > Math.max(from.width, to.width);
  if (route || (isClear && !isUp && from !== to))
    return curvesThrough([start, ...(route ?? []), end]);
  const x = Math.max(from.x + from.width, to.x + to.width) + 16 + Math.min(120, rise / 30);
  const turn = isUp ? -18 : 18;
  const [first, last] = [start.y + turn, end.y - turn];
  const pull = Math.sign(last - first) * Math.min(60, Math.abs(last - first) / 2);
  return [
    start,
    ...[
      { x: start.x, y: first },
      { x, y: first },
      { x, y: first + pull },
    ],
    ...[
      { x, y: first + pull },
      { x, y: last - pull },
      { x, y: last - pull },
    ],
    ...[{ x, y: last }, { x: end.x, y: last }, end],
  ];
}

export function pictureOf(
  graph: PhaseGraph,
  nodes: number[],
  { sizes }: LayoutRequest,
  { centres, routes }: NodeLayout,
): NodePicture {
  const shown = new Set(nodes);
  const boxes = nodes.map((node, i): NodeBox => {
    const [inputs, uses] = (['inputs', 'uses'] as const).map((side) =>
      graph.neighbours(node, side).some((other) => !shown.has(other)),
    );
    const { width, height } = sizes[i];
    const [x, y] = [centres[i].x - width / 2, centres[i].y - height / 2];
    return { node, x, y, width, height, hides: { inputs, uses } };
  });
  const byNode = new Map(boxes.map((box) => [box.node, box]));
  const wires = edgesAmong(graph, nodes).map((index, i): Wire => {
    const edge = graph.phase.edges[index];
    const [from, to] = [edge.from, edge.to].map((node) => byNode.get(node) as NodeBox);
    const inputs = graph.inputs[edge.to];
    const ports = [OUTLETS[edge.kind] ?? 0.5, (inputs.indexOf(index) + 1) / (inputs.length + 1)];
    const points = wirePoints(from, to, ports, routes[i]);
    return { ...edge, points, bounds: boundsOf(points) };
  });
  return {
    boxes: byNode,
    wires,
    bounds: boundsOf([...boxes, ...wires.map(({ bounds }) => bounds)]),
  };
}

export function middleOf({ x, y, width, height }: Rectangle): Point {
  return { x: x + width / 2, y: y + height / 2 };
}

export function inSight({ x, y, scale }: Camera, { width, height }: Size): Rectangle {
  return { x, y, width: width / scale, height: height / scale };
}

export function centredOn({ x, y }: Point, scale: number, { width, height }: Size): Camera {
  return { x: x - width / scale / 2, y: y - height / scale / 2, scale };
}

/** It never enlarges. */
export function fitted(bounds: Rectangle, canvas: Size): Camera {
  const [across, down] = (['width', 'height'] as const).map(
    (side) => Math.max(1, canvas[side] - 2 * MARGIN) / (bounds[side] || 1),
  );
  return centredOn(middleOf(bounds), Math.min(1, across, down), canvas);
}

/** `anchor` is on the canvas, and stays over the same point of the graph. */
export function zoomedTo(camera: Camera, scale: number, anchor: Point): Camera {
  const shift = 1 / camera.scale - 1 / scale;
  return { x: camera.x + anchor.x * shift, y: camera.y + anchor.y * shift, scale };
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
