// C, C++ and Rust jobs that are already running, debugged over the protocol.
import assert from 'node:assert/strict';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { constants } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep, setImmediate as tick } from 'node:timers/promises';
import { connectDebugger, lineOf, shown } from './support/debugging.mjs';
import { ORDINARY, openDir, startReady } from './support/native.mjs';
import { serveWick, until, workloadPath } from './support/processes.mjs';
import { buildNative } from './support/traces.mjs';

const status = (pid, key) =>
  readFileSync(`/proc/${pid}/status`, 'utf8').match(new RegExp(`^${key}:\\s*(\\S+)`, 'm'))[1];
const signalsIn = (job, key) => {
  const mask = BigInt(`0x${status(job.pid, key)}`);
  return Object.keys(constants.signals).filter(
    (name) => (mask >> BigInt(constants.signals[name] - 1)) & 1n,
  );
};
const untilDetached = (job) => until(() => status(job.pid, 'TracerPid') === '0');

async function debug(t, command, source, options) {
  const job = await startReady(t, command);
  const wick = await serveWick(t, ['attach', job.pid], options);
  const client = await connectDebugger(t, wick);
  const file = workloadPath(source);
  const session = {
    job,
    wick,
    client,
    line: (mark) => lineOf(file, source.endsWith('.c') ? `/* ${mark} */` : `// ${mark}`),
    async breakAt(mark, condition) {
      const { breakpointId } = await client.setBreakpoint(file, session.line(mark), { condition });
      return () => client.send('Debugger.removeBreakpoint', { breakpointId });
    },
    /** Gives [function, line] of the next stop, which becomes `stop`. */
    async next(method, params) {
      session.stop = await (method ? client.go(method, params) : client.nextPause());
      session.frame = session.stop.top;
      return session.stop.at;
    },
    text: async (expression) => String(await client.evaluate(expression, session.frame)),
    async members(object, ...path) {
      const members = Object.entries(await client.members(object, ...path));
      return Object.fromEntries(members.map(([name, value]) => [name, String(shown(value))]));
    },
    finish() {
      job.process.stdin.end('\n');
      return job.result();
    },
  };
  return session;
}

test('C', async (t) => {
  const ledger = await buildNative(t, workloadPath('ledger.c'));

  await t.test('is stopped, read, changed and stepped, and is right afterwards', async (t) => {
    const s = await debug(t, [ledger], 'ledger.c');
    assert.equal(status(s.job.pid, 'TracerPid'), '0');
    const remove = await s.breakAt('post', 'item->number % 5 == 0');
    assert.deepEqual(await s.next(), ['post', s.line('post')]);
    assert.equal(await s.text('item->number % 5'), '0');
    const [local, global] = s.frame.scopeChain;
    assert.deepEqual(await s.members(local.object, 'item', 'amount'), { cents: '21', flags: '5' });
    assert.equal(await s.text('twice(table[2499])'), '14');
    assert.match(await s.text('crash(0)'), /got a signal, and was abandoned/);
    assert.match(await s.text('absent'), /No symbol "absent"/);
    await s.client.send('Debugger.setVariableValue', {
      callFrameId: s.frame.callFrameId,
      scopeNumber: 1,
      variableName: 'bonus',
      newValue: { value: 9 },
    });
    assert.equal((await s.members(global.object)).bonus, '9');

    assert.deepEqual(await s.next('stepInto'), ['twice', s.line('twice')]);
    assert.deepEqual(await s.next('stepOut'), ['post', s.line('post')]);
    assert.deepEqual(await s.next('stepOver'), ['post', s.line('add')]);
    await s.text('item = 0');
    const restart = { callFrameId: s.frame.callFrameId, mode: 'StepInto' };
    assert.deepEqual(await s.next('restartFrame', restart), ['post', s.line('post')]);
    assert.equal(await s.text('item->amount.cents'), '21');

    await remove();
    await s.breakAt('count', 'twice(posted) % 6 == 0');
    assert.deepEqual(await s.next('resume'), ['post', s.line('count')]);
    assert.equal(await s.text('posted % 3'), '0');
    await s.client.stock.close();
    await untilDetached(s.job);
    assert.deepEqual(await s.finish(), { balanced: true, signals: 0, bonus: 9 });
  });

  await t.test('gets its own signals, and runs on when Wick is killed in a pause', async (t) => {
    const s = await debug(t, [ledger], 'ledger.c');
    await s.breakAt('add', '/** DEVTOOLS_LOGPOINT */ console.log("doubled", doubled)');
    const logs = () => s.client.events('Runtime.consoleAPICalled');
    const runsOn = (count = logs().length) => until(() => logs().length > count + 20);
    await until(() => logs().some(({ args }) => args[0].value === 'doubled 42'));
    for (const signal of ['SIGUSR1', 'SIGINT']) s.job.kill(signal);
    await runsOn();
    s.job.kill('SIGSTOP');
    await until(() => status(s.job.pid, 'State') === 'T');
    s.job.kill('SIGCONT');
    await runsOn();
    await s.next('pause');
    assert.equal(s.stop.callFrames.at(-1).functionName, 'main');
    await s.wick.stop('SIGKILL');
    await untilDetached(s.job);
    assert.deepEqual(await s.finish(), { balanced: true, signals: 2, bonus: 0 });
  });

  await t.test('when optimised, and of another user, makes gdb run nothing', async (t) => {
    const home = openDir(t);
    const witness = join(home, 'ran');
    const optimised = await buildNative(t, workloadPath('ledger.c'), ['-O2']);
    for (const script of [join(home, '.gdbinit'), `${optimised}-gdb.gdb`])
      writeFileSync(script, `set auto-load safe-path /\nshell touch ${witness}\n`);
    const options = { cwd: home, env: { HOME: home } };
    const prefix = process.getuid() === 0 ? ORDINARY : [];
    const s = await debug(t, [...prefix, optimised], 'ledger.c', options);
    await s.breakAt('count', `0\nshell touch ${witness}`);
    await s.next();
    assert.equal((await s.members(s.frame.scopeChain[0].object)).spare, '<unavailable>');
    assert.match(await s.text(`1\nshell touch ${witness}`), /syntax error|Invalid character/);
    assert.match(await s.text(`$_shell("touch ${witness}")`), /cannot run a command/);
    assert.ok(!existsSync(witness));
    await s.wick.stop();
    assert.equal((await s.finish()).balanced, true);
  });
});

