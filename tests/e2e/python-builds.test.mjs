// Finding the interpreter, and refusing what Wick cannot read.
import assert from 'node:assert/strict';
import { copyFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { assertRefused, dump, PYTHON, report } from './support/cli.mjs';
import { run, runWickOk, start, startWorkload, tempDir } from './support/processes.mjs';
import { defaultPython, pythonOfVersion } from './support/pythons.mjs';
import { startParked, startRecording } from './support/sampling.mjs';

async function assertSeesEveryThread(pid, truth) {
  const { stacks } = (await dump([pid])).processes.find(({ runtime }) => runtime !== 'native');
  const seen = new Map(stacks.flatMap((s) => s.threads.map((x) => [x.name, s.frames[0].name])));
  for (const [name, thread] of Object.entries(truth)) assert.equal(seen.get(name), thread.function);
}

test('a virtual environment, whose packages count as libraries', async (t) => {
  const venv = join(tempDir(t), 'venv');
  assert.equal((await run(PYTHON, ['-m', 'venv', '--copies', '--without-pip', venv])).status, 0);
  const library = join(venv, `lib/python${defaultPython().version}/site-packages/napper.py`);
  writeFileSync(library, 'def nap():\n    input("ready\\n")\n');
  const job = start(t, join(venv, 'bin/python'), ['-c', 'import napper; napper.nap()']);
  await job.waitFor('stdout', /ready/);
  const [{ stacks, name }] = (await dump([job.pid])).processes;
  assert.equal(name, 'python -c');
  assert.deepEqual(stacks[0].frames[0], {
    name: 'nap',
    file: library,
    line: 2,
    category: 'library',
  });
});

test('an interpreter under another name, deleted since it started', async (t) => {
  const copy = join(tempDir(t), 'job-server');
  copyFileSync(PYTHON, copy);
  const job = await startParked(t, { python: copy, env: { PYTHONHOME: dirname(dirname(PYTHON)) } });
  rmSync(copy);
  await assertSeesEveryThread(job.pid, job.truth);
});

for (const python of [pythonOfVersion('3.9'), defaultPython()].filter(Boolean)) {
  test(`a job in another pid namespace, through its launcher, on ${python.name}`, async (t) => {
    const prefix = ['unshare', '--map-root-user', '--pid', '--fork', '--mount-proc'];
    if ((await run(prefix[0], [...prefix.slice(1), 'true'])).status !== 0) {
      return t.skip('this user cannot make namespaces');
    }
    const job = await startParked(t, { python, prefix });
    await assertSeesEveryThread(job.pid, job.truth);
  });
}

test('a version that has no table is refused by name', async (t) => {
  const directory = tempDir(t);
  const versions = { '0x036300f0': '3.99.0', '0x030f00a2': '3.15.0a2' };
  for (const [hex, name] of Object.entries(versions)) {
    const source = `#include <stdio.h>
      const unsigned long Py_Version = ${hex};
      void Py_GetVersion(void) {}
      int main(void) { puts("ready"); fflush(stdout); return getchar(); }`;
    const program = join(directory, name);
    await run('cc', ['-rdynamic', '-xc', '-', '-o', program], { input: source });
    const job = start(t, program);
    await job.waitFor('stdout', /ready/);
    const refusal = new RegExp(
      `runs CPython ${name}, which this Wick cannot read; use .*3.9 to 3.15`,
    );
    await assertRefused(['dump', job.pid], refusal);
  }
});

test("a thread's id is refused, with the pid to use", async (t) => {
  const job = await startParked(t);
  const [{ tid }] = Object.values(job.truth);
  await assertRefused(
    ['dump', tid],
    new RegExp(`is a thread, not a process; give its pid, ${job.pid}`),
  );
});

test('a job that execs itself and forks is followed', async (t) => {
  const directory = tempDir(t);
  const [script, file] = [join(directory, 'job.py'), join(directory, 'out.wick')];
  writeFileSync(
    script,
    `import os, sys, time
def burn():
    end = time.thread_time() + 0.4
    while time.thread_time() < end: pass
def before(): burn()
def after(): burn()
def forked(): burn()
if len(sys.argv) == 1:
    before()
    os.execv(sys.executable, [sys.executable, __file__, "secret"])
if os.fork() == 0:
    forked()
else:
    os.wait()
    after()
`,
  );
  for (const options of [[], ['--no-perf-events']]) {
    await runWickOk(['record', ...options, '-o', file, '--', PYTHON, script]);
    const { functions, processes } = await report([file]);
    for (const name of ['before', 'after', 'forked']) {
      assert.ok(
        functions.find((each) => each.name === name)?.total > 100_000,
        `${name} ${options}`,
      );
    }
    assert.equal(processes.length, 3);
    for (const { name } of processes) assert.match(name, /^python[\d.]* job\.py$/);
  }
});

test('sampling that would cost over a quarter of a core slows down, unless told not to', async (t) => {
  const job = await startWorkload(t, 'deep.py', [600, 15000]);
  const wick = await startRecording(t, job.pid);
  await wick.waitFor(
    'stderr',
    /sampling slowed from 1000 Hz to \d+ Hz to stay under|sampling fell/,
  );
  await wick.stop();
  const told = await runWickOk(['record', '-p', job.pid, '-r', 1000, '-d', 1.5, '-o', wick.file]);
  assert.doesNotMatch(told.stderr, /slowed/);
});
