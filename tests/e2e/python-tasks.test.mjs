// asyncio tasks and greenlets, as rows of their own.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { dump, report } from './support/cli.mjs';
import { runWickOk, startWorkload, tempDir, workloadPath } from './support/processes.mjs';
import {
  defaultPython,
  freeThreadedPythons,
  pythonOfVersion,
  VERSIONS,
} from './support/pythons.mjs';
import { assertWithin, startRecording } from './support/sampling.mjs';

const WITH_TASKS = [...VERSIONS.map(pythonOfVersion), ...freeThreadedPythons()].filter(
  (python) => python?.minor >= 11,
);

const lacks = (module) =>
  spawnSync(defaultPython().path, ['-c', `import ${module}`]).status !== 0 &&
  `${defaultPython().name} has no ${module}`;

/** A map from each name in a dump to its state and its functions, outermost first. */
async function dumpByName(pid) {
  const [{ stacks }] = (await dump([pid])).processes;
  const bare = (frames) => frames.map(({ name }) => name.split('.').at(-1)).reverse();
  return new Map(
    stacks.flatMap(({ threads, state, frames }) =>
      threads.map(({ name }) => [name, `${state}: ${bare(frames).join(' ')}`]),
    ),
  );
}

async function recordWork(t, job, args = []) {
  const wick = await startRecording(t, job.pid, { args });
  job.process.stdin.end('\n');
  const truth = await job.result();
  const { status, stderr } = await wick.wait();
  assert.equal(status, 0, stderr);
  const { threads, total } = await report([wick.file]);
  const tasks = threads.filter(({ kind }) => kind === 'task');
  return { truth, stderr, threads, tasks, total, file: wick.file };
}

const named = (rows, name) => rows.find((each) => each.name === name) ?? assert.fail(`no ${name}`);

async function checkVariety(t, scene, python) {
  const job = await startWorkload(t, 'loops.py', [scene], { python });
  const seen = await dumpByName(job.pid);
  assert.equal(seen.get('before'), 'sleep: nap sleep');
  assert.equal(seen.get('pure'), 'sleep: nap sleep');
  assert.equal(seen.get('other-loop'), 'sleep: nap sleep');
  assert.equal(seen.get('subclass'), 'sleep: old_style relay nap sleep');
  assert.equal(seen.get('consumer'), 'lock: consume produce get');
  assert.equal(seen.get('réseau'), 'io: listen read _wait_for_data');
  assert.match(seen.get('blocker'), /^(lock|gil|running): block/);

  const { tasks } = await recordWork(t, job);
  named(tasks, 'after');
  assert.ok(!tasks.some(({ name }) => name === 'before'));
  assert.equal(named(tasks, 'consumer').total, 0);
  assert.ok(named(tasks, 'Task-1').total > 150_000, JSON.stringify(tasks));
}

for (const python of WITH_TASKS) {
  test(`await chains, states and names on ${python.name}`, (t) =>
    checkVariety(t, 'variety', python));
}

test('the same under uvloop', { skip: lacks('uvloop') }, (t) =>
  checkVariety(t, 'uvloop', defaultPython()),
);

test('a running task has its CPU time and its own frames, outside the total', async (t) => {
  const file = join(tempDir(t), 'out.wick');
  const command = [defaultPython().path, workloadPath('tasks.py'), 1.5];
  const { stdout } = await runWickOk(['record', '-o', file, '--', ...command]);
  const truth = JSON.parse(stdout.split('\n')[1]);
  const { threads, total } = await report([file]);
  assert.equal(total, named(threads, 'MainThread').total);
  assertWithin(named(threads, 'task-busy').total, truth.cpu_s * 1e6, 0.12, 'CPU time');
  const { functions } = named(threads, 'task-busy');
  assert.equal(functions[0].name, 'burn');
  assert.ok(!functions.some(({ name }) => /_run|<module>|no stack/.test(name)));
  const wall = await report([file, '--clock', 'wall']);
  assertWithin(named(wall.threads, 'task-sleep').total, truth.wall_s * 1e6, 0.2, 'wall time');
});

test('counts tell tasks from threads, and tasks that are picked alone make the total', async (t) => {
  const file = join(tempDir(t), 'out.wick');
  const command = [defaultPython().path, workloadPath('tasks.py'), 0.5];
  const { stderr } = await runWickOk(['record', '-o', file, '--', ...command]);
  const { samples, threads } = await report([file]);
  const held = `${samples.toLocaleString('en')} samples of 1 thread (with ${threads.length - 1} tasks),`;
  assert.ok(stderr.includes(held), stderr);
  const { stdout } = await runWickOk(['report', file]);
  assert.ok(stdout.includes(held), stdout);
  assert.match(stdout, /^Task task-busy \(pid \d+\)$/m);

  const picked = [file, '--thread', 'task-*'];
  assert.equal((await report(picked)).functions[0].name, 'burn');
  for (const output of [`${file}.folded`, `${file}.cpuprofile`]) {
    const written = await runWickOk(['convert', ...picked, '-o', output]);
    assert.match(written.stderr, /[1-9][\d,]* samples of 3 tasks,/);
    assert.match(readFileSync(output, 'utf8'), /burn/);
  }
});

for (const python of new Set([defaultPython(), WITH_TASKS.at(-1)])) {
  test(`many parked tasks and a task for each request stay bounded on ${python.name}`, async (t) => {
    const job = await startWorkload(t, 'loops.py', ['crowd'], { python });
    const seen = [...(await dumpByName(job.pid)).values()];
    assert.equal(seen.filter((each) => each === 'sleep: nap sleep').length, 10_000);
    const { truth, tasks, stderr } = await recordWork(t, job);
    assert.match(stderr, /too many tasks to show one by one/);
    assert.ok(tasks.length <= 24, `${tasks.length} rows`);
    assertWithin(named(tasks, 'request (other tasks)').total, truth.cpu_s * 1e6, 0.25, 'CPU time');
  });
}

test('a gevent worker shows its greenlets', { skip: lacks('gevent') }, async (t) => {
  const job = await startWorkload(t, 'loops.py', ['gevent']);
  const seen = await dumpByName(job.pid);
  assert.equal(seen.get('dozer'), 'sleep: sleeper <lambda> doze sleep');
  assert.equal(seen.get('on_gevent.<locals>.reader (greenlet)'), 'io: reader recv');
  assert.equal(seen.get('main greenlet'), 'other: <module> on_gevent');
  const { truth, tasks } = await recordWork(t, job);
  const worker = tasks.reduce(
    (sum, each) => sum + (/\.worker /.test(each.name) ? each.total : 0),
    0,
  );
  assertWithin(worker, truth.cpu_s * 1e6, 0.3, 'CPU time');
});
