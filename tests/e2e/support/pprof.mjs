// Reads profiles with Go's own pprof.
import assert from 'node:assert/strict';
import { run, tempDir } from './processes.mjs';
import { findProgram } from './programs.mjs';

/** Test options that skip without Go. */
export const WITH_GO = { skip: !findProgram('go') && 'go is not installed' };

/** Runs `go tool pprof`, which keeps a copy of what it fetches in a directory of the test's. */
export function runPprof(t, args) {
  const env = { PPROF_TMPDIR: tempDir(t), no_proxy: '*' };
  return run('go', ['tool', 'pprof', ...args], { env });
}

/**
 * Gives {text, samples} for a path or URL. A sample is {values, labels, stack}, and its stack lists
 * "name file:line" from the outermost call.
 */
export async function readPprof(t, source) {
  const { status, stdout: text, stderr } = await runPprof(t, ['-raw', source]);
  assert.equal(status, 0, stderr);
  assert.doesNotMatch(stderr, /symboliz|fail/i);
  const [, sampleText, locationText] = text.split(/^(?:Samples:|Locations|Mappings)$/m);
  const locations = new Map();
  for (const [, id, place] of locationText.matchAll(/^ *(\d+): 0x0 M=1 (.*?)(?::0)? s=\d+/gm)) {
    locations.set(id, place.trim());
  }
  const samples = [...sampleText.matchAll(/^([ \d]+): ([ \d]*)\n +(.*)/gm)].map((match) => ({
    values: match[1].match(/\d+/g).map(Number),
    stack: (match[2].match(/\d+/g) ?? []).map((id) => locations.get(id)).reverse(),
    labels: Object.fromEntries([...match[3].matchAll(/(\w+):\[(.*?)\]/g)].map((m) => m.slice(1))),
  }));
  return { text, samples };
}
