// The debuggers' own suite: tests/traces/PROGRAM.trace, or PROGRAM.NAME.trace, is for PROGRAM.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { extname, join } from 'node:path';
import { test } from 'node:test';
import { runWickOk, tempDir } from './support/processes.mjs';
import { COMMANDS, TRACES } from './support/traces.mjs';

const FILES = readdirSync(TRACES).sort();

for (const program of FILES.filter((name) => extname(name) in COMMANDS)) {
  const traces = FILES.filter((name) => name.startsWith(`${program}.`) && name.endsWith('.trace'));
  if (traces.length === 0) continue;

  test(`${program} does as its traces say, and as one that is recorded from it`, async (t) => {
    const commands = await COMMANDS[extname(program)](t, join(TRACES, program));
    if (commands.length === 0) return t.skip('no runtime for it is installed');
    for (const command of commands) {
      for (const trace of traces) {
        const { stderr } = await runWickOk([
          'trace',
          'check',
          join(TRACES, trace),
          '--',
          ...command,
        ]);
        assert.match(stderr, /passes: (\d+) of \1 stops? and (\d+) of \2 members? hold/);
      }
    }

    const lines = readFileSync(join(TRACES, traces[0]), 'utf8').matchAll(/^\s*BREAK (\d+)/gm);
    const breaks = [...lines].flatMap(([, line]) => ['--break', line]);
    if (breaks.length === 0) return;
    const recorded = join(tempDir(t), 'recorded.trace');
    await runWickOk(['trace', 'record', ...breaks, '-o', recorded, '--', ...commands.at(-1)]);
    await runWickOk(['trace', 'check', recorded, '--', ...commands.at(-1)]);
  });
}
