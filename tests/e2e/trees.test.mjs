// Jobs of many processes, and what a job that Wick starts inherits and leaves behind.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { launchBrowser } from './support/browser.mjs';
import { dump, PYTHON, report, untilSampled } from './support/cli.mjs';
import { openClient } from './support/client.mjs';
import {
  run,
  runWick,
  runWickOk,
  start,
  startWick,
  startWorkload,
  tempDir,
  until,
  WICK,
  workloadPath,
} from './support/processes.mjs';

function totalMs({ functions }, name) {
  return (functions.find((each) => each.name === name)?.total ?? 0) / 1000;
}

async function endMainThread(job) {
  job.process.stdin.write('\n');
  await until(() => /\) Z /.test(fs.readFileSync(`/proc/${job.pid}/stat`, 'utf8')));
}

test('a job ignores and blocks the signals that Wick was started with', async (t) => {
  const cwd = tempDir(t);
  const given = ['--ignore-signal=INT,PIPE,CHLD,XFSZ,40', '--block-signal=USR2,WINCH,TERM'];
  const job = ['grep', '-E', '^Sig(Blk|Ign)', '/proc/self/status'];
  const { stdout } = await run('env', [...given, ...job]);
  assert.doesNotMatch(stdout, /\t0+\n/);
  for (const command of [['record'], ['record', '--types'], ['run', '--port', 0]]) {
    const seen = await run('env', [...given, WICK, ...command, '--', ...job], { cwd });
    assert.deepEqual([seen.status, seen.stdout], [0, stdout], seen.stderr);
  }
});

test("a job's exit status is stored, whatever it ran", async (t) => {
  const file = join(tempDir(t), 'job.wick');
  for (const script of ['exit 3', `${PYTHON} -c 'import time; time.sleep(.1)'; exit 3`]) {
    const { stdout } = await runWick(['record', '-o', file, 'sh', '-c', `echo $$; ${script}`]);
    const known = (await report([file])).processes.filter((each) => 'exitStatus' in each);
    assert.deepEqual(
      known.map(({ pid, exitStatus }) => [pid, exitStatus]),
      [[Number(stdout), 3]],
    );
  }
});

test('CPU-only output of a job that waited hints at --clock wall', async (t) => {
  const cwd = tempDir(t);
  const job = await startWorkload(t, 'family.py', ['double_fork']);
  const said = async (...args) => (await runWickOk(args, { cwd })).stderr;
  const hint = /a\.folded has only CPU time; add --clock wall/;
  assert.match(
    await said('record', '-p', job.pid, '-d', 0.3, '-o', 'a.wick', '-o', 'a.folded'),
    hint,
  );
  assert.match(await said('convert', 'a.wick', '-o', 'a.folded'), hint);
  assert.doesNotMatch(await said('convert', 'a.wick', '-o', 'a.folded', '--clock', 'wall'), /CPU/);
  assert.doesNotMatch(await said('convert', 'a.wick', '-o', 'a.html'), /CPU/);
  assert.doesNotMatch(
    await said('record', '-o', 'a.folded', PYTHON, '-c', 'sum(range(10**7))'),
    /CPU/,
  );
});

/** Records running jobs while `meanwhile` makes them work and end. */
async function recordUntilEnd(t, jobs, meanwhile, options = []) {
  const file = join(tempDir(t), 'tree.wick');
  const wick = startWick(t, [
    'record',
    ...jobs.flatMap(({ pid }) => ['-p', pid]),
    '-o',
    file,
    ...options,
  ]);
  await untilSampled(file);
  await meanwhile(file);
  assert.equal((await wick.wait()).status, 0, wick.stderr);
  return report([file]);
}

for (const [how, options] of [
  ['', []],
  ['setsid', ['--no-perf-events']],
  ['exec', []],
  ['setsid exec', []],
]) {
  test(`a double fork is followed: ${[how || 'plain', ...options].join(' ')}`, async (t) => {
    if (
      how.includes('exec') &&
      !/context-switch records/.test((await runWick(['doctor'])).stdout)
    ) {
      return t.skip('without perf events, no fork is reported');
    }
    const job = await startWorkload(t, 'family.py', ['double_fork']);
    const seen = await recordUntilEnd(t, [job], () => job.process.stdin.write(`${how}\n`), options);
    assert.ok(totalMs(seen, 'orphan_work') > 100, JSON.stringify(seen.processes));
  });
}

