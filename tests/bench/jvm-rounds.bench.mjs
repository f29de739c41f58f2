// Does a busy JVM survive 100 Wicks, a third of them killed at a random moment?
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  compileJava,
  JAVAS,
  recordJava,
  startJava,
  untilAgentIsOff,
} from '../e2e/support/javas.mjs';
import { scoped, startWick, tempDir } from '../e2e/support/processes.mjs';
import { QUICK } from './support/machine.mjs';
import { Table } from './support/table.mjs';

// The versions share them.
const ROUNDS = QUICK ? 6 : Math.ceil(100 / JAVAS.length);

/** Returns whether Wick ended as it should. */
async function attachOnce(t, job, round) {
  const args = round % 2 ? ['--types'] : [];
  if (round % 3 === 2) {
    const file = join(tempDir(t), 'killed.wick');
    const wick = startWick(t, ['record', '-p', job.pid, '-o', file, ...args]);
    await sleep(Math.random() * 400);
    return (await wick.stop('SIGKILL')).signal === 'SIGKILL';
  }
  const wick = await recordJava(t, job.pid, args);
  return (await wick.stop()).status === 0;
}

async function measure(t, table, jdk, classes) {
  const scenes = ['waits', 'allocate', 'typed', jdk.version < 21 ? 'inlined' : 'virtual'];
  const job = await startJava(t, [jdk.java, '-Xmx128m', '-cp', classes, 'Scenes', ...scenes]);
  const [position, result] = [await job.ask('position'), await job.ask('types')];
  let faults = 0;
  for (let round = 0; round < ROUNDS; round++) {
    const endedWell = await scoped((inner) => attachOnce(inner, job, round));
    faults += !endedWell || (await job.ask('types')) !== result;
  }
  await untilAgentIsOff(job.pid);
  faults += (await job.ask('position')) !== position;
  job.process.stdin.end();
  faults += (await job.wait()).status !== 0;
  table.judged([jdk.version, ROUNDS, Math.floor(ROUNDS / 3), faults], {
    target: 'no crash, hang or changed result',
    verdict: faults ? 'missed' : 'met',
  });
}

export default async function () {
  const table = new Table('Attaching to a JVM', { Java: 4, rounds: 6, killed: 6, faults: 6 });
  if (!JAVAS.length) return table.judged([], { target: 'no crash', doubt: 'no JDK' });
  await scoped(async (outer) => {
    const classes = await compileJava(outer, 'Scenes');
    for (const jdk of JAVAS) await scoped((t) => measure(t, table, jdk, classes));
  });
}
