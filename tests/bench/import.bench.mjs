// Opening large traces: time, memory, growth, and speedscope's importer on the same files.
// SPEEDSCOPE_LIMIT is how many seconds speedscope gets for one file.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { scoped, tempDir, WICK } from '../e2e/support/processes.mjs';
import { QUICK } from './support/machine.mjs';
import { runMeasured } from './support/profilers.mjs';
import { importInSpeedscope } from './support/speedscope.mjs';
import { exactly, meanWithInterval, median } from './support/statistics.mjs';
import { atLeast, atMost, Table } from './support/table.mjs';
import { writeCallTrace, writeProfiledTrace } from './support/traces.mjs';

const MEGABYTES = QUICK ? [5, 50] : [50, 200, 500];
const SPEEDSCOPE_LIMIT = Number(process.env.SPEEDSCOPE_LIMIT ?? 40);
const GROWTH_PAIRS = 5;
const SHAPES = [
  { name: 'calls', write: writeCallTrace },
  { name: 'samples', write: writeProfiledTrace },
];

/** `wick report`, which also sums the profile and prints it. */
async function openInWick(path, member, expected, runs) {
  const results = [];
  while (results.length < runs) {
    const result = await runMeasured([WICK, 'report', '--json', path], 120);
    assert.equal(JSON.parse(result.stdout)[member], expected);
    results.push(result);
  }
  return {
    seconds: median(results.map(({ cpuSeconds }) => cpuSeconds)),
    bytes: median(results.map(({ peakRssBytes }) => peakRssBytes)),
  };
}

function cellsOf(label, megabytes, count, wick) {
  const memory = `${(wick.bytes / 1e6).toFixed(0)} MB`;
  const each = (wick.bytes / count).toFixed(0);
  return [label, `${megabytes} MB`, count, `${wick.seconds.toFixed(2)} s`, memory, each];
}

async function measureShape(table, path, { name, write }) {
  const rows = [];
  for (const megabytes of MEGABYTES) {
    const count = write(path, megabytes * 1e6);
    const wick = await openInWick(path, name, count, megabytes > 100 ? 1 : 5);
    // It is at best linear, so a smaller file can show that this one would take too long.
    const gaveUp = rows.some(
      (row) =>
        row.peer.failure || (row.peer.seconds * megabytes) / row.megabytes > SPEEDSCOPE_LIMIT,
    );
    const peer = gaveUp
      ? { failure: 'not tried' }
      : await importInSpeedscope(path, SPEEDSCOPE_LIMIT);
    const shown = peer.failure ?? `${peer.seconds.toFixed(2)} s`;
    table.row([...cellsOf(name, megabytes, count, wick), shown]);
    rows.push({ megabytes, wick, peer });
  }
  return { rows, growth: await measureGrowth(path, { name, write }) };
}

/** The smallest and the largest take turns, since the machine's speed drifts between runs. */
async function measureGrowth(path, { name, write }) {
  const sides = [MEGABYTES[0], MEGABYTES.at(-1)].map((megabytes) => {
    const file = `${path}.${megabytes}`;
    const count = write(file, megabytes * 1e6);
    return async (runs) => (await openInWick(file, name, count, runs)).seconds;
  });
  const ratios = [];
  for (let before = await sides[0](3); ratios.length < GROWTH_PAIRS; ) {
    const [large, after] = [await sides[1](1), await sides[0](3)];
    ratios.push((2 * large) / (before + after));
    before = after;
  }
  return meanWithInterval(ratios);
}

function judge(table, name, { rows, growth }) {
  const [value, low, high] = [growth.value, growth.low, growth.high].map((x) => x.toFixed(1));
  table.judged([`${name}: ten times the input`, `${value} (${low} to ${high}) times`], {
    target: 'at most 12',
    verdict: atMost(growth, 12),
  });
  const largest = rows.filter(({ peer }) => peer.seconds).at(-1);
  const lead = largest ? largest.peer.seconds / largest.wick.seconds : 0;
  table.judged(
    [
      `${name}: speedscope at ${largest?.megabytes ?? 0} MB`,
      `${lead.toFixed(1)} times Wick's time`,
    ],
    {
      target: 'at least 3',
      verdict: atLeast(exactly(lead), 3),
      doubt: !largest && 'speedscope opened none',
    },
  );
}

export default function measure() {
  return scoped(async (t) => {
    const path = join(tempDir(t), 'trace.json');
    const columns = { trace: 14, text: 7, count: 8, Wick: 8, memory: 7, 'bytes each': 10 };
    const table = new Table('Opening a trace (CPU time)', { ...columns, speedscope: 10 });
    const results = [];
    for (const shape of SHAPES) results.push(await measureShape(table, path, shape));

    // About as many calls as the smallest trace has, in the text of the largest.
    const megabytes = MEGABYTES.at(-1);
    const count = writeCallTrace(path, megabytes * 1e6, 2330);
    const padded = await openInWick(path, 'calls', count, 1);
    table.row(cellsOf('calls, padded', megabytes, count, padded));

    const targets = new Table('Targets', { case: 34, figure: 26 });
    for (const [index, { name }] of SHAPES.entries()) judge(targets, name, results[index]);
    const growth = padded.bytes / results[0].rows[0].wick.bytes;
    targets.judged(
      ['ten times the text, the same calls', `${growth.toFixed(2)} times the memory`],
      {
        target: 'at most 1.2',
        verdict: atMost(exactly(growth), 1.2),
      },
    );
  });
}
