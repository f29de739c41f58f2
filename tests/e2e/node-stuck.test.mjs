// Jobs that are already in trouble when Wick comes.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { NODES } from './support/nodes.mjs';
import { runWick, start, startWick, tempDir, until } from './support/processes.mjs';

// The write runs once early on, so that saying "ready" does not undo the loop's optimisation.
const ENDLESS_LOOP = `function stuck() {
  for (let i = 0, x = 0; ; i++) {
    x = (x * 31 + i) | 0;
    if (i === 1 || i === 3e8) require('fs').writeSync(1, i === 1 ? '' : 'ready\\n');
    if (i > 1e9) i = 3e8 + 1;
  }
}
function caller() { stuck(); }
caller();`;

function record(t, job, ...options) {
  const file = join(tempDir(t), 'job.wick');
  return Object.assign(startWick(t, ['record', '-p', job.pid, '-o', file, ...options]), { file });
}

for (const { name, path, skip } of NODES) {
  // The newest also collects types, whose breakpoints must not stay in a function that never ends.
  test(`${name}: a loop that was optimised before the attach has its time`, { skip }, async (t) => {
    const script = join(tempDir(t), 'stuck.js');
    writeFileSync(script, ENDLESS_LOOP);
    const job = start(t, path, [script]);
    await job.waitFor('stdout', /ready/);
    const { file } = record(t, job, ...(path === process.execPath ? [] : ['--types']));
    await until(async () => {
      const { status, stdout } = await runWick(['report', '--json', file]);
      return status === 0 && JSON.parse(stdout).functions[0]?.name === 'stuck';
    });
  });

  test(`${name}: a job with little address space is left alive`, { skip }, async (t) => {
    const script = 'console.log("ready"); process.stdin.resume()';
    const job = start(t, 'sh', ['-c', 'ulimit -v 2000000; exec "$0" -e "$1"', path, script]);
    await job.waitFor('stdout', /ready/);
    await record(t, job).waitFor('stderr', /ulimit -v/);
    job.process.stdin.end();
    assert.equal((await job.wait()).status, 0);
  });
}