test("another job's orphan is left alone", async (t) => {
  const [job, other] = [
    await startWorkload(t, 'family.py', ['churn']),
    await startWorkload(t, 'family.py', ['double_fork']),
  ];
  const seen = await recordUntilEnd(t, [job], async () => {
    other.process.stdin.write('setsid\n');
    await other.wait();
    job.killGroup();
  });
  assert.ok(seen.processes.length > 4);
  assert.equal(totalMs(seen, 'orphan_work'), 0);
});

test('a process whose main thread has exited can be dumped and recorded', async (t) => {
  const job = await startWorkload(t, 'family.py', ['main_exits']);
  await endMainThread(job);
  const [{ name, stacks }] = (await dump([job.pid])).processes;
  assert.match(name, /family\.py/);
  assert.deepEqual(
    stacks.flatMap(({ threads }) => threads.map((each) => each.name)),
    ['survivor'],
  );
  for (const options of [[], ['--native'], ['--types=all']]) {
    const seen = await recordUntilEnd(t, [job], async () => {}, ['-d', 1, ...options]);
    assert.ok(totalMs(seen, 'step') > 0, `${options}`);
  }
});

test('make, a shell, C and Python give one report, with several -p too', async (t) => {
  const cwd = tempDir(t);
  const burn = `#include <time.h>
    __attribute__((noinline)) void burn(void) {
      while (clock() < CLOCKS_PER_SEC * 3 / 10) for (volatile int i = 0; i < 100000; i++);
    }
    int main(void) { burn(); return 0; }`;
  fs.writeFileSync(join(cwd, 'burn.c'), burn);
  const python = `${PYTHON} ${workloadPath('family.py')} orphan_work`;
  fs.writeFileSync(
    join(cwd, 'Makefile'),
    `CFLAGS = -O2 -g\ntest: burn\n\t./burn & ${python}; wait\n\texec ${python}\n`,
  );
  const idle = [await startWorkload(t, 'family.py', ['double_fork']), start(t, 'sleep', [600])];
  const also = idle.flatMap(({ pid }) => ['-p', pid]);
  const env = { MAKEFLAGS: '' };
  const { stderr } = await runWickOk(['record', '-o', 'all.wick', ...also, '--', 'make', 'test'], {
    cwd,
    env,
  });
  const seen = await report(['all.wick'], { cwd });
  const names = seen.processes.map(({ name }) => name);
  for (const name of ['make', 'burn', 'sleep']) assert.ok(names.includes(name), `${names}`);
  assert.equal(names.filter((name) => name.endsWith('family.py')).length, 3);
  assert.ok(Math.abs(totalMs(seen, 'orphan_work') - 600) < 120, `${totalMs(seen, 'orphan_work')}`);
  if (/perf_event_paranoid/.test(stderr)) return t.skip('perf events are forbidden here');
  assert.ok(Math.abs(totalMs(seen, 'burn') - 300) < 60, `${totalMs(seen, 'burn')}`);
});

test('the client lists the busiest process first, and shows one as a whole', async (t) => {
  const cwd = tempDir(t);
  const python = `${PYTHON} ${workloadPath('family.py')} orphan_work`;
  await runWickOk(['record', 'sh', '-c', `sleep 0.3 & ${python}; wait`], { cwd });
  const client = await openClient(t, await launchBrowser(t), join(cwd, 'wick.html'));
  assert.match(await client.page.title(), /^sh\b/);
  await client.page.click('#picker-button');
  assert.match(await client.text('.whole-process'), /family\.py ?pid \d+/);
  await client.page.click('.whole-process');
  assert.match(await client.hover(0, 0.5), /family\.py Total \d+ ms 100%/);
});
