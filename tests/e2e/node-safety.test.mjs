// Attaching to Node leaves the job as it was.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { test } from 'node:test';
import { connect, sampled } from './support/cdp.mjs';
import {
  ANY_NODE,
  hasAgent,
  listeningPorts,
  NODES,
  startScene,
  threadNames,
} from './support/nodes.mjs';
import {
  defer,
  runWickOk,
  serveWick,
  startWick,
  tempDir,
  until,
  wickJson,
} from './support/processes.mjs';

async function attach(t, ...args) {
  const wick = await serveWick(t, ['attach', ...args]);
  return Object.assign(wick, { client: await connect(t, wick.controlUrl) });
}

const dumped = async (client) => (await client.send('Wick.dump')).threads;

/** Records a job that cannot be reached, which must not have been signalled. */
async function refusalOf(t, job, options = []) {
  const file = join(tempDir(t), 'native.wick');
  await runWickOk(['record', '-p', job.pid, '-d', 0.3, '-o', file, ...options]);
  const { notices, processes } = await wickJson(['report', file, '--json']);
  assert.deepEqual(
    processes.map(({ runtime }) => runtime),
    ['native'],
  );
  await job.finish();
  assert.equal(job.stderr, '');
  return notices.join('\n');
}

for (const node of NODES) {
  const { skip } = node;

  test(`${node.name}: the agent leaves when Wick is killed, and no port opens later`, {
    skip,
  }, async (t) => {
    const flag = join(tempDir(t), 'flag');
    const job = await startScene(t, node, 'busy', { args: [flag] });
    const first = await attach(t, job.pid);
    await sampled(first.client, 'mainWork', 1);
    first.process.kill('SIGKILL');
    await until(() => !hasAgent(job.pid));

    // This one dies while the inspector is opening.
    const second = startWick(t, ['record', '-p', job.pid, '-o', join(tempDir(t), 'cut.wick')]);
    await job.waitFor('stderr', /listening[\s\S]*listening/);
    second.process.kill('SIGKILL');
    await until(() => listeningPorts(job.pid).length === 0);

    writeFileSync(flag, '');
    await job.waitFor('stdout', /ready again/);
    await job.finish();
    assert.equal(job.stderr.match(/listening/g).length, 2);
  });

  test(`${node.name}: a job in a synchronous call is reached once it returns`, {
    skip,
  }, async (t) => {
    const job = await startScene(t, node, 'blocked');
    const wick = await attach(t, job.pid);
    await wick.waitFor('stderr', /native code.*synchronous call/);
    assert.equal(job.stderr, '');
    job.process.stdin.write('x');
    await sampled(wick.client, 'mainWork', 1);
    const { threads } = await wick.client.send('Wick.getThreads', {});
    const mains = threads.filter(({ tid }) => tid === job.pid);
    assert.deepEqual(
      mains.map(({ name }) => name),
      ['MainThread'],
    );
    await job.finish();
  });

  test(`${node.name}: a job with its own SIGUSR1 handler gets the reason`, { skip }, async (t) => {
    assert.match(await refusalOf(t, await startScene(t, node, 'handler')), /own SIGUSR1 handler/);
  });

  test(`${node.name}: a job keeps its own inspector`, { skip }, async (t) => {
    const job = await startScene(t, node, 'handler', { flags: ['--inspect=127.0.0.1:0'] });
    const ports = listeningPorts(job.pid);
    const wick = await attach(t, job.pid);
    await sampled(wick.client, 'mainWork', 1);
    wick.process.kill('SIGTERM');
    await until(() => !hasAgent(job.pid));
    assert.equal(ports.length, 1);
    assert.deepEqual(listeningPorts(job.pid), ports);
    await job.finish();
  });
}

const { skip } = ANY_NODE;

test('a job that ends by its own signal does not wait for the agent', { skip }, async (t) => {
  const job = await startScene(t, ANY_NODE, 'signalsItself', { flags: ['--inspect=127.0.0.1:0'] });
  await sampled((await attach(t, job.pid)).client, 'mainWork', 1);
  job.process.stdin.end('\n');
  assert.equal((await job.wait()).signal, 'SIGTERM');
  assert.doesNotMatch(job.stderr, /Waiting for the debugger/);
});

