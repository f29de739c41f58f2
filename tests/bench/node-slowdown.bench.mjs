// How much less work does split.js get done under Wick, beside `node --cpu-prof`?
import { workloadPath } from '../e2e/support/processes.mjs';
import { QUICK } from './support/machine.mjs';
import { BOTH_CORES, recordWithCpuProf, usableNodes } from './support/node.mjs';
import { recordWithWick, runMeasured } from './support/profilers.mjs';
import { meanWithInterval } from './support/statistics.mjs';
import { atMost, signed, Table } from './support/table.mjs';

const SECONDS = QUICK ? 1 : 5;
const ROUNDS = QUICK ? 2 : 3;
const JOB = [workloadPath('split.js'), SECONDS];

const withWick = (node, options) =>
  recordWithWick([...options, '--', node.path, ...JOB], { seconds: SECONDS, cores: BOTH_CORES });

const WAYS = {
  alone: (node) => runMeasured([node.path, ...JOB], SECONDS, BOTH_CORES),
  peer: (node) => recordWithCpuProf(node, JOB, SECONDS),
  wick: (node) => withWick(node, []),
  types: (node) => withWick(node, ['--types']),
};

/** Seconds for each unit of work, each way, taken close together. */
async function measureRound(node) {
  const round = {};
  for (const [way, run] of Object.entries(WAYS)) {
    const { work, wall_s } = JSON.parse((await run(node)).stdout.split('\n')[1]);
    round[way] = wall_s / work;
  }
  return round;
}

export default async function () {
  const table = new Table('Slowdown of split.js at 1 kHz, in percent', {
    Node: 16,
    of: 28,
    slowdown: 24,
  });
  for (const node of usableNodes(table, 'within 2 points')) {
    const rounds = [];
    while (rounds.length < ROUNDS) rounds.push(await measureRound(node));
    const show = (label, way, base, most) => {
      const estimate = meanWithInterval(
        rounds.map((round) => (100 * (round[way] - round[base])) / round.alone),
      );
      const { value, low, high } = estimate;
      const cells = [
        node.name,
        label,
        `${signed(value, 1)} (${signed(low, 1)} to ${signed(high, 1)})`,
      ];
      if (!most) return table.row(cells);
      table.judged(cells, {
        target: `at most ${most}`,
        verdict: atMost(estimate, most),
        doubt: QUICK && 'too short',
      });
    };
    show('--cpu-prof', 'peer', 'alone');
    show('Wick', 'wick', 'alone');
    show('Wick, beyond --cpu-prof', 'wick', 'peer', 2);
    show('types, beyond sampling', 'types', 'wick', 5);
  }
}
