// Does one Node job survive being attached to again and again, with Wick often killed?
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { hasAgent, listeningPorts, startScene } from '../e2e/support/nodes.mjs';
import { scoped, startWick, tempDir, until } from '../e2e/support/processes.mjs';
import { QUICK } from './support/machine.mjs';
import { usableNodes } from './support/node.mjs';
import { Table } from './support/table.mjs';

const ROUNDS = QUICK ? 6 : 100;
const target = 'no crash, hang or open port';

function residentMb(pid) {
  return Math.round(readFileSync(`/proc/${pid}/status`, 'utf8').match(/VmRSS:\s*(\d+)/)[1] / 1024);
}

/** Every third round is killed at any moment of attaching, and every other one collects types. */
async function attachOnce(t, job, round) {
  const file = join(tempDir(t), 'round.wick');
  const wick = startWick(t, [
    'record',
    '-p',
    job.pid,
    '-o',
    file,
    ...(round % 2 ? ['--types'] : []),
  ]);
  const isKilled = round % 3 === 0;
  if (!isKilled) await wick.waitFor('stderr', /to sample its stacks/);
  await sleep(Math.random() * (isKilled ? 400 : 150));
  wick.process.kill(isKilled ? 'SIGKILL' : 'SIGINT');
  const { status, stderr } = await wick.wait();
  if (!isKilled && status !== 0) throw new Error(stderr);
  await until(() => listeningPorts(job.pid).length === 0);
}

export default async function () {
  const table = new Table('Attaching to one Node job', {
    Node: 16,
    rounds: 6,
    killed: 6,
    'MB after a tenth': 16,
    'MB after all': 12,
  });
  const survive = async (t, node) => {
    const job = await startScene(t, node, 'withWorker');
    const megabytes = [];
    for (let round = 1; round <= ROUNDS; round++) {
      await scoped((each) => attachOnce(each, job, round));
      if (round !== Math.ceil(ROUNDS / 10) && round !== ROUNDS) continue;
      await until(() => !hasAgent(job.pid));
      megabytes.push(residentMb(job.pid));
    }
    await job.finish();
    const cells = [node.name, ROUNDS, Math.floor(ROUNDS / 3), ...megabytes];
    table.judged(cells, { target, verdict: 'met', doubt: QUICK && 'too few rounds' });
  };
  await Promise.all(usableNodes(table, target).map((node) => scoped((t) => survive(t, node))));
}
