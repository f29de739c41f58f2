import assert from 'node:assert/strict';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout } from 'node:timers/promises';
import { runWick, runWickOk, startWick, tempDir } from './support/processes.mjs';
import { buildNative, TRACES } from './support/traces.mjs';

const SOURCE = join(TRACES, 'values.c');

test('wick trace', async (t) => {
  const program = await buildNative(t, SOURCE);
  const directory = tempDir(t);
  const check = (text, options = [], command = [program], more = {}) => {
    writeFileSync(join(directory, 'a.trace'), text);
    const words = ['trace', 'check', 'a.trace', ...options, '--', ...command];
    return runWick(words, { cwd: directory, ...more });
  };

  await t.test('tells of each mismatch, on stderr and in a JUnit report', async () => {
    const trace = `BREAK 30 CONTINUE "area"
      OPEN_SCOPE
        MEMBER float64 "float" "scale" "0.25" buggy
        MEMBER int "int" "<absent>" "1" buggy
        MEMBER structured "struct wide" "wide"
        END_MEMBERS
      OPEN_SCOPE "namespace x" partial
        MEMBER char "char" "unit" "k"
        MEMBER unavailable "unsigned long" "most"
      OPEN_SCOPE
      BREAK 32 CONTINUE "main"
      STOP 48 CONTINUE "main"`;
    const { status, stderr } = await check(trace, ['--junit', 'report.xml']);
    assert.deepEqual(stderr.trimEnd().split('\n'), [
      'wick: a.trace:2: expected no further members in this scope, which is not partial, found "box"',
      'wick: a.trace:3: scale: expected type "float", found "double"',
      'wick: a.trace:4: expected a member "<absent>", found only "box", "scale", "wide"',
      'wick: a.trace:5: expected no further members in wide, found "words"',
      'wick: a.trace:7: expected scope "namespace x", found "<static>"',
      "wick: a.trace:8: unit: expected k, found 109 'm'",
      'wick: a.trace:9: most: expected <unavailable>, found 18446744073709551615',
      'wick: a.trace:10: expected a further scope, found only 2',
      `wick: a.trace:11: expected a stop at line 32 in "main", found a stop at line 32 in "area" (${SOURCE})`,
      'wick: a.trace fails: 0 of 3 stops and 1 of 5 members hold',
    ]);
    assert.equal(status, 1);
    const report = readFileSync(join(directory, 'report.xml'), 'utf8');
    assert.match(report, /<testsuite name="a.trace" tests="4" failures="2" errors="0" skipped="2"/);
    assert.match(report, /a.trace:4: expected a member &quot;&lt;absent&gt;&quot;/);
  });

  await t.test('fails for a stop too many, and for one too few', async () => {
    const surplus = await check('BREAK 30 CONTINUE area');
    assert.match(
      surplus.stderr,
      /a.trace:1: expected the end of the program, found a stop at line 48/,
    );
    const missing = await check('STOP 48 CONTINUE main\nSTOP 49 CONTINUE main');
    assert.match(
      missing.stderr,
      /a.trace:2: expected a stop at line 49 .* found the end of the program/,
    );
    assert.deepEqual([surplus.status, missing.status], [1, 1]);
  });

  await t.test('finds a static program behind a script, and KILL ends both', async () => {
    const linked = await buildNative(t, SOURCE, ['-static']);
    const script = ['sh', '-c', '"$0"; touch survived', linked];
    const { status, stderr } = await check('BREAK 36 KILL main', ['--source', SOURCE], script);
    assert.equal(status, 0, stderr);
    assert.ok(!existsSync(join(directory, 'survived')));
  });

  await t.test('holds a program whose launcher has been kept from running', async (t) => {
    writeFileSync(join(directory, 'a.trace'), 'BREAK 36 KILL main');
    const launcher = ['sh', '-c', 'echo ready; read line; exec "$0"', program];
    const wick = startWick(t, ['trace', 'check', 'a.trace', '--', ...launcher], { cwd: directory });
    await wick.waitFor('stdout', /^ready/);
    wick.kill('SIGSTOP');
    wick.process.stdin.end('\n');
    await setTimeout(5500); // longer than a launcher may take of its own time
    wick.kill('SIGCONT');
    const { status, stderr } = await wick.wait();
    assert.equal(status, 0, stderr);
  });

  await t.test('holds a script whose launcher was sampled before its exec', async () => {
    const script = join(TRACES, 'stock.py');
    const launcher = ['sh', '-c', 'sleep 0.5; exec "$@"', 'sh', '/usr/bin/python3', script];
    const { status, stderr } = await check(readFileSync(`${script}.trace`), [], launcher);
    assert.equal(status, 0, stderr);
  });

  await t.test('reads wide strings, and does not cut one at a NUL', async () => {
    const source = join(directory, 'texts.cpp');
    const body = 'std::string cut("a\\0b", 3); std::wstring wide = L"naïve";';
    writeFileSync(source, `#include <string>\nint main() { ${body}\nreturn 0; }`);
    const trace = `BREAK 3 KILL main
      OPEN_SCOPE
        MEMBER exact std::wstring wide naïve
        MEMBER exact std::string cut a`;
    const { stderr } = await check(trace, [], [await buildNative(t, source)]);
    assert.deepEqual(stderr.trimEnd().split('\n'), [
      'wick: a.trace:4: cut: expected a, found "a\\u0000b"',
      'wick: a.trace fails: 0 of 1 stop and 1 of 2 members hold',
    ]);
  });

  await t.test('exits with 2, and says why, if it cannot check', async () => {
    const stripped = await buildNative(t, join(TRACES, 'values.c'), ['-s']);
    for (const [result, reason] of [
      [await check('\nBREAK 1 GO f', [], ['touch', 'ran']), /^wick: a.trace:2: 'GO' is no action/],
      [await check('', ['--source', 'no.c']), /cannot find the source file no.c/],
      [await check('', [], [stripped]), /build native code with -g/],
      [await check('', [], [program], { env: { PATH: directory } }), /install the package gdb/],
      [await runWick(['trace', 'check', '--', program]), /needs a trace before its --/],
      [await runWick(['trace', 'record', '--', program]), /needs a --break LINE/],
      [await runWick(['trace']), /needs `check` or `record`/],
    ]) {
      assert.match(result.stderr, reason);
      assert.equal(result.status, 2);
    }
    assert.ok(!existsSync(join(directory, 'ran')));
  });

  await t.test('records values, and leaves out addresses', async () => {
    const words = ['trace', 'record', '--break', 26, '-o', '-', '--', program];
    const { stdout } = await runWickOk(words);
    assert.match(stdout, /^BREAK 30 CONTINUE "area"\n/);
    assert.match(stdout, /MEMBER float64 "double" "scale" "0.5"\n/);
    assert.match(stdout, /MEMBER structured "struct box \*" "box"\n +MEMBER int "int" "width" "6"/);
    assert.match(stdout, /^STOP 48 CONTINUE "main"$/m);
    assert.doesNotMatch(stdout, /0x[1-9a-f]/);
  });
});
