// `wick dap`, with real jobs and the Debug Adapter Protocol's own test client.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { assertRefused, NO_SUCH_PID, PYTHON } from './support/cli.mjs';
import { Editor } from './support/dap.mjs';
import { connectDebugger, lineOf } from './support/debugging.mjs';
import { buildProject, JAVAS } from './support/javas.mjs';
import { startReady } from './support/native.mjs';
import { serveWick, startWorkload, tempDir, until, workloadPath } from './support/processes.mjs';
import { buildNative } from './support/traces.mjs';

const ORDERS = workloadPath('orders.py');
const inOrders = (mark) => lineOf(ORDERS, `# ${mark}`);

function writeScript(t, text) {
  const path = join(tempDir(t), 'a job.py');
  writeFileSync(path, text);
  return path;
}

function isRunning(pid) {
  try {
    return !/^State:\s+Z/m.test(readFileSync(`/proc/${pid}/status`, 'utf8'));
  } catch {
    return false;
  }
}

test('a running Python job is debugged by pid, and runs on afterwards', async (t) => {
  const job = await startWorkload(t, 'orders.py');
  const editor = new Editor(t);
  await editor.begin('attach', { pid: String(job.pid) });
  const [moved] = await editor.breakAt(ORDERS, {
    line: inOrders('a comment'),
    condition: 'turn % 7 == 0',
  });
  assert.deepEqual(moved, { id: moved.id, verified: true, line: inOrders('calls tax') });
  await editor.ask('configurationDone');
  assert.deepEqual(await editor.stopped(), ['breakpoint', 'price', inOrders('calls tax')]);
  assert.deepEqual(editor.event.hitBreakpointIds, [moved.id]);
  assert.deepEqual(editor.top.source, { name: 'orders.py', path: ORDERS });
  assert.equal(await editor.evaluate('turn % 7'), '0');

  const { threads } = await editor.ask('threads');
  assert.deepEqual(threads.map(({ name }) => name).sort(), ['MainThread', 'waiter']);
  const threadId = threads.find(({ name }) => name === 'waiter').id;
  const { stackFrames } = await editor.ask('stackTrace', { threadId });
  const waiting = stackFrames.find(({ name }) => name === 'wait_for_end');
  assert.equal((await editor.values(await editor.scope('Locals', waiting))).token, '"waiting"');
  await assert.rejects(editor.ask('next', { threadId }), /only the thread that stopped/);
  const page = await editor.ask('stackTrace', { threadId: job.pid, startFrame: 1, levels: 1 });
  assert.deepEqual([page.stackFrames.map(({ name }) => name), page.totalFrames], [['main'], 3]);

  const locals = await editor.scope('Locals');
  assert.deepEqual(await editor.values(locals, 'order', 'customer'), {
    name: '"Ada"',
    city: '"Turin"',
  });
  assert.equal(await editor.assign(locals, 'subtotal', '50 * 2'), '100');
  await assert.rejects(editor.assign(locals, 'subtotal', 'absent'), /NameError/);
  await assert.rejects(editor.evaluate('1 / 0'), /ZeroDivisionError/);
  const long = await editor.ask('evaluate', { expression: 'list(range(1200))' });
  assert.equal((await editor.values(long, '…'))['[1199]'], '1199');

  assert.deepEqual(await editor.go('stepIn'), ['step', 'tax', inOrders('in tax')]);
  await assert.rejects(editor.members(locals), /only until the job resumes/);
  await editor.go('next');
  await editor.ask('restartFrame', { frameId: editor.top.id });
  assert.deepEqual(await editor.stopped(), ['step', 'tax', inOrders('in tax')]);
  assert.equal((await editor.go('stepOut'))[1], 'price');
  while (editor.top.line !== inOrders('returns')) await editor.go('next');
  assert.equal(await editor.evaluate('total'), '150');

  const logMessage = "sum={subtotal}{''}|{ {'a': '}'}['a'] } {} {order.customer.name}! {";
  await editor.breakAt(ORDERS, { line: inOrders('adds'), logMessage });
  await editor.ask('continue', { threadId: editor.threadId });
  await until(() => editor.output('console').includes('\nsum=42|} {} Ada! {\n'));
  await editor.breakAt(ORDERS);
  assert.equal(await editor.evaluate('tax(8)', null), '4');

  await editor.ask('setExceptionBreakpoints', { filters: ['caught'] });
  job.process.stdin.write('survive()\n');
  assert.deepEqual(await editor.stopped(), ['exception', 'fail', inOrders('raises')]);
  const exception = await editor.ask('exceptionInfo', { threadId: editor.threadId });
  assert.equal(exception.exceptionId, 'ValueError');
  assert.match(exception.description, /CAUGHT/);
  await editor.ask('setExceptionBreakpoints', { filters: [] });
  await editor.ask('continue', { threadId: editor.threadId });

  await assert.rejects(editor.ask('next', { threadId: job.pid }), /nothing is paused/);
  const running = (await editor.ask('threads')).threads;
  assert.ok(running.some(({ id }) => id === job.pid));
  assert.equal((await editor.go('pause'))[0], 'pause');
  assert.deepEqual(editor.bodies('continued'), []);
  await editor.leave();
  job.process.stdin.end();
  assert.deepEqual(await job.result(), { totals: [63, 150], traced: false });
});

