// What the Python debugger shows and does. debug-safety.test.mjs has what it must never do.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { connectDebugger, debugOrders, lineOf, shown } from './support/debugging.mjs';
import { serveWick, until, workloadPath } from './support/processes.mjs';
import { freeThreadedPythons, pythonOfVersion, VERSIONS } from './support/pythons.mjs';

const FILE = workloadPath('orders.py');
const line = (comment) => lineOf(FILE, `# ${comment}`);
const installed = VERSIONS.map(pythonOfVersion).filter(Boolean);
const oldAndNew = [...new Set([installed[0], installed.at(-1)])];

for (const python of [...installed, ...freeThreadedPythons()]) {
  test(`${python.name} stops in a running frame, steps, and takes a new value`, async (t) => {
    const { job, client } = await debugOrders(t, { python });
    assert.deepEqual((await client.stopAt(FILE, line('calls price'))).at, [
      'main',
      line('calls price'),
    ]);
    assert.equal((await client.go('stepInto')).at[0], 'price');
    assert.deepEqual((await client.go('stepOver')).at, ['price', line('calls tax')]);
    assert.deepEqual((await client.go('stepInto')).at, ['tax', line('in tax')]);
    assert.deepEqual((await client.go('stepOut')).at, ['price', line('calls tax')]);
    const { top, at } = await client.go('stepOver');
    assert.deepEqual(at, ['price', line('adds')]);
    const again = await client.go('restartFrame', { callFrameId: top.callFrameId });
    assert.deepEqual(again.at, ['price', line('a comment') - 1]);
    assert.deepEqual((await client.go('stepOver')).at, ['price', line('calls tax')]);

    const location = { scriptId: top.location.scriptId, lineNumber: line('adds') - 1 };
    const { top: frame } = await client.go('continueToLocation', { location });
    const locals = frame.scopeChain[0].object;
    assert.equal((await client.members(locals, 'order', 'items', '[1]'))["'price'"].value, 10);
    assert.equal(await client.evaluate('sum(extra for _ in order.items)', frame), '42');
    await client.send('Debugger.setVariableValue', {
      callFrameId: frame.callFrameId,
      scopeNumber: 0,
      variableName: 'extra',
      newValue: { value: 100 },
    });
    await client.evaluate('subtotal += 1', frame);
    await client.send('Debugger.resume');

    job.run('spin()');
    await until(async () => {
      const { at } = await client.go('pause');
      if (at[0] === 'spin') await client.evaluate('spinning = False');
      await client.send('Debugger.resume');
      return at[0] === 'spin';
    });
    assert.deepEqual(await job.totals(), [63, 143]);
  });
}

