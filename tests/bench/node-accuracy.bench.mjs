// Do Node's profiles match split.js's own clock, and `node --cpu-prof` on a real program?
import { join } from 'node:path';
import { ROOT, workloadPath } from '../e2e/support/processes.mjs';
import { QUICK } from './support/machine.mjs';
import { BOTH_CORES, recordWithCpuProf, usableNodes } from './support/node.mjs';
import { recordWithWick } from './support/profilers.mjs';
import { exactly, sum } from './support/statistics.mjs';
import { atMost, percent, Table } from './support/table.mjs';

const SECONDS = QUICK ? 1 : 6;
const RUNS = QUICK ? 1 : 3;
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

function topOf(...rankings) {
  return [...new Set(rankings.flatMap((shares) => [...shares.keys()].slice(0, 10)))];
}

function agreement(a, b) {
  const top = topOf(a, b);
  const points =
    100 * Math.max(...top.map((key) => Math.abs((a.get(key) ?? 0) - (b.get(key) ?? 0))));
  return { points, summary: `${20 - top.length} of ten shared; worst ${points.toFixed(2)} points` };
}

/** Many of tsc's functions have nearly the same share, so the peer is also compared with itself. */
async function compareOnTsc(node, table, target) {
  const [ours, theirs, again] = [new Map(), new Map(), new Map()];
  for (let run = 0; run < RUNS; run++) {
    const { report } = await recordWithWick(['--', node.path, ...TSC], {
      seconds: 120,
      cores: BOTH_CORES,
    });
    for (const { name, line, self } of report.threads.find(({ name }) => name === 'MainThread')
      .functions)
      addSelf(ours, name, line, self);
    for (const weights of [theirs, again]) {
      const { profile } = await recordWithCpuProf(node, TSC, 120);
      for (const { callFrame, hitCount } of profile.nodes)
        addSelf(weights, callFrame.functionName, callFrame.lineNumber + 1, hitCount);
    }
  }
  const all = [ours, theirs, again].map(ranked);
  const [wick, peer, peerAgain] = all;
  for (const key of topOf(wick, peer))
    table.row([node.name, key, ...all.map((shares) => percent(shares.get(key) ?? 0))]);
  table.row([node.name, `--cpu-prof, twice: ${agreement(peerAgain, peer).summary}`]);
  const { points, summary } = agreement(wick, peer);
  table.judged([node.name, `Wick: ${summary}`], {
    target,
    verdict: atMost(exactly(points), 2),
    doubt,
  });
}

export default async function () {
  await measureShares();
  const target = 'within 2 points';
  const table = new Table('Top ten of tsc on the client, by self time', {
    Node: 16,
    function: 56,
    Wick: 6,
    '--cpu-prof': 10,
    again: 6,
  });
  for (const node of usableNodes(table, target)) await compareOnTsc(node, table, target);
}
