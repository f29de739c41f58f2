import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertRefused, NO_SUCH_PID, PYTHON } from './support/cli.mjs';
import { ORDINARY, publicWick } from './support/native.mjs';
import {
  run,
  runWick,
  runWickOk,
  start,
  startWorkload,
  tempDir,
  WICK,
} from './support/processes.mjs';

const COMMANDS = 'attach run serve record dump view report convert doctor'.split(' ');

test('help and version go to stdout', async () => {
  assert.match((await runWickOk(['--version'])).stdout, /^wick \d+\.\d+\.\d+\n$/);
  const { stdout } = await runWickOk(['--help']);
  for (const command of COMMANDS) {
    assert.match(stdout, new RegExp(`^  ${command} `, 'm'));
    const help = await runWickOk([command, '--help']);
    assert.match(help.stdout, new RegExp(`^Usage: wick ${command} `));
  }
  const bare = await runWick([]);
  assert.deepEqual([bare.status, bare.stderr], [2, stdout]);
});

test('a mistake gets one line with the fix', async (t) => {
  const cwd = tempDir(t);
  const mistakes = [
    ['recrod', /did you mean `wick record`/],
    ['atach 1', /did you mean `wick attach`/],
    ['frobnicate', /wick --help/],
    ['record', /-p PID/],
    ['attach', /needs a process id/],
    ['run', /needs a command/],
    ['dump python', /'python' is not a process id/],
    ['dump 0', /not a process id/],
    ['dump 4294967297', /not a process id/],
    ['diff a b c', /unexpected argument 'c'/],
    ['report a --rate 5', /report does not take --rate/],
    ['report a --json=yes', /takes no value/],
    ['report missing.wick', /missing\.wick/],
    ['convert a', /-o FILE/],
    ['serve --bogus', /unknown option --bogus/],
    ['serve -x', /unknown option -x/],
    ['serve --port', /needs a value/],
    ['serve --port 65536', /up to 65535/],
    ['serve --clock real', /cpu or wall/],
    ['serve --thread a --thread b', /one pattern/],
    ...['0', '-1', '1.5', '1e3', '1000001'].map((rate) => [`serve -r ${rate}`, /1 to 1000000/]),
    ...['0', '-1', '5m', 'nan', 'inf', '0x10', '1.2.3'].map((d) => [`serve -d ${d}`, /seconds/]),
    [`record -p ${NO_SUCH_PID} -o -`, /--format/],
    [`record -p ${NO_SUCH_PID} --format gif`, /folded/],
  ];
  for (const [line, pattern] of mistakes) await assertRefused(line.split(' '), pattern, 2, { cwd });
});

test('a process that is missing is refused', async (t) => {
  const cwd = tempDir(t);
  for (const command of [['dump'], ['attach', '--port', 0], ['record', '-p']]) {
    await assertRefused([...command, NO_SUCH_PID], new RegExp(`${NO_SUCH_PID}`), 2, { cwd });
  }
});

test('a process that may not be read is refused, with the fix', async (t) => {
  const PR_SET_DUMPABLE = 4;
  const hides = `import ctypes; ctypes.CDLL(None).prctl(${PR_SET_DUMPABLE}, 0); print("ready", flush=True); input()`;
  const job = start(t, PYTHON, ['-c', hides]);
  await job.waitFor('stdout', /ready/);
  const powerless = process.getuid() === 0 ? ['--bounding-set=-all', '--inh-caps=-all'] : [];
  const dump = await run('setpriv', [...powerless, WICK, 'dump', job.pid]);
  assert.equal(dump.status, 2);
  assert.match(dump.stderr, /^wick: no permission .*(sudo|SYS_PTRACE).*\n$/);
  const doctor = await run('setpriv', [...powerless, WICK, 'doctor', job.pid]);
  assert.equal(doctor.status, 1);
  assert.match(doctor.stdout, /^FAIL +stacks +no permission/m);
});

test('doctor promises an ordinary user no more for having CAP_SYS_PTRACE', async (t) => {
  const [command, ...args] = [...ORDINARY, '--inh-caps=+sys_ptrace', '--ambient-caps=+sys_ptrace'];
  if (process.getuid() !== 0 || (await run(command, [...args, 'true'])).status !== 0)
    return t.skip('the capability cannot be given away here');
  const { stdout } = await run(command, [...args, publicWick(t), 'doctor']);
  assert.match(stdout, /those of other users need root|ptrace_scope is 3/);
});

test('the children of a process that may not be read share one notice', async (t) => {
  const pool = `import ctypes, os
ctypes.CDLL(None).prctl(4, 0)  # PR_SET_DUMPABLE
if all(os.fork() for _ in range(5)): print("ready", flush=True)
input()`;
  const job = start(t, PYTHON, ['-c', pool]);
  await job.waitFor('stdout', /ready/);
  const powerless = process.getuid() === 0 ? ['--bounding-set=-all', '--inh-caps=-all'] : [];
  const command = [...powerless, WICK, 'record', '-p', job.pid];
  const { stderr } = await run('setpriv', command, { cwd: tempDir(t) });
  assert.match(stderr, /^wick: not sampled: .* and its children\nwick: no permission .*\n$/);
});

test('a failed write to stdout is an error', async () => {
  const { status, stderr } = await run('sh', ['-c', '"$0" --help > /dev/full', WICK]);
  assert.equal(status, 2);
  assert.match(stderr, /No space left/);
});

test('doctor checks the machine and a process', async (t) => {
  const job = await startWorkload(t, 'threads.py', [600, 3]);
  const { stdout } = await runWickOk(['doctor', job.pid]);
  for (const name of ['kernel', 'ptrace', 'perf events', 'open files', 'CPU quota', 'server']) {
    assert.match(stdout, new RegExp(`^(ok|warn) +${name} `, 'm'));
  }
  assert.match(stdout, /^ok +runtime +CPython 3\./m);
  assert.match(stdout, /^ok +stacks +read \d of 4 threads/m);

  const missing = await runWick(['doctor', NO_SUCH_PID]);
  assert.equal(missing.status, 1);
  assert.match(missing.stdout, /^FAIL +runtime /m);
});
