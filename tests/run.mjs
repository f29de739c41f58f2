// Runs test files and ends with one line that counts them all.
//
//   run.mjs FILE...     a *.mjs file goes to node:test; any other is a CUnit program
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { scoped, tempDir } from './e2e/support/cleanup.mjs';

const UNIT_TIMEOUT_MS = 300_000;
const COUNTER = fileURLToPath(new URL('e2e/support/count-reporter.mjs', import.meta.url));
// CUnit's columns: total, ran, passed, failed, inactive.
const CUNIT_SUMMARY = /^ +tests +\d+ +\d+ +(\d+) +(\d+) +(\d+)$/m;
const NOTHING = { passed: 0, failed: 0, skipped: 0 };

/** A crash, or a leak found at exit, is a failure even when every test that reported passed. */
function withStatus(counts, status) {
  return { ...counts, failed: Math.max(counts.failed, status === 0 ? 0 : 1) };
}

function summary({ passed, failed, skipped }) {
  return `${passed} passed, ${failed} failed, ${skipped} skipped`;
}

function runUnitProgram(path) {
  const { status, signal, error, stdout, stderr } = spawnSync(path, {
    encoding: 'utf8',
    timeout: UNIT_TIMEOUT_MS,
    killSignal: 'SIGKILL',
    // A failed precondition in GLib is otherwise only a message.
    env: { ...process.env, G_DEBUG: 'fatal-criticals' },
  });
  const [passed, failed, skipped] = stdout?.match(CUNIT_SUMMARY)?.slice(1).map(Number) ?? [0, 1, 0];
  const counts = withStatus({ passed, failed, skipped }, status);
  if (counts.failed === 0) {
    console.log(`✔ ${path} (${passed} tests)`);
    for (const [reason] of stdout.matchAll(/^\w+ skipped: .*/gm)) console.log(`  ${reason}`);
  } else {
    console.log(`✖ ${path}: ${error?.message ?? signal ?? `exit status ${status}`}`);
    console.log(stdout ?? '', stderr ?? '');
  }
  return counts;
}

function runNodeTests(t, files) {
  const countsPath = join(tempDir(t), 'counts.json');
  const { status } = spawnSync(
    process.execPath,
    [
      '--enable-source-maps',
      '--test',
      ...['--test-reporter=spec', '--test-reporter-destination=stdout'],
      ...[`--test-reporter=${COUNTER}`, `--test-reporter-destination=${countsPath}`],
      ...files,
    ],
    { stdio: ['ignore', 'inherit', 'inherit'] },
  );
  const text = existsSync(countsPath) && readFileSync(countsPath, 'utf8');
  return text ? withStatus(JSON.parse(text), status) : { ...NOTHING, failed: 1 };
}

const files = process.argv.slice(2);
if (files.length === 0) {
  console.error('No test file was chosen. ONLY takes a part of a file name, such as ONLY=stream.');
  process.exit(2);
}
const scripts = files.filter((file) => file.endsWith('.mjs'));
const results = files.filter((file) => !scripts.includes(file)).map(runUnitProgram);
if (scripts.length > 0) results.push(await scoped((t) => runNodeTests(t, scripts)));

const total = { ...NOTHING };
for (const counts of results) {
  for (const outcome of Object.keys(total)) total[outcome] += counts[outcome];
}
console.log(summary(total));
process.exitCode = total.failed === 0 ? 0 : 1;
