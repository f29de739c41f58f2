// Runs test files side by side, and ends with the failures and one line that counts them all.
//
//   run.mjs FILE...     a *.mjs file goes to node:test; any other is a CUnit program
import { existsSync, readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Child } from './e2e/support/child.mjs';
import { scoped, tempDir } from './e2e/support/cleanup.mjs';

const FILE_TIMEOUT_MS = 600_000;
// Tests spend much of their time waiting for a job, so one more than the cores keeps them busy.
const JOBS = Number(process.env.JOBS) || Math.min(availableParallelism() + 1, 8);
const COUNTER = fileURLToPath(new URL('e2e/support/count-reporter.mjs', import.meta.url));
// CUnit's columns: total, ran, passed, failed, inactive.
const CUNIT_SUMMARY = /^ +tests +\d+ +\d+ +(\d+) +(\d+) +(\d+)$/m;
const REASON_LINES = 12;
const REASON_WIDTH = 200;
const BROKEN = { passed: 0, failed: 1, skipped: 0 };

function summary({ passed, failed, skipped }) {
  return `${passed} passed, ${failed} failed, ${skipped} skipped`;
}

/** Gives {succeeded, output}. A crash, a hang or a sanitizer's report is no success. */
async function execute(command, args, env) {
  const child = new Child(command, args, { env, stdio: ['ignore', 'pipe', 'pipe'] });
  try {
    const { status, signal, stdout, stderr } = await child.wait({ timeoutMs: FILE_TIMEOUT_MS });
    return { succeeded: status === 0, output: `${stdout}${stderr}${signal ?? ''}` };
  } catch (error) {
    child.killGroup();
    return { succeeded: false, output: `${child.stdout}${error.message}` };
  }
}

async function runUnitProgram(path) {
  // A failed precondition in GLib is otherwise only a message.
  const result = await execute(path, [], { G_DEBUG: 'fatal-criticals' });
  const [passed, failed, skipped] = result.output.match(CUNIT_SUMMARY)?.slice(1).map(Number) ?? [];
  const counts = passed === undefined ? BROKEN : { passed, failed, skipped };
  return { ...result, counts, skips: result.output.match(/^\w+ skipped: .*/gm) };
}

async function runNodeTests(t, path) {
  const countsPath = join(tempDir(t), 'counts.json');
  const result = await execute(process.execPath, [
    '--enable-source-maps',
    '--test',
    ...['--test-reporter=spec', '--test-reporter-destination=stdout'],
    ...[`--test-reporter=${COUNTER}`, `--test-reporter-destination=${countsPath}`],
    path,
  ]);
  const text = existsSync(countsPath) && readFileSync(countsPath, 'utf8');
  const counts = text ? JSON.parse(text) : BROKEN;
  return { ...result, counts, skips: result.output.match(/^.*ms\) # .*/gm) };
}

/** A few short lines on why a file failed. node:test lists its failures last. */
function reason(output) {
  const [, failures] = output.split('failing tests:');
  const lines = (failures ?? output).split('\n').filter((line) => line.trim());
  const chosen = failures ? lines.slice(0, REASON_LINES) : lines.slice(-REASON_LINES);
  return chosen.map((line) => `    ${line.slice(0, REASON_WIDTH)}\n`).join('');
}

/** Prints a line for the file, with its skips, and all its output if it failed. */
async function runFile(path) {
  const started = performance.now();
  const isScript = path.endsWith('.mjs');
  const result = await (isScript ? scoped((t) => runNodeTests(t, path)) : runUnitProgram(path));
  const counts = { ...result.counts };
  counts.failed = Math.max(counts.failed, result.succeeded ? 0 : 1);
  const seconds = ((performance.now() - started) / 1000).toFixed(1);
  console.log(`${counts.failed ? '✖' : '✔'} ${path}: ${summary(counts)} in ${seconds} s`);
  if (counts.failed) console.log(result.output);
  else for (const skip of result.skips ?? []) console.log(`    ${skip.trim()}`);
  return { counts, reminder: counts.failed ? `✖ ${path}\n${reason(result.output)}` : '' };
}

const files = process.argv.slice(2);
if (files.length === 0) {
  console.error('No test file was chosen. ONLY takes a part of a file name, such as ONLY=stream.');
  process.exit(2);
}
// Long scripts start first, so that none is left to run alone at the end.
function weight(file) {
  const text = file.endsWith('.mjs') ? readFileSync(file, 'utf8') : '';
  return text.length * (/launchBrowser|VERSIONS|JAVAS/.test(text) ? 10 : 1);
}
const queue = files.sort((a, b) => weight(b) - weight(a));
const total = { passed: 0, failed: 0, skipped: 0 };
let reminders = '';
async function work() {
  for (let file = queue.shift(); file; file = queue.shift()) {
    const { counts, reminder } = await runFile(file);
    reminders += reminder;
    for (const outcome of Object.keys(total)) total[outcome] += counts[outcome];
  }
}
await Promise.all(Array.from({ length: JOBS }, work));
console.log(`${reminders}${summary(total)}`);
process.exitCode = total.failed === 0 ? 0 : 1;
