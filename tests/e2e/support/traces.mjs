// Builds programs for the debugger, and says how to run each one that has a trace.
import assert from 'node:assert/strict';
import { basename, extname, join } from 'node:path';
import { JAVAS } from './javas.mjs';
import { openDir } from './native.mjs';
import { NODES } from './nodes.mjs';
import { ROOT, run, tempDir } from './processes.mjs';
import { pythons } from './pythons.mjs';

export const TRACES = join(ROOT, 'tests/traces');

const COMPILERS = {
  '.c': ['cc', '-pthread'],
  '.cpp': ['g++', '-pthread'],
  '.rs': ['rustc', '--edition=2021'],
};

/** Builds C, C++ or Rust with debug information, and returns the program's path. */
export async function buildNative(t, source, flags = []) {
  const [compiler, ...own] = COMPILERS[extname(source)];
  const program = join(openDir(t), basename(source, extname(source)));
  const { status, stderr } = await run(compiler, [...own, '-g', ...flags, source, '-o', program]);
  assert.equal(status, 0, stderr);
  return program;
}

const native = async (t, source) => [[await buildNative(t, source)]];
const oldestAndNewest = (all) => [...new Set([all[0], all.at(-1)])];

async function java(t, source) {
  if (JAVAS.length === 0) return [];
  const classes = tempDir(t);
  const options = ['-J-XX:TieredStopAtLevel=1', '-g', '-encoding', 'UTF-8', '-d', classes];
  const { status, stderr } = await run(JAVAS[0].tool('javac'), [...options, source]);
  assert.equal(status, 0, stderr);
  return oldestAndNewest(JAVAS).map((jdk) => [jdk.java, '-cp', classes, basename(source, '.java')]);
}

const node = (_, source) => NODES.filter((each) => !each.skip).map((each) => [each.path, source]);

/** By a program's ending: the commands that run it, one for each runtime to try. */
export const COMMANDS = {
  '.c': native,
  '.cpp': native,
  '.rs': native,
  '.java': java,
  '.js': node,
  '.mjs': node,
  '.py': (_, source) => oldestAndNewest(pythons()).map((each) => [each.path, source]),
};
