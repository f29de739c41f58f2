// `record -p`: what ends it, and what becomes of its outputs.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import {
  assertRefused,
  NO_SUCH_PID,
  PYTHON,
  report,
  startOnTerminal,
  untilSampled,
} from './support/cli.mjs';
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
} from './support/processes.mjs';

async function setUp(t) {
  const cwd = tempDir(t);
  const job = await startWorkload(t, 'threads.py', [600, 4]);
  return { cwd, job, at: (name) => join(cwd, name), record: ['record', '-p', job.pid] };
}

async function assertComplete(file) {
  const { cutOff, samples, threads } = await report([file]);
  assert.equal(cutOff, false);
  assert.ok(samples > 0);
  assert.equal(threads.length, 5);
  return samples;
}

test('it writes wick.html, and one closing line', async (t) => {
  const { cwd, at, record } = await setUp(t);
  const { stdout, stderr } = await runWickOk([...record, '-d', 0.3], { cwd });
  const samples = (await assertComplete(at('wick.html'))).toLocaleString('en-US');
  assert.match(
    stderr,
    new RegExp(`wrote wick.html: ${samples} samples of 5 threads, \\d+ dropped\n$`),
  );
  assert.ok(!stderr.includes('\r'));
  assert.equal(stdout, '');
  assert.deepEqual(fs.readdirSync(cwd), ['wick.html']);
});

for (const ending of ['SIGINT', 'SIGTERM', 'SIGHUP', "the target's death"]) {
  test(`${ending} leaves complete files, even with stderr closed`, async (t) => {
    const { cwd, job, at, record } = await setUp(t);
    const wick = startWick(t, [...record, '-o', 'a.wick', '-o', 'a.html'], { cwd });
    await untilSampled(at('a.wick'));
    wick.process.stderr.destroy();
    if (ending.startsWith('SIG')) wick.kill(ending);
    else job.kill('SIGKILL');
    assert.equal((await wick.wait()).status, 0);
    assert.equal(await assertComplete(at('a.wick')), await assertComplete(at('a.html')));
    if (ending.startsWith('SIG')) assert.ok(!job.ended);
  });
}

test('SIGKILL leaves a .wick file that opens, and no other', async (t) => {
  const { cwd, at, record } = await setUp(t);
  const wick = startWick(t, [...record, '-o', 'a.wick', '-o', 'a.html'], { cwd });
  await untilSampled(at('a.wick'));
  await wick.stop('SIGKILL');
  assert.equal((await report([at('a.wick')])).cutOff, true);
  assert.match((await runWickOk(['report', at('a.wick')])).stdout, /cut off/);
  assert.deepEqual(fs.readdirSync(cwd), ['a.wick']);
});

test('a failed attach leaves old files alone', async (t) => {
  const { cwd, at, record } = await setUp(t);
  fs.writeFileSync(at('a.wick'), 'old');
  const args = [...record, '-p', NO_SUCH_PID, '-o', 'a.wick', '-o', 'b.html'];
  assert.equal((await runWick(args, { cwd })).status, 2);
  assert.deepEqual(fs.readdirSync(cwd), ['a.wick']);
  assert.equal(fs.readFileSync(at('a.wick'), 'utf8'), 'old');
});

test('a bad output fails before the job starts', async (t) => {
  const cwd = tempDir(t);
  fs.mkdirSync(join(cwd, 'folder.html'));
  for (const [name, pattern] of [
    ['missing/a.html', /create its directory/],
    ['folder.html', /Is a directory/],
    [`${'long'.repeat(80)}.html`, /too long/],
    ['a.png', /\.html/],
  ]) {
    const args = ['record', '-o', 'good.wick', '-o', name, '--', 'touch', 'started'];
    await assertRefused(args, pattern, 125, { cwd });
  }
  assert.deepEqual(fs.readdirSync(cwd), ['folder.html']);
});

test('links, pipes, stdout, modes and %p', async (t) => {
  const { cwd, job, at, record } = await setUp(t);
  fs.symlinkSync('new', at('link'));
  fs.writeFileSync(at('private'), 'old', { mode: 0o640 });
  await run('mkfifo', [at('pipe')]);
  const reader = start(t, 'cat', [at('pipe')]);
  const outputs = ['link', 'pipe', 'private', '%p.txt', '/dev/stdout'].flatMap((o) => ['-o', o]);
  const options = ['-d', 0.3, '--format', 'folded', '--clock', 'wall'];
  const { stdout } = await runWickOk([...record, ...options, ...outputs], { cwd });
  assert.match(stdout, /^worker-lock;.*wait_for_lock/m);
  assert.equal((await reader.wait()).stdout, stdout);
  for (const name of ['new', 'private', `${job.pid}.txt`]) {
    assert.equal(fs.readFileSync(at(name), 'utf8'), stdout);
  }
  assert.ok(fs.lstatSync(at('link')).isSymbolicLink());
  assert.equal(fs.statSync(at('private')).mode & 0o777, 0o640);
});

