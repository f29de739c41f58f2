import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { ROOT, run, tempDir, until, WICK, wickJson } from './support/processes.mjs';
import { defaultPython } from './support/pythons.mjs';

test('the demo writes a report of the example job, says where, and ends the job', async (t) => {
  const file = join(tempDir(t), 'demo.html');
  const { status, stdout, stderr } = await run(join(ROOT, 'tests/demo.sh'), [WICK, file, 2], {
    env: { PYTHON: defaultPython().path },
  });
  assert.equal(status, 0, stderr);
  assert.ok(stdout.endsWith(`${file}\n`), stdout);

  const { threads, functions } = await wickJson(['report', file, '--json', '--clock', 'wall']);
  for (const name of ['MainThread', 'receiver', 'worker-1', 'worker-3', 'archiver', 'metrics']) {
    assert.ok(
      threads.some((thread) => thread.name === name),
      name,
    );
  }
  assert.ok(functions.some(({ name }) => name === 'Catalogue.find'));
  // A process that has ended has no executable, even if nobody has reaped it yet.
  await until(() => !existsSync(`/proc/${threads[0].pid}/exe`));
});