test('an idle pause ends at its limit, and the editor is told', async (t) => {
  const job = await startWorkload(t, 'orders.py');
  const editor = new Editor(t);
  await editor.initializeRequest();
  await assert.rejects(editor.ask('attach', { pid: job.pid, pauseLimit: -1 }), /pause-limit/);
  await editor.ask('attach', { pid: job.pid, pauseLimit: 1 });
  await editor.next('initialized');
  await editor.breakAt(ORDERS, inOrders('calls tax'));
  await editor.ask('configurationDone');
  const { threadId } = await editor.next('stopped');
  assert.deepEqual(await editor.next('continued'), { threadId, allThreadsContinued: true });
  assert.doesNotMatch(editor.output('console'), /ws:\/\/|ws=/);
  await editor.leave();
  assert.ok(isRunning(job.pid));
});

test('a launched Python job has its directory, environment, output and status', async (t) => {
  const script = writeScript(
    t,
    [
      'import os, sys',
      'print(os.getcwd(), os.environ["GREETING"], "HOME" in os.environ, sys.argv[1])',
      'os.write(1, b"\\xc3")',
      'os.write(1, b"\\xa9\\xff\\n")',
      'raise KeyError("lost")',
    ].join('\n'),
  );
  const editor = new Editor(t);
  const cwd = dirname(script);
  const env = { GREETING: 'hi', HOME: null };
  await editor.begin('launch', { command: [PYTHON, script, '$A b'], cwd, env, stopOnEntry: true });
  await editor.breakAt(script, 4);
  await editor.ask('setExceptionBreakpoints', { filters: ['uncaught'] });
  await editor.ask('configurationDone');
  assert.deepEqual(await editor.stopped(), ['entry', '<module>', 1]);
  assert.deepEqual(await editor.go('continue'), ['breakpoint', '<module>', 4]);
  const printed = `${cwd} hi False $A b\n`;
  await until(() => editor.output('stdout') === printed);
  assert.deepEqual(await editor.go('continue'), ['exception', '<module>', 5]);
  assert.equal(await editor.runToEnd(), 1);
  assert.equal(editor.output('stdout'), `${printed}é\ufffd\n`);
  assert.match(editor.output('stderr'), /^KeyError: 'lost'$/m);
  assert.doesNotMatch(JSON.stringify(editor.messages), /ws:|ws=/);
  await editor.leave();
});

test('a launched job ends with its session', async (t) => {
  const script = writeScript(
    t,
    [
      'import os, signal, sys, time',
      'signal.signal(signal.SIGTERM, lambda *_: print("not yet"))',
      'print(os.getpid())',
      'while True: time.sleep(0.05)',
    ].join('\n'),
  );
  const editor = new Editor(t);
  await editor.begin('launch', { command: [PYTHON, script] });
  await editor.breakAt(script, { line: 1, condition: '1 < 2', logMessage: 'in {__name__}.' });
  await editor.ask('configurationDone');
  const pid = await until(() => Number(editor.output('stdout')));
  assert.deepEqual(editor.output('console').match(/^in .*/gm), ['in __main__.']);
  await editor.ask('terminate');
  await until(() => editor.output('stdout').includes('not yet'));
  await editor.leave();
  await until(() => !isRunning(pid));
});

test('a daemon is reached by URL, with paths mapped and lines from 0', async (t) => {
  const job = await startWorkload(t, 'orders.py');
  const wick = await serveWick(t, ['serve']);
  const editor = new Editor(t, [wick.controlUrl]);
  const [{ webSocketDebuggerUrl }] = await (await fetch(`${wick.origin}/json`)).json();
  await assert.rejects(editor.ask('attach', { url: webSocketDebuggerUrl }), /control/);
  await assert.rejects(editor.ask('launch', { command: ['true'] }), /starts no job/);
  const pathMappings = [{ localRoot: '/my work', remoteRoot: dirname(ORDERS) }];
  const counting = { adapterID: 'wick', linesStartAt1: false, pathFormat: 'uri' };
  await editor.begin('attach', { pid: job.pid, pathMappings }, counting);
  const uri = pathToFileURL('/my work/orders.py').href;
  await editor.breakAt(uri, inOrders('adds') - 1);
  await editor.ask('configurationDone');
  assert.deepEqual(await editor.stopped(), ['breakpoint', 'price', inOrders('adds') - 1]);
  assert.equal(editor.top.source.path, uri);
  const { content } = await editor.ask('source', { source: editor.top.source, sourceReference: 0 });
  assert.equal(content, readFileSync(ORDERS, 'utf8'));

  await editor.breakAt(uri);
  const other = await connectDebugger(t, wick);
  await other.send('Debugger.resume');
  assert.equal((await editor.next('continued')).allThreadsContinued, true);
  await until(() => editor.bodies('thread').some(({ threadId }) => threadId === job.pid));
  job.process.stdin.end();
  await editor.next('terminated');
  assert.deepEqual((await job.result()).totals, [63]);
  await editor.leave();
});

