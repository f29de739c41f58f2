// Debugs a JVM whose threads run compiled code, from its first line to its last.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { connectDebugger, lineOf, shown } from './support/debugging.mjs';
import { buildProject, JAVAS } from './support/javas.mjs';
import { serveWick, until, workloadPath } from './support/processes.mjs';

const line = (mark) => lineOf(workloadPath('java/src/shop/Mill.java'), `// ${mark}`);

test('debugging a busy JVM', { skip: !JAVAS.length && 'there is no JDK' }, async (outer) => {
  const { source, classes } = await buildProject(outer, 'Mill', []);
  for (const jdk of new Set([JAVAS[0], JAVAS.at(-1)])) {
    await outer.test(`Java ${jdk.version}, compiled without -g`, async (t) => {
      const command = [jdk.java, '-Xmx64m', '-cp', classes, 'shop.Mill'];
      const wick = await serveWick(t, ['run', '-r', 50, '--break', '--', ...command]);
      const client = await connectDebugger(t, wick);
      assert.equal((await client.nextPause()).at[0], 'shop.Mill.<clinit>');
      assert.equal(wick.stdout, '');
      const { breakpointId } = await client.setBreakpoint(source, line('first in main'));
      assert.deepEqual((await client.go('resume')).at, ['shop.Mill.main', line('first in main')]);
      await client.send('Debugger.removeBreakpoint', { breakpointId });
      await client.send('Debugger.resume');
      await until(async () => (await client.evaluate('Mill.turns')) > 100_000);

      const paused = await client.go('pause');
      assert.match(paused.at[0], /^shop\.Mill\.(grind|turn)$/);
      const turns = await client.evaluate('turns', paused.top);
      const { threads } = await client.send('Wick.getPausedThreads');
      const busy = threads.filter((thread) => JSON.stringify(thread).includes('Mill.turn'));
      assert.deepEqual(busy.map(({ name }) => name).sort(), ['main', 'other']);
      assert.equal(new Set(threads.map(({ id }) => id)).size, threads.length);
      assert.equal(await client.evaluate('turns', paused.top), turns);

      // The frame has been running, in compiled code, since before the breakpoint.
      await client.send('Debugger.resume');
      const condition = 'Thread.currentThread().getName().equals("main")';
      const onMain = await client.setBreakpoint(source, line('turns'), { condition });
      await client.nextPause();
      // The other thread tests the condition all the time, and must neither stop nor be in the way.
      let top;
      for (let hit = 0; hit < 10; hit++) {
        ({ top } = await client.go('resume'));
        assert.equal(await client.evaluate(condition, top), 'true');
      }
      await client.send('Debugger.removeBreakpoint', { breakpointId: onMain.breakpointId });
      const { arg0 } = await client.members(top.scopeChain[0].object);
      assert.equal(shown(arg0), 'int[1]');
      await client.send('Wick.setMember', { objectId: arg0.objectId, name: '0', expression: '1' });
      await client.go('stepOver');
      assert.equal((await client.go('stepOver')).at[1], line('grinds much'));
      assert.equal((await client.go('stepOver')).at[1], line('has ground much'));

      await client.send('Debugger.setPauseOnExceptions', { state: 'uncaught' });
      await client.evaluate('Mill.turning = false');
      const thrown = await client.go('resume');
      assert.deepEqual(thrown.at, ['shop.Mill.main', line('is not caught')]);
      await client.send('Debugger.resume');
      const { status, stdout } = await wick.wait();
      assert.deepEqual([status, stdout], [1, 'ready\ninterrupted true\n']);
    });
  }
});
