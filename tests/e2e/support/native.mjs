// What the tests and benchmarks of native code share.
import assert from 'node:assert/strict';
import { chmodSync, copyFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { run, start, tempDir, WICK, workloadPath } from './processes.mjs';

/** A directory that any user may write to. */
export function openDir(t) {
  const directory = tempDir(t);
  chmodSync(directory, 0o777);
  return directory;
}

/** Builds a C workload, optimised and without frame pointers, and returns the program's path. */
export async function compile(t, source) {
  const program = join(openDir(t), basename(source, '.c'));
  const flags = ['-O2', '-g', '-fomit-frame-pointer', '-D_GNU_SOURCE', '-pthread'];
  const { status, stderr } = await run('cc', [...flags, workloadPath(source), '-o', program]);
  assert.equal(status, 0, stderr);
  return program;
}

/** Words that run a command as an ordinary user, with the default limit on locked memory. */
export const ORDINARY = [
  ...['prlimit', `--memlock=${8 << 20}`],
  ...(process.getuid() === 0
    ? ['setpriv', '--reuid=65534', '--regid=65534', '--clear-groups']
    : []),
];

/** A copy of wick that such a user can reach. */
export function publicWick(t) {
  const copy = join(openDir(t), 'wick');
  copyFileSync(WICK, copy);
  return copy;
}

/** Starts a command that prints "ready". The child gains `result()`, as from `startWorkload`. */
export async function startReady(t, [command, ...args]) {
  const child = start(t, command, args);
  await child.waitFor('stdout', /^ready\n/m);
  child.result = async () => {
    const { status, stdout, stderr } = await child.wait();
    assert.equal(status, 0, stderr);
    return JSON.parse(stdout.trimEnd().split('\n').at(-1));
  };
  return child;
}

/** Why native code cannot be sampled here by a command that ends in wick, or false. */
export async function perfRefusal([command, ...args] = [WICK]) {
  const { stdout } = await run(command, [...args, 'doctor']);
  return !/^ok +native code/m.test(stdout) && 'perf events are refused';
}
