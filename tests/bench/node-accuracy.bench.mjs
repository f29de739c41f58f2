// Do Node's profiles match split.js's own clock, and `node --cpu-prof` on a real program?
import { join } from 'node:path';
import { ROOT, workloadPath } from '../e2e/support/processes.mjs';
import { QUICK } from './support/machine.mjs';
import { BOTH_CORES, recordWithCpuProf, usableNodes } from './support/node.mjs';
import { recordWithWick } from './support/profilers.mjs';
import { exactly, sum } from './support/statistics.mjs';
import { atMost, percent, Table } from './support/table.mjs';

const SECONDS = QUICK ? 1 : 20;
const RUNS = QUICK ? 1 : 8;
const TSC = [
  join(ROOT, 'tests/node_modules/typescript/lib/tsc.js'),
  '--noEmit',
  '-p',
  join(ROOT, 'clients/canvas'),
];
const doubt = QUICK && 'too few samples';

async function measureShares() {
  const target = 'within 2 points';
  const columns = { Node: 16, samples: 7, hot_sixty: 13, hot_thirty: 13, hot_ten: 13, worst: 5 };
  const table = new Table('Shares of split.js: seen / true', columns);
  for (const node of usableNodes(table, target)) {
    const subject = ['--', node.path, workloadPath('split.js'), SECONDS];
    const { report, stdout } = await recordWithWick(subject, {
      seconds: SECONDS,
      cores: BOTH_CORES,
    });
    const truth = Object.entries(JSON.parse(stdout.split('\n')[1]).share);
    const weightOf = (name) => report.functions.find((row) => row.name === name).total;
    const total = sum(truth.map(([name]) => weightOf(name)));
    const shares = truth.map(([name, real]) => [weightOf(name) / total, real]);
    const points = 100 * Math.max(...shares.map(([seen, real]) => Math.abs(seen - real)));
    const cells = shares.map(([seen, real]) => `${percent(seen)} / ${percent(real)}`);
    table.judged([node.name, report.samples, ...cells, points.toFixed(2)], {
      target,
      verdict: atMost(exactly(points), 2),
      doubt,
    });
  }
}

/** Adds self weights by function. Markers other than V8's collector are each tool's own. */
function addSelf(weights, name, line, weight) {
  if (/^\((idle|program|root|not sampled|sampling overhead)\)$/.test(name)) return;
  const key = `${name || '(anonymous)'}:${line}`;
  weights.set(key, (weights.get(key) ?? 0) + weight);
}

function ranked(weights) {
  const total = sum([...weights.values()]);
  return new Map(
    [...weights].sort((a, b) => b[1] - a[1]).map(([key, weight]) => [key, weight / total]),
  );
}

async function compareOnTsc(node, table, target) {
  const [ours, theirs] = [new Map(), new Map()];
  for (let run = 0; run < RUNS; run++) {
    const { report } = await recordWithWick(['--', node.path, ...TSC], {
      seconds: 120,
      cores: BOTH_CORES,
    });
    for (const { name, line, self } of report.threads.find(({ name }) => name === 'MainThread')
      .functions)
      addSelf(ours, name, line, self);
    const { profile } = await recordWithCpuProf(node, TSC, 120);
    for (const { callFrame, hitCount } of profile.nodes)
      addSelf(theirs, callFrame.functionName, callFrame.lineNumber + 1, hitCount);
  }
  const [wick, peer] = [ranked(ours), ranked(theirs)];
  const top = new Set([wick, peer].flatMap((shares) => [...shares.keys()].slice(0, 10)));
  const sharesOf = (key) => [wick.get(key) ?? 0, peer.get(key) ?? 0];
  for (const key of top)
    table.row([node.name, key, ...sharesOf(key).map((share) => percent(share))]);
  const points = 100 * Math.max(...[...top].map(sharesOf).map(([a, b]) => Math.abs(a - b)));
  const summary = `${20 - top.size} of ten shared; worst ${points.toFixed(2)} points`;
  table.judged([node.name, summary], { target, verdict: atMost(exactly(points), 2), doubt });
}

export default async function () {
  await measureShares();
  const target = 'within 2 points';
  const table = new Table('Top ten of tsc on the client, by self time', {
    Node: 16,
    function: 44,
    Wick: 6,
    '--cpu-prof': 10,
  });
  for (const node of usableNodes(table, target)) await compareOnTsc(node, table, target);
}
