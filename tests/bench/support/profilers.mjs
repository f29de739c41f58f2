// Runs Wick and its peers the same way and reads their output into one shape:
//
//   stacks      [{functions, weight}], outermost function first
//   samples     one for each thread in each tick
//   dropped     the samples that the profiler says it could not read
//   cpuSeconds, peakRssBytes     of the profiler's whole process
//
// or {failure}, for a peer that is absent or cannot read the target.
import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { run, runWickOk, scoped, tempDir, WICK, wickJson } from '../../e2e/support/processes.mjs';
import { CACHE, findProgram } from '../../e2e/support/programs.mjs';
import { CORES, pinnedTo, RATE_HZ } from './machine.mjs';

/** A program built from tests/bench/support/NAME.c. */
export function benchProgram(name) {
  return join(dirname(WICK), 'tests/bench/support', name);
}

/** Runs a command on `cores` for about `seconds`, and adds what it used to the result. */
export async function runMeasured(command, seconds, cores = [CORES.profiler]) {
  const [taskset, ...args] = [...pinnedTo(...cores), benchProgram('usage'), ...command];
  const result = await run(taskset, args, { timeoutMs: (seconds + 60) * 1000 });
  const usage = result.stderr.match(/^usage: (\d+) us, (\d+) KiB$/m);
  if (!usage) throw new Error(`${command.join(' ')}: ${result.stderr}`);
  return { ...result, cpuSeconds: usage[1] / 1e6, peakRssBytes: usage[2] * 1024 };
}

/** Reads folded stacks. `functionsOf` turns a line's fields into function names. */
function readFolded(path, functionsOf) {
  return [...readFileSync(path, 'utf8').matchAll(/^(?!#)(.*) (\d+)$/gm)].map(
    ([, line, weight]) => ({
      functions: functionsOf(line.split(';')),
      weight: Number(weight),
    }),
  );
}

const afterThread = (fields) => fields.slice(1).map((frame) => frame.replace(/ \([^(]*\)$/, ''));

/** Runs `wick record` on `subject`, such as ['-p', pid]. The result also has `report` and `stdout`. */
export function recordWithWick(subject, { seconds, cores }) {
  return scoped(async (t) => {
    const directory = tempDir(t);
    const [file, folded] = ['out.wick', 'out.folded'].map((name) => join(directory, name));
    const command = [WICK, 'record', '-r', RATE_HZ, '-o', file, ...subject];
    const result = await runMeasured(command, seconds, cores);
    if (result.status !== 0) throw new Error(`${command.join(' ')}: ${result.stderr}`);
    const report = await wickJson(['report', file, '--json']);
    await runWickOk(['convert', file, '-o', folded]);
    const { samples, dropped } = report;
    return { ...result, report, samples, dropped, stacks: readFolded(folded, afterThread) };
  });
}

export const wick = {
  name: 'Wick',
  record: (pid, options) => recordWithWick(['-p', pid, '-d', options.seconds], options),
};

function findPeer(program) {
  return [join(CACHE, program, 'bin', program)].find(existsSync) ?? findProgram(program);
}

function peer({ name, program, args, counts, functionsOf }) {
  /** Without `stacks`, the peer may write its cheapest format. */
  async function record(t, pid, { seconds, cores, stacks = true }) {
    const path = findPeer(program);
    if (!path) return { failure: 'not installed' };
    const file = join(tempDir(t), 'out');
    // When py-spy falls behind, it runs past its own --duration until it has every sample.
    const limit = ['timeout', '--signal=INT', '--kill-after=30', seconds];
    const result = await runMeasured([...limit, path, ...args(pid, file, stacks)], seconds, cores);
    const found = counts(stripVTControlCharacters(result.stdout + result.stderr));
    if (!(found?.samples > found?.dropped)) return { failure: 'read no stack from this target' };
    return { ...result, ...found, stacks: stacks ? readFolded(file, functionsOf) : undefined };
  }
  return { name, record: (pid, options) => scoped((t) => record(t, pid, options)) };
}

function pySpyWith(name, flags) {
  return peer({
    name,
    program: 'py-spy',
    args: (pid, file) => [
      ...['record', '-p', pid, '-r', RATE_HZ, '--idle', '--threads'],
      ...['-f', 'raw', '-o', file, ...flags],
    ],
    counts(text) {
      const [, read, dropped] = text.match(/Samples: (\d+) Errors: (\d+)/)?.map(Number) ?? [];
      return { samples: read + dropped, dropped };
    },
    functionsOf: afterThread,
  });
}

export const pySpy = pySpyWith('py-spy (stops it)', []);
export const pySpyNonblocking = pySpyWith('py-spy nonblocking', ['--nonblocking']);

export const austin = peer({
  name: 'Austin',
  program: 'austin',
  args: (pid, file, stacks) => [
    '-p',
    pid,
    '-i',
    1e6 / RATE_HZ,
    '-o',
    file,
    ...(stacks ? [] : ['-b']),
  ],
  counts(text) {
    const [, dropped, samples] = text.match(/Error rate : (\d+)\/(\d+)/)?.map(Number) ?? [];
    return { samples, dropped };
  },
  // A line is process;thread;file:function:line;...
  functionsOf: (fields) => fields.slice(2).map((frame) => frame.split(':').at(-2)),
});

export const PEERS = [austin, pySpyNonblocking, pySpy];

export function peerVersions() {
  const describe = async (program) => {
    const path = findPeer(program);
    return path ? (await run(path, ['--version'])).stdout.trim() : `${program} is not installed`;
  };
  return Promise.all(['py-spy', 'austin'].map(describe));
}
