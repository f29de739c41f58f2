// Compares views of Java methods with what javap says of their class files.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { connect, sampled, viewUrl } from './support/cdp.mjs';
import { connectDebugger, lineOf } from './support/debugging.mjs';
import {
  assertAddsUp,
  assertAskingIsHarmless,
  cpuOf,
  edgesFrom,
  framesWith,
  lineAt,
  reasonFor,
  recordCode,
  shareOf,
  viewsOf,
} from './support/instructions.mjs';
import { javap } from './support/javap.mjs';
import { compileJava, JAVAS, startJava, threadNames } from './support/javas.mjs';
import { serveWick, until, workloadPath } from './support/processes.mjs';

const SOURCE = workloadPath('java/Bytecode.java');
const READ = 'java.io.FileInputStream.readBytes';

function rowsOf(view) {
  return view.instructions.map((each) => ({
    address: each.address,
    text: each.text,
    note: each.text.includes('#') ? each.note : undefined,
    line: lineAt(view, each),
  }));
}

function assertAgrees(view, methods) {
  const rows = rowsOf(view);
  const overloads = methods.filter(({ name }) => name === view.function);
  const method = overloads.find(
    (each) => each.rows.length === rows.length && each.rows[0].line === rows[0].line,
  );
  // NaN equals no constant, so HotSpot adds it to the pool anew whenever it redefines the class.
  const steady = (all) => all.map((row) => (/NaN/.test(row.note) ? { ...row, text: '' } : row));
  assert.deepEqual(steady(rows), steady((method ?? overloads[0]).rows), view.function);
  const [handlers, jumps] = [edgesFrom(view, 'handler'), edgesFrom(view, 'jump')];
  const distinct = (numbers) => [...new Set(numbers.map(Number))].sort((a, b) => a - b);
  for (const [index, { address, text }] of rows.entries()) {
    const covering = method.handlers.filter(([start, end]) => start <= address && address < end);
    assert.deepEqual(handlers[index], distinct(covering.map((row) => row[2])), text);
    if (/^(if|goto|\w+switch)/.test(text))
      assert.deepEqual(jumps[index], distinct(text.match(/(?<= )\d+(?=,| }|$)/g)), text);
  }
}

/** Every method of the workload waits in one call, so that has all the time under it. */
async function checkOwn(client, frames, methods) {
  const own = frames.filter((frame) => frame.function.startsWith('Bytecode.'));
  const views = (await Promise.all(own.map((frame) => viewsOf(client, frame)))).flat();
  for (const view of views) assertAgrees(view, methods);
  const overloads = views.filter((view) => view.function === 'Bytecode.overload');
  assert.deepEqual(overloads.map(({ title }) => title).sort(), ['(I)I', '(J)I']);
  assert.ok(views.length >= 9, String(views.map((view) => view.function)));
  return views.find((view) => view.function === 'Bytecode.handlers');
}

const underCall = (view) =>
  view.instructions.find(({ note }) => /invokeExact/.test(note)).calleeHeat.wallNs;

async function enterAgain(wick) {
  const before = wick.stdout.length;
  wick.process.stdin.write('\n');
  await until(() => wick.stdout.includes('ready', before));
}

test('Java bytecode', { skip: !JAVAS.length && 'there is no JDK' }, async (outer) => {
  const classes = await compileJava(outer, 'Bytecode', 'Split', 'Passing');
  for (const jdk of JAVAS) {
    await outer.test(`agrees with javap ${jdk.version}`, async (t) => {
      const command = [jdk.java, '-Xmx64m', '-cp', classes, 'Bytecode'];
      const wick = await serveWick(t, ['run', '-r', 50, '--', ...command], {
        cwd: workloadPath('java'),
      });
      await wick.waitFor('stdout', /^ready\n/m);
      const client = await connectDebugger(t, wick);
      const frames = await framesWith(client, READ);
      const methods = await javap(jdk, classes, ['Bytecode', 'java.io.BufferedReader']);
      const view = await checkOwn(client, frames, methods);
      assert.match(view.sources[0].text, /synchronized \(words\)/);
      assert.deepEqual(view.instructions[0], {
        ...view.instructions[0],
        text: 'aload_1',
        note: 'words',
      });

      // The JDK's classes come from its archive, where they have forms of their own.
      for (const frame of frames.filter((each) =>
        /BufferedReader\.(fill|readLine)/.test(each.function),
      ))
        assertAgrees((await viewsOf(client, frame))[0], methods);
      assert.match(await reasonFor(client, { function: READ }), /it is a native method/);

      // The new methods are those that are read, and samples in them still reach the same call.
      await client.send('Wick.startTypes');
      await enterAgain(wick);
      await client.setBreakpoint(SOURCE, lineOf(SOURCE, 'return word;'));
      const before = underCall(await checkOwn(client, frames, methods));
      await sampled(client, 'Bytecode.handlers');
      assert.ok(underCall(await checkOwn(client, frames, methods)) > before);
      await client.send('Wick.stopTypes');
      await checkOwn(client, frames, methods);
    });
  }

  await outer.test("a report keeps it, with the profile's times", async (t) => {
    const job = [JAVAS.at(-1).java, '-Xmx64m', '-cp', classes, 'Split', 600];
    const kept = await recordCode(t, 'Split.*', job, { 'Split.hot_sixty': 0.5 });
    await assertAddsUp(kept);
    const view = kept.view('Split.hot_sixty');
    assert.ok(shareOf(view, (each) => lineAt(view, each) === view.line + 1) > 0.9);
    assert.ok(view.instructions.filter(({ heat }) => heat).length > 2);
  });

  await outer.test('inlined code has a view, and code that is gone a reason', async (t) => {
    const inlining = [
      '-XX:CompileCommand=quiet',
      '-XX:CompileCommand=inline,Passing::mix',
      '-Xbatch',
    ];
    const job = await startJava(t, [
      JAVAS[0].java,
      '-Xmx64m',
      ...inlining,
      '-cp',
      classes,
      'Passing',
    ]);
    const client = await connect(t, viewUrl(await serveWick(t, ['attach', job.pid])));
    await sampled(client, 'Passing.mix', 300);
    assert.equal(await job.ask(''), 'visiting');
    const frames = await framesWith(client, 'Passing$Guest.run');
    const [[inner], [outer]] = await Promise.all(
      ['Passing.mix', 'Passing.spin'].map((name) => viewsOf(client, { function: name })),
    );
    assert.ok(cpuOf(inner.instructions) > 0.9 * inner.heat.cpuNs);
    const call = outer.instructions.find(({ note }) => /mix/.test(note));
    assert.ok(call.calleeHeat.cpuNs > 0.9 * inner.heat.cpuNs);

    const [main] = [...threadNames(job.pid)].find(
      ([tid, name]) => name === 'java' && +tid !== job.pid,
    );
    await assertAskingIsHarmless(client, frames, main);
    const guest = { function: 'Passing$Guest.run' };
    assert.match(JSON.stringify(await viewsOf(client, guest)), /String visiting/);
    assert.equal(await job.ask(''), 'unloaded');
    assert.match(await reasonFor(client, guest), /has unloaded its class$/);
    job.process.stdin.end();
    assert.equal((await job.wait()).status, 0);
    assert.match(await reasonFor(client, { function: 'Passing.mix' }), /has ended/);
  });
});