test('SIGSTOP stops a job whose threads keep meeting a breakpoint', async (t) => {
  const source = join(openDir(t), 'crowd.c');
  const lines = [
    '#include <pthread.h>',
    '#include <stdio.h>',
    '#include <unistd.h>',
    'static void *work(void *unused) { while (!unused)',
    '  usleep(1000); return NULL; }',
    'int main(void) { pthread_t other; while (clock() < CLOCKS_PER_SEC / 50);',
    '  for (int i = 0; i < 16; i++) pthread_create(&other, NULL, work, NULL);',
    '  puts("ready"); fflush(stdout); return getchar() < 0; }',
    '#include <signal.h>',
    'volatile int continued; static void count(int unused) { continued++; }',
    'int await_sigcont(void) { signal(SIGCONT, count); sleep(2); return continued; }',
  ];
  writeFileSync(source, lines.join('\n'));
  const program = await buildNative(t, source);
  const start = async (t) => {
    const job = await startReady(t, [program]);
    const wick = await serveWick(t, ['attach', job.pid]);
    return { job, wick, client: await connectDebugger(t, wick) };
  };
  const untilStopped = (job) => until(() => status(job.pid, 'State') === 'T');

  await t.test('while it runs', async (t) => {
    const { job, client } = await start(t);
    await client.setBreakpoint(source, 5, { condition: '/** DEVTOOLS_LOGPOINT */ console.log(1)' });
    const logs = () => client.events('Runtime.consoleAPICalled').length;
    for (let round = 0; round < 3; round++) {
      const count = logs();
      await until(() => logs() > count + 50);
      job.kill('SIGSTOP');
      await untilStopped(job);
      await untilDetached(job);
      job.kill('SIGCONT');
    }
  });

  await t.test('in a pause that ends with Wick', async (t) => {
    const { job, wick, client } = await start(t);
    await client.setBreakpoint(source, 5);
    await client.nextPause();
    job.kill('SIGSTOP');
    await wick.stop();
    await untilDetached(job);
    await untilStopped(job);
  });

  await t.test('in a pause in which an expression makes a call', async (t) => {
    const { job, client } = await start(t);
    const { breakpointId } = await client.setBreakpoint(source, 5);
    const { top } = await client.nextPause();
    await client.send('Debugger.removeBreakpoint', { breakpointId });
    job.kill('SIGSTOP');
    assert.equal(String(await client.evaluate('(int)getpid()', top)), String(job.pid));
    assert.match(await client.evaluate('(int)pause()', top), /did not return within/);
    await client.send('Debugger.resume');
    await untilStopped(job);
  });

  /** Gives the job, and a call that has taken its pending SIGSTOP and is still running. */
  const stopBeforeCall = async (t) => {
    const { job, client } = await start(t);
    const { breakpointId } = await client.setBreakpoint(source, 5);
    const { top } = await client.nextPause();
    await client.send('Debugger.removeBreakpoint', { breakpointId });
    job.kill('SIGSTOP');
    const call = client.evaluate('await_sigcont()', top);
    await until(() => signalsIn(job, 'SigCgt').includes('SIGCONT'));
    return { job, client, call };
  };

  await t.test('unless a SIGCONT follows during the call', async (t) => {
    const { job, client, call } = await stopBeforeCall(t);
    job.kill('SIGCONT');
    assert.equal(String(await call), '1');
    await client.send('Debugger.resume');
    await untilDetached(job);
    job.process.stdin.end('\n');
    await until(() => !existsSync(`/proc/${job.pid}`));
  });

  await t.test('and another stop signal during the call is not dropped', async (t) => {
    const { job, call } = await stopBeforeCall(t);
    job.kill('SIGTSTP');
    await call;
    assert.deepEqual(signalsIn(job, 'ShdPnd'), ['SIGSTOP', 'SIGTSTP']);
  });

  await t.test('and setting the breakpoint does not end the stop', async (t) => {
    const { job, client } = await start(t);
    job.kill('SIGSTOP');
    await untilStopped(job);
    await client.setBreakpoint(source, 5);
    await untilDetached(job);
    await untilStopped(job);
    job.kill('SIGCONT');
    assert.equal((await client.nextPause()).top.functionName, 'work');
  });
});