for (const python of oldAndNew) {
  test(python.name, async (t) => {
    const { job, client } = await debugOrders(t, { python });
    const resume = () => client.send('Debugger.resume');

    await t.test("shows values without running the job's code", async () => {
      const { top } = await client.stopAt(FILE, line('adds'));
      const [locals, globals] = top.scopeChain.map(({ object }) => object);
      assert.deepEqual(Object.values(await client.members(globals, 'SAMPLES')).map(shown), [
        ...['None', 'True', '1180591620717411303424', '0.1', 'inf', 'a␀"é?', "b'x'"],
        ...["Decimal('1.5')", '(1,)', 'def tax'],
      ]);
      const { order } = await client.members(locals);
      assert.equal(shown(order), 'Order(customer=Customer, items=list[2], size=Size.SMALL)');
      assert.equal((await client.members(order, 'customer')).city.value, 'Turin');

      const { result } = await client.send('Runtime.evaluate', { expression: '[*range(2500)]' });
      const last = await client.members(result, '…', '…');
      assert.deepEqual([Object.keys(last).length, last['[2499]'].value], [500, 2499]);
      const change = { objectId: result.objectId, name: '[0]', expression: 'tax(10)' };
      await client.send('Wick.setMember', change);
      assert.equal((await client.members(result))['[0]'].value, 5);

      assert.equal(await client.evaluate('1 / 0', top), 'ZeroDivisionError: division by zero');
      assert.equal(await client.evaluate('sys.exit(3)', top), 'SystemExit: 3');
      assert.equal(await client.evaluate('threading.current_thread().name', top), 'MainThread');
      await resume();
      const stale = await client.refusal('Runtime.getProperties', { objectId: order.objectId });
      assert.match(stale.message, /until their process resumes/);
    });

    await t.test('has the stack and variables of a thread that is blocked', async () => {
      await client.stopAt(FILE, line('adds'));
      const { threads } = await client.send('Wick.getPausedThreads');
      assert.deepEqual(threads.map(({ name }) => name).sort(), ['MainThread', 'waiter']);
      assert.equal(threads.find(({ name }) => name === 'MainThread').id, job.pid);
      const frame = threads
        .flatMap(({ callFrames }) => callFrames)
        .find(({ functionName }) => functionName === 'wait_for_end');
      assert.equal(await client.evaluate('token', frame), 'waiting');
      await resume();
    });

    await t.test('pauses a job whose threads are all blocked', async () => {
      job.run('gate = threading.Event(); print("blocked", flush=True); gate.wait()');
      await job.waitFor('stdout', /blocked/);
      await until(async () => {
        const { at } = await client.go('pause');
        await resume();
        return /^(Condition\.)?wait$/.test(at[0]);
      });
      await client.evaluate('gate.set()');
    });

    await t.test('moves a breakpoint from a comment or a def to the next code', async () => {
      assert.deepEqual((await client.stopAt(FILE, line('a comment'))).at[1], line('calls tax'));
      await resume();
      assert.deepEqual((await client.stopAt(FILE, line('in tax') - 1)).at, ['tax', line('in tax')]);
      await resume();
    });

    await t.test('stops once at a line that has a generator in it', async () => {
      const { breakpointId } = await client.setBreakpoint(FILE, line('a comment') - 1);
      const turn = Number(await client.evaluate('turn', (await client.nextPause()).top));
      assert.equal(await client.evaluate('turn', (await client.go('resume')).top), `${turn + 1}`);
      await client.send('Debugger.removeBreakpoint', { breakpointId });
      await resume();
    });

    await t.test('obeys conditions, and logs without stopping', async () => {
      const condition = 'turn % 7 == 3\n\n//# sourceURL=debugger://breakpoint';
      const { top } = await client.stopAt(FILE, line('adds'), { condition });
      assert.equal(await client.evaluate('turn % 7', top), '3');
      await resume();
      const { breakpointId } = await client.setBreakpoint(FILE, line('adds'), {
        condition: "/** DEVTOOLS_LOGPOINT */ console.log('a, b:', max(extra, 1), nothing)",
      });
      const expected = "a, b: 21 NameError: name 'nothing' is not defined";
      await until(() => client.consoleLines().filter((text) => text === expected).length > 2);
      await client.send('Debugger.removeBreakpoint', { breakpointId });
      const refusal = await client.refusal('Debugger.setBreakpointByUrl', {
        url: FILE,
        lineNumber: line('adds'),
        condition: 'turn ===',
      });
      assert.match(refusal.message, /not Python/);
    });

    await t.test('steps over an await within its own task', async () => {
      const stopped = client.stopAt(FILE, line('awaits'));
      await client.evaluate('0'); // answered after the breakpoint is set
      job.run('run_tasks()');
      await stopped;
      const { at, top } = await client.go('stepOver');
      assert.deepEqual(at, ['pace', line('has awaited')]);
      assert.equal(await client.evaluate('name', top), 'first');
      await resume();
    });

    await t.test('stops where an exception is raised, or once nothing has caught it', async () => {
      await client.send('Debugger.setPauseOnExceptions', { state: 'all' });
      job.run('survive()');
      const caught = await client.nextPause();
      assert.deepEqual(caught.at, ['fail', line('raises')]);
      assert.equal(shown(caught.data), 'ValueError: CAUGHT');
      await client.send('Debugger.setPauseOnExceptions', { state: 'uncaught' });
      await resume();
      job.run('survive(); threading.Thread(target=fail, args=["thread"]).start()');
      assert.equal(shown((await client.nextPause()).data), 'ValueError: THREAD');
      await resume();
      await job.waitFor('stderr', /ValueError: THREAD/);
      job.run('fail("fatal")');
      const { at, top } = await client.nextPause();
      assert.deepEqual(at, ['fail', line('raises')]);
      assert.equal(await client.evaluate('detail', top), 'FATAL');
      await resume();
      assert.equal((await job.wait()).status, 1);
    });
  });

  test(`${python.name} is held before its first line by --break`, async (t) => {
    const command = ['sh', '-c', '"$0" "$1"; echo done', python.path, FILE];
    const wick = await serveWick(t, ['run', '--break', '--types', '-r', '50', '--', ...command]);
    const client = await connectDebugger(t, wick);
    // DevTools remembers this setting, and sends it while the interpreter is still starting.
    await client.send('Debugger.setPauseOnExceptions', { state: 'all' });
    const { at, atStart, limitMs } = await client.nextPause();
    await client.send('Debugger.setPauseOnExceptions', { state: 'none' });
    assert.deepEqual([at, atStart, limitMs, wick.stdout], [['<module>', 1], true, undefined, '']);
    await wick.waitFor('stderr', /loaded an agent into process \d+ to collect types/);
    await client.setBreakpoint(FILE, line('in tax'));
    assert.deepEqual((await client.go('resume')).at, ['tax', line('in tax')]);
    await client.stock.close();
    wick.process.stdin.end();
    const { status, stdout } = await wick.wait();
    assert.deepEqual([status, stdout], [0, 'ready\n{"totals": [63], "traced": false}\ndone\n']);
  });
}
