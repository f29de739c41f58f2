// Debugging never leaves a job stopped, slowed or changed, and is open to the control token alone.
import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect, sampled, viewUrl } from './support/cdp.mjs';
import { connectDebugger, debugOrders, lineOf } from './support/debugging.mjs';
import { run, runWick, serveWick, tempDir, until, workloadPath } from './support/processes.mjs';
import { pythonOfVersion, VERSIONS } from './support/pythons.mjs';
import { untilAgentHasLeft } from './support/type-agent.mjs';

const FILE = workloadPath('orders.py');
const ADDS = lineOf(FILE, '# adds');
const installed = VERSIONS.map(pythonOfVersion).filter(Boolean);

const HOOKS = `[sys.monitoring.get_tool(tool) for tool in range(6)] if hasattr(sys, "monitoring") else [sys.gettrace()]`;

async function assertRunsWithoutHooks(job) {
  await untilAgentHasLeft(job.pid);
  job.run(`print("hooks:", any(${HOOKS}), flush=True)`);
  await job.waitFor('stdout', /hooks: False/);
  assert.deepEqual(await job.totals(), [63]);
}

for (const python of installed) {
  test(`${python.name} runs on when Wick is killed in a pause`, async (t) => {
    const { job, wick, client } = await debugOrders(t, { python });
    await client.setBreakpoint(FILE, ADDS);
    const { top } = await client.nextPause();
    client.evaluate('print("looping", flush=True)\nwhile True: pass', top).catch(() => {});
    await job.waitFor('stdout', /looping/);
    await wick.stop('SIGKILL');
    // On 3.11 a profiled thread spins while an interruption of any thread is said to be pending.
    job.run('sys.setprofile(lambda *event: None)');
    await assertRunsWithoutHooks(job);
  });
}

for (const python of new Set([installed[0], installed.at(-1)])) {
  test(`${python.name} runs on when its client leaves, and can be debugged again`, async (t) => {
    const { job, wick, client } = await debugOrders(t, { python });
    const onlooker = await connectDebugger(t, wick);
    await client.setBreakpoint(FILE, ADDS);
    await onlooker.nextPause();
    await client.stock.close();
    await until(() => onlooker.events('Debugger.resumed').length);
    await onlooker.stock.close();
    await untilAgentHasLeft(job.pid);

    const next = await connectDebugger(t, wick);
    await next.setBreakpoint(FILE, lineOf(FILE, '# in tax'));
    assert.equal((await next.nextPause()).at[0], 'tax');
    await next.send('Debugger.disable');
    await assertRunsWithoutHooks(job);
  });

  test(`${python.name} shares its agent between types and debugging`, async (t) => {
    const { job, client } = await debugOrders(t, { python });
    const hasTypes = async () => {
      const { result } = await client.send('Profiler.takeTypeProfile');
      return result.some(({ url }) => url.endsWith('orders.py'));
    };
    await client.stopAt(FILE, ADDS);
    await client.send('Profiler.startTypeProfile');
    await client.send('Debugger.resume');
    await until(hasTypes);
    await client.send('Profiler.stopTypeProfile');
    await client.stopAt(FILE, ADDS);
    await client.send('Profiler.startTypeProfile');
    await client.send('Debugger.disable');
    await until(hasTypes);
    await client.send('Profiler.stopTypeProfile');
    await assertRunsWithoutHooks(job);
  });

  test(`${python.name} has its breakpoints in a forked child, one pause at a time`, async (t) => {
    const { job, client } = await debugOrders(t, { python });
    await client.setBreakpoint(FILE, ADDS, { condition: 'turn < 0' });
    job.run('import os');
    job.run('exec("if not os.fork():\\n while True: price(Order(), -1); time.sleep(0.01)")');
    const inChild = await client.nextPause();
    assert.notEqual(inChild.pid, job.pid);
    await client.send('Debugger.pause', { pid: job.pid });
    assert.equal(await client.evaluate('os.getpid()'), String(inChild.pid));
    assert.equal((await client.go('resume')).pid, job.pid);
  });
}

