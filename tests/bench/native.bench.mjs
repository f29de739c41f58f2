// Native and mixed stacks beside `perf record --call-graph dwarf`: are they right, and at what cost?
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { compile, ORDINARY, openDir, publicWick } from '../e2e/support/native.mjs';
import { run, scoped, WICK, wickJson, workloadPath } from '../e2e/support/processes.mjs';
import { findProgram } from '../e2e/support/programs.mjs';
import { defaultPython } from '../e2e/support/pythons.mjs';
import { stacksOf, weightOf } from '../e2e/support/sampling.mjs';
import { CORES, pinnedTo, QUICK, RATE_HZ } from './support/machine.mjs';
import { startNative } from './support/native.mjs';
import { runMeasured } from './support/profilers.mjs';
import { exactly, shareWithInterval } from './support/statistics.mjs';
import { atLeast, atMost, percent, signed, Table, within } from './support/table.mjs';

const SECONDS = QUICK ? 1 : 10;
const PERF = findProgram('perf');
const NO_PERF = !PERF && 'perf is not installed';
const BOTH_CORES = [CORES.target, CORES.profiler];

const has = (pattern) => (frames) => frames.some((frame) => pattern.test(frame));

/** The share of the weight in matching stacks, as an estimate from `count` samples. */
function shareOf({ stacks, count }, matches) {
  return shareWithInterval(weightOf(stacks, matches) / weightOf(stacks), count);
}

async function measured(command, cores) {
  const result = await runMeasured(command, 4 * SECONDS, cores);
  if (result.status !== 0) throw new Error(`${command.join(' ')}: ${result.stderr}`);
  return result;
}

/** `subject` is ['-p', pid, ...] or ['--', ...command]. */
async function withWick(t, subject, { wick = [WICK], cores, extension = 'wick' } = {}) {
  const directory = openDir(t);
  const file = join(directory, 'a.wick');
  const report = extension === 'wick' ? [] : ['-o', join(directory, `a.${extension}`)];
  const result = await measured([...wick, 'record', '-o', file, ...report, ...subject], cores);
  const stacks = await stacksOf(file);
  const count = (weightOf(stacks) * RATE_HZ) / 1e6;
  return { ...result, file, stacks, count, bytes: statSync(file).size };
}

async function withPerf(t, subject, cores) {
  const file = join(openDir(t), 'perf.data');
  const flags = ['--call-graph', 'dwarf', '-F', RATE_HZ, '-N', '-o', file];
  const record = await measured([PERF, 'record', ...flags, ...subject], cores);
  const script = await measured([PERF, 'script', '-i', file, '-F', 'comm,ip,sym'], cores);
  const stacks = script.stdout
    .split('\n\n')
    .map((sample) => [...sample.matchAll(/^\s+[0-9a-f]+ (.*)$/gm)].map(([, name]) => name))
    .filter((frames) => frames.length)
    .map((frames) => ({ frames: frames.reverse(), weight: 1 }));
  const cpuSeconds = record.cpuSeconds + script.cpuSeconds;
  return { stacks, count: stacks.length, cpuSeconds, bytes: statSync(file).size };
}

const truthOf = ({ stdout }) => JSON.parse(stdout.trimEnd().split('\n').at(-1));

function judgeShare(table, what, ours, theirs, truth, points) {
  const error = (share) => `${signed(100 * (share.value - truth), 1)} points`;
  table.judged([what, error(ours), theirs ? error(theirs) : ''], {
    target: `within ${points} points`,
    verdict: within(ours, truth - points / 100, truth + points / 100),
  });
}

function judgeRoots(table, what, ours, theirs, root) {
  const [share, peer] = [ours, theirs].map((profile) => profile && shareOf(profile, has(root)));
  table.judged([what, percent(share.value, 2), peer ? percent(peer.value, 2) : ''], {
    target: 'at least 99.5%',
    verdict: atLeast(share, 0.995),
  });
}

function judgeRatio(table, what, ours, theirs, format, most) {
  table.judged([what, format(ours), theirs ? format(theirs) : ''], {
    target: `at most ${most.toFixed(2)} of perf's`,
    verdict: atMost(exactly(ours / theirs), most),
    doubt: NO_PERF,
  });
}

