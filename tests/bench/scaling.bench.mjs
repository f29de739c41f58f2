// Does ten times the threads, depth, duration or clients cost at most twelve times as much?
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { connectRaw } from '../e2e/support/cdp.mjs';
import { scoped, serveWick, tempDir, until, WICK } from '../e2e/support/processes.mjs';
import { pythonOfVersion } from '../e2e/support/pythons.mjs';
import { medianOf } from './support/contest.mjs';
import { QUICK, RATE_HZ, startTarget, UNTIL_KILLED } from './support/machine.mjs';
import { runMeasured, wick } from './support/profilers.mjs';
import { medianAndRange, sum } from './support/statistics.mjs';
import { allOf, atMost, Table } from './support/table.mjs';
import { UNPARSE } from './support/unparse.mjs';

const VERSION = '3.13';
const SECONDS = QUICK ? 0.3 : 1;
const ROUNDS = QUICK ? 1 : 3;
const MOST_GROWTH = 12;
const NAPPERS = fileURLToPath(new URL('support/nappers.py', import.meta.url));

// A Wick that fell behind would look cheap, so its time is scaled up to the ticks that were due.
async function record(pid, seconds) {
  const { cpuSeconds, peakRssBytes, ticks } = await wick.record(pid, { seconds });
  return { cpuSeconds: cpuSeconds * Math.max(1, (RATE_HZ * seconds) / ticks), peakRssBytes };
}

// Unlike a .wick file, a report is held in memory until the end.
async function writeReport(t, pid, seconds) {
  const output = ['-o', join(tempDir(t), 'out.html')];
  const command = [WICK, 'record', '-r', RATE_HZ, '-p', pid, '-d', seconds, ...output];
  const result = await runMeasured(command, seconds);
  if (result.status !== 0) throw new Error(`${command.join(' ')}: ${result.stderr}`);
  return result;
}

async function ask(client, id, method, params = {}) {
  client.send(JSON.stringify({ id, method, params }));
  const reply = await until(() => client.messages.find((each) => each.id === id), { what: method });
  if (reply.error) throw new Error(`${method}: ${reply.error.message}`);
}

function usageSoFar(pid) {
  const read = (path) => readFileSync(`/proc/${pid}/${path}`, 'utf8');
  const threadNs = (tid) => Number.parseInt(read(`task/${tid}/schedstat`), 10);
  return {
    cpuSeconds: sum(readdirSync(`/proc/${pid}/task`).map(threadNs)) / 1e9,
    peakRssBytes: 1024 * read('status').match(/^VmHWM:\s*(\d+)/m)[1],
  };
}

async function serve(t, pid, count) {
  const daemon = await serveWick(t, ['attach', '-r', RATE_HZ, pid]);
  const connect = () => connectRaw(t, daemon.controlUrl);
  const clients = await Promise.all(Array.from({ length: count }, connect));
  await Promise.all(clients.map((client) => ask(client, 1, 'Wick.subscribe')));
  await Promise.all(clients.map((client) => ask(client, 2, 'Profiler.start')));
  await sleep(1000 * SECONDS);
  await Promise.all(clients.map((client) => ask(client, 3, 'Profiler.stop')));
  return usageSoFar(daemon.pid);
}

const nappers = (threads) => [NAPPERS, [threads]];
const deep = (depth) => ['deep.py', [UNTIL_KILLED, depth]];
const unparse = () => [UNPARSE, []];
const recordBriefly = (_, pid) => record(pid, SECONDS);
const dump = (_, pid) => wick.dump(pid);

const CASES = [
  { name: 'threads', size: 100, job: nappers, measure: recordBriefly },
  { name: 'threads, in a dump', size: 100, job: nappers, measure: dump },
  { name: 'depth', size: 1000, job: deep, measure: recordBriefly },
  { name: 'depth, in a dump', size: 1000, job: deep, measure: dump },
  { name: 'seconds, to a report', size: SECONDS, job: unparse, measure: writeReport },
  { name: 'clients', size: 3, job: unparse, measure: serve },
];

async function measureCase(table, python, { name, size, job, measure }) {
  const measureAt = (each) =>
    scoped(async (t) => {
      const result = await measure(t, (await startTarget(t, python, ...job(each))).pid, each);
      if (result.failure) throw new Error(`${name}: ${result.failure}`);
      return { ms: 1000 * result.cpuSeconds, mb: result.peakRssBytes / 1e6 };
    });
  const [small, large] = [[], []];
  for (let round = 0; round < ROUNDS; round++) {
    small.push(await measureAt(size));
    large.push(await measureAt(10 * size));
  }
  const growthOf = (key) => medianAndRange(large.map((run, i) => run[key] / small[i][key]));
  const cellsOf = (key) => [
    [small, large].map((runs) => medianOf(runs, key).toFixed(1)).join(', '),
    growthOf(key).value.toFixed(1),
  ];
  table.judged([name, `${size}, ${10 * size}`, ...cellsOf('ms'), ...cellsOf('mb')], {
    target: `at most ${MOST_GROWTH} times`,
    verdict: allOf(atMost(growthOf('ms'), MOST_GROWTH), atMost(growthOf('mb'), MOST_GROWTH)),
  });
}

export default async function () {
  const table = new Table(`Ten times the size, Python ${VERSION}`, {
    of: 20,
    sizes: 11,
    'CPU ms': 14,
    times: 5,
    'peak MB': 12,
    'times ': 6,
  });
  const python = pythonOfVersion(VERSION);
  if (!python) return table.judged([], { target: 'all', doubt: `${VERSION} is not installed` });
  for (const each of CASES) await measureCase(table, python, each);
}
