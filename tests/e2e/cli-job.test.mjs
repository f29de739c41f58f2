// `record -- CMD` and `run`: the job behaves as if Wick were not there.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { assertRefused, PYTHON, report, startOnTerminal, untilSampled } from './support/cli.mjs';
import {
  run,
  runWick,
  runWickOk,
  serveWick,
  startWick,
  tempDir,
  until,
  WICK,
} from './support/processes.mjs';

// Each job lives until the test sends it a line, so none can end before it has been sampled.
const WAITS = 'import sys; print("ready", flush=True); print(input().upper()); sys.exit(7)';
const COUNTS_SIGNALS = `
import signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGTERM, signal.SIGUSR1])
print("ready", flush=True)
while True:
    info = signal.sigwaitinfo([signal.SIGINT, signal.SIGTERM, signal.SIGUSR1])
    print("got", info.si_signo, "from", "wick" if info.si_pid else "terminal", flush=True)
    if info.si_signo == signal.SIGUSR1:
        sys.exit(3)
`;

async function recordJob(t, command, options = []) {
  const cwd = tempDir(t);
  const wick = startWick(t, ['record', '-o', 'a.wick', ...options, ...command], { cwd });
  await wick.waitFor('stdout', /ready/);
  await untilSampled(join(cwd, 'a.wick'));
  return { wick, cwd, file: join(cwd, 'a.wick') };
}

test('input, output and status pass through a shell and exec', async (t) => {
  const command = ['sh', '-c', 'sleep 0.1; exec "$0" -c "$1"', PYTHON, WAITS];
  const { wick, cwd, file } = await recordJob(t, command, ['-o', '%p.folded']);
  wick.process.stdin.write('hello\n');
  const { status, stdout } = await wick.wait();
  assert.deepEqual([status, stdout], [7, 'ready\nHELLO\n']);
  const { processes } = await report([file]);
  const python = processes.find(({ runtime }) => runtime.startsWith('CPython'));
  assert.equal(python.exitStatus, 7);
  assert.deepEqual(fs.readdirSync(cwd), [`${python.pid}.folded`, 'a.wick']);
});

test('a signal is passed on, and Wick ends as the job did', async (t) => {
  const { wick, file } = await recordJob(t, ['--', PYTHON, '-c', WAITS]);
  assert.equal((await wick.stop('SIGTERM')).signal, 'SIGTERM');
  const { cutOff, processes } = await report([file]);
  assert.deepEqual([cutOff, processes[0].exitStatus], [false, 143]);
});

test('files are written while a job outlives SIGTERM, and again at its end', async (t) => {
  const { wick, cwd } = await recordJob(t, [PYTHON, '-c', COUNTS_SIGNALS], ['-o', 'a.html']);
  const html = join(cwd, 'a.html');
  wick.kill('SIGTERM');
  await until(() => fs.existsSync(html));
  assert.ok((await report([html])).samples > 0);
  assert.equal((await wick.stop('SIGUSR1')).status, 3);
  assert.equal((await report([html])).processes[0].exitStatus, 3);
});

test("a terminal's Ctrl-C reaches the job once, and progress stays in the title", async (t) => {
  const cwd = tempDir(t);
  const terminal = startOnTerminal(t, ['record', '-o', 'a.wick', PYTHON, '-c', COUNTS_SIGNALS], {
    cwd,
  });
  await terminal.waitFor('stdout', /ready/);
  await terminal.waitFor('stdout', /\]2;wick: [\d.]+ s, [\d,]+ samples/);
  terminal.process.stdin.write('\x03');
  await terminal.waitFor('stdout', /got 2/);
  // Wick takes signals in order, so a second SIGINT would reach the job before this one.
  const wick = Number((await run('pgrep', ['-P', terminal.pid])).stdout);
  process.kill(wick, 'SIGUSR1');
  const { status, stdout } = await terminal.wait();
  assert.equal(status, 3);
  assert.deepEqual(stdout.match(/got \d+ from \w+/g), ['got 2 from terminal', 'got 10 from wick']);
  assert.ok(!stdout.includes('\x1b[K'));
});

