// JVMs that Wick starts, and those that they start: each gets the agent, and none can tell.
import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { types } from './support/cli.mjs';
import { compileJava, JAVAS, untilSpent } from './support/javas.mjs';
import { runWickOk, startWick, tempDir, until } from './support/processes.mjs';
import { buildNative } from './support/traces.mjs';

const ofTheJob = (stderr) => stderr.replace(/^wick: .*\n/gm, '');

/** Runs a job that has no input to its end, and checks that it prints only `stdout`. */
async function recordQuietly(t, args, command, stdout) {
  const file = join(tempDir(t), 'launched.wick');
  const wick = startWick(t, ['record', '-o', file, ...args, '--', ...command]);
  wick.process.stdin.end();
  const result = await wick.wait();
  assert.deepEqual([result.status, result.stdout, ofTheJob(result.stderr)], [0, stdout, '']);
  return { ...result, file };
}

/** A JNI library with a thread that keeps attaching and detaching. */
function buildAttacher(t) {
  const source = join(tempDir(t), 'attacher.c');
  const lines = [
    '#include <jni.h>',
    '#include <pthread.h>',
    '#include <unistd.h>',
    'static void *visit(void *given) { JavaVM *vm = given; void *jni;',
    '  while (!(*vm)->AttachCurrentThreadAsDaemon(vm, &jni, NULL)) {',
    '    (*vm)->DetachCurrentThread(vm); usleep(100); }',
    '  return NULL; }',
    'jint JNI_OnLoad(JavaVM *vm, void *unused) { pthread_t thread;',
    '  pthread_create(&thread, NULL, visit, vm); return JNI_VERSION_1_8; }',
  ];
  writeFileSync(source, lines.join('\n'));
  const headers = ['include', 'include/linux'].map((each) => `-I${join(JAVAS[0].home, each)}`);
  return buildNative(t, source, ['-shared', '-fPIC', ...headers]);
}

test('launching a JVM', { skip: !JAVAS.length && 'there is no JDK' }, async (outer) => {
  const classes = await compileJava(outer, 'Scenes');
  const scenes = ['-Xmx64m', '-cp', classes, 'Scenes'];
  const attacher = await buildAttacher(outer);

  for (const jdk of JAVAS) {
    await outer.test(`Java ${jdk.version} is held, so its first calls are counted`, async (t) => {
      const command = [jdk.java, '-Xcheck:jni', '-XX:+DisableAttachMechanism', ...scenes, 'types'];
      const output = 'described 300 7\nready\n';
      const { file, stderr } = await recordQuietly(t, ['--types=all'], command, output);
      assert.match(stderr, /loaded an agent .* to sample Java stacks/);
      const { stdout } = await runWickOk(['types', file]);
      assert.match(stdout, / Scenes\.main\(.*, 1 call$/m);
      assert.match(stdout, / Scenes\.describe\(.*, 400 calls$/m);
    });

    await outer.test(`Java ${jdk.version} under a script needs no signal`, async (t) => {
      const file = join(tempDir(t), 'child.wick');
      const command = ['sh', '-c', '"$@" typed; exit 3', 'sh', jdk.java, ...scenes];
      const wick = startWick(t, ['record', '--types', '-o', file, '--', ...command]);
      const [, pid] = await wick.waitFor('stderr', /process (\d+) to collect types/);
      await untilSpent(file, 'Scenes.describeMany', 0.1);
      await until(async () => {
        const { functions } = await types([file]).catch(() => ({ functions: [] }));
        return functions.some(({ name }) => name === 'Scenes.describe');
      });
      assert.ok(!existsSync(`/tmp/.java_pid${pid}`));
      assert.doesNotMatch(readFileSync(`/proc/${pid}/environ`, 'utf8'), /JAVA\w*_OPTIONS/);
      wick.process.stdin.end();
      const { status, stdout, stderr } = await wick.wait();
      assert.deepEqual([status, stdout, ofTheJob(stderr)], [3, 'ready\n', '']);
    });

    // In so small a heap, a thread waits for a collection in the middle of its attach.
    await outer.test(`Java ${jdk.version} takes the agent while threads attach`, async (t) => {
      const heap = ['-XX:+UseSerialGC', '-Xmn1m', '-XX:TLABSize=256k', '-XX:-ResizeTLAB'];
      const options = [...heap, `-Dlibrary=${attacher}`, `-XX:ErrorFile=${tempDir(t)}/crash`];
      const java = [jdk.java, ...options, ...scenes, 'library', 'litter', 'litter'];
      const command = ['sh', '-c', '"$@"; exit $?', 'sh', ...java];
      for (let round = 0; round < 5; round++) {
        const file = join(tempDir(t), 'child.wick');
        const wick = startWick(t, ['record', '--types', '-o', file, '--', ...command]);
        await wick.waitFor('stderr', /to collect types/);
        wick.process.stdin.end();
        const { status, stdout } = await wick.wait();
        assert.deepEqual([status, stdout], [0, 'ready\n']);
      }
    });
  }

  const jdk = JAVAS.at(-1);
  await outer.test('a job may pass its own options on', async (t) => {
    await recordQuietly(t, [], [jdk.java, ...scenes, 'again'], 'ready\n'.repeat(3));
  });

  await outer.test("the agent's threads are not among the job's own", async (t) => {
    const alone = ['-cp', await compileJava(t, 'Alone'), 'Alone'];
    for (const { java } of [JAVAS[0], jdk])
      await recordQuietly(t, ['--types'], [java, '-Xcheck:jni', ...alone], '1\n');
  });

  await outer.test("the JDK's tools are held too", async (t) => {
    const command = [jdk.tool('jar'), 'cf', join(tempDir(t), 'out.jar'), '-C', classes, '.'];
    const { file } = await recordQuietly(t, ['--types=all', '--include', 'sun.tools'], command, '');
    assert.match((await runWickOk(['types', file])).stdout, / sun\.tools\.jar\.Main\.main\(/);
  });

  await outer.test('one that would refuse an agent on its command line gets none', async (t) => {
    const [options, archive] = ['options', 'out.jsa'].map((name) => join(tempDir(t), name));
    writeFileSync(options, `-Xlog:disable -XX:ArchiveClassesAtExit=${archive}`);
    await recordQuietly(
      t,
      [],
      [JAVAS[0].java, `@${options}`, '--dry-run', '-m', 'jdk.jartool/sun.tools.jar.Main'],
      '',
    );
  });

  await outer.test('nor does another program that is named java', async (t) => {
    const home = tempDir(t);
    mkdirSync(join(home, 'bin'));
    writeFileSync(join(home, 'release'), 'JAVA_VERSION="21"\n');
    writeFileSync(join(home, 'bin/java'), '#!/bin/sh\necho "$@"\n', { mode: 0o755 });
    await recordQuietly(t, [], [join(home, 'bin/java'), 'Main'], 'Main\n');
  });

  await outer.test('a job goes on if Wick is killed while it starts', async (t) => {
    const record = ['record', '--types', '-o', join(tempDir(t), 'killed.wick'), '--'];
    const wick = startWick(t, [...record, jdk.java, '-Xshare:off', ...scenes, 'types']);
    const children = `/proc/${wick.pid}/task/${wick.pid}/children`;
    await until(() => {
      const pid = Number.parseInt(readFileSync(children, 'utf8'), 10);
      return pid && readFileSync(`/proc/${pid}/comm`, 'utf8') === 'java\n';
    });
    wick.process.stdin.end();
    wick.process.kill('SIGKILL');
    await until(() => wick.stdout === 'described 300 7\nready\n');
  });
});
