// What the Node debugger shows and does, and that it leaves the job running.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { sampled } from './support/cdp.mjs';
import { connectDebugger, lineOf, shown } from './support/debugging.mjs';
import { ANY_NODE, hasAgent, NODES } from './support/nodes.mjs';
import { run, serveWick, start, tempDir, until, workloadPath } from './support/processes.mjs';

const FILE = workloadPath('node/orders.js');
const line = (comment) => lineOf(FILE, `// ${comment}`);

async function attach(t, node, options = []) {
  const job = start(t, node.path, [FILE]);
  await job.waitFor('stdout', /ready/);
  const wick = await serveWick(t, ['attach', job.pid, '-r', '50', ...options]);
  job.totals = async () => {
    job.process.stdin.end();
    const { status, stdout, stderr } = await job.wait();
    assert.equal(status, 0, stderr);
    assert.doesNotMatch(stderr, /Waiting/);
    return JSON.parse(stdout.split('\n')[1]).totals;
  };
  return { job, wick, client: await connectDebugger(t, wick) };
}

for (const node of NODES) {
  const { skip } = node;

  test(node.name, { skip }, async (t) => {
    const { job, client } = await attach(t, node, ['--types']);
    const resume = () => client.send('Debugger.resume');

    await t.test('steps, restarts a frame, and takes a new value', async () => {
      await client.stopAt(FILE, line('sums'));
      assert.deepEqual((await client.go('stepOver')).at, ['price', line('calls tax')]);
      assert.deepEqual((await client.go('stepInto')).at, ['tax', line('in tax')]);
      const { top, at } = await client.go('stepOut');
      assert.deepEqual(at, ['price', line('adjusts')]);
      const again = await client.go('restartFrame', { callFrameId: top.callFrameId });
      assert.deepEqual(again.at, ['price', line('sums')]);
      const location = { scriptId: top.location.scriptId, lineNumber: line('adjusts') - 1 };
      const { top: frame } = await client.go('continueToLocation', { location });
      await client.send('Debugger.setVariableValue', {
        callFrameId: frame.callFrameId,
        scopeNumber: 0,
        variableName: 'extra',
        newValue: { value: 100 },
      });
      assert.equal(await client.evaluate('extra += 1', frame), '101');
      assert.equal((await client.members(frame.scopeChain[0].object)).extra.value, 101);
      await resume();
    });

    await t.test("shows values without running the job's code", async () => {
      const { top } = await client.stopAt(FILE, line('adds'));
      const locals = top.scopeChain[0].object;
      assert.deepEqual(
        top.scopeChain.map(({ type }) => type),
        ['local', 'closure', 'global'],
      );
      assert.equal((await client.members(locals, 'order', 'items', '[1]')).price.value, 10);
      assert.equal((await client.members(locals, 'order'))['#number'].value, 7);
      const expression = '[null, true, 2n ** 70n, 0.1, "é\\ud800", Symbol("s"), { get a() {} }]';
      const { result } = await client.send('Runtime.evaluate', { expression });
      assert.deepEqual(
        Object.values(await client.members(result))
          .map(shown)
          .map(String),
        [...['null', 'true', '1180591620717411303424n', '0.1', 'é\ufffd', 'Symbol(s)', 'Object']],
      );
      assert.equal(shown((await client.members(result, '[6]')).a), '(getter)');
      const change = { objectId: result.objectId, name: '[0]', expression: '2 + 3' };
      await client.send('Wick.setMember', change);
      assert.equal((await client.members(result))['[0]'].value, 5);
      const long = await client.send('Runtime.evaluate', { expression: '[...Array(2500).keys()]' });
      assert.equal((await client.members(long.result, '…', '…'))['[2499]'].value, 2499);
      assert.equal(await client.evaluate('nothing', top), 'ReferenceError: nothing is not defined');
      const eager = { expression: 'process.exit(9)', throwOnSideEffect: true };
      await Promise.allSettled([
        client.send('Runtime.evaluate', eager),
        client.send('Debugger.evaluateOnCallFrame', { ...eager, callFrameId: top.callFrameId }),
      ]);
      await resume();
    });

    await t.test('stops in a worker, and has the stacks of the other threads', async () => {
      const { top } = await client.stopAt(FILE, line('in the worker'));
      assert.equal(await client.evaluate('parcel', top), 'box');
      await until(async () => {
        const { threads } = await client.send('Wick.getPausedThreads');
        assert.deepEqual(threads.map(({ name }) => name).sort(), ['MainThread', 'packer']);
        return threads.find(({ id }) => id === job.pid).callFrames.length;
      });
      await resume();
    });

    await t.test('obeys conditions, and logs without stopping', async () => {
      const { top } = await client.stopAt(FILE, line('a comment'), { condition: 'turn % 7 === 3' });
      assert.equal(top.location.lineNumber + 1, line('calls tax'));
      assert.equal(await client.evaluate('turn % 7', top), '3');
      await resume();
      const { breakpointId } = await client.setBreakpoint(FILE, line('adds'), {
        condition: "/** DEVTOOLS_LOGPOINT */ console.log('a, b:', order.customer, nothing)",
      });
      const expected = "a, b: { city: 'Turin' } ReferenceError: nothing is not defined";
      await until(() => client.consoleLines().filter((text) => text === expected).length > 2);
      await client.send('Debugger.removeBreakpoint', { breakpointId });
    });

    await t.test('stops at an exception', async () => {
      await client.send('Debugger.setPauseOnExceptions', { state: 'all' });
      job.process.stdin.write('refuse\n');
      const { at, data } = await client.nextPause();
      assert.deepEqual([at, shown(data)], [['refuse', line('throws')], 'RangeError: too dear']);
      await client.send('Debugger.setPauseOnExceptions', { state: 'none' });
      await resume();
    });

    await t.test('pauses a job that is mostly idle in its own code', async () => {
      const { callFrames } = await client.go('pause');
      assert.ok(callFrames.some(({ url }) => url.endsWith('orders.js')));
      await resume();
    });

    await t.test('evaluates in a loop that never yields, and pauses it', async () => {
      job.process.stdin.write('spin\n');
      await until(async () => (await client.evaluate('String(globalThis.spinning)')) === 'true');
      await until(async () => {
        const { at } = await client.go('pause');
        if (at[0] === 'spin') await client.evaluate('spinning = false');
        await resume();
        return at[0] === 'spin';
      });
    });

    assert.deepEqual(await job.totals(), [63, 143]);
  });

  test(`${node.name}: a job goes on when Wick is killed in a pause`, { skip }, async (t) => {
    const { job, wick, client } = await attach(t, node);
    await client.setBreakpoint(FILE, line('in the worker'));
    await client.setBreakpoint(FILE, line('adds'));
    await client.nextPause();
    await client.send('Wick.getPausedThreads');
    wick.process.kill('SIGKILL');
    await until(() => !hasAgent(job.pid));
    assert.deepEqual(await job.totals(), [63]);
  });

  test(`${node.name}: --break holds a job before its first line`, { skip }, async (t) => {
    const script = join(tempDir(t), node === NODES[0] ? 'first.js' : 'first.mjs');
    writeFileSync(script, 'function later() { return 42; }\nconsole.log(later());\nlater();\n');
    const wick = await serveWick(t, ['run', '--break', '--', node.path, script]);
    const client = await connectDebugger(t, wick);
    assert.deepEqual((await client.nextPause()).at, ['(anonymous)', 2]);
    assert.equal(wick.stdout, '');
    assert.deepEqual((await client.go('stepInto')).at, ['later', 1]);
    assert.deepEqual((await client.go('stepOut')).at, ['(anonymous)', 2]);
    assert.equal((await client.go('stepInto')).at[0], '(anonymous)');
    await client.send('Debugger.resume');
    await wick.waitFor('stdout', /42/);
  });
}

