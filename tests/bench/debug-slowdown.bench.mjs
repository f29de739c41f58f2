// How much more CPU time does a call-heavy Python job need with the debugger in it?
//
// As in types-slowdown.bench.mjs, one process is compared with itself in windows that alternate.
// Wick samples at the same rate in both. Each window is a new debugging session.

import { connectDebugger, lineOf } from '../e2e/support/debugging.mjs';
import { scoped, serveWick } from '../e2e/support/processes.mjs';
import { pythonOfVersion } from '../e2e/support/pythons.mjs';
import { untilAgentHasLeft } from '../e2e/support/type-agent.mjs';
import { QUICK, startTarget } from './support/machine.mjs';
import { atMost, Table } from './support/table.mjs';
import { slowdownBetween, timedWindow, UNPARSE } from './support/unparse.mjs';

const WINDOWS = QUICK ? 5 : 24;

const MODES = [
  { name: 'none', begin: (client) => client.evaluate('0'), most: () => 1.01 },
  {
    name: 'on a cold line',
    // It is in the function that holds the hot loop.
    async begin(client) {
      const { locations } = await client.setBreakpoint(UNPARSE, lineOf(UNPARSE, '"ends": ends}))'));
      if (!locations.length) throw new Error('the breakpoint found no code');
    },
    most: ({ minor }) => minor >= 12 && 1.02,
  },
];

async function measure(t, table, python, { name, begin, most }) {
  const target = await startTarget(t, python, UNPARSE, []);
  const client = await connectDebugger(t, await serveWick(t, ['attach', target.pid, '-r', '10']));
  const pairs = [];
  for (let i = 0; i < WINDOWS; i++) {
    const without = await timedWindow();
    await begin(client);
    pairs.push([without, await timedWindow()]);
    await client.send('Debugger.disable');
    await untilAgentHasLeft(target.pid);
  }
  const { count, value, low, high } = await slowdownBetween(pairs, target);
  const interval = `${low.toFixed(3)} to ${high.toFixed(3)}`;
  const cells = [python.version, name, count, value.toFixed(3), interval];
  const limit = most(python);
  if (limit)
    table.judged(cells, { target: `at most ${limit}`, verdict: atMost({ low, high }, limit) });
  else table.row(cells);
}

export default async function () {
  const table = new Table('CPU time of ast.unparse with the debugger, against without', {
    Python: 6,
    breakpoint: 14,
    windows: 7,
    ratio: 6,
    '95% interval': 14,
  });
  for (const mode of MODES) {
    for (const python of ['3.11', '3.12', '3.15'].map(pythonOfVersion).filter(Boolean)) {
      await scoped((t) => measure(t, table, python, mode));
    }
  }
}
