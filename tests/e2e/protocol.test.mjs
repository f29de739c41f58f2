// The protocol's domains, through a stock client whose traffic is checked against the schema.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { connect, SCHEMA, sampled, viewUrl } from './support/cdp.mjs';
import {
  serveWick,
  startWorkload,
  tempDir,
  until,
  wickJson,
  workloadPath,
} from './support/processes.mjs';

const POOL = workloadPath('pool.py');
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const namesIn = (profile) => profile.nodes.map((node) => node.callFrame.functionName);

function assertValidProfile(profile) {
  const ids = new Set(profile.nodes.map((node) => node.id));
  const children = profile.nodes.flatMap((node) => node.children ?? []);
  assert.equal(ids.size, profile.nodes.length);
  assert.equal(profile.nodes[0].callFrame.functionName, '(root)');
  assert.deepEqual(new Set(children), new Set([...ids].slice(1)));
  assert.equal(children.length, ids.size - 1);
  assert.equal(profile.samples.length, profile.timeDeltas.length);
  assert.ok(profile.samples.every((id) => ids.has(id)));
  assert.ok(profile.timeDeltas.every((delta) => delta >= 0));
  assert.ok(profile.startTime + sum(profile.timeDeltas) <= profile.endTime);
}

/** Has the job run a new file whose function `name` stays on the stack until it has been sampled. */
async function visit(t, job, client, name) {
  const path = join(tempDir(t), `${name} é.py`);
  writeFileSync(
    path,
    `def ${name}():\n    input()\n\n${name}()\nprint("left ${name}", flush=True)\n`,
  );
  job.process.stdin.write(`${path}\n`);
  await sampled(client, name, 30);
  job.process.stdin.write('\n');
  await job.waitFor('stdout', new RegExp(`left ${name}`));
  await sampled(client, 'work', 30);
  return path;
}

function save(t, { data, extension }) {
  const path = join(tempDir(t), `profile${extension}`);
  writeFileSync(path, Buffer.from(data, 'base64'));
  return path;
}

function streamWallNs(client) {
  return sum(
    client.events('Wick.batch').map(({ batch: { samples, totals } }) => {
      return (samples ? sum(samples.wall) * samples.unitNs : 0) + sum(totals?.wallNs ?? []);
    }),
  );
}