const spins = pythonOfVersion('3.11');
const WITH_3_11 = { skip: !spins && 'there is no Python 3.11' };

test('a condition that blocks past its time holds up no other thread', WITH_3_11, async (t) => {
  const { job, client } = await debugOrders(t, { python: spins });
  const condition = 'print("waiting", flush=True) or gate.acquire() and spin()';
  await client.setBreakpoint(FILE, lineOf(FILE, '# raises'), { condition });
  job.run('gate = threading.Lock(); gate.acquire(); threading.Thread(target=survive).start()');
  await job.waitFor('stdout', /waiting/);
  job.run('time.sleep(10.5); tax(1); gate.release()'); // a condition has 10 seconds
  await client.nextPause();
  assert.match(client.consoleLines().join(), /condition failed: TimeoutError/);
  await client.send('Debugger.disable');
  await assertRunsWithoutHooks(job);
});

test('a stop at an exception ends when the client that wanted it leaves', async (t) => {
  const { job, wick, client } = await debugOrders(t);
  const onlooker = await connectDebugger(t, wick);
  await client.send('Debugger.setPauseOnExceptions', { state: 'all' });
  job.run('survive()');
  await onlooker.nextPause();
  await client.stock.close();
  await until(() => onlooker.events('Debugger.resumed').length);
  assert.deepEqual(await job.totals(), [63]);
});

test('so does one that is on its way when that client leaves', async (t) => {
  const { job, wick, client } = await debugOrders(t);
  await connectDebugger(t, wick);
  await client.send('Debugger.setPauseOnExceptions', { state: 'all' });
  wick.kill('SIGSTOP');
  client.stock._ws.terminate(); // close() would wait for Wick's answer
  job.run('print("throwing", flush=True); survive()');
  await job.waitFor('stdout', /throwing/);
  await sleep(200);
  wick.kill('SIGCONT');
  assert.deepEqual(await job.totals(), [63]);
});

test('nothing touches the job until a client with the control token asks', async (t) => {
  const { job, wick, client } = await debugOrders(t);
  const canary = join(tempDir(t), 'canary');
  const expression = `open(${JSON.stringify(canary)}, "w")`;
  await client.send('Debugger.setPauseOnExceptions', { state: 'none' });
  await client.send('Debugger.setBreakpointsActive', { active: true });
  await client.setBreakpoint('/elsewhere/page.c', 1);
  const typed = await client.send('Runtime.evaluate', { expression, throwOnSideEffect: true });
  assert.equal(typed.exceptionDetails.exception.className, 'EvalError');
  const viewer = await connect(t, viewUrl(wick));
  await viewer.send('Debugger.enable');
  for (const method of ['Runtime.evaluate', 'Debugger.pause', 'Debugger.setBreakpointByUrl']) {
    const { message } = await viewer.refusal(method, { expression, url: FILE, lineNumber: ADDS });
    assert.match(message, /needs the control URL/);
  }
  assert.equal(readdirSync(`/proc/${job.pid}/task`).length, 2);

  const { top } = await client.go('pause');
  await wick.waitFor('stderr', /using an agent in process \d+ to debug it/);
  const { callFrameId } = top;
  await client.send('Debugger.evaluateOnCallFrame', {
    callFrameId,
    expression,
    throwOnSideEffect: true,
  });
  await viewer.send('Runtime.getIsolateId');
  assert.deepEqual([existsSync(canary), viewer.events('Debugger.paused')], [false, []]);
});

