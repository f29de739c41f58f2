// Collecting types from a JVM whose job has class loaders of its own.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { types } from './support/cli.mjs';
import { compileJava, JAVAS, recordJava, startJava } from './support/javas.mjs';

test("types run no job's class loader", {
  skip: !JAVAS.length && 'there is no JDK',
}, async (outer) => {
  const classes = await compileJava(outer, 'Loaders');
  for (const jdk of JAVAS) {
    await outer.test(`Java ${jdk.version}`, async (t) => {
      const options = ['-Xmx64m', '-Xcheck:jni', '-cp', classes];
      const job = await startJava(t, [jdk.java, ...options, 'Loaders']);
      const wick = await recordJava(t, job.pid, ['--types=all']);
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
      const plugins = functions.filter(({ name }) => name.endsWith('.apply'));
      assert.deepEqual(
        plugins.map(({ name, returns }) => [name, returns.map((each) => [each.name, each.count])]),
        [['Loaders$Seen.apply', [['java.lang.String', 2]]]],
      );
    });
  }
});
