// A rough order of a directed graph from top to bottom, in linear time and without recursion.

export interface Link {
  from: number;
  to: number;
}

function outgoing(count: number, links: Link[]): number[][] {
  const lists = Array.from({ length: count }, (): number[] => []);
  links.forEach(({ from }, i) => {
    lists[from].push(i);
  });
  return lists;
}

/** Depth first, from the nodes without inputs. Each node follows all that it leads on to. */
function walk(count: number, links: Link[]): { finished: number[]; closing: Set<number> } {
  const [NEW, OPEN, DONE] = [0, 1, 2];
  const out = outgoing(count, links);
  const states = new Uint8Array(count);
  const followed = new Uint32Array(count);
  const entered = new Set(links.map(({ to }) => to));
  const nodes = [...out.keys()];
  const finished: number[] = [];
  const closing = new Set<number>();
  for (const root of [...nodes.filter((node) => !entered.has(node)), ...nodes]) {
    for (const path = states[root] === NEW ? [root] : []; path.length; ) {
      const node = path[path.length - 1];
      const link = out[node][followed[node]++];
      states[node] = link === undefined ? DONE : OPEN;
      if (link === undefined) finished.push(path.pop() as number);
      else if (states[links[link].to] === OPEN) closing.add(link);
      else if (states[links[link].to] === NEW) path.push(links[link].to);
    }
  }
  return { finished, closing };
}

/** Indexes of links without which there is no cycle. */
export function backEdges(count: number, links: Link[]): Set<number> {
  return walk(count, links).closing;
}

/** The links must have no cycle. A node sits just above its first use, or below its last input. */
export function rankNodes(count: number, links: Link[]): Int32Array {
  const out = outgoing(count, links);
  const { finished } = walk(count, links);
  const ranks = new Int32Array(count);
  for (const node of [...finished].reverse()) {
    for (const { to } of out[node].map((i) => links[i])) {
      ranks[to] = Math.max(ranks[to], ranks[node] + 1);
    }
  }
  for (const node of finished) {
    if (out[node].length === 0) continue;
    const firstUse = out[node].reduce((least, i) => Math.min(least, ranks[links[i].to]), count);
    ranks[node] = firstUse - 1;
  }
  return ranks;
}
