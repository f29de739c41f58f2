// What the tests of the command line share.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import Ajv from 'ajv';
import { ROOT, runWick, start, until, WICK, wickJson } from './processes.mjs';
import { defaultPython } from './pythons.mjs';

export const PYTHON = defaultPython().path;

/** Above the kernel's largest pid. */
export const NO_SUCH_PID = 2 ** 22 + 1;

function checker(name) {
  const text = readFileSync(join(ROOT, `schemas/${name}.schema.json`), 'utf8');
  // Readers must allow new members, but Wick must not print one that the schema lacks.
  const closed = JSON.parse(text, (_, value) =>
    value.properties ? { ...value, additionalProperties: false } : value,
  );
  const validate = new Ajv().compile(closed);
  return async (args, options) => {
    const json = await wickJson([name, '--json', ...args], options);
    assert.ok(validate(json), JSON.stringify(validate.errors));
    return json;
  };
}

/** These run the command with --json, and check what it prints against its schema. */
export const report = checker('report');
export const dump = checker('dump');
export const types = checker('types');
export const bench = checker('bench');

/** Asserts that wick fails with one line that matches `pattern`. */
export async function assertRefused(args, pattern, status = 2, options = {}) {
  const result = await runWick(args, options);
  assert.match(result.stderr, /^wick: [^\n]+\n$/);
  assert.match(result.stderr, pattern);
  assert.equal(result.stdout, '');
  assert.equal(result.status, status, result.stderr);
}

/** Waits until a .wick file that is being recorded holds samples. */
export function untilSampled(file) {
  return until(async () => {
    const { status, stdout } = await runWick(['report', '--json', file]);
    return status === 0 && JSON.parse(stdout).samples > 0;
  });
}

const ON_TERMINAL =
  'import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))';

/** Starts wick on a terminal, whose keyboard is the child's stdin and whose screen its stdout. */
export function startOnTerminal(t, args, options) {
  return start(t, PYTHON, ['-c', ON_TERMINAL, WICK, ...args], {
    env: { TERM: 'xterm' },
    ...options,
  });
}