test('--duration writes the file and lets the job finish', async (t) => {
  const cwd = tempDir(t);
  const wick = startWick(t, ['record', '-d', 0.2, PYTHON, '-c', WAITS], { cwd });
  await wick.waitFor('stderr', /wrote wick\.html/);
  assert.equal((await report([join(cwd, 'wick.html')])).cutOff, false);
  wick.process.stdin.write('still here\n');
  const { status, stdout } = await wick.wait();
  assert.deepEqual([status, stdout], [7, 'ready\nSTILL HERE\n']);
});

test('the job survives SIGKILL of Wick', async (t) => {
  const { wick, file } = await recordJob(t, [PYTHON, '-c', COUNTS_SIGNALS]);
  const [{ pid }] = (await report([file])).processes;
  wick.kill('SIGKILL');
  await until(() => wick.process.signalCode);
  process.kill(pid, 'SIGUSR1');
  assert.match((await wick.wait()).stdout, /got 10/);
});

test('the job inherits no signal settings, limits or descriptors of Wick', async (t) => {
  const cwd = tempDir(t);
  const limited = (...command) => run('prlimit', ['--nofile=300:', ...command], { cwd });
  for (const job of [
    ['grep', '-hE', '^Sig(Blk|Ign)|open files', '/proc/self/status', '/proc/self/limits'],
    ['ls', '/proc/self/fd'],
  ]) {
    const { stdout } = await limited(...job);
    assert.equal((await limited(WICK, 'record', ...job)).stdout, stdout);
    assert.equal((await limited(WICK, 'run', '--port', 0, ...job)).stdout, stdout);
  }
});

test('a job that ends at once keeps its status', async (t) => {
  const { status } = await runWick(['record', 'sh', '-c', 'exit 2'], { cwd: tempDir(t) });
  assert.equal(status, 2);
});

test("Wick's own failures keep clear of the job's statuses", async (t) => {
  const cwd = tempDir(t);
  await assertRefused(['record', '-r', 0, '--', 'true'], /--rate/, 125, { cwd });
  await assertRefused(['record', '--', '/dev/null'], /cannot run/, 126, { cwd });
  await assertRefused(['record', '-o', 'a.wick', 'no-such-program'], /PATH/, 127, { cwd });
  await assertRefused(['record', '1234'], /record -p 1234/, 127, { cwd });
  assert.deepEqual(fs.readdirSync(cwd), []);
});

test("a profile on stdout is not mixed with the job's output", async () => {
  const { stdoutBytes, stderr } = await runWickOk([
    'record',
    '-o',
    '-',
    '--format',
    'wick',
    'echo',
    'hello',
  ]);
  assert.match(stderr, /^hello$/m);
  assert.equal((await report(['-'], { input: stdoutBytes })).cutOff, false);
});

test('under sudo, the job and the output belong to the caller', {
  skip: process.getuid() !== 0 && 'needs root',
}, async (t) => {
  const cwd = tempDir(t);
  const options = { cwd, env: { SUDO_UID: '65534', SUDO_GID: '65534', PATH: '/usr/bin:/bin' } };
  const args = ['record', '-o', 'a.wick', '-o', 'a.html', 'sh', '-c', 'id -u; id -G'];
  assert.equal((await runWickOk(args, options)).stdout, '65534\n65534\n');
  for (const name of ['a.wick', 'a.html']) assert.equal(fs.statSync(join(cwd, name)).uid, 65534);
});

test('in a script, run ends with its job', async (t) => {
  const wick = await serveWick(t, ['run', '--', PYTHON, '-c', WAITS]);
  assert.equal((await fetch(wick.clientUrl)).status, 200);
  wick.process.stdin.write('hello\n');
  const { status, stdout } = await wick.wait();
  assert.deepEqual([status, stdout], [7, 'ready\nHELLO\n']);
});

test("on a terminal, run serves on, and then exits with the job's status", async (t) => {
  const terminal = startOnTerminal(t, ['run', '--port', 0, PYTHON, '-c', WAITS]);
  const [, url] = await terminal.waitFor('stdout', /Client: (\S+)\s/);
  await terminal.waitFor('stdout', /s, [1-9][\d,]* samples/);
  terminal.process.stdin.write('hello\n');
  await terminal.waitFor('stdout', /ended with status 7; serving/);
  assert.equal((await fetch(url)).status, 200);
  terminal.process.stdin.write('\x03');
  assert.equal((await terminal.wait()).status, 7);
});
