// Turns one of V8's profiles into the tables that Wick reads.
import { frameOf, sourceLine } from './scripts.js';

// V8 keeps the innermost frames of a stack, and does not say that there were more.
const MOST_FRAMES = 255;
// What a sample's stack says of it, as wk_delivered_kind has it.
const [BUSY, IDLE, TRUNCATED] = [0, 1, 2];
const ROOT = -1;

/** @typedef {import('node:inspector').Profiler.ProfileNode} Node */

/** @param {string} name @returns {import('./scripts.js').Frame} */
function marker(name) {
  return [name, '', 0, 'unknown', ''];
}

/** Rows of [parent, frame, line], parents first. */
class Stacks {
  /** @type {import('./scripts.js').Frame[]} */
  frames = [];
  /** @type {number[]} */
  rows = [];
  #frameIds = new Map();

  /** @param {string} key @param {() => import('./scripts.js').Frame} make */
  frame(key, make) {
    if (!this.#frameIds.has(key)) this.#frameIds.set(key, this.frames.push(make()) - 1);
    return this.#frameIds.get(key);
  }

  /** @param {number} parent @param {number} frame @param {number} line */
  add(parent, frame, line) {
    return this.rows.push(parent, frame, line) / 3 - 1;
  }

  /** @param {number} parent @param {string} name */
  addMarker(parent, name) {
    return this.add(
      parent,
      this.frame(name, () => marker(name)),
      0,
    );
  }
}

/** Evaluating an expression puts a nameless frame around it. @param {Node} node @param {Map<number, Node>} nodes */
function isAgent({ callFrame, children = [] }, nodes) {
  if (callFrame.functionName === 'wickAgent') return true;
  const isBare = (!callFrame.url || callFrame.url === 'node:wick') && !callFrame.functionName;
  return isBare && children.some((id) => nodes.get(id).callFrame.functionName === 'wickAgent');
}

/**
 * The stack of each sample that ends in a node. V8 counts the lines of a node's samples, but does
 * not tell which had which, so they are dealt out in order.
 * @param {Node} node @param {number} parent @param {number} frame @param {Stacks} stacks
 */
function leavesOf(node, parent, frame, stacks) {
  return (node.positionTicks ?? []).flatMap(({ line, ticks }) =>
    Array(ticks).fill(stacks.add(parent, frame, sourceLine(node.callFrame, line))),
  );
}

/** @param {import('node:inspector').Profiler.Profile} profile */
export function toBatch(profile) {
  const nodes = new Map(profile.nodes.map((node) => [node.id, node]));
  const stacks = new Stacks();
  const places = new Map();
  const pending = [{ node: profile.nodes[0], stack: ROOT, depth: 0, inAgent: false }];
  for (let outer = pending.pop(); outer; outer = pending.pop()) {
    for (const id of outer.node.children ?? []) {
      const node = nodes.get(id);
      const { callFrame } = node;
      const place = { ...outer, node, depth: outer.depth + 1, leaves: [] };
      if (!outer.inAgent && isAgent(node, nodes)) {
        Object.assign(place, {
          inAgent: true,
          stack: stacks.addMarker(ROOT, '(sampling overhead)'),
        });
      } else if (!outer.inAgent) {
        const key = `${callFrame.scriptId}:${callFrame.lineNumber}:${callFrame.columnNumber}:${callFrame.functionName}`;
        const frame = stacks.frame(key, () => frameOf(callFrame));
        place.stack = stacks.add(outer.stack, frame, 0);
        place.leaves = callFrame.url ? leavesOf(node, outer.stack, frame, stacks) : [];
      }
      places.set(id, place);
      pending.push(place);
    }
  }

  const timed = [];
  let time = profile.startTime;
  profile.samples.forEach((id, i) => {
    time += profile.timeDeltas[i];
    const place = places.get(id);
    if (!place) return;
    const isIdle = place.depth === 1 && place.node.callFrame.functionName === '(idle)';
    const isCut = place.depth >= MOST_FRAMES && !place.inAgent;
    timed.push([time, place.leaves.pop() ?? place.stack, isIdle ? IDLE : isCut ? TRUNCATED : BUSY]);
  });
  timed.sort((a, b) => a[0] - b[0]);
  return { frames: stacks.frames, stacks: stacks.rows, samples: timed.flat() };
}