test('a live job', async (t) => {
  const job = await startWorkload(t, 'pool.py');
  const wick = await serveWick(t, ['attach', '--clock', 'wall', job.pid]);
  const url = viewUrl(wick);

  await t.test('a stock client finds it and gets a valid profile', async (t) => {
    const client = await connect(t, wick.port);
    const { Profiler } = client.stock;
    await Profiler.enable();
    await Profiler.setSamplingInterval({ interval: 100 });
    await Profiler.start();
    await sampled(client, 'crunch');
    const { profile } = await client.send('Profiler.stop');
    assertValidProfile(profile);
    const crunch = profile.nodes.find((node) => node.callFrame.functionName === 'crunch');
    assert.equal(crunch.callFrame.url, pathToFileURL(POOL).href);
    assert.equal(crunch.callFrame.lineNumber, 14);
    assert.ok(crunch.positionTicks.some(({ line }) => line === 18));
    assert.ok(namesIn(profile).includes('(waiting: lock)'));
    assert.match((await client.refusal('Profiler.stop')).message, /call Profiler\.start first/);
  });

  await t.test('overlapping recordings each hold their own period', async (t) => {
    const [early, late, quitter] = await Promise.all([1, 2, 3].map(() => connect(t, url)));
    await early.send('Profiler.start');
    await quitter.send('Profiler.start');
    await visit(t, job, early, 'first');
    await late.send('Tracing.start', { transferMode: 'ReportEvents' });
    await late.send('Profiler.setSamplingInterval', { interval: 1e9 });
    await quitter.stock.close();
    await visit(t, job, early, 'second');
    const { profile } = await early.send('Profiler.stop');
    await visit(t, job, early, 'third');
    await late.send('Tracing.end');
    const done = await until(() => late.events('Tracing.tracingComplete')[0]);

    const visits = (names) => ['first', 'second', 'third'].filter((name) => names.includes(name));
    const traced = late
      .events('Tracing.dataCollected')
      .flatMap(({ value }) => value)
      .flatMap((event) => event.args?.data?.cpuProfile?.nodes ?? []);
    assert.deepEqual(visits(namesIn(profile)), ['first', 'second']);
    assert.deepEqual(visits(namesIn({ nodes: traced })), ['second', 'third']);
    assert.equal(done.dataLossOccurred, false);
  });

  await t.test('scripts are announced once, before any profile that names them', async (t) => {
    const client = await connect(t, url);
    const scripts = () => client.events('Debugger.scriptParsed');
    const scriptOf = (path) => scripts().find((each) => each.url === pathToFileURL(path).href);
    await client.send('Debugger.enable');
    assert.ok(scriptOf(POOL));
    await client.send('Profiler.start');
    const path = await visit(t, job, client, 'newcomer');
    const { profile } = await client.send('Profiler.stop');
    const urls = new Map(scripts().map((script) => [script.scriptId, script.url]));
    assert.equal(urls.size, scripts().length);
    for (const { callFrame } of profile.nodes.filter((node) => node.callFrame.url)) {
      assert.equal(urls.get(callFrame.scriptId), callFrame.url);
    }
    const { scriptId, endLine } = scriptOf(path);
    const { scriptSource } = await client.send('Debugger.getScriptSource', { scriptId });
    assert.equal(scriptSource, readFileSync(path, 'utf8'));
    assert.equal(endLine, 5);
    const unknown = await client.refusal('Debugger.getScriptSource', { scriptId: '../x' });
    assert.match(unknown.message, /no script has this id/);

    await client.send('Debugger.disable');
    await visit(t, job, client, 'unheard');
    assert.equal(scripts().length, urls.size);
  });

  await t.test('an editor gets a context, and a plain refusal of its probes', async (t) => {
    const client = await connect(t, wick.controlUrl);
    await client.send('Runtime.enable');
    await client.send('Runtime.enable');
    await client.send('Runtime.runIfWaitingForDebugger');
    const [{ context }, ...more] = client.events('Runtime.executionContextCreated');
    assert.deepEqual([context.id, more], [1, []]);
    assert.match(context.name, /pool\.py/);
    for (const expression of [
      "typeof process === 'undefined'",
      "typeof Deno==='object'",
      "require('module').builtinModules\n//# sourceURL=eval-1.cdp\n",
    ]) {
      const refusal = await client.refusal('Runtime.evaluate', { expression });
      assert.equal(refusal.code, -32000);
      assert.match(refusal.message, /not Node/);
    }
  });

  await t.test('threads, flame trees and stacks', async (t) => {
    const client = await connect(t, url);
    const { processes, threads } = await client.send('Wick.getThreads');
    assert.equal(processes[0].pid, job.pid);
    const names = ['MainThread', 'ThreadPoolExecutor-0_0', 'waiter'];
    assert.deepEqual(threads.map(({ name }) => name).sort(), names);

    const thread = threads.find(({ name }) => name === 'waiter').id;
    const { clock, nodes } = await client.send('Wick.getFlameTree', { thread });
    assert.equal(clock, 'wall');
    assert.equal(sum(nodes.map((node) => node.selfNs)), nodes[0].totalNs);
    assert.ok(nodes.some(({ name, state }) => name === '(waiting: lock)' && state === 'lock'));
    assert.ok(!nodes.some(({ name }) => name === 'crunch'));
    const cpu = await client.send('Wick.getFlameTree', { clock: 'cpu' });
    assert.ok(cpu.nodes.every(({ state }) => state === 'running'));
    assert.equal((await client.refusal('Wick.getFlameTree', { thread: 99 })).code, -32602);

    const dump = await client.send('Wick.dump');
    assert.deepEqual(dump.threads.map(({ name }) => name).sort(), names);
    const waiter = dump.threads.find(({ name }) => name === 'waiter');
    assert.equal(waiter.state, 'lock');
    assert.deepEqual(waiter.frames[2], { name: 'wait_for_end', file: POOL, line: 29 });
  });

  await t.test('exports and captures are files that the command line reads', async (t) => {
    const client = await connect(t, url);
    const functionsIn = async (file) => {
      const report = await wickJson(['report', '--json', '--clock', 'wall', save(t, file)]);
      return report.functions.map(({ name }) => name);
    };
    await visit(t, job, client, 'before');
    await client.send('Wick.startCapture');
    await visit(t, job, client, 'during');
    const captured = await functionsIn(await client.send('Wick.stopCapture', { format: 'wick' }));
    assert.ok(captured.includes('during') && !captured.includes('before'));
    const whole = await functionsIn(await client.send('Wick.export', { format: 'html' }));
    assert.ok(whole.includes('during') && whole.includes('before'));
    const refusal = await client.refusal('Wick.export', { format: 'nope' });
    assert.equal(refusal.code, -32602);
    assert.match(refusal.message, /folded/);
  });

  await t.test('a saved profile is served whole, with sources only from its root', async (t) => {
    const live = await connect(t, url);
    const file = save(t, await live.send('Wick.export', { format: 'wick' }));
    const sourceFrom = async (args) => {
      const client = await connect(t, (await serveWick(t, ['view', ...args, file])).controlUrl);
      await client.send('Debugger.enable');
      const { scriptId, sourceMapURL } = client
        .events('Debugger.scriptParsed')
        .find((script) => script.url.endsWith('/pool.py'));
      return { client, scriptId, sourceMapURL };
    };
    const { client, scriptId, sourceMapURL } = await sourceFrom([]);
    assert.equal(sourceMapURL, undefined);
    const refusal = await client.refusal('Debugger.getScriptSource', { scriptId });
    assert.match(refusal.message, /--source-root/);
    await client.send('Profiler.start');
    const { profile } = await client.send('Profiler.stop');
    assertValidProfile(profile);
    assert.ok(namesIn(profile).includes('crunch'));
    assert.equal((await client.send('Wick.subscribe')).live, false);
    assert.match((await client.refusal('Wick.attach', { pid: job.pid })).message, /saved profiles/);

    const rooted = await sourceFrom(['--source-root', workloadPath('.')]);
    const { scriptSource } = await rooted.client.send('Debugger.getScriptSource', { scriptId });
    assert.equal(scriptSource, readFileSync(POOL, 'utf8'));
  });
});

