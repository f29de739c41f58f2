// Collecting types from a JVM whose job has class loaders of its own.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { types } from './support/cli.mjs';
import { compileJava, JAVAS, recordJava, startJava } from './support/javas.mjs';

test("types reach every loader's classes, and ask no loader for more", {
  skip: !JAVAS.length && 'there is no JDK',
}, async (outer) => {
  const classes = await compileJava(outer, 'Loaders');
  for (const jdk of JAVAS) {
    await outer.test(`Java ${jdk.version}`, async (t) => {
      const options = ['-Xmx64m', '-Xcheck:jni', '-cp', classes];
      const job = await startJava(t, [jdk.java, ...options, 'Loaders']);
      const wick = await recordJava(t, job.pid, ['--types=all', '--include', 'java.sql']);
      assert.equal(await job.ask('call'), 'unexpected []');
      const { status, stderr } = await wick.stop();
      assert.equal(status, 0);
      assert.equal(
        stderr.match(/types .* are missing, because .* class loaders/g)?.length,
        1,
        stderr,
      );
      assert.equal(await job.ask('call'), 'unexpected []');
      assert.doesNotMatch(job.stdout, /JNI/);

      const { functions } = await types([wick.file]);
      const results = (wanted) =>
        functions
          .find(({ name }) => name === wanted)
          .returns.map(({ name, count }) => [name, count]);
      // Half of the loaders came before the probes, and half after.
      assert.deepEqual(results('Loaders$Seen.apply'), [['java.lang.String', 2]]);
      assert.deepEqual(results('Loaders$Guarded.apply'), [['java.lang.String', 10]]);
      assert.deepEqual(results('java.sql.Date.valueOf'), [['java.sql.Date', 2]]);
    });
  }
});
