// The agent's own thread. It serves one connection from Wick, a line of JSON for each message, and
// undoes everything when that closes.
import { timingSafeEqual } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { parentPort, workerData } from 'node:worker_threads';
import { Coverage } from './coverage.js';
import { Debugger } from './debugger/debugger.js';
import { look } from './look.js';
import { ownThreadId } from './probe.js';
import { Sampler } from './sampler.js';
import { Sessions } from './sessions.js';
import { endTracing, guardTracing } from './tracing-guard.js';
import { TypeWatcher } from './type-watcher.js';

const RELEASED = 0;
const IN_SESSION = 1;
// Versions of Node differ in whether they pad an abstract address, so ours fills all the room.
const ADDRESS_LENGTH = 107;
// Wick must first find a launched process.
const PATIENCE_MS = workerData.holds ? 60_000 : 10_000;
const UNCLAIMED_HOLD_MS = 3000;
const LONGEST_FAREWELL_MS = 1200;
const SLOWEST_MAIN_MS = 6000;
const LINGER_MS = 100;
const LINGER_CPU_NS = 50e6;
const MOST_UNSENT_BYTES = 64 << 20;

/** @type {{address: string, key: string, flags: Int32Array, awaitsTypes?: boolean}} */
const { address, key, flags, awaitsTypes } = workerData;

/** @type {import('node:net').Socket | undefined} */
let wick;
/** @type {Sessions | undefined} */
let sessions;
/** @type {Map<import('./sessions.js').Thread, {sampler: Sampler, types?: TypeWatcher}>} */
const watched = new Map();
/** @type {import('./type-watcher.js').TypeOptions | undefined} */
let typeOptions;
/** @type {Debugger | undefined} */
let debugging;
/** @type {{terms: {atStart: boolean, limitMs: number}, tell: (body: object) => void} | undefined} */
let link;
/** @type {Coverage | undefined} */
let coverage;
/** @type {Set<string>} what a job that is held at its start still waits for */
const awaited = new Set(awaitsTypes ? ['samples', 'types'] : ['samples']);
let isDebuggerBusy = false;
let isLeaving = false;
let isJobEnding = false;

/** @param {number} flag @param {number} value */
function raise(flag, value) {
  Atomics.store(flags, flag, value);
  Atomics.notify(flags, flag);
}

/** @param {string} part */
function noteReady(part) {
  awaited.delete(part);
  if (!awaited.size) raise(RELEASED, 1);
}

/** A Wick that is suspended loses batches, rather than the job its memory. @param {object} message */
function send(message) {
  if (wick?.writable && wick.writableLength < MOST_UNSENT_BYTES)
    wick.write(`${JSON.stringify(message)}\n`);
}

/** @param {import('./sessions.js').Thread} thread */
async function applyTypeOptions(thread) {
  const parts = watched.get(thread);
  const previous = parts.types;
  parts.types = typeOptions && new TypeWatcher(thread, typeOptions, send);
  parts.types?.giveWay(isDebuggerBusy);
  await previous?.stop();
  const isHeld =
    awaitsTypes &&
    thread.isMain &&
    !debugging &&
    !awaited.has('debugger') &&
    !Atomics.load(flags, RELEASED);
  // A debugger on the job's own inspector would see that pause.
  await parts.types?.start(Boolean(isHeld) && !(await thread.call('hasInspector')));
}

/** @param {import('./sessions.js').Thread} thread @param {number} periodUs */
async function watch(thread, periodUs) {
  if (isLeaving || thread.isGone) return;
  send({ kind: 'thread', tid: thread.tid, name: thread.name });
  const sampler = new Sampler(thread, send, (profile) => watched.get(thread)?.types?.heed(profile));
  watched.set(thread, { sampler });
  thread.once('gone', async () => {
    watched.get(thread).types?.forget();
    watched.delete(thread);
    await sampler.delivered();
    send({ kind: 'ended', tid: thread.tid });
  });
  await sampler.start(periodUs);
  if (typeOptions) await applyTypeOptions(thread);
}

/**
 * Node aborts if the main thread closes a session just as the thread that held it ends. So the main
 * thread ends this one, unless it has worked for long enough to be past that.
 */
function endThread() {
  if (isJobEnding) return;
  parentPort.postMessage('left');
  const mainCpuNs = () => Number.parseInt(readFileSync('/proc/self/schedstat', 'latin1'), 10);
  const firstNs = mainCpuNs();
  setInterval(() => {
    if (!isJobEnding && mainCpuNs() - firstNs > LINGER_CPU_NS) process.exit();
  }, LINGER_MS);
}

