// The releases of Node that Wick can reach: the one that runs the tests, and conda-forge's newest.
import { existsSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { start, workloadPath } from './processes.mjs';

const cached = join(
  process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'),
  'wick/nodejs/bin/node',
);

/** Each is {name, path, skip}, where `skip` is why it cannot be used, or false. */
export const NODES = [
  {
    name: `Node ${process.versions.node}`,
    path: process.execPath,
    skip: Number.parseInt(process.versions.node, 10) < 20 && 'Wick needs Node 20 or later',
  },
  {
    name: 'the newest Node',
    path: cached,
    skip: !existsSync(cached) && 'it is not installed; run `make nodes`',
  },
];

export const ANY_NODE = NODES.find((node) => !node.skip) ?? NODES[0];

/** Starts a scene of node/scenes.js. The child gains `finish()`, which gives its last line. */
export async function startScene(t, node, scene, { flags = [], args = [], prefix = [] } = {}) {
  const [command, ...words] = [...prefix, node.path, ...flags, workloadPath('node/scenes.js')];
  const job = start(t, command, [...words, scene, ...args]);
  await job.waitFor('stdout', /^ready\b.*\n/m);
  job.finish = async () => {
    job.process.stdin.end('\n');
    const { status, signal, stdout, stderr } = await job.wait();
    if (status !== 0) throw new Error(`${scene} ended with ${signal ?? status}: ${stderr}`);
    return JSON.parse(stdout.trimEnd().split('\n').at(-1));
  };
  return job;
}

export function orNothing(read) {
  try {
    return read();
  } catch {
    return '';
  }
}

/** The TCP ports on which a process listens. */
export function listeningPorts(pid) {
  const sockets = readdirSync(`/proc/${pid}/fd`).map((fd) =>
    orNothing(() => readlinkSync(`/proc/${pid}/fd/${fd}`)),
  );
  return readFileSync(`/proc/${pid}/net/tcp`, 'utf8')
    .split('\n')
    .map((line) => line.trim().split(/\s+/))
    .filter((row) => row[3] === '0A' && sockets.includes(`socket:[${row[9]}]`))
    .map((row) => Number.parseInt(row[1].split(':')[1], 16));
}

export function threadNames(pid) {
  return readdirSync(`/proc/${pid}/task`).map((tid) =>
    orNothing(() => readFileSync(`/proc/${pid}/task/${tid}/comm`, 'utf8')),
  );
}

/** Whether any thread of the agent or of V8's profiler is in a process. */
export function hasAgent(pid) {
  return threadNames(pid).some((name) => /^(wick-agent|v8:Prof)/.test(name));
}
