// The Makefile, the set-up scripts and the test runner, each on a small tree or PATH of its own.
import assert from 'node:assert/strict';
import { copyFileSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import test from 'node:test';
import { ROOT, run, scoped, start, tempDir } from './support/processes.mjs';
import { findProgram } from './support/programs.mjs';

// What the make and the node that run this file tell their children.
const OUTSIDE = Object.fromEntries(
  ['MAKEFLAGS', 'MAKELEVEL', 'BUILD', 'CC', 'CFLAGS', 'V', 'NODE_TEST_CONTEXT'].map((name) => [
    name,
    undefined,
  ]),
);

function write(directory, files) {
  return Object.entries(files).map(([name, text]) => {
    const path = join(directory, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text, { mode: 0o755 });
    return path;
  });
}

/** A PATH that holds only `programs`. */
function barePath(t, programs) {
  const directory = tempDir(t);
  for (const name of programs) symlinkSync(findProgram(name), join(directory, name));
  return directory;
}

function make(cwd, args = [], env = {}) {
  return run('make', args, { cwd, env: { ...OUTSIDE, ...env } });
}

test('plain make names what is missing, even with no compiler and no pkg-config', async (t) => {
  const { status, stderr } = await make(ROOT, [], { PATH: barePath(t, ['make']) });
  assert.equal(status, 2);
  assert.equal(stderr.trim().split('\n').length, 1, stderr);
  assert.match(stderr, /packages: gcc .*pkg-config esbuild nodejs npm libglib2.0-dev .*-evlib-uv/);
});

test('a Node that came from elsewhere is not replaced by the package', async (t) => {
  const missing = async (programs) => {
    const env = { PATH: barePath(t, programs) };
    const { stdout } = await run(join(ROOT, '.ci/packages'), ['missing', 'test'], { env });
    return stdout.split(/\s/).filter((name) => ['nodejs', 'npm'].includes(name));
  };
  assert.deepEqual(await missing([]), ['nodejs', 'npm']);
  assert.deepEqual(await missing(['node', 'npm']), []);
});

test('make follows headers, embedded files, flags and removed sources', async (t) => {
  const tree = tempDir(t);
  write(tree, {
    'include/number.h': '#define NUMBER 1\n',
    'daemon/gone.c': 'int gone;\n',
    'protocol/text': 'one',
    'protocol/rules.mk': `$(BUILD)/clients/cli/main.o: protocol/text $(BUILD)/unset
      $(BUILD)/unset: FORCE; $(call remember,)\n`,
    'tests/empty': '',
    'clients/cli/main.c': `#include <stdio.h>
      #include "embed.h"
      #include "number.h"
      WK_EMBED(text, "protocol/text");
      int main(void) { printf("%d %s", NUMBER, text); }\n`,
  });
  copyFileSync(join(ROOT, 'include/wick/embed.h'), join(tree, 'include/embed.h'));
  for (const name of ['Makefile', '.ci']) symlinkSync(join(ROOT, name), join(tree, name));
  const build = async (...args) => {
    const { status, stdout, stderr } = await make(tree, args);
    assert.equal(status, 0, stderr);
    return stdout;
  };
  const output = async () => (await run(join(tree, 'build/wick'))).stdout;
  const archived = async () => (await run('ar', ['t', join(tree, 'build/libwick.a')])).stdout;

  await build();
  assert.equal(await output(), '1 one');
  assert.doesNotMatch(await build(), /compile|link/);

  write(tree, { 'include/number.h': '#define NUMBER 2\n' });
  await build();
  assert.equal(await output(), '2 one');

  write(tree, { 'protocol/text': 'two' });
  await build();
  assert.equal(await output(), '2 two');

  assert.equal(await archived(), 'gone.o\n');
  rmSync(join(tree, 'daemon/gone.c'));
  await build();
  assert.equal(await archived(), '');

  assert.match(await build('CFLAGS=-O0'), /compile/);
});

async function runTests(files) {
  const args = [join(ROOT, 'tests/run.mjs'), ...files];
  const { status, stdout } = await run(process.execPath, args, { env: OUTSIDE });
  return [status, stdout.trimEnd().split('\n').at(-1)];
}

test('the last line counts every outcome of node:test', async (t) => {
  const files = write(tempDir(t), {
    'mixed.test.mjs': `import { describe, it, test } from 'node:test';
      test('passes', () => {});
      test('is skipped', { skip: 'a reason' }, () => {});
      test('fails at its end', (t) => t.after(() => { throw new Error(); }));
      describe('a suite', () => {
        it('passes', () => {});
        it('fails', () => { throw new Error(); });
      });`,
    'crash.test.mjs': `process.kill(process.pid, 'SIGKILL');`,
  });
  assert.deepEqual(await runTests(files), [1, '2 passed, 3 failed, 1 skipped']);
});

test('a unit program that crashes, even after its summary, fails the run', async (t) => {
  const directory = tempDir(t);
  const build = async (name, body) => {
    const [source] = write(directory, {
      [`${name}.c`]: `#include "check.h"
        #include <signal.h>
        #include <stdlib.h>
        static void die(void) { fflush(stdout); raise(SIGKILL); }
        static void first(void) { CHECK_INT(1, 1); }
        static void second(void) { ${body}; }
        CHECK_MAIN(TEST(first), TEST(second))`,
    });
    const compile = 'cc -I"$1" "$2" $(pkg-config --cflags --libs glib-2.0 cunit) -o "$2.out"';
    const { status, stderr } = await run('sh', ['-c', compile, 'sh', `${ROOT}/tests/unit`, source]);
    assert.equal(status, 0, stderr);
    return `${source}.out`;
  };
  for (const [name, body, expected] of [
    ['passes', 'CHECK_INT(2, 2)', [0, '2 passed, 0 failed, 0 skipped']],
    ['fails', 'CHECK_INT(2, 3)', [1, '1 passed, 1 failed, 0 skipped']],
    ['crashes', 'die()', [1, '0 passed, 1 failed, 0 skipped']],
    ['crashes_at_exit', 'atexit(die)', [1, '2 passed, 1 failed, 0 skipped']],
  ]) {
    assert.deepEqual(await runTests([await build(name, body)]), expected, name);
  }
});

test('a sanitizer report fails the test, even from a process that it never waits for', async (t) => {
  const directory = tempDir(t);
  const [source] = write(directory, {
    'overflow.c': `#include <limits.h>
      #include <stdio.h>
      #include <unistd.h>
      int main(int argc, char **argv) { printf("%d\\n", INT_MAX + argc); fflush(stdout); pause(); }`,
  });
  const program = join(directory, 'overflow');
  const { status, stderr } = await run('cc', ['-fsanitize=undefined', source, '-o', program]);
  assert.equal(status, 0, stderr);
  await assert.rejects(
    scoped((inner) => start(inner, program).waitFor('stdout', /\n/)),
    /sanitizer report/,
  );
});
