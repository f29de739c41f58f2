// Runs benchmarks and prints their tables. docs/performance.md gives the method.
//
//   run.mjs FILE.bench.mjs...     each file's default export measures and prints one table
//
// A missed target is a result. Only a benchmark that could not run fails the command.
import { cpus, loadavg, release } from 'node:os';
import { pathToFileURL } from 'node:url';
import { runWickOk } from '../e2e/support/processes.mjs';
import { CORES, keepOffTargetCore, QUICK } from './support/machine.mjs';
import { peerVersions } from './support/profilers.mjs';
import { tally } from './support/table.mjs';

const files = process.argv.slice(2);
if (files.length === 0) {
  console.error('No benchmark was chosen. ONLY takes the name of a tests/bench/NAME.bench.mjs.');
  process.exit(2);
}
if (CORES.profiler === undefined) {
  console.error('The benchmarks need two cores: one for the target and one for the profiler.');
  process.exit(2);
}

await keepOffTargetCore();
console.log([(await runWickOk(['--version'])).stdout.trim(), ...(await peerVersions())].join('; '));
console.log(`${cpus()[0].model}, ${cpus().length} cores; Linux ${release()}; load ${loadavg()[0]}`);
if (QUICK) console.log('QUICK: these runs are too short for figures worth quoting.');

for (const file of files) {
  try {
    await (await import(pathToFileURL(file))).default();
  } catch (error) {
    console.error(`${file} could not run: ${error.message}`);
    process.exitCode = 1;
  }
}
console.log(`\n${tally.met} met, ${tally.missed} missed, ${tally.inconclusive} inconclusive`);
