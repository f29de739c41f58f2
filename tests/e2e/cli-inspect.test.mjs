// The commands that show what a process does or did: dump, report, convert, attach and view.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { gunzipSync } from 'node:zlib';
import { assertRefused, dump, PYTHON, report } from './support/cli.mjs';
import {
  runWickOk,
  serveWick,
  start,
  startWick,
  startWorkload,
  tempDir,
  until,
} from './support/processes.mjs';

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const names = (rows) => rows.map((row) => row.name).sort();

async function recordThreads(t) {
  const job = await startWorkload(t, 'threads.py', [600, 5]);
  const cwd = tempDir(t);
  const file = join(cwd, 'a.wick');
  await runWickOk(['record', '-p', job.pid, '-d', 0.5, '-o', file]);
  job.kill();
  return { cwd, file, pid: job.pid };
}

test('dump groups equal stacks, innermost call first', async (t) => {
  const job = await startWorkload(t, 'threads.py', [600, 6]);
  const stacks = await until(async () => {
    const [found] = (await dump([job.pid])).processes;
    const settled = ['nap', 'wait_for_lock', 'read_pipe'].map((name) =>
      found.stacks.filter(
        ({ frames, state }) => frames[0]?.name === name && !/gil|runn/.test(state),
      ),
    );
    return sum(settled.flat().map(({ threads }) => threads.length)) === 5 && settled.flat();
  });
  assert.deepEqual(
    stacks.map(({ state, threads }) => [state, ...names(threads)]),
    [
      ['sleep', 'worker-sleep-0', 'worker-sleep-1', 'worker-sleep-2'],
      ['lock', 'worker-lock'],
      ['io', 'worker-io'],
    ],
  );
  const { file, line } = stacks[1].frames[0];
  assert.equal(fs.readFileSync(file, 'utf8').split('\n')[line - 1].trim(), 'lock.acquire()');

  const { stdout } = await runWickOk(['dump', job.pid, '--thread', '*-lock']);
  const { tid } = stacks[1].threads[0];
  assert.ok(
    stdout.includes(
      `1 thread waiting for a lock: worker-lock (tid ${tid})\n    wait_for_lock (${file}:${line})\n`,
    ),
    stdout,
  );
  assert.doesNotMatch(stdout, /worker-io/);
  await assertRefused(['dump', job.pid, '--thread', 'nobody'], /nobody/);
});

test('recursion is folded in dump and counts once in report', async (t) => {
  const job = await startWorkload(t, 'deep.py', [600, 5000]);
  assert.match((await runWickOk(['dump', job.pid])).stdout, /descend .* \[4,999 nested calls\]/);
  const { stdoutBytes } = await runWickOk([
    'record',
    '-p',
    job.pid,
    '-d',
    0.3,
    '-o',
    '-',
    '--format',
    'wick',
  ]);
  const { functions } = await report(['-'], { input: stdoutBytes });
  const total = (name) => functions.find((row) => row.name === name).total;
  assert.equal(total('descend'), total('bottom'));
});

test('names cannot write to the terminal', async (t) => {
  const name = 'a\x1b[2J\n\u009b\u202eé';
  const script = `import sys, threading
threading.current_thread().name = sys.argv[1]
exec(compile("print('ready', flush=True); input()", sys.argv[1], "exec"))`;
  const job = start(t, PYTHON, ['-X', 'utf8', '-c', script, name]);
  await job.waitFor('stdout', /ready/);
  const file = join(tempDir(t), 'a.wick');
  await runWickOk(['record', '-p', job.pid, '-d', 0.2, '-o', file]);
  for (const args of [
    ['dump', job.pid],
    ['report', file, '--clock', 'wall'],
  ]) {
    const { stdout } = await runWickOk(args);
    assert.equal(stdout.split(String.raw`a\x1b[2J\x0a\x9b\u202eé`).length, 3, stdout);
  }
  assert.equal((await report([file])).threads[0].name, name);
});