async function split(t, table) {
  const { pid } = await startNative(t, [await compile(t, 'split.c'), 3600]);
  const ours = await withWick(t, ['-p', pid, '-d', SECONDS], { extension: 'html' });
  const theirs = PERF && (await withPerf(t, ['-p', pid, '--', 'sleep', SECONDS]));
  for (const [name, truth] of Object.entries({ hot_sixty: 0.6, hot_thirty: 0.3, hot_ten: 0.1 })) {
    const inside = has(new RegExp(`^${name}`));
    const peer = theirs && shareOf(theirs, inside);
    judgeShare(table, `split.c: ${name}`, shareOf(ours, inside), peer, truth, 2);
  }
  judgeRoots(table, 'split.c: stacks that reach main', ours, theirs, /^main\b/);
  const [ms, kib] = [(s) => `${(s * 1000).toFixed(0)} ms`, (n) => `${(n / 1024).toFixed(0)} KiB`];
  judgeRatio(table, 'CPU up to the report', ours.cpuSeconds, theirs?.cpuSeconds, ms, 1 / 3);
  judgeRatio(table, 'size of the file', ours.bytes, theirs?.bytes, kib, 1 / 100);
}

async function stripped(t, table) {
  const what = 'xz -T2: stacks that reach a root';
  if (!findProgram('xz'))
    return table.judged([what], { target: 'all', doubt: 'xz is not installed' });
  const input = join(openDir(t), 'input');
  await run('sh', ['-c', 'seq "$1" | shuf > "$0"', input, 400000 * SECONDS]);
  const job = ['--', 'xz', '-T2', '--block-size=1MiB', '-kf', input];
  const ours = await withWick(t, job, { cores: BOTH_CORES });
  const theirs = PERF && (await withPerf(t, job, BOTH_CORES));
  // Without the C library's debug symbols, the outermost frames have no names.
  const whole = {
    ...ours,
    stacks: ours.stacks.map(({ frames, weight }) => ({
      frames: frames[0].startsWith('(') ? [] : ['start_thread'],
      weight,
    })),
  };
  judgeRoots(table, what, whole, theirs, /start_thread|__libc_start|clone/);
}

async function asOrdinaryUser(t, table) {
  const [scenes, wick] = [await compile(t, 'native_scenes.c'), [...ORDINARY, publicWick(t)]];
  for (const [scene, what, seconds] of [
    ['kernel', 'half in system calls: CPU total', SECONDS],
    ['crowd', '500 threads: CPU total', Math.max(SECONDS, 2)],
  ]) {
    const job = await startNative(t, [...ORDINARY, scenes, scene, seconds]);
    const recording = withWick(t, ['-p', job.pid], { wick });
    setTimeout(() => job.process.stdin.end('\n'), 1000);
    const [truth, ours] = await Promise.all([job.result(), recording]);
    const error = weightOf(ours.stacks) / 1e6 / truth.cpu_s - 1;
    const { threads } = await wickJson(['report', '--json', ours.file]);
    const inKernel = percent(shareOf(ours, has(/^\(kernel\)/)).value);
    table.judged([what, `${signed(100 * error, 2)}%`, ''], {
      target: `within 3%, as an ordinary user (${threads.length} seen, ${inKernel} in the kernel)`,
      verdict: within(exactly(error), -0.03, 0.03),
    });
  }
}

async function mixed(t, table) {
  const job = [
    ...pinnedTo(CORES.target),
    defaultPython().path,
    workloadPath('mixed.py'),
    SECONDS,
    256,
  ];
  const ours = await withWick(t, ['--native', '--', ...job]);
  const stacks = ours.stacks.filter(({ frames }) => frames.includes('main'));
  const isRight = (frames) => frames.includes('squeeze') && has(/^deflate\b/)(frames);
  const share = shareOf({ ...ours, stacks }, isRight);
  judgeShare(
    table,
    'Python: deflate under its caller',
    share,
    null,
    truthOf(ours).share.squeeze,
    3,
  );
}

export default async function () {
  const table = new Table(`Native and mixed stacks at ${RATE_HZ} Hz`, {
    measure: 33,
    Wick: 12,
    perf: 12,
  });
  for (const part of [split, stripped, asOrdinaryUser, mixed]) await scoped((t) => part(t, table));
}
