// Whether `wick diff --fail-over 10` passes unchanged runs, and names the function of a regression.
//
// To fit in the time, recordings are reused: five unchanged runs make 20 ordered pairs, and each of
// them is also the baseline for each of four changed runs.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { runWick, runWickOk, scoped, tempDir, workloadPath } from '../e2e/support/processes.mjs';
import { defaultPython } from '../e2e/support/pythons.mjs';
import { QUICK } from './support/machine.mjs';
import { signed, Table } from './support/table.mjs';

const [BASELINES, CHANGED] = QUICK ? [2, 1] : [5, 4];
const SECONDS = 2;
const ROUNDS = 500;

/** split.py in another checkout, on other lines, with three times the work in hot_ten. */
function writeTripledSplit(directory) {
  const source = readFileSync(workloadPath('split.py'), 'utf8');
  mkdirSync(join(directory, 'checkout'));
  const path = join(directory, 'checkout/split.py');
  writeFileSync(path, `\n\n${source.replace('(hot_ten, 0.1)', '(hot_ten, 0.3)')}`);
  return path;
}

async function record(directory, name, count, job) {
  const files = Array.from({ length: count }, (_, index) =>
    join(directory, `${name}${index}.wick`),
  );
  for (const file of files) {
    await runWickOk(['record', '-o', file, '--', defaultPython().path, ...job]);
  }
  return files;
}

/** Without a `culprit`, a pair is right if it passes. With one, it must fail for that alone. */
async function judge(table, label, baselines, runs, culprit) {
  const pairs = baselines.flatMap((old) =>
    runs.flatMap((run) => (run === old ? [] : [[old, run]])),
  );
  const growths = [];
  let right = 0;
  for (const pair of pairs) {
    const { status, stdout } = await runWick(['diff', '--json', '--fail-over', 10, ...pair]);
    const { functions } = JSON.parse(stdout);
    const failed = functions.filter((row) => row.verdict === 'failed').map((row) => row.name);
    right += status === (culprit ? 1 : 0) && failed.join() === (culprit ?? '');
    growths.push(Math.max(...functions.map((row) => row.self.growth)));
  }
  const range = [Math.min(...growths), Math.max(...growths)].map((points) => signed(points, 1));
  table.judged([label, `${right} of ${pairs.length}`, range.join(' to ')], {
    target: culprit ? `all name ${culprit}` : 'all pass',
    verdict: right === pairs.length ? 'met' : 'missed',
  });
}

export default function measure() {
  return scoped(async (t) => {
    const directory = tempDir(t);
    const table = new Table(
      `diff --fail-over 10; ${BASELINES} unchanged and ${CHANGED} changed runs, reused in all pairs`,
      { job: 34, right: 9, 'largest growth, points': 22 },
    );
    const split = await record(directory, 'split', BASELINES, [workloadPath('split.py'), SECONDS]);
    await judge(table, 'split.py, unchanged', split, split);
    const job = [writeTripledSplit(directory), SECONDS];
    const tripled = await record(directory, 'split-tripled', CHANGED, job);
    await judge(table, 'split.py, hot_ten tripled', split, tripled, 'hot_ten');

    const regress = (count, ...change) =>
      record(directory, `fixed${change}`, count, [workloadPath('regress.py'), ROUNDS, ...change]);
    const fixed = await regress(BASELINES);
    await judge(table, 'fixed work, unchanged', fixed, fixed);
    for (const [change, label, culprit] of [
      ['tripled', 'hot_ten tripled', 'hot_ten'],
      ['sleep', 'gains a sleep', 'back_off'],
      ['pool', 'gains 14 idle threads'],
    ]) {
      await judge(table, `fixed work, ${label}`, fixed, await regress(CHANGED, change), culprit);
    }
  });
}