const { skip } = ANY_NODE;

test('a job goes on when its client leaves in a pause', { skip }, async (t) => {
  const { job, client } = await attach(t, ANY_NODE);
  await client.setBreakpoint(FILE, line('adds'));
  await client.nextPause();
  await client.stock.close();
  assert.deepEqual(await job.totals(), [63]);
});

test('a pause is not work, and an expression may end the job', { skip }, async (t) => {
  const { job, client } = await attach(t, ANY_NODE);
  const { top } = await client.stopAt(FILE, line('adds'));
  const refusal = client.setBreakpoint(FILE, line('adds'), { condition: '1 +' });
  await assert.rejects(refusal, /SyntaxError/);
  await sampled(client, '(stopped)');
  await client.evaluate('for (const end = Date.now() + 300; Date.now() < end; );', top);
  const { nodes } = await client.send('Wick.getFlameTree', { clock: 'cpu' });
  assert.ok(!nodes.some(({ name, totalNs }) => name === 'price' && totalNs > 50e6));
  await Promise.allSettled([client.evaluate('process.exit(5)', top)]);
  assert.equal((await job.wait()).status, 5);
});

test('breakpoints and frames follow a source map', { skip }, async (t) => {
  const [source, script] = ['mapped.ts', 'mapped.js'].map((name) => join(tempDir(t), name));
  const types = 'interface Unused {\n  a: number;\n}\n\n';
  writeFileSync(source, types + readFileSync(FILE, 'utf8'));
  assert.equal((await run('esbuild', [source, '--sourcemap', `--outfile=${script}`])).status, 0);
  const job = start(t, ANY_NODE.path, [script]);
  await job.waitFor('stdout', /ready/);
  const client = await connectDebugger(t, await serveWick(t, ['attach', job.pid, '-r', '50']));
  const { at } = await client.stopAt(source, lineOf(source, '// in tax'));
  assert.deepEqual(at, ['tax', lineOf(source, '// in tax')]);
});
