// The traces of GraalVM's Sulong debugger tests.
import assert from 'node:assert/strict';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { runWick, tempDir } from '../e2e/support/processes.mjs';

const FOLDER = join(process.env.WICK_CORPUS ?? '', 'sulong-traces');
const skip = !existsSync(FOLDER) && `there is no ${FOLDER}; CORPUS names the folder that holds it`;

test("all of Sulong's traces parse", { skip }, async (t) => {
  const traces = readdirSync(FOLDER).filter((name) => name.endsWith('.txt'));
  assert.ok(traces.length > 0);
  const missing = join(tempDir(t), 'missing');
  for (const trace of traces) {
    // A program is started only for a trace that has parsed.
    const { stderr } = await runWick(['trace', 'check', join(FOLDER, trace), '--', missing]);
    assert.match(stderr, /^wick: cannot run \S+missing/, trace);
  }
});