test('a request that comes while a breakpoint is being decided', async (t) => {
  const source = join(openDir(t), 'hot.c');
  const lines = [
    '#include <stdio.h>',
    '#include <time.h>',
    'volatile int turn; int zero(void) { return 0; }',
    'int main(void) { while (clock() < CLOCKS_PER_SEC / 50); puts("ready"); fflush(stdout);',
    '  for (;;)',
    '    turn++; }',
    '#include <signal.h>',
    '#include <unistd.h>',
    // A signal stays pending while its process waits in vfork.
    'int hang(void) { if (!vfork()) { usleep(2500000); _exit(kill(getppid(), SIGCONT)); }',
    '  return pause(); }',
  ];
  writeFileSync(source, lines.join('\n'));
  const program = await buildNative(t, source);
  const start = async (t, condition) => {
    const job = await startReady(t, [program]);
    const client = await connectDebugger(t, await serveWick(t, ['attach', job.pid]));
    await client.setBreakpoint(source, 6, { condition });
    return { job, client };
  };

  await t.test('does not spoil a condition that makes a call', async (t) => {
    const { client } = await start(t, 'zero()');
    for (let round = 0; round < 40; round++) {
      await sleep(5);
      assert.equal(await client.evaluate('zero() + 1'), '1');
    }
    assert.deepEqual(client.events('Debugger.paused'), []);
  });

  await t.test('is answered although a SIGCONT cancels the halt that ends a call', async (t) => {
    const { client } = await start(t, 'hang()');
    const { top } = await client.nextPause();
    assert.equal(String(await client.evaluate('zero() + 1', top)), '1');
  });

  await t.test('is answered although SIGCONTs cancel the halt for it', async (t) => {
    const { job, client } = await start(t, 'turn < 0');
    for (let round = 0; round < 3; round++) {
      const answer = client.evaluate('1 + 1');
      for (const end = Date.now() + 50; Date.now() < end; await tick()) job.kill('SIGCONT');
      assert.equal(String(await answer), '2');
    }
    job.kill('SIGSTOP');
    await until(() => status(job.pid, 'State') === 'T');
  });
});

test('gdb ends when a job dies at a busy breakpoint just as Wick ends', async (t) => {
  const source = join(openDir(t), 'busy.c');
  const lines = [
    '#include <pthread.h>',
    '#include <stdio.h>',
    'volatile int turn; static void *work(void *unused) { for (;;)',
    '  turn++; }',
    'int main(void) { pthread_t other; while (clock() < CLOCKS_PER_SEC / 50);',
    '  for (int i = 0; i < 3; i++) pthread_create(&other, NULL, work, NULL);',
    '  puts("ready"); fflush(stdout); work(NULL); }',
  ];
  writeFileSync(source, lines.join('\n'));
  const program = await buildNative(t, source);
  for (let round = 0; round < 3; round++) {
    const job = await startReady(t, [program]);
    const wick = await serveWick(t, ['attach', job.pid]);
    const client = await connectDebugger(t, wick);
    await client.setBreakpoint(source, 4, { condition: 'turn < 0' });
    const gdb = status(job.pid, 'TracerPid');
    await sleep(100);
    job.kill('SIGTERM');
    wick.kill('SIGTERM');
    await until(() => !existsSync(`/proc/${gdb}/fd/0`));
  }
});

