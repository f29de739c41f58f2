// What does a JVM lose to Wick, to its types, and to Flight Recorder, at 1 kHz and in one run?
import { compileJava, JAVAS, javaOfVersion, recordJava, startJava } from '../e2e/support/javas.mjs';
import { run, scoped } from '../e2e/support/processes.mjs';
import { warmUp } from './support/jvm.mjs';
import { CORES, pinnedTo, QUICK } from './support/machine.mjs';
import { difference, meanWithInterval, median } from './support/statistics.mjs';
import { atMost, signed, Table } from './support/table.mjs';

const [ROUNDS, SECONDS] = QUICK ? [2, 0.3] : [12, 0.8];
const WARMING_SECONDS = QUICK ? 0.3 : 4;
const EVENTS = ['+jdk.ExecutionSample#enabled=true', '+jdk.ExecutionSample#period=1ms'];

function withWick(args) {
  return async (t, job) => {
    const wick = await recordJava(t, job.pid, ['-r', '1000', ...args]);
    await run('taskset', ['--all-tasks', '--pid', '--cpu-list', CORES.profiler, wick.pid]);
    return () => wick.stop();
  };
}

async function withFlightRecorder(_, job, jdk) {
  const jcmd = async (...words) => {
    const { stdout } = await run(jdk.tool('jcmd'), [job.pid, ...words]);
    if (!/Started|Stopped/.test(stdout)) throw new Error(`jcmd ${words[0]}: ${stdout}`);
  };
  await jcmd('JFR.start', 'name=bench', 'settings=none', ...EVENTS);
  return () => jcmd('JFR.stop', 'name=bench');
}

/** Each starts a profiler, and returns how to stop it. */
const CONDITIONS = {
  alone: () => () => {},
  wick: withWick([]),
  types: withWick(['--types']),
  flight: withFlightRecorder,
};

async function measure(t, table, jdk, classes) {
  const options = ['-Xlog:jfr+startup=off', '-Xmx256m', '-cp', classes];
  const job = await startJava(t, [...pinnedTo(CORES.target), jdk.java, ...options, 'Steady']);
  // The first attach discards all compiled code.
  await (await CONDITIONS.wick(t, job))();
  await warmUp(job, WARMING_SECONDS);
  const rounds = [];
  while (rounds.length < ROUNDS) {
    const round = {};
    for (const [name, begin] of Object.entries(CONDITIONS)) {
      const end = await begin(t, job, jdk);
      // Retransformed classes are compiled again.
      await warmUp(job);
      round[name] = JSON.parse(await job.ask(SECONDS));
      await end();
    }
    rounds.push(round);
  }
  const slowdown = (name, base) =>
    meanWithInterval(rounds.map((round) => 100 * (round[base].rate / round[name].rate - 1)));
  const shown = ({ value, high }) => `${signed(value, 1)} ± ${(high - value).toFixed(1)}`;
  const [wick, flight] = [slowdown('wick', 'alone'), slowdown('flight', 'alone')];
  const types = slowdown('types', 'wick');
  const isBusy = median(rounds.map(({ alone }) => alone.running)) < 0.9;
  const doubt = (QUICK && 'too few rounds') || (isBusy && 'the machine is busy');
  table.row([jdk.version, 'Flight Recorder', shown(flight)]);
  table.judged([jdk.version, 'Wick', shown(wick)], {
    target: 'within 2 points of that',
    verdict: atMost(difference(wick, flight), 2),
    doubt,
  });
  table.judged([jdk.version, '--types, on top', shown(types)], {
    target: 'at most 5%',
    verdict: atMost(types, 5),
    doubt,
  });
}

export default async function () {
  const table = new Table('Slowdown of Steady.java, in work per second of its CPU time', {
    Java: 4,
    profiler: 16,
    '%': 14,
  });
  if (!JAVAS.length) return table.judged([], { target: 'within 2 points', doubt: 'no JDK' });
  await scoped(async (outer) => {
    const classes = await compileJava(outer, 'Steady');
    await measure(outer, table, javaOfVersion(process.env.JAVA_VERSION) ?? JAVAS.at(-1), classes);
  });
}
