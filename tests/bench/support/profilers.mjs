// Runs Wick and its peers the same way and reads their output into one shape:
//
//   stacks      [{functions, weight}], outermost function first
//   samples     one for each thread in each tick
//   ticks       where the profiler counts them
//   dropped     the samples that the profiler says it could not read
//   cpuSeconds, peakRssBytes     of the profiler's whole process
//
// or {failure}, for a peer that is absent or cannot read the target. A profiler's `dump` prints
// every stack once, and gives {cpuSeconds, wallSeconds, peakRssBytes} or {failure}.
import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { run, runWickOk, scoped, tempDir, WICK, wickJson } from '../../e2e/support/processes.mjs';
import { CACHE, findProgram } from '../../e2e/support/programs.mjs';
import { pythonOfVersion } from '../../e2e/support/pythons.mjs';
import { CORES, pinnedTo, RATE_HZ } from './machine.mjs';

/** A program built from tests/bench/support/NAME.c. */
export function benchProgram(name) {
  return join(dirname(WICK), 'tests/bench/support', name);
}

/** Runs a command on `cores` for about `seconds`, and adds what it used to the result. */
export async function runMeasured(command, seconds, cores = [CORES.profiler]) {
  const [taskset, ...args] = [...pinnedTo(...cores), benchProgram('usage'), ...command];
  const result = await run(taskset, args, { timeoutMs: (seconds + 60) * 1000 });
  const usage = result.stderr.match(/^usage: (\d+) us, (\d+) KiB, in (\d+) us$/m);
  if (!usage) throw new Error(`${command.join(' ')}: ${result.stderr}`);
  const [, cpuUs, peakKiB, wallUs] = usage;
  const [cpuSeconds, wallSeconds] = [cpuUs / 1e6, wallUs / 1e6];
  return { ...result, cpuSeconds, wallSeconds, peakRssBytes: peakKiB * 1024 };
}

const UNREAD = { failure: 'read no stack from this target' };