test('a C program is launched, stepped and changed', async (t) => {
  const source = workloadPath('tally.c');
  const line = (mark) => lineOf(source, `/* ${mark} */`);
  const command = [await buildNative(t, source), 'total'];
  const editor = new Editor(t);
  await editor.begin('launch', { command });
  const stop = { line: line('calls'), condition: 'i == 1' };
  const log = { line: line('adds'), logMessage: '#{i}: {price}c' };
  const [, kept] = await editor.breakAt(source, line('first'), stop, log);
  await editor.ask('configurationDone');
  assert.deepEqual(await editor.stopped(), ['breakpoint', 'main', line('first')]);
  assert.equal((await editor.breakAt(source, stop, log))[0].id, kept.id);
  assert.deepEqual(await editor.go('continue'), ['breakpoint', 'main', line('calls')]);
  assert.equal((await editor.ask('threads')).threads.length, 1);

  const locals = await editor.members(await editor.scope('Locals'));
  assert.deepEqual([locals.total.value, locals.total.type], ['330', 'int']);
  const items = await editor.members(locals.items);
  assert.match((await editor.values(items['[1]'])).name, /"rice"/);
  assert.equal(await editor.assign(items['[2]'], 'cents', '1000'), '1000');
  assert.equal(await editor.evaluate('with_tax(items[i].cents)'), '220');
  await assert.rejects(editor.evaluate('absent'), /No symbol "absent"/);
  assert.deepEqual(await editor.go('stepIn'), ['step', 'with_tax', line('in with_tax')]);
  assert.equal(await editor.evaluate('i', editor.frames[1]), '1');
  assert.deepEqual(await editor.go('stepOut'), ['step', 'main', line('calls')]);
  assert.deepEqual(await editor.go('next'), ['step', 'main', line('adds')]);
  await editor.breakAt(source, log, line('prints'));
  assert.deepEqual(await editor.go('continue'), ['breakpoint', 'main', line('prints')]);
  assert.match(editor.output('console'), /^#0: 330c\n(#1: 220c\n)?#2: 1100c\n/m);
  assert.equal(await editor.runToEnd(), 3);
  assert.equal(editor.output('stdout'), 'total 1650\n');
  await editor.leave();
});

test('a paused C job runs on when its editor vanishes', async (t) => {
  const source = workloadPath('ledger.c');
  const line = lineOf(source, '/* add */');
  const job = await startReady(t, [await buildNative(t, source)]);
  const editor = new Editor(t);
  await editor.begin('attach', { pid: job.pid });
  await editor.breakAt(source, line);
  await editor.ask('configurationDone');
  assert.deepEqual(await editor.stopped(), ['breakpoint', 'post', line]);
  editor.wick.process.stdin.end();
  assert.equal((await editor.wick.wait()).status, 0);
  job.process.stdin.end('\n');
  assert.deepEqual(await job.result(), { balanced: true, signals: 0, bonus: 0 });
});

test('a Node job is debugged by pid', async (t) => {
  const source = workloadPath('node/orders.js');
  const line = (mark) => lineOf(source, `// ${mark}`);
  const job = await startReady(t, [process.execPath, source]);
  const editor = new Editor(t);
  await editor.begin('attach', { pid: job.pid });
  const log = { line: line('sums'), logMessage: 'to {order.customer.city}!' };
  await editor.breakAt(source, log, line('calls tax'));
  await editor.ask('configurationDone');
  assert.deepEqual(await editor.stopped(), ['breakpoint', 'price', line('calls tax')]);
  await until(() => editor.output('console').includes('\nto Turin!\n'));
  assert.equal((await editor.values(await editor.scope('Locals'))).subtotal, '42');
  assert.ok((await editor.ask('threads')).threads.some(({ id }) => id === editor.threadId));
  assert.deepEqual(await editor.go('stepIn'), ['step', 'tax', line('in tax')]);
  assert.equal(await editor.evaluate('amount + 1'), '43');
  await editor.leave();
  job.process.stdin.end();
  assert.deepEqual(await job.result(), { totals: [63] });
});

test('a Java program is launched', { skip: JAVAS.length === 0 && 'no JDK' }, async (t) => {
  const { source, classes } = await buildProject(t, 'Till');
  const line = (mark) => lineOf(source, `// ${mark}`);
  const editor = new Editor(t);
  await editor.begin('launch', {
    command: [JAVAS[0].java, '-Xmx64m', '-cp', classes, 'shop.Till'],
  });
  const log = { line: line('returns the total'), logMessage: 'due={sum}c' };
  const stop = { line: line('adds'), condition: 'i == 1' };
  const [, late] = await editor.breakAt(source, stop, line('is loaded late'));
  await editor.ask('configurationDone');
  assert.deepEqual(await editor.stopped(), ['breakpoint', 'shop.Till.total', line('adds')]);
  assert.equal(editor.top.source.path, source);
  assert.equal(await editor.evaluate('item.name()'), '"rice \\"é😀\\""');
  assert.equal((await editor.values(await editor.scope('Locals'))).sum, '295');
  await editor.breakAt(source, log, line('is loaded late'));
  assert.equal((await editor.go('continue'))[2], line('is loaded late'));
  assert.equal(late.verified, false);
  const changes = editor.bodies('breakpoint').map(({ breakpoint }) => breakpoint);
  assert.deepEqual(changes.at(-1), { id: late.id, verified: true, line: line('is loaded late') });
  assert.match(editor.output('console'), /^due=570c$/m);
  assert.equal(await editor.runToEnd(), 0);
  assert.equal(editor.output('stdout'), 'ready\ntotal 570\n');
  await editor.leave();
});

test('a daemon that ends during the handshake is reported', async (t) => {
  for (const hangUp of ['destroy', 'resetAndDestroy']) {
    const server = createServer((socket) => socket.once('data', () => socket[hangUp]()));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    t.after(() => server.close());
    const editor = new Editor(t);
    await editor.ask('initialize', { adapterID: 'wick' });
    const url = `ws://127.0.0.1:${server.address().port}/`;
    await assert.rejects(editor.ask('attach', { url }), /check that Wick still runs there/);
    await editor.leave();
  }
});

test('bad messages get an error, and the adapter lives on', async (t) => {
  await assertRefused(['dap', '1234'], /only a ws:\/\/ URL/);
  const editor = new Editor(t);
  const framed = (body) => `Content-Length: ${Buffer.byteLength(body)}\r\n\r\n${body}`;
  for (const [bytes, reason] of [
    [framed('{"seq": 1,'), /not valid JSON/],
    [framed('[]'), /no request/],
    [framed('['.repeat(100_000)), /not valid JSON/],
    ['Content-Length: many\r\n\r\n', /no valid header/],
    [framed(`"${'x'.repeat(33 << 20)}"`), /over the limit of 32 MiB/],
  ]) {
    const before = editor.messages.length;
    editor.wick.process.stdin.write(bytes);
    assert.equal((await editor.ask('initialize', { adapterID: 'wick' })).supportsLogPoints, true);
    const [error, ...rest] = editor.messages.slice(before);
    assert.deepEqual([error.type, error.success, rest.length], ['response', false, 1]);
    assert.match(error.message, reason);
  }
  const missing = join(tempDir(t), 'missing');
  for (const [command, args, reason] of [
    ['stepBack', {}, /no such request/],
    ['stackTrace', { threadId: 'main' }, /"threadId" of stackTrace must be an integer/],
    ['evaluate', { expression: '1' }, /no job yet/],
    ['attach', {}, /needs a "pid"/],
    ['attach', { pid: -1 }, /must be a process id/],
    ['attach', { pid: NO_SUCH_PID }, new RegExp(NO_SUCH_PID)],
    ['attach', { url: 'http://127.0.0.1/' }, /not a ws:/],
    ['attach', { pid: NO_SUCH_PID, pathMappings: 1 }, /bad pathMappings/],
    ['launch', { command: 'python app.py' }, /must be a list/],
    ['launch', { command: ['true', 1] }, /list of strings/],
    ['launch', { command: ['true'], env: { A: 1 } }, /"env"/],
    ['launch', { command: ['true'], cwd: missing }, /missing/],
    ['launch', { command: [missing] }, /cannot run .*missing/],
  ])
    await assert.rejects(editor.ask(command, args), reason);

  await editor.ask('launch', { command: ['touch', missing], noDebug: true });
  assert.deepEqual(await editor.next('exited'), { exitCode: 0 });
  assert.ok(existsSync(missing));
  await assert.rejects(editor.ask('pause', { threadId: 1 }), /has ended/);
  await editor.leave();
});