/** Threads that are blocked do not answer, and closing the session cleans up after them. */
async function leave() {
  if (isLeaving) return;
  isLeaving = true;
  endTracing();
  const debuggerClosed = debugging?.close();
  const stops = [...watched].map(async ([thread, { sampler, types }]) => {
    await Promise.allSettled([sampler.stop(), types?.stop()]);
    await thread.leave(address);
  });
  // The main thread of a job that is ending waits for this, so it is slow at worst. But it cannot
  // answer at all if it ends within a debugger's expression.
  if (isJobEnding && !debugging)
    await Promise.race([Promise.allSettled(stops.slice(0, 1)), sleep(SLOWEST_MAIN_MS)]);
  await Promise.race([Promise.allSettled(stops), sleep(LONGEST_FAREWELL_MS)]);
  await debuggerClosed;
  sessions?.close();
  if (wick?.writable)
    await Promise.race([new Promise((done) => wick.end(done)), sleep(LONGEST_FAREWELL_MS)]);
  raise(RELEASED, 1);
  raise(IN_SESSION, 0);
  endThread();
}

/** @param {boolean} isBusy */
function setDebuggerBusy(isBusy) {
  isDebuggerBusy = isBusy;
  for (const { types } of watched.values()) types?.giveWay(isBusy);
}

/** Not before it is needed, since a link that only takes coverage must never stop the job. */
function openDebugger() {
  debugging ??= new Debugger(link.terms, link.tell, setDebuggerBusy);
  return debugging;
}

function hasWickGone() {
  try {
    return Boolean(workerData.wickPid) && !process.kill(workerData.wickPid, 0);
  } catch (error) {
    return error.code === 'ESRCH';
  }
}

function leaveWithJob() {
  isJobEnding = true;
  leave();
}

const COMMANDS = {
  /** @param {{periodUs: number, awaitsDebugger: boolean}} command */
  async sample({ periodUs, awaitsDebugger }) {
    if (awaitsDebugger) awaited.add('debugger');
    raise(IN_SESSION, 1);
    sessions = new Sessions(leaveWithJob);
    await watch(await sessions.main.install(), periodUs);
    await sessions.followWorkers(async (thread) => watch(await thread.install(), periodUs));
    send({ kind: 'live' });
    noteReady('samples');
  },
  async flush() {
    await Promise.all([...watched.values()].map(({ sampler }) => sampler.flush()));
  },
  /** @param {{id: number}} command */
  async look({ id }) {
    const samplers = [...watched.values()].map(({ sampler }) => sampler);
    send({ kind: 'looked', id, messages: await look(samplers).catch(() => {}) });
  },
  /** @param {{options?: import('./type-watcher.js').TypeOptions}} command */
  async types({ options }) {
    let error = '';
    try {
      typeOptions = options;
      await Promise.all([...watched.keys()].map(applyTypeOptions));
    } catch (failure) {
      error = failure.message;
    }
    send({ kind: 'configured', error });
    noteReady('types');
  },
  /** @param {{serial: number, atStart: boolean, limitMs: number}} command */
  async startDebugger({ serial, ...terms }) {
    if (isLeaving) return;
    link = { terms, tell: (body) => send({ kind: 'debug', serial, body }) };
    debugging = undefined;
    if (terms.atStart) await Promise.allSettled([openDebugger().ready]);
    noteReady('debugger');
  },
  /** @param {{request: {id: number, do: string}}} command */
  async debug({ request }) {
    if (!link || isLeaving) return;
    if (request.do !== 'coverage') return openDebugger().serve(request);
    const { tell } = link;
    coverage ??= new Coverage(sessions.main);
    tell({ id: request.id, ...(await coverage.serve(request)) });
  },
  stopDebugger() {
    link = undefined;
    coverage?.serve({ action: 'stop' });
    debugging?.close();
  },
  leave,
};

/** Any local process can connect, so nothing happens before the key. @param {import('node:net').Socket} socket */
function greet(socket) {
  let unread = '';
  socket.on('error', () => {});
  socket.setEncoding('utf8').on('data', (text) => {
    unread += text;
    if (socket !== wick) {
      if (unread.length < key.length) return;
      const offered = Buffer.alloc(key.length, unread.slice(0, key.length));
      if (wick || !timingSafeEqual(offered, Buffer.from(key))) return socket.destroy();
      unread = unread.slice(key.length);
      wick = socket.on('close', leave);
      server.close();
      send({ kind: 'hello', tid: ownThreadId(require) });
    }
    const lines = unread.split('\n');
    unread = lines.pop();
    for (const command of lines.map((line) => JSON.parse(line))) COMMANDS[command.kind](command);
  });
}

try {
  writeFileSync('/proc/thread-self/comm', 'wick-agent');
} catch {
  // The name is a courtesy to whoever lists the job's threads.
}
// A thread may end in the middle of any exchange with it.
process.on('unhandledRejection', () => {});
process.on('uncaughtException', leave);
parentPort.on('message', (message) =>
  message === 'exit' ? leaveWithJob() : guardTracing(message),
);
const server = createServer(greet).listen(`\0${address.padEnd(ADDRESS_LENGTH, '.')}`);
setTimeout(() => wick || raise(RELEASED, 1), UNCLAIMED_HOLD_MS);
setTimeout(() => wick || leave(), PATIENCE_MS);
const vigil = setInterval(
  () => (wick ? clearInterval(vigil) : hasWickGone() && leave()),
  LINGER_MS,
);
