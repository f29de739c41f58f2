// Debugs JVMs over the protocol. Each version's checks share one, in order.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { connectDebugger, lineOf, shown } from './support/debugging.mjs';
import { buildProject, JAVAS, startJava, untilAgentIsOff } from './support/javas.mjs';
import { serveWick, until, workloadPath } from './support/processes.mjs';

const TILL = workloadPath('java/src/shop/Till.java');
const line = (mark) => lineOf(TILL, `// ${mark}`);
const at = (method, mark) => [`shop.Till.${method}`, line(mark)];
const shownAll = (members) =>
  Object.fromEntries(Object.entries(members).map(([name, value]) => [name, shown(value)]));

async function runTill(t, jdk, { classes }, { options = [], args = [], wickArgs = [] } = {}) {
  const command = [jdk.java, '-Xmx64m', ...options, '-cp', classes, 'shop.Till', ...args];
  const wick = await serveWick(t, ['run', '-r', 50, ...wickArgs, '--', ...command]);
  await wick.waitFor('stdout', /^ready\n/m);
  return wick;
}

async function assertEndsWell(wick) {
  wick.process.stdin.end();
  await until(() => wick.stdout.includes('total'));
  assert.match(wick.stdout, /ready\ntotal 570\n$/);
}

async function readsValues(client, source) {
  const pause = await client.stopAt(source, line('adds'), { condition: 'i == 1 && sum > 0' });
  assert.deepEqual(pause.at, at('total', 'adds'));
  const { scopeChain } = pause.top;
  assert.deepEqual(
    scopeChain.map(({ type }) => type),
    ['block', 'block', 'local', 'global'],
  );
  const [body, loop, local, statics] = scopeChain.map(({ object }) => object);
  assert.deepEqual(shownAll(await client.members(loop)), { i: '1' });
  assert.deepEqual(shownAll(await client.members(body, 'item')), {
    name: 'rice "é😀"',
    cents: '200',
    unit: 'shop.Till$Unit: KILO',
  });
  assert.deepEqual(shownAll(await client.members(local, 'this')), {
    items: 'java.util.ArrayList (size 3)',
    discounts: 'int[3]',
    rate: '0.5',
  });
  const discounts = await client.members(local, 'this', 'discounts');
  assert.deepEqual(Object.values(discounts).map(shown), ['5', '10', '15']);
  assert.equal(shown((await client.members(statics)).LIMIT), '500');
  const { scriptSource } = await client.send('Debugger.getScriptSource', pause.top.location);
  assert.match(scriptSource, /^package shop;$/m);

  const { threads } = await client.send('Wick.getPausedThreads');
  assert.match(JSON.stringify(threads.find(({ name }) => name === 'door')), /Till\.awaitEnd/);
  return pause;
}

const EXPRESSIONS = {
  'sum + cents * 2 - -1': '676',
  '(sum + cents) / 4 % 100': '21',
  'this.discounts[i + 1] + discounts.length': '18',
  "item.name().substring(0, 4) + i + '!' + null": 'rice1!null',
  'items.get(0).cents > LIMIT || rate >= .5 && !fails': 'true',
  'i == 1 ? "one" : i == 2 ? "two" : missing': 'one',
  'i < 0 && 1 / 0 > 0': 'false',
  'item.unit == Unit.KILO && item instanceof Record': 'true',
  'Math.max(i, 2.5f)': '2.5',
  'java.lang.Integer.MAX_VALUE + 1': '-2147483648',
  '(byte) 200 + (-8 >>> 28) + (1L << 33) + 0x10': '8589934567',
  '(int) 1e20 + ~5 ^ 0b11': '2147483642',
  '1 / 3.0 + " " + 1e7 % 3': '0.3333333333333333 1.0',
  'String.format("%s-%d", item.unit(), i)': 'KILO-1',
  'new StringBuilder("a").append(1).append(\'b\').toString()': 'a1b',
  '((Item) items.get(2)).name.length()': '4',
  'List.of(4, 5).get(1) + 1': '6',
  'Thread.holdsLock(this) ? total() : 0': '570',
  'Till.class.getName();': 'shop.Till',
};

const FAULTS = {
  missing: /no variable, field or class named missing/,
  'item.missing': /no field named missing/,
  'price(1)': /no method price for those arguments/,
  'discounts[3]': /ArrayIndexOutOfBoundsException/,
  'Integer.parseInt("x")': /NumberFormatException: For input string: "x"/,
  'i / 0': /division by zero/,
  'item = "text"': /item cannot hold/,
  'LIMIT = 1': /LIMIT is final/,
  'i++': /cannot evaluate '\+\+'/,
  '(i': /not complete/,
  [`${'('.repeat(5000)}1`]: /too long/,
};

async function evaluates(client, { top, callFrames }) {
  for (const [expression, expected] of Object.entries(EXPRESSIONS))
    assert.equal(await client.evaluate(expression, top), expected, expression);
  for (const [expression, expected] of Object.entries(FAULTS)) {
    const said = await client.evaluate(expression, top).catch((error) => error.message);
    assert.match(said, expected);
  }
  assert.equal(await client.evaluate('till.rate', callFrames[1]), '0.5');
}

async function setsVariables(client, { top }) {
  await client.send('Debugger.setVariableValue', {
    callFrameId: top.callFrameId,
    scopeNumber: 0,
    variableName: 'cents',
    newValue: { value: 1000 },
  });
  assert.equal(await client.evaluate('sum = 7', top), '7');
  const next = await client.go('stepOver');
  assert.equal(await client.evaluate('sum', next.top), '1007');
}

