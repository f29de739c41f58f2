// Where and for how long the benchmarks run.
import { readFileSync } from 'node:fs';
import { run, startWorkload } from '../../e2e/support/processes.mjs';

export const QUICK = Boolean(process.env.QUICK);
export const RATE_HZ = 1000;

/** As a workload's duration: it runs until the benchmark ends it. */
export const UNTIL_KILLED = 3600;

function allowedCores() {
  const [, list] = readFileSync('/proc/self/status', 'utf8').match(/^Cpus_allowed_list:\s*(.*)/m);
  return list.split(',').flatMap((range) => {
    const [first, last = first] = range.split('-').map(Number);
    return Array.from({ length: last - first + 1 }, (_, index) => first + index);
  });
}

const [target, profiler, spare = profiler] = allowedCores();
export const CORES = { target, profiler, spare };

/** The words that run a command on the given cores alone. */
export function pinnedTo(...cores) {
  return ['taskset', '--cpu-list', cores.join(',')];
}

/** Moves the benchmark's own process to where it cannot slow the target. */
export async function keepOffTargetCore() {
  await run('taskset', ['--all-tasks', '--pid', '--cpu-list', CORES.spare, process.pid]);
}

/** Starts a workload on the target's core. */
export function startTarget(t, python, name, args = [UNTIL_KILLED]) {
  return startWorkload(t, name, args, { python, prefix: pinnedTo(CORES.target) });
}

/** Seconds on the clock of Python's time.monotonic. */
export function now() {
  return Number(process.hrtime.bigint()) / 1e9;
}

/** Calls `action`, and adds to its result the share of that time for which `pid` was on a core. */
export async function withRunningShare(pid, action) {
  const cpuSeconds = () =>
    Number.parseInt(readFileSync(`/proc/${pid}/schedstat`, 'utf8'), 10) / 1e9;
  const [startCpu, start] = [cpuSeconds(), now()];
  const result = await action();
  return { ...result, runningShare: (cpuSeconds() - startCpu) / (now() - start) };
}