test('a long synchronous call is explained', { skip }, async (t) => {
  const job = await startScene(t, ANY_NODE, 'blocksLater');
  const wick = await attach(t, job.pid);
  await sampled(wick.client, 'mainWork', 1);
  job.process.kill('SIGHUP');
  await wick.waitFor('stderr', /synchronous call; all but the last 10 s/);
  const main = (await dumped(wick.client)).find(({ tid }) => tid === job.pid);
  assert.equal(main.name, `node (${job.pid})`, 'a dump falls back to native threads');
});

test('workers may come and go, by themselves or by force', { skip }, async (t) => {
  const job = await startScene(t, ANY_NODE, 'churn');
  const { client } = await attach(t, job.pid);
  await until(async () => {
    const { threads } = await client.send('Wick.getThreads', {});
    return threads.filter(({ name }) => name.startsWith('Worker ')).length >= 2;
  });
  await job.finish();
});

test('a worker keeps nothing of earlier attaches', { skip }, async (t) => {
  const job = await startScene(t, ANY_NODE, 'withWorker');
  for (const signal of ['SIGKILL', 'SIGINT', 'SIGINT']) {
    const wick = await attach(t, job.pid);
    await sampled(wick.client, 'workerWork', 1);
    assert.equal(threadNames(job.pid).filter((name) => name.startsWith('v8:Prof')).length, 2);
    wick.process.kill(signal);
    await until(() => !hasAgent(job.pid));
  }
  await job.finish();
});

test('--no-inject sends no signal', { skip }, async (t) => {
  assert.match(
    await refusalOf(t, await startScene(t, ANY_NODE, 'plain'), ['--no-inject']),
    /--no-inject/,
  );
});

test('a child that was only found gets a hint, and no signal', { skip }, async (t) => {
  const job = await startScene(t, ANY_NODE, 'parent');
  const wick = await attach(t, job.pid);
  await wick.waitFor('stderr', new RegExp(`process ${job.stdout.match(/\d+/)}: .*give its pid`));
  await sampled(wick.client, 'mainWork', 1);
  await wick.client.send('Wick.dump');
  await job.finish();
  assert.equal(job.stderr.match(/listening/g).length, 1);
});

test("a client's dump uses the agent that is there", { skip }, async (t) => {
  const job = await startScene(t, ANY_NODE, 'withWorker');
  const { client } = await attach(t, job.pid, '--rate', 20);
  await sampled(client, 'workerWork', 1);
  await until(async () => {
    const names = (await dumped(client)).flatMap(({ frames }) => frames.map(({ name }) => name));
    return names.includes('workerWork');
  });
  await job.finish();
  assert.equal(job.stderr.match(/listening/g).length, 1);
});

test("the agent's key goes through no proxy", { skip }, async (t) => {
  let proxied = 0;
  const proxy = createServer((socket) => socket.destroy(void proxied++));
  await new Promise((resolve) => proxy.listen(0, '127.0.0.1', resolve));
  defer(t, () => proxy.close());
  const job = await startScene(t, ANY_NODE, 'plain');
  const env = { http_proxy: `127.0.0.1:${proxy.address().port}` };
  const wick = await serveWick(t, ['attach', job.pid], { env });
  await sampled(await connect(t, wick.controlUrl), 'mainWork', 1);
  assert.equal(proxied, 0);
  await job.finish();
});

const OWN_NETWORK = ['unshare', '--net', 'sh', '-c', 'ip link set lo up && exec "$@"', 'sh'];
const noNetwork =
  spawnSync(OWN_NETWORK[0], [...OWN_NETWORK.slice(1), 'true']).status !== 0 &&
  'making a network namespace takes root and iproute2';

test('two jobs are told apart while a third holds port 9229', {
  skip: skip || noNetwork,
}, async (t) => {
  const holder = await startScene(t, ANY_NODE, 'idle', {
    prefix: OWN_NETWORK,
    flags: ['--inspect'],
  });
  const prefix = ['nsenter', `--net=/proc/${holder.pid}/ns/net`];
  const plain = await startScene(t, ANY_NODE, 'plain', { prefix });
  const quiet = await startScene(t, ANY_NODE, 'idle', { prefix });
  const wick = await attach(t, plain.pid, quiet.pid);
  await sampled(wick.client, 'mainWork', 1);
  await until(() => hasAgent(quiet.pid) && listeningPorts(quiet.pid).length === 0);
  assert.deepEqual(
    [holder, plain].map(({ pid }) => listeningPorts(pid)),
    [[9229], []],
  );
  assert.doesNotMatch(holder.stderr, /attached/);
  await Promise.all([holder, plain, quiet].map((job) => job.finish()));
});
