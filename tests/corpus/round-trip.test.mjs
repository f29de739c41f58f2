// Every file of the corpus goes through every writer, and keeps its total and its stacks.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { report } from '../e2e/support/cli.mjs';
import { runWickOk, tempDir } from '../e2e/support/processes.mjs';
import { stacksOf } from '../e2e/support/stacks.mjs';
import { corpusFile, corpusProfiles, skip } from './corpus.mjs';

const READ_BACK = [
  'wick',
  'html',
  'trace.json',
  'cpuprofile',
  'folded',
  'speedscope.json',
  'pb.gz',
];

/** Two formats have no threads, so each thread's name becomes a frame. */
function addsFrame(extension, threads) {
  return extension === 'folded' || (extension === 'cpuprofile' && threads.length > 1);
}

function sum(weights) {
  return [...weights.values()].reduce((total, weight) => total + weight, 0);
}

/** Nanoseconds round in a format that has microseconds, by under one for each of the `spans`. */
function assertSameStacks(actual, expected, spans, message) {
  if (!spans) return assert.deepEqual(actual, expected, message);
  assert.ok(Math.abs(sum(actual) - sum(expected)) <= 1e-4 * sum(expected), message);
  const errors = [...new Set([...actual.keys(), ...expected.keys()])].map((stack) =>
    Math.abs((actual.get(stack) ?? 0) - (expected.get(stack) ?? 0)),
  );
  assert.ok(sum(errors) < spans / 2, `${message}: off by ${sum(errors)} us in all`);
}

test('round trips', { skip }, async (t) => {
  for (const name of corpusProfiles()) {
    await t.test(name, async (subtest) => {
      const [file, folder] = [corpusFile(name), tempDir(subtest)];
      const outputs = [...READ_BACK, 'svg'].flatMap((each) => ['-o', join(folder, `out.${each}`)]);
      await runWickOk(['convert', file, '--clock', 'wall', ...outputs]);
      const original = await report([file]);
      const expected = await stacksOf(file);
      const inNanoseconds = /\.db$|linux-perf/.test(name);
      const spans = inNanoseconds ? original.samples + 2 * (original.calls ?? 0) : 0;
      for (const extension of READ_BACK) {
        const copy = join(folder, `out.${extension}`);
        const isWhole = ['wick', 'html'].includes(extension);
        const actual = await stacksOf(copy, { skip: 1 + addsFrame(extension, original.threads) });
        assertSameStacks(actual, expected, isWhole ? 0 : spans, extension);
        if (isWhole) assert.deepEqual(await report([copy]), original, extension);
      }
      const svg = readFileSync(join(folder, 'out.svg'), 'utf8');
      assert.ok(svg.includes(original.functions[0].name), 'the SVG has the hottest function');
    });
  }
});
