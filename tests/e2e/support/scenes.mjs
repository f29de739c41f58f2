// Recordings with known times, written as a .wick stream without the help of Wick's encoder.
const STATES = ['running', 'runnable', 'stopped', 'gil', 'lock', 'io', 'sleep', 'other'];

function columns(names, rows) {
  return Object.fromEntries(names.map((name, i) => [name, rows.map((row) => row[i])]));
}

/** Interns stacks such as 'run:2 work:5', whose numbers are the lines being executed. */
function stackTable() {
  const frames = new Map();
  const stacks = new Map();
  const intern = (table, row) => {
    const key = JSON.stringify(row);
    if (!table.has(key)) table.set(key, table.size + 1);
    return table.get(key);
  };
  const rows = (table) => [...table.keys()].map((key) => JSON.parse(key));
  return {
    id: (text) =>
      text.split(' ').reduce((parent, call) => {
        const [name, line] = call.split(':');
        const frame = intern(frames, [name, '/app/job.py', 1, 'python', 1]);
        return intern(stacks, [parent, frame, Number(line)]);
      }, 0),
    members: () => ({
      frames: columns(['name', 'file', 'line', 'language', 'category'], rows(frames)),
      stacks: columns(['parent', 'frame', 'line'], rows(stacks)),
    }),
  };
}

/**
 * The text of a gunzipped .wick file. A thread is {name, process?, kind?, spans?, totals?}, a span
 * [skipMs, wallMs, stack, state?] and a total [wallMs, stack, state?]. Running time is CPU time.
 */
export function streamOf(threads) {
  const table = stackTable();
  const samples = [];
  const totals = [];
  const cpu = (ms, state) => (state === 'running' ? ms : 0);
  for (const [id, thread] of threads.entries()) {
    for (const [skip, ms, stack, state = 'running'] of thread.spans ?? []) {
      const times = [skip, ms, cpu(ms, state)].map((time) => Math.round(time * 1000));
      samples.push([id, ...times, Math.round(ms), table.id(stack), STATES.indexOf(state)]);
    }
    for (const [ms, stack, state = 'running'] of thread.totals ?? []) {
      const times = [ms * 1e6, cpu(ms, state) * 1e6];
      totals.push([id, table.id(stack), STATES.indexOf(state), ...times, ms, 0]);
    }
  }
  const processIds = [...new Set(threads.map((thread) => thread.process ?? 0))];
  const about = { host: 'host', name: 'python job.py', runtime: 'CPython 3.13.1' };
  const batch = {
    processes: processIds.map((id) => ({ id, pid: 100 + id, ...about })),
    threads: threads.map(({ name, process = 0, kind = 'thread' }, id) => {
      return { id, process, tid: 100 + id, name, kind, startNs: 0 };
    }),
    ...table.members(),
    samples: {
      unitNs: 1000,
      ...columns(['thread', 'skip', 'wall', 'cpu', 'count', 'stack', 'state'], samples),
    },
    totals: columns(['thread', 'stack', 'state', 'wallNs', 'cpuNs', 'count', 'calls'], totals),
  };
  const header = { format: 'wick', version: 1, originUnixUs: 1.7e15 };
  return [header, batch, { complete: true }].map((line) => `${JSON.stringify(line)}\n`).join('');
}

/** Spans of very unequal lengths, a gap, a stuck thread, a late one, an empty one and totals. */
export const JOB = [
  {
    name: 'MainThread',
    spans: [
      [0, 300, 'run:2 parse:10'],
      [0, 1, 'run:2 parse:11'],
      [0, 99, 'run:3 render:20'],
      [100, 200, 'run:3 render:20'],
      [0, 250, 'run:4', 'io'],
      [0, 50, 'run:4'],
    ],
    totals: [
      [40, 'run:2 parse:10'],
      [30, 'run:3 render:20'],
      [20, 'run:2 parse:11'],
    ],
  },
  { name: 'ThreadPoolExecutor-0_0', spans: [[0, 1000, 'worker:30', 'lock']] },
  { name: 'Compositor', spans: [[600, 150, 'late:40']] },
  { name: 'unsampled' },
];