test('a daemon without a target', async (t) => {
  const job = await startWorkload(t, 'pool.py');
  const wick = await serveWick(t, ['serve']);
  const control = await connect(t, wick.controlUrl);
  const listed = async () =>
    (await control.send('Wick.listProcesses')).processes.find(({ pid }) => pid === job.pid);

  await t.test('has every method of the schema', async (t) => {
    const client = await connect(t, viewUrl(wick));
    const { domains } = await client.send('Schema.getDomains');
    assert.deepEqual(
      domains.map(({ name }) => name),
      SCHEMA.domains.map(({ domain }) => domain),
    );
    for (const { domain, commands } of SCHEMA.domains) {
      for (const method of commands.map(({ name }) => `${domain}.${name}`)) {
        await client.send(method).catch((error) => {
          assert.ok([-32000, -32602].includes(error.response?.code), `${method}: ${error}`);
        });
      }
    }
  });

  await t.test('says why it cannot attach', async () => {
    const missing = await control.refusal('Wick.attach', { pid: 2 ** 22 + 1 });
    assert.equal(missing.code, -32000);
    assert.match(missing.message, /no process has pid 4194305/);
    for (const pid of [0, -1, 2 ** 32 + job.pid]) {
      assert.equal((await control.refusal('Wick.attach', { pid })).code, -32602);
    }
  });

  await t.test('attaches, streams with nothing missed or doubled, and detaches', async (t) => {
    const [early, late, leaver] = await Promise.all([1, 2, 3].map(() => connect(t, viewUrl(wick))));
    const { header, clock, live } = await early.send('Wick.subscribe');
    assert.deepEqual([header.version, clock, live], [1, 'cpu', true]);
    assert.equal((await listed()).attached, false);
    await control.send('Wick.attach', { pid: job.pid });
    assert.equal((await listed()).attached, true);
    await leaver.send('Wick.subscribe');
    await sampled(control, 'crunch');
    await late.send('Wick.subscribe');
    await leaver.send('Wick.unsubscribe');
    const heard = leaver.events('Wick.batch').length;
    await sampled(control, 'crunch');
    await control.send('Wick.detach', { pid: job.pid });
    assert.equal((await listed()).attached, false);

    const { nodes } = await control.send('Wick.getFlameTree', { clock: 'wall' });
    for (const client of [early, late, leaver]) await client.send('Runtime.getIsolateId');
    assert.equal(streamWallNs(early), nodes[0].totalNs);
    assert.equal(streamWallNs(late), nodes[0].totalNs);
    assert.equal(leaver.events('Wick.batch').length, heard);
  });
});
