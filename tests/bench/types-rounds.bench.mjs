// Does a threaded, allocating, forking job survive 500 Wicks, a fifth of them killed at random?
import { scoped } from '../e2e/support/processes.mjs';
import { pythonOfVersion, VERSIONS } from '../e2e/support/pythons.mjs';
import { attachInRounds } from '../e2e/support/type-agent.mjs';
import { QUICK } from './support/machine.mjs';
import { Table } from './support/table.mjs';

const ROUNDS = QUICK ? 35 : 500;

export default async function () {
  const table = new Table(`${ROUNDS} rounds of attaching with types, shared among the versions`, {
    Python: 6,
    detached: 8,
    'saw calls': 9,
    killed: 6,
    forks: 6,
    faults: 6,
  });
  const pythons = VERSIONS.map(pythonOfVersion).filter(Boolean);
  const count = 5 * Math.ceil(ROUNDS / pythons.length / 5);
  for (const python of pythons) {
    const { detached, withTypes, killed, rounds, failures, stderr } = await scoped((t) =>
      attachInRounds(t, python, { count, seed: python.minor }),
    );
    const faults = [...failures, ...stderr.split('\n').filter(Boolean)];
    table.judged([python.version, detached, withTypes, killed, rounds.fork, faults.length], {
      target: 'no crash, hang or changed result',
      verdict: faults.length ? 'missed' : 'met',
    });
    if (faults.length) console.log(faults.slice(0, 5).join('\n'));
  }
}
