// How much less work does a Node job get done under Wick, beside V8's own profiler? One process is
// compared with itself, in windows that take turns.
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { hasAgent } from '../e2e/support/nodes.mjs';
import { scoped, start, until } from '../e2e/support/processes.mjs';
import { startRecording } from '../e2e/support/sampling.mjs';
import { pinnedTo, QUICK } from './support/machine.mjs';
import { BOTH_CORES, usableNodes } from './support/node.mjs';
import { meanWithInterval } from './support/statistics.mjs';
import { atMost, signed, Table } from './support/table.mjs';

const WORKLOAD = fileURLToPath(new URL('support/metered.cjs', import.meta.url));
const ROUNDS = QUICK ? 2 : 14;
// In the first, a profiler starts and V8 compiles again what that has discarded.
const [FIRST_SECONDS, SECONDS] = [0.5, 1];

async function startJob(t, node) {
  const [command, ...words] = [...pinnedTo(...BOTH_CORES), node.path, WORKLOAD];
  const job = start(t, command, words);
  const lines = createInterface({ input: job.process.stdout })[Symbol.asyncIterator]();
  await lines.next();
  job.ask = async (line) => {
    job.process.stdin.write(`${line}\n`);
    return Number((await lines.next()).value);
  };
  return job;
}

const withWick = (args) => async (t, job) => {
  const wick = await startRecording(t, job.pid, { args, prefix: pinnedTo(...BOTH_CORES) });
  return async () => {
    await wick.stop();
    await until(() => !hasAgent(job.pid));
  };
};

/** Each starts a profiler, and returns how to stop it. */
const CONDITIONS = {
  alone: () => () => {},
  async peer(_, job) {
    await job.ask('start');
    return () => job.ask('stop');
  },
  wick: withWick(['-r', '1000']),
  types: withWick(['-r', '1000', '--types']),
};

async function measureRound(t, job) {
  const round = {};
  for (const [name, begin] of Object.entries(CONDITIONS)) {
    const end = await begin(t, job);
    round[`${name}AtFirst`] = await job.ask(FIRST_SECONDS);
    round[name] = await job.ask(SECONDS);
    await end();
  }
  return round;
}

async function measure(t, table, node) {
  const job = await startJob(t, node);
  await job.ask(SECONDS);
  const rounds = [];
  while (rounds.length < ROUNDS) rounds.push(await measureRound(t, job));
  const show = (label, way, base, most) => {
    const lost = meanWithInterval(
      rounds.map((round) => (100 * (round[base] - round[way])) / round.alone),
    );
    const interval = `${signed(lost.low, 1)} to ${signed(lost.high, 1)}`;
    const cells = [node.name, label, `${signed(lost.value, 1)} (${interval})`];
    if (!most) return table.row(cells);
    const doubt = QUICK && 'too few rounds';
    table.judged(cells, { target: `at most ${most}`, verdict: atMost(lost, most), doubt });
  };
  show("V8's profiler", 'peer', 'alone');
  show('Wick', 'wick', 'alone');
  show("Wick, beyond V8's", 'wick', 'peer', 2);
  show('types, beyond sampling', 'types', 'wick', 5);
  show('the same, in the first 0.5 s', 'typesAtFirst', 'wickAtFirst');
}

export default async function () {
  const table = new Table('Work that a Node job loses at 1 kHz, in percent', {
    Node: 16,
    to: 28,
    'lost (95%)': 24,
  });
  for (const node of usableNodes(table, 'within 2 points'))
    await scoped((t) => measure(t, table, node));
}
