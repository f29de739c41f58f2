// Places the nodes of a graph, with dagre. Its time grows faster than the graph does, and it
// recurses on depth, so a large graph goes to it in bands from top to bottom. It also spends a
// hidden node on each row that an edge crosses, so it routes only the shortest edges of a band.

import {
  type EdgeLabel,
  Graph,
  type GraphLabel,
  type NodeLabel,
  layout as runDagre,
} from '@dagrejs/dagre';
import { backEdges, type Link, rankNodes } from '../model/ranks';

export interface Point {
  x: number;
  y: number;
}

export interface Size {
  width: number;
  height: number;
}

export interface WeightedLink extends Link {
  /** A heavy link is kept straight. */
  weight: number;
  /** It is routed only if it crosses at most this many rows, since each route widens the graph. */
  reach: number;
  /** It should point up. */
  back: boolean;
}

export interface LayoutRequest {
  sizes: Size[];
  links: WeightedLink[];
}

/** A place in a row. `height` is that of the row's tallest node. */
export interface Slot extends Point {
  height: number;
}

export interface NodeLayout {
  centres: Slot[];
  /** By link, if it was routed: where it crosses each row between its ends. */
  routes: (Slot[] | undefined)[];
}

type DagreGraph = Graph<GraphLabel, NodeLabel, EdgeLabel>;

/** Nodes in a band: it ends at the first new row past the one size, or else at the other. */
const [BAND, FULL_BAND] = [150, 220];
/** How many rows the routed edges of a band may cross in all. A lone band can afford more. */
const [CROSSED_ROWS, CROSSED_ROWS_ALONE] = [330, 1500];
const ROW_GAP = 28;

type Downward = WeightedLink & { index: number; isReversed: boolean };

function downward({ sizes, links }: LayoutRequest): Downward[] {
  const turn = (link: Downward): Downward => ({
    ...link,
    from: link.to,
    to: link.from,
    isReversed: !link.isReversed,
  });
  const asked = links
    .map((link, index) => ({ ...link, index, isReversed: false }))
    .filter(({ from, to }) => from !== to)
    .map((link) => (link.back ? turn(link) : link));
  const closing = backEdges(sizes.length, asked);
  return asked.map((link, i) => (closing.has(i) ? turn(link) : link));
}

function bandsOf(ranks: Int32Array): number[][] {
  const bands: number[][] = [];
  const most = ranks.length <= FULL_BAND ? FULL_BAND : BAND;
  for (const node of [...ranks.keys()].sort((a, b) => ranks[a] - ranks[b])) {
    const band = bands.at(-1) ?? [];
    const isFull = band.length >= (ranks[node] === ranks[band.at(-1) ?? 0] ? FULL_BAND : most);
    if (band.length === 0 || isFull) bands.push([node]);
    else band.push(node);
  }
  return bands;
}

function arrange(
  sizes: Size[],
  band: number[],
  links: Downward[],
  span: (link: Link) => number,
): DagreGraph {
  const graph: DagreGraph = new Graph();
  const ranker = band.length === sizes.length ? 'network-simplex' : 'tight-tree';
  graph.setGraph({ ranker, nodesep: 18, edgesep: 8, ranksep: ROW_GAP });
  for (const node of band) graph.setNode(String(node), { ...sizes[node] });
  for (const link of [...links].sort((a, b) => a.weight - b.weight))
    graph.setEdge(String(link.from), String(link.to), { weight: link.weight, minlen: span(link) });
  runDagre(graph);
  return graph;
}

function centreOf(graph: DagreGraph, node: number): Point {
  return graph.node(String(node)) as Point;
}

/** By the height at which each row has its middle. */
function rowHeights(graph: DagreGraph, band: number[], sizes: Size[]): Map<number, number> {
  const heights = new Map<number, number>();
  for (const node of band) {
    const { y } = centreOf(graph, node);
    heights.set(y, Math.max(heights.get(y) ?? 0, sizes[node].height));
  }
  return heights;
}

/** The sideways move that best lines a band up with the links that come into it from just above. */
function alignment(graph: DagreGraph, entering: Downward[], centres: Point[]): number {
  let [sum, weights] = [0, 0];
  for (const { from, to, weight } of entering) {
    sum += weight * (centres[from].x - centreOf(graph, to).x);
    weights += weight;
  }
  return weights ? sum / weights : 0;
}

/** `onProgress` gets the share that is done. */
export function layOutNodes(
  request: LayoutRequest,
  onProgress: (share: number) => void = () => {},
): NodeLayout {
  const { sizes } = request;
  const links = downward(request);
  const ranks = rankNodes(sizes.length, links);
  const span = ({ from, to }: Link): number => ranks[to] - ranks[from];
  links.sort((a, b) => span(a) / a.weight - span(b) / b.weight);
  const bands = bandsOf(ranks);
  const layout: NodeLayout = { centres: [], routes: [] };
  let top = 0;
  bands.forEach((band, done) => {
    const members = new Set(band);
    const inward = links.filter(({ to }) => members.has(to));
    let budget = bands.length === 1 ? CROSSED_ROWS_ALONE : CROSSED_ROWS;
    const routed = inward.filter((link) => {
      if (!members.has(link.from) || span(link) > Math.min(budget, link.reach)) return false;
      budget -= span(link);
      return true;
    });
    const graph = arrange(sizes, band, routed, span);
    const entering = inward.filter((link) => !members.has(link.from) && span(link) <= 2);
    const [dx, dy] = [alignment(graph, entering, layout.centres), top];
    const heights = rowHeights(graph, band, sizes);
    const moved = ({ x, y }: Point): Slot => ({
      x: x + dx,
      y: y + dy,
      height: heights.get(y) ?? 0,
    });
    for (const node of band) {
      layout.centres[node] = moved(centreOf(graph, node));
      top = Math.max(top, layout.centres[node].y + sizes[node].height / 2 + ROW_GAP);
    }
    for (const { from, to, index, isReversed } of routed) {
      const { points = [] } = graph.edge(String(from), String(to));
      const between = points
        .slice(1, -1)
        .filter(({ y }) => heights.has(y))
        .map(moved);
      layout.routes[index] = isReversed ? between.reverse() : between;
    }
    onProgress((done + 1) / bands.length);
  });
  return layout;
}