for (const name of ['full.html', 'full.wick']) {
  test(`a recording that does not fit in ${name} is saved elsewhere`, async (t) => {
    const { cwd, job, at, record } = await setUp(t);
    fs.symlinkSync('/dev/full', at(name));
    const options = { cwd, env: { TMPDIR: cwd } };
    const { status, stderr } = await runWick([...record, '-d', 0.3, '-o', name], options);
    assert.equal(status, 2);
    assert.equal(stderr.match(/No space left on device; free some space/g).length, 1);
    await assertComplete(stderr.match(/saved in (\S+);/)[1]);
    assert.ok(!job.ended);
  });
}

test('a failed write keeps the old file, and the other outputs are written', async (t) => {
  const { cwd, at, record } = await setUp(t);
  fs.writeFileSync(at('a.html'), 'old');
  const args = [...record, '-d', 0.2, '-r', 50, '-o', 'a.html', '-o', 'b.wick'];
  const { status, stderr } = await run('prlimit', ['--fsize=10000', WICK, ...args], { cwd });
  assert.equal(status, 2);
  assert.match(stderr, /cannot write a\.html: File too large.*\nwick: wrote b\.wick: /);
  assert.equal(fs.readFileSync(at('a.html'), 'utf8'), 'old');
  assert.deepEqual(fs.readdirSync(cwd), ['a.html', 'b.wick']);
  await assertComplete(at('b.wick'));
});

test('a .wick file moves whole when its disk fills up', async (t) => {
  const cwd = tempDir(t);
  const unshare = process.getuid() === 0 ? ['-m'] : ['-rm'];
  const mount = 'mount -t tmpfs -o size=64k none small';
  fs.mkdirSync(join(cwd, 'small'));
  if ((await run('unshare', [...unshare, 'sh', '-c', mount], { cwd })).status !== 0) {
    return t.skip('a small disk needs a mount namespace, which is refused here');
  }
  const script = `${mount} && head -c 56k /dev/zero > small/ballast && exec "$@"`;
  const busy = [PYTHON, '-c', 'def f():\n  pass\nwhile True:\n  f()'];
  const wick = start(
    t,
    'unshare',
    [...unshare, 'sh', '-c', script, 'sh', WICK, 'record', '-o', 'small/a.wick', ...busy],
    { cwd, env: { TMPDIR: cwd } },
  );
  const [, moved] = await wick.waitFor('stderr', /No space left.*goes on in (\S+)\)/);
  assert.equal((await wick.stop()).status, 125);
  const { cutOff, samples } = await report([moved]);
  assert.equal(cutOff, false);
  assert.ok(samples > 100);
});

test('a reader that stalls neither makes Wick deaf to signals nor loses the recording', async (t) => {
  const { cwd, at, record } = await setUp(t);
  await run('mkfifo', [at('pipe.html')]);
  const stalls = `import fcntl, os, sys
pipe = os.open("pipe.html", os.O_RDWR)
fcntl.fcntl(pipe, 1031, 4096)  # F_SETPIPE_SZ
print("ready", flush=True)
os.read(pipe, 1)
print("stalled", flush=True)
input()`;
  const reader = start(t, PYTHON, ['-c', stalls], { cwd });
  await reader.waitFor('stdout', /ready/);
  const wick = startWick(t, [...record, '-d', 0.2, '-o', 'pipe.html'], {
    cwd,
    env: { TMPDIR: cwd },
  });
  await reader.waitFor('stdout', /stalled/);
  const { status, stderr } = await wick.stop('SIGINT');
  assert.equal(status, 2);
  assert.match(stderr, /its reader has stalled/);
  await assertComplete(stderr.match(/saved in (\S+);/)[1]);
});

test('it opens no socket', async (t) => {
  const { cwd, at, record } = await setUp(t);
  const wick = startWick(t, [...record, '-o', 'a.wick'], { cwd, stdio: 'ignore' });
  await until(() => fs.existsSync(at('a.wick')));
  const { stdout } = await run('ls', ['-l', `/proc/${wick.pid}/fd`]);
  assert.match(stdout, /a\.wick/);
  assert.doesNotMatch(stdout, /socket:/);
});

test('a terminal gets a progress line, which the closing line replaces', async (t) => {
  const { cwd, at, record } = await setUp(t);
  const terminal = startOnTerminal(t, record, { cwd });
  await terminal.waitFor('stdout', /\r[\d.]+ s, [\d,]+ samples of 5 threads, \d+ Hz, \d+ dropped/);
  terminal.process.stdin.write('\x03');
  const { status, stdout } = await terminal.wait();
  assert.equal(status, 0);
  assert.ok(stdout.includes('\r\x1b[Kwick: wrote wick.html'), stdout);
  await assertComplete(at('wick.html'));
});
