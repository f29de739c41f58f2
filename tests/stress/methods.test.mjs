// Every method of the schema with wrong parameters, odd ones, and the wrong token.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { join } from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { connectRaw, viewUrl } from '../e2e/support/cdp.mjs';
import { NO_SUCH_PID } from '../e2e/support/cli.mjs';
import { ROOT, serveWick } from '../e2e/support/processes.mjs';
import { TIMEOUT_MS } from '../e2e/support/until.mjs';
import { finishJob, onEveryRuntime, PYTHON, pauseJob, startJob } from './support/jobs.mjs';
import { METHODS, oddValues, plainMembers, variants, wrongValues } from './support/requests.mjs';
import { SHORT, seeded, sized } from './support/seed.mjs';

const random = seeded();

/** Gives `ask(method, params)`, which gives the reply's error, if any, after checking its form. */
async function connectAsker(t, wick, url = wick.controlUrl) {
  const socket = await connectRaw(t, url);
  socket.on('message', () => {
    for (const reply of socket.messages.splice(0)) socket.emit(`reply ${reply.id}`, reply);
  });
  let id = 0;
  return async (method, params) => {
    const text = JSON.stringify({ id: ++id, method, params });
    const about = () => `${text.slice(0, 300)}\n${wick.stderr}`;
    socket.send(text);
    const [{ result, error }] = await Promise.race([
      once(socket, `reply ${id}`, { signal: AbortSignal.timeout(TIMEOUT_MS) }),
      socket.closed.then(() => Promise.reject(new Error('the connection closed'))),
    ]).catch(({ message }) => assert.fail(`${message}: ${about()}`));
    assert.notEqual(!result, !error, about());
    assert.doesNotMatch(wick.stderr, /CRITICAL|GLib-WARNING/, about());
    if (error) assert.match(error.message, /^[^\n]{5}/, about());
    return error && { ...error, about: about() };
  };
}

async function sendOdd(ask, methods, known) {
  for (const { method, parameters } of methods) {
    await ask(method, plainMembers(parameters, known));
    for (const params of variants(parameters, known, oddValues)) await ask(method, params);
  }
}

const STEERING =
  /^Debugger\.(pause|resume|step|continueTo|restart|setPause|setBreakpointsA|disable)/;
const DEBUGGING = /^(Debugger|Runtime)\.|^Wick\.(setMember|getPausedThreads)/;
const NOBODY = { pid: NO_SUCH_PID, format: 'folded' };

test('a live daemon', async (t) => {
  const job = await startJob(t, PYTHON.build(t));
  const wick = await serveWick(t, ['attach', job.pid, '--rate', 100]);
  const ask = await connectAsker(t, wick);

  await t.test('refuses whatever the schema forbids, and names the method', async () => {
    for (const { method, parameters } of METHODS) {
      for (const params of [[], 1, 'x', ...variants(parameters, NOBODY, wrongValues)]) {
        const error = await ask(method, params);
        assert.equal(error?.code, -32602, `${method} ${JSON.stringify(params)}`);
        assert.ok(error.message.includes(method), error.about);
      }
    }
  });

  await t.test('refuses each control method to a viewer', async (each) => {
    const askAsViewer = await connectAsker(each, wick, viewUrl(wick));
    for (const { method, parameters } of METHODS.filter(({ access }) => access !== 'view')) {
      const error = await askAsViewer(method, plainMembers(parameters, { pid: job.pid }));
      assert.match(error?.message, /needs the control URL/, method);
    }
  });

  await t.test('answers odd values', async () => {
    const methods = METHODS.filter(({ method }) => !DEBUGGING.test(method));
    await sendOdd(ask, methods, NOBODY);
  });

  assert.equal((await wick.stop()).status, 0);
  await job.finish();
});

/** Three clients send methods from a list, in any order. */
async function sendAtRandom(t, wick, methods, paramsOf) {
  const plans = [1, 2, 3].map(() =>
    Array.from({ length: sized(100, 1500) }, () => random.pick(methods)),
  );
  const follow = async (plan) => {
    const ask = await connectAsker(t, wick);
    for (const each of plan) await ask(each.method, paramsOf(each));
    await ask('Debugger.disable');
  };
  await Promise.all(plans.map(follow));
}

onEveryRuntime('several clients send methods in any order', async (t, _, command) => {
  const job = await startJob(t, command);
  const wick = await serveWick(t, ['attach', job.pid, '--rate', 100]);
  const known = { ...NOBODY, pid: job.pid, expression: '1' };
  const methods = METHODS.filter(({ method }) => method !== 'Wick.listProcesses');
  await sendAtRandom(t, wick, methods, ({ parameters }) => plainMembers(parameters, known));
  assert.equal((await wick.stop()).status, 0);
  await job.finish();
});

const OFTEN = /^Debugger\.(enable|pause|resume|step|setBreakpointByUrl)|Runtime\.evaluate|Paused/;
const SELDOM = /^Debugger\.(disable|setPauseOn|setBreakpointsA)|Types$|Coverage$|^Wick\.dump/;

const steerAtOnce = async (t, { source, line }, command) => {
  const { wick, client } = await pauseJob(t, { source, line }, command);
  await client.send('Debugger.disable');
  const named = (pattern) => METHODS.filter(({ method }) => pattern.test(method));
  const methods = [OFTEN, OFTEN, OFTEN, OFTEN, SELDOM].flatMap(named);
  const place = { url: pathToFileURL(source).href, lineNumber: line - 1 };
  await sendAtRandom(t, wick, methods, ({ method, parameters }) =>
    method.endsWith('ByUrl') ? place : plainMembers(parameters, { expression: '1' }),
  );
  await finishJob(wick);
  assert.equal((await wick.wait()).status, 0);
};
onEveryRuntime('a job outlives clients that all steer it at once', steerAtOnce);

for (const args of [['serve'], ['view', join(ROOT, 'tests/e2e/fixtures/version-1.wick')]]) {
  test(`wick ${args[0]} answers odd values`, async (t) => {
    const wick = await serveWick(t, args);
    await sendOdd(await connectAsker(t, wick), METHODS, NOBODY);
    assert.equal((await wick.stop()).status, 0);
  });
}

const inPause = async (t, runtime, command) => {
  const { wick, client, pause } = await pauseJob(t, runtime, command);
  const ask = await connectAsker(t, wick);
  await ask('Debugger.enable');
  const { callFrameId, location, scopeChain } = pause.top;
  const known = {
    ...{ callFrameId, scriptId: location.scriptId, objectId: scopeChain[0].object.objectId },
    ...{ url: pathToFileURL(runtime.source).href, lineNumber: 9999, expression: '1' },
  };
  const methods = METHODS.filter(({ method }) => DEBUGGING.test(method) && !STEERING.test(method));
  await sendOdd(ask, methods, known);
  assert.equal(await client.evaluate('6 * 7', pause.top), '42');
  await ask('Debugger.disable');
  await client.send('Debugger.disable');
  await finishJob(wick);
  assert.equal((await wick.wait()).status, 0);
};
onEveryRuntime('a paused job outlives odd values', inPause, SHORT ? [PYTHON] : undefined);