test('--no-inject forbids debugging', async (t) => {
  const { job, client } = await debugOrders(t, { flags: ['--no-inject'] });
  const params = { expression: '1', url: FILE, lineNumber: ADDS, state: 'all' };
  for (const method of ['pause', 'setBreakpointByUrl', 'setPauseOnExceptions']) {
    assert.match((await client.refusal(`Debugger.${method}`, params)).message, /--no-inject/);
  }
  assert.match((await client.refusal('Runtime.evaluate', params)).message, /--no-inject/);
  assert.equal(readdirSync(`/proc/${job.pid}/task`).length, 2);
  const { stderr } = await runWick(['run', '--break', '--no-inject', '--', 'true']);
  assert.match(stderr, /--no-inject forbids/);
});

test('a pause ends by itself, and its breakpoint does not stop the job again', async (t) => {
  const { job, client } = await debugOrders(t, { flags: ['--pause-limit', '0.3'] });
  await client.setBreakpoint(FILE, ADDS);
  await until(() => client.consoleLines().some((text) => /runs on after 0.3 seconds/.test(text)));
  assert.deepEqual(await job.totals(), [63]);
  assert.ok(client.events('Debugger.paused').length <= 1);
});

test('a pause that a stuck GIL prevents times out, and never takes hold later', async (t) => {
  const { job, client } = await debugOrders(t);
  // Unlike CDLL, this keeps the GIL.
  job.run('import ctypes; c = ctypes.PyDLL(None); c.write(1, b"stuck\\n", 6); c.getchar()');
  await job.waitFor('stdout', /stuck/);
  assert.match((await client.refusal('Debugger.pause')).message, /not stopped in 5 seconds.*GIL/);
  job.run('');
  assert.deepEqual(await job.totals(), [63]);
});

test('time in a pause is stopped time, even while the console works', async (t) => {
  const { client } = await debugOrders(t);
  const { top, limitMs } = await client.stopAt(FILE, ADDS);
  assert.equal(limitMs, 60_000);
  const cpuNs = async () =>
    (await client.send('Wick.getFlameTree', { clock: 'cpu' })).nodes[0].totalNs;
  await sampled(client, '(stopped)');
  const before = await cpuNs();
  const burn = 'end = time.thread_time() + 0.5\nwhile time.thread_time() < end: pass';
  await client.evaluate(burn, top);
  await sampled(client, '(stopped)');
  assert.ok((await cpuNs()) - before < 100e6);
  const { nodes } = await client.send('Wick.getFlameTree', { clock: 'wall' });
  assert.deepEqual(
    nodes.filter(({ file }) => /^<(wick|console)/.test(file)),
    [],
  );
});

test('Ctrl-C ends a job that is paused', async (t) => {
  const { job, client } = await debugOrders(t);
  await client.stopAt(FILE, ADDS);
  assert.match((await job.stop('SIGINT')).stderr, /KeyboardInterrupt/);
  await until(() => client.events('Debugger.resumed').length);
});

test('coverage.py sees every line while the job is debugged', async (t) => {
  const [python, cwd] = ['/usr/bin/python3', tempDir(t)]; // Debian's coverage is for it alone
  const wick = await serveWick(t, ['run', '--', python, '-m', 'coverage', 'run', FILE], { cwd });
  await wick.waitFor('stdout', /ready/);
  const client = await connectDebugger(t, wick);
  const raises = lineOf(FILE, '# raises');
  await client.setBreakpoint(FILE, raises - 1);
  wick.process.stdin.write('survive()\n');
  await client.nextPause();
  assert.deepEqual((await client.go('stepOver')).at, ['fail', raises]);
  await client.stock.close();
  wick.process.stdin.end();
  const { stdout, stderr } = await wick.wait();
  assert.match(stdout, /"traced": true/);
  assert.doesNotMatch(stderr, /CoverageWarning/);
  await run(python, ['-m', 'coverage', 'json'], { cwd });
  const covered = JSON.parse(readFileSync(join(cwd, 'coverage.json'))).files[FILE];
  for (const line of [raises - 1, raises, lineOf(FILE, '    ended.set()')]) {
    assert.ok(covered.executed_lines.includes(line), `line ${line}`);
  }
});