async function steps(client, source) {
  await client.send('Debugger.resume');
  await client.stopAt(source, line('calls price'), { condition: 'i == 2' });
  const go = async (method, expected, params) => {
    const pause = await client.go(method, params);
    assert.deepEqual(pause.at, expected, method);
    return pause;
  };
  await go('stepInto', at('price', 'first in price'));
  const { top } = await go('stepOver', at('price', 'second in price'));
  const restart = { callFrameId: top.callFrameId, mode: 'StepInto' };
  await go('restartFrame', at('price', 'first in price'), restart);
  await go('stepOut', at('total', 'calls price'));
  const { top: adding } = await go('stepOver', at('total', 'adds'));
  const location = { ...adding.location, lineNumber: line('calls back') - 1 };
  await go('continueToLocation', at('total', 'calls back'), { location });
  const called = await go('stepInto', at('lambda$total$0', 'is called back'));
  const outer = called.callFrames.find(({ functionName }) => functionName === 'shop.Till.total');
  const again = await client.go('restartFrame', { ...restart, callFrameId: outer.callFrameId });
  assert.deepEqual(again.at, ['shop.Till.total', lineOf(TILL, 'int sum = 0;')]);
  await client.send('Debugger.resume');
}

async function logsAndCatches(client, source) {
  const condition = '/** DEVTOOLS_LOGPOINT */ console.log("sum is", sum, items.size())';
  const { breakpointId } = await client.setBreakpoint(source, line('returns the total'), {
    condition,
  });
  await until(() => client.consoleLines().includes('sum is 570 3'));
  await client.send('Debugger.removeBreakpoint', { breakpointId });

  await client.send('Debugger.setPauseOnExceptions', { state: 'all' });
  assert.equal(await client.evaluate('Till.fails = true'), 'true');
  const pause = await client.nextPause();
  assert.deepEqual([pause.reason, pause.at], ['exception', at('check', 'throws')]);
  assert.equal(shown(pause.data), 'java.lang.IllegalStateException: wrong total 570');
  await client.send('Debugger.setPauseOnExceptions', { state: 'none' });
  assert.deepEqual((await client.go('stepOver')).at, at('check', 'catches'));
  await client.send('Debugger.resume');
}

async function pauses(client, isVirtual) {
  const pause = await client.go('pause');
  const before = await client.evaluate('Till.rounds', pause.top);
  assert.equal(await client.evaluate('shop.Till.rounds'), before);
  // A virtual thread that is parked is on no carrier, so the pause may be shown in another.
  if (!isVirtual) assert.match((await client.go('stepOver')).at[0], /^shop\.Till/);
  await client.send('Debugger.resume');
  await until(async () => (await client.evaluate('Till.rounds')) !== before);
}

test('debugging a JVM', { skip: !JAVAS.length && 'there is no JDK' }, async (outer) => {
  const till = await buildProject(outer, 'Till');
  const { source } = till;

  for (const jdk of JAVAS) {
    // One version stands for programs on virtual threads, and one for those that are checked.
    const args = jdk.version === 21 ? ['virtual'] : [];
    const options = jdk.version === 17 ? ['-Xcheck:jni'] : [];
    await outer.test(`Java ${jdk.version}`, async (t) => {
      const wick = await runTill(t, jdk, till, { args, options });
      const client = await connectDebugger(t, wick);
      let pause;
      await t.test('scopes, values, source and threads', async () => {
        pause = await readsValues(client, source);
      });
      await t.test('expressions', () => evaluates(client, pause));
      await t.test('setting variables', () => setsVariables(client, pause));
      await t.test('steps and restarts', () => steps(client, source));
      await t.test('logs and exceptions', () => logsAndCatches(client, source));
      await t.test('a pause', () => pauses(client, args.length > 0));
      await t.test('a class that is loaded later, and leaving', async () => {
        await client.setBreakpoint(source, line('is loaded late'));
        wick.process.stdin.end();
        assert.deepEqual((await client.nextPause()).at, [
          'shop.Till$Receipt.print',
          line('is loaded late'),
        ]);
        await client.send('Debugger.disable');
        await assertEndsWell(wick);
      });
    });
  }

  const jdk = JAVAS.at(-1);
  await outer.test('a killed Wick leaves the job running, even in an endless call', async (t) => {
    const wick = await runTill(t, jdk, till, { wickArgs: ['--types'] });
    const [, pid] = await wick.waitFor('stderr', /process (\d+) to collect types/);
    const client = await connectDebugger(t, wick);
    await client.setBreakpoint(source, line('adds'));
    const { top } = await client.nextPause();
    const expression = 'System.out.append("spinning\\n") != null ? spin() : 0';
    client.evaluate(expression, top).catch(() => {});
    await wick.waitFor('stdout', /spinning/);
    wick.process.kill('SIGKILL');
    await until(() => wick.stdout.includes('total 570\n'));
    await untilAgentIsOff(pid);
  });

  await outer.test('a JVM that was not prepared says why', async (t) => {
    const job = await startJava(t, [jdk.java, '-Xmx64m', '-cp', till.classes, 'shop.Till']);
    const wick = await serveWick(t, ['attach', job.pid]);
    await wick.waitFor('stderr', /loaded an agent/);
    const client = await connectDebugger(t, wick);
    await assert.rejects(client.evaluate('1'), /prepared for them at its start.*wick run -- java/);
  });

  await outer.test('one with JDWP starts, and keeps its debugger', async (t) => {
    const agent = 'transport=dt_socket,server=y,suspend=n,quiet=y,address=127.0.0.1:0';
    const wick = await runTill(t, jdk, till, { options: [`-agentlib:jdwp=${agent}`] });
    await wick.waitFor('stderr', /loaded an agent/);
    const client = await connectDebugger(t, wick);
    await assert.rejects(client.evaluate('1'), /has another debugger/);
    await assertEndsWell(wick);
  });
});
