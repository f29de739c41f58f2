// With more busy processes than cores, does CPU time still match the kernel's?
import { scoped, startWorkload, workloadPath } from '../e2e/support/processes.mjs';
import { defaultPython, pythonOfVersion } from '../e2e/support/pythons.mjs';
import { CORES, pinnedTo, QUICK, UNTIL_KILLED } from './support/machine.mjs';
import { recordWithWick } from './support/profilers.mjs';
import { exactly } from './support/statistics.mjs';
import { percent, signed, Table, within } from './support/table.mjs';

const SECONDS = QUICK ? 2 : 10;
const RIVAL_COUNTS = [3, 8];
const STATE_SOURCES = { 'perf events': [], polling: ['--no-perf-events'] };

// Nothing has a core to itself here: Wick, the target and the rivals share the same two.
async function measure(t, table, python, rivals, source) {
  const cores = [CORES.target, CORES.profiler];
  for (let i = 0; i < rivals; i++) {
    await startWorkload(t, 'split.py', [UNTIL_KILLED], { python, prefix: pinnedTo(...cores) });
  }
  const subject = [...STATE_SOURCES[source], '--', python.path, workloadPath('split.py'), SECONDS];
  const { report, stdout } = await recordWithWick(subject, { seconds: SECONDS, cores });
  const truth = JSON.parse(stdout.split('\n')[1]);
  // The workload reads the kernel's clock around the loop that is all but the whole of main.
  const main = report.functions.find(
    ({ name, file }) => name === 'main' && /split\.py$/.test(file),
  );
  const seen = (main?.total ?? 0) / 1e6;
  const error = seen / truth.cpu_s - 1;
  table.judged(
    [
      source,
      rivals + 1,
      percent(truth.cpu_s / truth.wall_s, 0),
      truth.cpu_s.toFixed(3),
      seen.toFixed(3),
      `${signed(100 * error, 2)}%`,
    ],
    { target: 'within 3%', verdict: within(exactly(error), -0.03, 0.03) },
  );
}

export default async function () {
  const python = pythonOfVersion('3.13') ?? defaultPython();
  const table = new Table(`CPU time of split.py on two crowded cores, Python ${python.release}`, {
    'states from': 11,
    'busy processes': 14,
    'target ran': 10,
    "kernel's s": 10,
    "Wick's s": 8,
    error: 7,
  });
  for (const source of Object.keys(STATE_SOURCES)) {
    for (const rivals of RIVAL_COUNTS) {
      await scoped((t) => measure(t, table, python, rivals, source));
    }
  }
}
