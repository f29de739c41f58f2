// What does `wick bench` read for a run() whose true time is known?
import { counts, sleepers, writeAll } from '../e2e/support/bench.mjs';
import { scoped, wickJson } from '../e2e/support/processes.mjs';
import { QUICK } from './support/machine.mjs';
import { atMost, Table, within } from './support/table.mjs';

const SLEEP_MS = 20;
const EMPTY = {
  'empty.py': 'def run(): pass',
  'empty.js': 'function run() {}',
  'empty.rb': 'def run; end',
  'empty.c': 'void run(void) {}',
  'Empty.java': 'class Empty { static void run() {} }',
  'empty.wat': '(module (func (export "run")))',
};

async function measure({ title, files, options, unit, perMs, target, judge }) {
  const table = new Table(title, {
    language: 11,
    runtime: 15,
    [`median, ${unit}`]: 10,
    [`mean, ${unit}`]: 8,
    '95% interval': 16,
  });
  const show = (ms) => (ms * perMs).toFixed(3);
  const { results } = await scoped(async (t) =>
    wickJson(['bench', '--json', ...options, ...(await writeAll(t, files))]),
  );
  for (const { language, runtime, median, mean, interval } of results) {
    const [low, high] = interval;
    table.judged([language, runtime, show(median), show(mean), interval.map(show).join(' to ')], {
      target,
      verdict: judge({ low, high }),
    });
  }
}

export default async function () {
  await measure({
    title: 'wick bench on an empty run()',
    files: EMPTY,
    options: ['-i', 1000],
    unit: 'us',
    perMs: 1000,
    target: 'under 1 us',
    judge: (interval) => atMost(interval, 0.001),
  });
  await measure({
    title: `wick bench on a run() that sleeps ${SLEEP_MS} ms`,
    files: sleepers(SLEEP_MS),
    options: QUICK ? counts(2, 5) : [],
    unit: 'ms',
    perMs: 1,
    target: 'within 5%',
    judge: (interval) => within(interval, 0.95 * SLEEP_MS, 1.05 * SLEEP_MS),
  });
}
