// What the tests and the benchmark of the type agent share.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  runWick,
  scoped,
  start,
  startWorkload,
  tempDir,
  until,
  WICK,
  wickJson,
} from './processes.mjs';
import { pythons } from './pythons.mjs';

export const ONE_OF_EACH = pythons().filter((each, i, all) => each.minor !== all[i - 1]?.minor);

/** The sampler is beside the point here, and would only take time from the job. */
const RECORD = ['record', '--rate', '20'];

const counts = (types) => Object.fromEntries(types.map(({ name, count }) => [name, count]));

/** A file's functions by name. `returns`, `yields` and each of `args` map types to counts. */
export async function typesIn(file) {
  const { status, stdout, stderr } = await runWick(['types', '--json', file]);
  if (status !== 0) assert.match(stderr, /no types/);
  const entries = (status === 0 ? JSON.parse(stdout).functions : []).map((each) => [
    each.name,
    {
      ...each,
      args: Object.fromEntries(each.arguments.map(({ name, types }) => [name, counts(types)])),
      returns: counts(each.returns),
      yields: counts(each.yields),
    },
  ]);
  return Object.fromEntries(entries);
}

/** Runs a job under Wick to its end. The result also has `file` and `types`. */
export async function launch(t, flags, command) {
  const file = join(tempDir(t), 'job.wick');
  const result = await runWick([...RECORD, ...flags, '-o', file, '--', ...command]);
  return { ...result, file, types: await typesIn(file) };
}

export function startRecording(t, pid, flags) {
  const file = join(tempDir(t), 'job.wick');
  return Object.assign(start(t, WICK, [...RECORD, ...flags, '-o', file, '-p', pid]), { file });
}

/** Attaches, and waits for the hooks. `finish()` detaches and gives the types. */
export async function attach(t, pid, flags = ['--types=all']) {
  const wick = startRecording(t, pid, flags);
  await wick.waitFor('stderr', new RegExp(`loaded an agent into process ${pid}\\b`));
  wick.finish = async () => {
    const { status, stderr } = await wick.stop('SIGINT');
    assert.equal(status, 0, stderr);
    return typesIn(wick.file);
  };
  return wick;
}

export async function threadsIn(file) {
  return (await wickJson(['report', '--json', file])).threads.map(({ name }) => name);
}

/** Starts obedient.py. `ask(code)` runs code there and gives its `answer`. */
export async function startObedient(t, python) {
  const job = await startWorkload(t, 'obedient.py', [], { python });
  let asked = 0;
  job.ask = async (code) => {
    job.process.stdin.write(`${JSON.stringify(code)}\n`);
    const [, json] = await job.waitFor('stdout', new RegExp(`^answer ${asked++} (.*)\n`, 'm'));
    return JSON.parse(json);
  };
  return job;
}

function hasAgentThread(pid) {
  const named = (tid) => {
    try {
      return readFileSync(`/proc/${pid}/task/${tid}/comm`, 'utf8') === 'wick-agent\n';
    } catch {
      return false; // it has just ended
    }
  };
  return readdirSync(`/proc/${pid}/task`).some(named);
}

export function untilAgentHasLeft(pid) {
  return until(() => !hasAgentThread(pid), { what: 'the agent to leave' });
}

/** Numbers in [0, 1) that the seed decides. */
function seeded(seed) {
  let state = seed;
  return () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  };
}

/**
 * Attaches to one restless.py and detaches, `count` times. Every fifth Wick is killed instead, at a
 * random moment of the time that the last one took to load its agent and a little more.
 */
export async function attachInRounds(t, python, { count, seed }) {
  const job = await startWorkload(t, 'restless.py', [], { python });
  const random = seeded(seed);
  const tally = { detached: 0, killed: 0, withTypes: 0 };
  let loadingMs = 0;
  for (let round = 0; round < count; round++) {
    const flags = [random() < 0.5 ? '--types' : '--types=all'];
    if (random() < 0.3) flags.push('--internal');
    if (random() < 0.7) flags.push('--no-children');
    const share = random();
    await scoped(async (scope) => {
      if (round % 5 === 2) {
        const wick = startRecording(scope, job.pid, flags);
        await sleep(1.5 * share * loadingMs);
        await wick.stop('SIGKILL');
        await untilAgentHasLeft(job.pid);
        tally.killed++;
        return;
      }
      const began = performance.now();
      const wick = await attach(scope, job.pid, flags);
      loadingMs = performance.now() - began;
      await sleep(share * 50);
      tally.withTypes += 'weigh' in (await wick.finish());
      tally.detached++;
    });
    assert.ok(!job.ended, `the job ended in round ${round} of seed ${seed}: ${job.stderr}`);
  }
  job.process.stdin.end();
  const { rounds, failures } = await job.result();
  return { ...tally, rounds, failures, stderr: job.stderr };
}