// Every workload is a script, whose outermost frame any dump of it names.
async function measureDump(command) {
  const result = await runMeasured(command, 1);
  return result.stdout.includes('<module>') ? result : UNREAD;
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
export function recordWithWick(subject, { seconds, cores, rateHz = RATE_HZ }) {
  return scoped(async (t) => {
    const directory = tempDir(t);
    const [file, folded] = ['out.wick', 'out.folded'].map((name) => join(directory, name));
    const command = [WICK, 'record', '-r', rateHz, '-o', file, ...subject];
    const result = await runMeasured(command, seconds, cores);
    if (result.status !== 0) throw new Error(`${command.join(' ')}: ${result.stderr}`);
    const report = await wickJson(['report', file, '--json']);
    await runWickOk(['convert', file, '-o', folded]);
    const { ticks, samples, dropped } = report;
    const stacks = readFolded(folded, afterThread);
    return { ...result, report, ticks, samples, dropped, stacks };
  });
}

export const wick = {
  name: 'Wick',
  record: (pid, options) => recordWithWick(['-p', pid, '-d', options.seconds], options),
  dump: (pid) => measureDump([WICK, 'dump', pid]),
};

function findPeer(program) {
  return [join(CACHE, program, 'bin', program)].find(existsSync) ?? findProgram(program);
}

/** A peer without `endsItself` is interrupted when its time is up. */
function peer({ name, find, args, dumpArgs, endsItself, counts, functionsOf }) {
  /** Without `stacks`, the peer may write its cheapest format. */
  async function record(t, pid, { seconds, cores, stacks = true, rateHz = RATE_HZ }) {
    const file = join(tempDir(t), 'out');
    // When py-spy falls behind, it runs past its own --duration until it has every sample.
    const limit = endsItself ? [] : ['timeout', '--signal=INT', '--kill-after=30', seconds];
    const command = [...limit, find(), ...args({ pid, file, stacks, rateHz, seconds })];
    const result = await runMeasured(command, seconds, cores);
    const found = counts(stripVTControlCharacters(result.stdout + result.stderr));
    if (!(found?.samples > found?.dropped)) return UNREAD;
    return { ...result, ...found, stacks: stacks ? readFolded(file, functionsOf) : undefined };
  }
  const ifInstalled = (action) => (find() ? action() : { failure: 'not installed' });
  return {
    name,
    record: (pid, options) => ifInstalled(() => scoped((t) => record(t, pid, options))),
    dump: dumpArgs && ((pid) => ifInstalled(() => measureDump([find(), ...dumpArgs(pid)]))),
  };
}

function pySpyWith(name, flags) {
  return peer({
    name,
    find: () => findPeer('py-spy'),
    args: ({ pid, file, rateHz }) => [
      ...['record', '-p', pid, '-r', rateHz, '--idle', '--threads'],
      ...['-f', 'raw', '-o', file, ...flags],
    ],
    dumpArgs: (pid) => ['dump', '-p', pid, ...flags],
    counts(text) {
      const [, read, dropped] = text.match(/Samples: (\d+) Errors: (\d+)/)?.map(Number) ?? [];
      return { samples: read + dropped, dropped };
    },
    functionsOf: afterThread,
  });
}

export const pySpy = pySpyWith('py-spy (stops it)', []);
export const pySpyNonblocking = pySpyWith('py-spy nonblocking', ['--nonblocking']);

const austin = peer({
  name: 'Austin',
  find: () => findPeer('austin'),
  args: ({ pid, file, stacks, rateHz }) => [
    ...['-p', pid, '-i', 1e6 / rateHz, '-o', file],
    ...(stacks ? [] : ['-b']),
  ],
  dumpArgs: (pid) => ['-w', pid],
  counts(text) {
    const [, dropped, samples] = text.match(/Error rate : (\d+)\/(\d+)/)?.map(Number) ?? [];
    return { samples, dropped };
  },
  // A line is process;thread;file:function:line;...
  functionsOf: (fields) => fields.slice(2).map((frame) => frame.split(':').at(-2)),
});

// It reads only its own version.
const SAMPLER_VERSION = '3.15';
const SAMPLER_MODULE = ['-m', 'profiling.sampling'];

const sampler = peer({
  name: `${SAMPLER_VERSION} sampler`,
  find: () => pythonOfVersion(SAMPLER_VERSION)?.path,
  args: ({ pid, file, stacks, rateHz, seconds }) => [
    ...[...SAMPLER_MODULE, 'attach', '-a', '-r', rateHz, '-d', Math.ceil(seconds)],
    ...[stacks ? '--collapsed' : '--binary', '-o', file, pid],
  ],
  dumpArgs: (pid) => [...SAMPLER_MODULE, 'dump', '-a', pid],
  endsItself: true,
  counts(text) {
    const [, count] = text.match(/Captured ([\d,]+) samples/) ?? [];
    const ticks = Number(count?.replaceAll(',', ''));
    const droppedShare = text.match(/Error rate: ([\d.]+)/)?.[1] / 100;
    return { ticks, samples: ticks, dropped: Math.round(ticks * droppedShare) };
  },
  // A line is thread;file:function:line;...
  functionsOf: (fields) => fields.slice(1).map((frame) => frame.split(':').at(-2)),
});

/** It sees the C frames of the threads that are on a core, and so is no peer for Python stacks. */
export const perf = peer({
  name: 'perf (C frames)',
  find: () => findProgram('perf'),
  args: ({ pid, file, rateHz }) => [
    ...['record', '--call-graph', 'dwarf', '-F', rateHz],
    ...['-N', '-o', file, '-p', pid],
  ],
  counts(text) {
    const ticks = Number(text.match(/\((\d+) samples\)/)?.[1]);
    return { ticks, samples: ticks, dropped: 0 };
  },
});

export const PEERS = [austin, pySpyNonblocking, pySpy];

export function peersFor(python) {
  return python.version === SAMPLER_VERSION ? [sampler, ...PEERS] : PEERS;
}

export function peerVersions() {
  const describe = async (program) => {
    const path = findPeer(program);
    return path ? (await run(path, ['--version'])).stdout.trim() : `${program} is not installed`;
  };
  return Promise.all(['py-spy', 'austin', 'perf'].map(describe));
}
