// A recording of any size that has the shape of a real one, the same on every run.
import { HEADER, jsonLines } from '../../client/support/stream.mjs';

const FUNCTIONS = 5000;
const [SHALLOWEST, DEEPEST] = [8, 30];
const BATCH_ROWS = 20_000;

export const OUTERMOST = 'outermost';

function randomBelow(seed) {
  let state = seed;
  return (limit) => {
    state = (state * 48271) % 2147483647;
    return state % limit;
  };
}

/** Each stack returns from a few of the calls of the one before, and makes new ones. */
function makeStacks(count, random) {
  const stacks = { parent: [0], frame: [1] };
  const ids = new Map();
  const leaves = new Set();
  const open = [1];
  while (leaves.size < count) {
    let returns = 1;
    while (random(100) < 55) returns++;
    open.length = Math.max(1, open.length - returns);
    for (
      let calls = 1 + random(3);
      open.length < SHALLOWEST || (calls-- && open.length < DEEPEST);
    ) {
      const [parent, frame] = [open.at(-1), 2 + random(FUNCTIONS - 1)];
      const key = parent * FUNCTIONS * 2 + frame;
      if (!ids.has(key)) {
        stacks.parent.push(parent);
        ids.set(key, stacks.frame.push(frame));
      }
      open.push(ids.get(key));
    }
    leaves.add(open.at(-1));
  }
  return { stacks, leaves: [...leaves] };
}

function* batches(member, count, columnsOf) {
  for (let first = 0; first < count; first += BATCH_ROWS) {
    const rows = Array.from({ length: Math.min(BATCH_ROWS, count - first) }, (_, i) => first + i);
    yield { [member]: columnsOf(rows) };
  }
}

/**
 * The text of a .wick file with one thread, in which every stack has a sample and no two samples in
 * a row are equal. Neighbours share most of their calls, as a real program's do.
 */
export function largeProfile(sampleCount, stackCount) {
  const random = randomBelow(1);
  const { stacks, leaves } = makeStacks(stackCount, random);
  const names = Array.from({ length: FUNCTIONS }, (_, i) =>
    i ? `Class${i % 300}.method_${i}` : OUTERMOST,
  );
  const frames = {
    name: names,
    file: names.map((_, i) => `/app/module_${i % 300}.py`),
    line: names.map((_, i) => 1 + i),
    language: names.map(() => 'python'),
    category: names.map((_, i) => 1 + (i % 4)),
  };
  const leafOf = (sample) =>
    leaves[(Math.floor((sample * stackCount) / sampleCount) + 2 * (sample % 3)) % stackCount];
  return jsonLines([
    HEADER,
    {
      processes: [{ id: 0, pid: 1, host: 'host', name: 'large.py', runtime: 'CPython' }],
      threads: [{ id: 0, process: 0, tid: 1, name: 'main', kind: 'thread', startNs: 0 }],
      frames,
    },
    ...batches('stacks', stacks.parent.length, (rows) => ({
      parent: rows.map((row) => stacks.parent[row]),
      frame: rows.map((row) => stacks.frame[row]),
      line: rows.map((row) => stacks.frame[row] + 1),
    })),
    ...batches('samples', sampleCount, (rows) => ({
      unitNs: 1000,
      thread: rows.map(() => 0),
      skip: rows.map((row, i) => (i ? 0 : row * 1000)),
      wall: rows.map(() => 1000),
      cpu: rows.map(() => 990 + random(11)),
      count: rows.map(() => 1),
      stack: rows.map(leafOf),
      state: rows.map(() => 0),
    })),
    { complete: true },
  ]);
}
