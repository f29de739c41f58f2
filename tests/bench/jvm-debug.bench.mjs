// What does a JVM lose by being ready for a debugger that has set no breakpoint?
import { join } from 'node:path';
import { connectDebugger } from '../e2e/support/debugging.mjs';
import { compileJava, JAVAS, whenReady } from '../e2e/support/javas.mjs';
import { run, scoped, serveWick, startWick, tempDir } from '../e2e/support/processes.mjs';
import { warmUp } from './support/jvm.mjs';
import { CORES, QUICK } from './support/machine.mjs';
import { meanWithInterval } from './support/statistics.mjs';
import { signed, Table, within } from './support/table.mjs';

const [PAIRS, WARMING_SECONDS, SECONDS] = QUICK ? [2, 1, 0.5] : [6, 2.5, 1.5];

const rateOf = async (job) => JSON.parse(await job.ask(SECONDS)).rate;

// The capabilities are fixed at a JVM's start, so it takes two, which run at the same time.
async function measurePair(t, command) {
  const job = ['-r', 10, '--', ...command];
  const file = join(tempDir(t), 'plain.wick');
  const plain = await whenReady(startWick(t, ['record', '-o', file, ...job]));
  const ready = await whenReady(await serveWick(t, ['run', ...job]));
  await (await connectDebugger(t, ready)).evaluate('1');
  await Promise.all([plain, ready].map((each) => warmUp(each, WARMING_SECONDS)));
  const [without, withDebugger] = await Promise.all([plain, ready].map(rateOf));
  return 100 * (without / withDebugger - 1);
}

export default async function () {
  const title = 'Slowdown of Steady.java with a debugger and no breakpoint, per second of CPU time';
  const table = new Table(title, { Java: 4, '%': 14 });
  const target = 'not measurable';
  if (!JAVAS.length) return table.judged([], { target, doubt: 'no JDK' });
  await scoped(async (outer) => {
    const { java, version } = JAVAS.at(-1);
    const classes = await compileJava(outer, 'Steady');
    const command = [java, '-XX:+UseSerialGC', '-Xmx256m', '-cp', classes, 'Steady'];
    // The JVMs inherit this, and need a core each.
    const allow = (...cores) => run('taskset', ['--pid', '--cpu-list', cores.join(), process.pid]);
    await allow(CORES.target, CORES.profiler);
    const slowdowns = [];
    while (slowdowns.length < PAIRS) slowdowns.push(await scoped((t) => measurePair(t, command)));
    await allow(CORES.spare);
    const { value, low, high } = meanWithInterval(slowdowns);
    table.judged([version, `${signed(value, 1)} ± ${(high - value).toFixed(1)}`], {
      target,
      verdict: within({ low, high: low }, -Infinity, 0),
      doubt: high - value > 5 && 'the interval is too wide',
    });
  });
}