test("a call in an expression leaves the job's floating-point registers as they were", async (t) => {
  const source = join(openDir(t), 'vectors.c');
  const lines = [
    '__attribute__((noipa, used)) double wipe(void) { return 7.5; }',
    'volatile int turn;',
    '__attribute__((noipa)) double twice(double value) {',
    '  turn = 1;',
    '  return value + value; }',
    'int main(void) { return (int)twice(21.0); }',
  ];
  writeFileSync(source, lines.join('\n'));
  const wick = await serveWick(t, ['run', '--break', '--', await buildNative(t, source, ['-O1'])]);
  const client = await connectDebugger(t, wick);
  await client.nextPause();
  await client.setBreakpoint(source, 4);
  const { top } = await client.go('resume');
  const result = String(await client.evaluate('wipe()', top));
  await client.stock.close();
  assert.deepEqual([result, (await wick.wait()).status], ['7.5', 42]);
});

test('setting a variable in a register never changes the one that hides it', async (t) => {
  const source = join(openDir(t), 'hidden.c');
  const body = 'int putchar(int); register int n = 1; { register int n = 2;';
  writeFileSync(source, `int main(void) { ${body}\nputchar(n); }\nreturn n; }`);
  const wick = await serveWick(t, ['run', '--break', '--', await buildNative(t, source)]);
  const client = await connectDebugger(t, wick);
  await client.nextPause();
  await client.setBreakpoint(source, 2);
  const { top } = await client.go('resume');
  const change = { callFrameId: top.callFrameId, variableName: 'n', newValue: { value: 9 } };
  const refusal = await client.refusal('Debugger.setVariableValue', { ...change, scopeNumber: 1 });
  assert.match(refusal.message, /n has no place in memory/);
  assert.equal(String(await client.evaluate('n', top)), '2');
  await client.send('Debugger.setVariableValue', { ...change, scopeNumber: 0 });
  assert.equal(String(await client.evaluate('n', top)), '9');
});

test('C++ stops at a throw, and at one that nothing catches', async (t) => {
  const s = await debug(t, [await buildNative(t, workloadPath('thrower.cpp'))], 'thrower.cpp');
  const thrower = ['withdraw', s.line('throw')];
  assert.deepEqual(await s.next('setPauseOnExceptions', { state: 'all' }), thrower);
  assert.match(s.stop.data.description, /Overdrawn: no funds/);
  assert.deepEqual(await s.members(s.frame.scopeChain[0].object, 'limits'), { '[daily]': '50' });
  assert.equal(await s.text('history[1]'), '5');
  assert.deepEqual(await s.next('stepOver'), ['main', s.line('catch')]);
  await s.client.send('Debugger.setPauseOnExceptions', { state: 'uncaught' });
  s.job.process.stdin.end('\n');
  assert.deepEqual(await s.next('resume'), thrower);
  assert.equal((await s.members(s.stop.data)).by, '99');
  await s.client.send('Debugger.resume');
  assert.equal((await s.job.wait()).signal, 'SIGABRT');
});

test('Rust shows its containers, and stops at a panic', async (t) => {
  const s = await debug(t, [await buildNative(t, workloadPath('panicker.rs'))], 'panicker.rs');
  const remove = await s.breakAt('fill', 'wanted == 2usize');
  assert.deepEqual(await s.next(), ['panicker::fill', s.line('fill')]);
  assert.deepEqual(await s.members(s.frame.scopeChain[0].object, 'order', 'stock'), {
    '[bolts]': String(2n ** 128n - 1n),
  });
  assert.equal(await s.text('wanted as u8 + 1'), '3');
  assert.deepEqual(await s.next('stepInto'), ['panicker::fill', s.line('spare')]);
  await remove();
  await s.client.send('Debugger.setPauseOnExceptions', { state: 'uncaught' });
  assert.deepEqual(await s.next('resume'), ['panicker::fill', s.line('panic')]);
  await s.client.stock.close();
  assert.deepEqual(await s.finish(), { balanced: true });
});
