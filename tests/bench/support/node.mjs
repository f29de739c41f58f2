// What the benchmarks of Node share.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { NODES } from '../../e2e/support/nodes.mjs';
import { scoped, tempDir } from '../../e2e/support/processes.mjs';
import { CORES, RATE_HZ } from './machine.mjs';
import { runMeasured } from './profilers.mjs';

/** V8's profiler has a thread of its own, so the job and whatever profiles it get both cores. */
export const BOTH_CORES = [CORES.target, CORES.profiler];

/** The releases that can be measured. The others get a row that says why not. */
export function usableNodes(table, target) {
  for (const { name, skip } of NODES) if (skip) table.judged([name], { target, doubt: skip });
  return NODES.filter(({ skip }) => !skip);
}

/** Runs a script under `node --cpu-prof`. The result also has `profile`. */
export function recordWithCpuProf(node, args, seconds) {
  return scoped(async (t) => {
    const directory = tempDir(t);
    const flags = [`--cpu-prof-dir=${directory}`, '--cpu-prof-name=out.json'];
    const command = [node.path, '--cpu-prof', `--cpu-prof-interval=${1e6 / RATE_HZ}`, ...flags];
    const result = await runMeasured([...command, ...args], seconds, BOTH_CORES);
    if (result.status !== 0) throw new Error(`${args.join(' ')}: ${result.stderr}`);
    return { ...result, profile: JSON.parse(readFileSync(join(directory, 'out.json'), 'utf8')) };
  });
}
