// Every kind of message passes between the sampler, the loop and the workers at once.
// `make stress` runs this under ThreadSanitizer too.
import assert from 'node:assert/strict';
import { copyFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { test } from 'node:test';
import { connect, connectRaw, sampled, viewUrl } from '../e2e/support/cdp.mjs';
import { report } from '../e2e/support/cli.mjs';
import { connectDebugger } from '../e2e/support/debugging.mjs';
import { runWick, serveWick, tempDir, until } from '../e2e/support/processes.mjs';
import { startRecording } from '../e2e/support/sampling.mjs';
import {
  assertEndsWell,
  JVM,
  NATIVE,
  NODE,
  onEveryRuntime,
  PYTHON,
  startJob,
} from './support/jobs.mjs';
import { seeded, sized } from './support/seed.mjs';

const random = seeded();
const FORMATS = ['wick', 'folded', 'pprof', 'cpuprofile', 'trace'];
const TWO_VISITORS = /(Debugger attached\.\n){2}/; // in one opening of Node's inspector

/** Keeps asking for what reads the recording, until `isOver()`. */
async function keepReading(client, isOver) {
  const reads = [
    () => client.send('Wick.export', { format: random.pick(FORMATS) }),
    () => client.send('Wick.getFlameTree', { clock: 'wall' }),
    () => client.send('Profiler.start').then(() => client.send('Profiler.stop')),
    () => client.send('Debugger.enable').then(() => client.send('Debugger.disable')),
  ];
  await until(async () => (await random.pick(reads)()) && isOver());
}

async function visit(client, runtime, { pid }) {
  await client.send('Wick.attach', { pid });
  await client.send('Wick.startTypes');
  const { nodes } = await until(async () => {
    const tree = await client.send('Wick.getFlameTree', { clock: 'wall' });
    return tree.nodes.some(({ file }) => file?.endsWith(basename(runtime.source))) && tree;
  });
  await client.send('Wick.dump', { pid });
  for (const { name, file, line } of nodes.filter((node) => /\b(main|work)$/.test(node.name))) {
    await client.send('Wick.getCode', { function: name, file, line }).catch((error) => {
      assert.equal(error.response?.code, -32000, error.message);
    });
  }
  if (runtime !== JVM) {
    await client.stopAt(runtime.source, runtime.line);
    await client.send('Debugger.resume');
  }
  await client.send('Wick.stopTypes');
  await client.send('Wick.detach', { pid });
}

onEveryRuntime('targets come and go while clients read', async (t, runtime, command) => {
  // A copy, which the visitors' breakpoints do not stop.
  const [python] = PYTHON.build(t);
  const copy = join(tempDir(t), 'resident.py');
  copyFileSync(PYTHON.source, copy);
  const resident = await startJob(t, [python, copy, 5, '--churn']);
  const wick = await serveWick(t, ['attach', resident.pid]);
  const subscriber = await connectRaw(t, viewUrl(wick));
  subscriber.send(JSON.stringify({ id: 1, method: 'Wick.subscribe' }));
  const [reader, client] = [await connect(t, viewUrl(wick)), await connectDebugger(t, wick)];
  let isOver = false;
  const visits = async () => {
    for (let round = 0; round < sized(1, 4); round++) {
      const job = await startJob(t, command);
      await visit(client, runtime, job);
      await job.finish();
    }
    isOver = true;
  };
  await Promise.all([visits(), keepReading(reader, () => isOver)]);
  await sampled(reader, 'main');
  assert.equal((await wick.stop()).status, 0);
  await resident.finish();
});

const comesBack = async (t, _, command) => {
  const job = await startJob(t, command);
  const wick = await serveWick(t, ['attach', job.pid]);
  const client = await connect(t, wick.controlUrl);
  await client.send('Wick.startTypes', { everyCall: true });
  for (let round = 0; round < sized(30, 200); round++) {
    await client.send('Wick.detach', { pid: job.pid });
    await client.send('Wick.attach', { pid: job.pid });
  }
  await client.send('Wick.startTypes', { everyCall: true });
  const file = join(tempDir(t), 'types.wick');
  const countCalls = async () => {
    writeFileSync(file, (await client.send('Wick.export', { format: 'wick' })).data, 'base64');
    const { functions } = JSON.parse((await runWick(['types', file, '--json'])).stdout || '{}');
    return (functions ?? []).reduce((sum, { calls }) => sum + calls, 0);
  };
  const before = await countCalls();
  await until(async () => (await countCalls()) > before);
  assert.equal((await wick.stop()).status, 0);
  await job.finish();
  assert.doesNotMatch(job.stderr, TWO_VISITORS);
};
onEveryRuntime('types go on when a target is let go and taken back at once', comesBack, [
  PYTHON,
  NODE,
  JVM,
]);

onEveryRuntime('a job outlives several Wicks that come at once', async (t, _, command) => {
  const job = await startJob(t, command);
  const visitOften = async (args) => {
    for (let round = 0; round < sized(2, 20); round++) {
      await assertEndsWell(args);
    }
  };
  const record = () => [
    'record',
    '-p',
    job.pid,
    '-d',
    0.1,
    '--types',
    '-o',
    join(tempDir(t), 'a.wick'),
  ];
  await Promise.all([record(), record(), ['dump', job.pid]].map(visitOften));
  await job.finish();
  assert.doesNotMatch(job.stderr, TWO_VISITORS);
});

test('a file grows while children come and go', { skip: NATIVE.skip }, async (t) => {
  const job = await startJob(t, [...PYTHON.build(t), 5, '--churn']);
  const wick = await startRecording(t, job.pid, { args: ['--native', '--types'] });
  await until(async () => (await report([wick.file])).processes.length > sized(1, 8));
  await job.finish();
  await wick.wait();
  assert.equal((await report([wick.file])).cutOff, false);
});