test('the figures of a report add up', async (t) => {
  const { file, pid } = await recordThreads(t);
  for (const clock of ['cpu', 'wall']) {
    const all = await report([file, '--clock', clock]);
    assert.equal(all.clock, clock);
    assert.equal(all.total, sum(all.threads.map((thread) => thread.total)));
    for (const part of [all, ...all.threads]) {
      const selves = part.functions.map((row) => row.self);
      assert.equal(part.total, part[clock]);
      assert.equal(sum(selves), part.total);
      assert.equal(sum(Object.values(part.states)), part.wall);
      assert.deepEqual(
        selves,
        [...selves].sort((a, b) => b - a),
      );
    }
    assert.ok(all.threads.every((thread) => thread.pid === pid));
    assert.equal(all.functions[0].name, clock === 'cpu' ? 'spin' : 'nap');
  }
  const { stdout } = await runWickOk(['report', file]);
  assert.match(stdout, /^Sampled for .* at \d+ Hz, using [\d.]+% of a core/m);
  assert.match(stdout, /^Thread worker-lock .*\n.* lock \d/m);
  assert.match(stdout, /function\n.*% +spin \(.*threads\.py:\d+\)/);
});

test('convert merges, filters, and may overwrite its input', async (t) => {
  const { cwd, file } = await recordThreads(t);
  const before = await report([file]);
  await runWickOk(['convert', file, '-o', file, '-o', 'a.html'], { cwd });
  assert.deepEqual(await report([file]), before);

  await runWickOk(['convert', file, 'a.html', '-o', 'both.wick'], { cwd });
  const both = await report(['both.wick'], { cwd });
  assert.deepEqual([both.processes.length, both.total], [2, 2 * before.total]);

  await runWickOk(['convert', file, '--thread', '*-busy', '-o', 'busy.wick'], { cwd });
  const busy = await report(['busy.wick'], { cwd });
  assert.deepEqual(names(busy.threads), ['worker-busy']);
  assert.equal(busy.total, before.threads.find((thread) => thread.name === 'worker-busy').total);
  assert.deepEqual(await report([file, '--thread', '*-busy']), busy);
  assert.doesNotMatch(gunzipSync(fs.readFileSync(join(cwd, 'busy.wick'))).toString(), /read_pipe/);

  fs.writeFileSync(join(cwd, 'junk'), '\x00\x01');
  await assertRefused(['convert', 'junk', '-o', file], /junk/, 2, { cwd });
  assert.deepEqual(await report([file]), before);
  await assertRefused(['view', file, '--thread', 'nobody'], /no thread's name matches/);
  await assertRefused(['view', file, '--source-root', 'missing'], /missing/, 2, { cwd });
  const viewer = await runWickOk(['view', file, '--port', 0, '-d', 0.05, '--source-root', cwd]);
  assert.match(viewer.stderr, /^Client: http:\S+\nDevTools: \S+\nDebugger listening on ws:\S+\n$/);
});

test('attach serves on after its target has ended', async (t) => {
  const job = await startWorkload(t, 'threads.py', [600, 3]);
  const wick = await serveWick(t, ['attach', job.pid]);
  job.kill();
  await wick.waitFor('stderr', /target has ended/);
  assert.equal((await fetch(wick.clientUrl)).status, 200);
  assert.equal((await wick.stop('SIGINT')).status, 0);
});

test('a port that is asked for is obeyed, and the default gives way', async (t) => {
  const ports = [];
  for (const _ of [1, 2]) {
    const [, url] = await startWick(t, ['serve']).waitFor('stderr', /Client: (\S+)\s/);
    ports.push(new URL(url).port);
  }
  assert.notEqual(ports[0], ports[1]);
  const cwd = tempDir(t);
  await assertRefused(['run', '--port', ports[0], 'touch', 'started'], /--port/, 2, { cwd });
  assert.deepEqual(fs.readdirSync(cwd), []);
});
