// Type collection beside real coverage.py.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { run, runWickOk, tempDir } from './support/processes.mjs';

// Debian's python3-coverage is for this interpreter alone.
const PYTHON = '/usr/bin/python3';

// It runs for a CPU time, since that is what spaces the rounds of sampled collection.
const JOB = `import sys, threading, time
seconds = float(sys.argv[1])
def sign(n):
    if n < 0:
        return "never"
    return n
def work():
    end = time.process_time() + seconds
    while time.process_time() < end:
        sign(1)
thread = threading.Thread(target=work)
thread.start()
work()
thread.join()
`;

async function measure(t, seconds, launch) {
  const cwd = tempDir(t);
  writeFileSync(join(cwd, 'job.py'), JOB);
  const args = ['-m', 'coverage', 'run', '--branch', 'job.py', seconds];
  const { status, stderr } = await launch(args, cwd);
  assert.equal(status, 0, stderr);
  assert.doesNotMatch(stderr, /CoverageWarning/);
  await run(PYTHON, ['-m', 'coverage', 'json'], { cwd });
  return { cwd, covered: JSON.parse(readFileSync(join(cwd, 'coverage.json'))).files['job.py'] };
}

test('coverage.py reports the same while types are collected', async (t) => {
  const alone = await measure(t, '0.2', (args, cwd) => run(PYTHON, args, { cwd }));
  assert.deepEqual(alone.covered.missing_lines, [5]);
  for (const [option, seconds] of Object.entries({ '--types': '1.5', '--types=all': '0.2' })) {
    const { cwd, covered } = await measure(t, seconds, (args, cwd) =>
      runWickOk(['record', option, '-o', 'job.wick', '--', PYTHON, ...args], { cwd }),
    );
    assert.deepEqual(covered, alone.covered);
    const { stdout } = await runWickOk(['types', 'job.wick'], { cwd });
    assert.match(stdout, /^def sign\(n: int\) -> int /m);
  }
});
