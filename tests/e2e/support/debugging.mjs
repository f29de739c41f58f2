// Debugs a job over the protocol, in any language.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { connect } from './cdp.mjs';
import { serveWick, startWorkload, until } from './processes.mjs';

/** The number, from 1, of the one line of a file that ends with `text`. */
export function lineOf(file, text) {
  const lines = readFileSync(file, 'utf8').split('\n');
  const found = lines.flatMap((line, index) => (line.endsWith(text) ? [index + 1] : []));
  assert.equal(found.length, 1, `lines of ${file} that end with ${text}`);
  return found[0];
}

/** What DevTools would print for a RemoteObject. */
export function shown(object) {
  return object.description ?? object.value;
}

/**
 * A client of `connect` with the Debugger domain enabled, and the methods below. A pause is the
 * parameters of Debugger.paused, with `top`, its innermost frame, and `at`: [function, line].
 */
export async function connectDebugger(t, wick) {
  const client = await connect(t, wick.controlUrl);
  await client.send('Runtime.enable');
  await client.send('Debugger.enable');
  let taken = 0;
  const methods = {
    async nextPause() {
      const pause = await until(() => client.events('Debugger.paused')[taken], { what: 'a pause' });
      taken++;
      const [top] = pause.callFrames;
      return { ...pause, top, at: [top.functionName, top.location.lineNumber + 1] };
    },
    /** Sends a method of the Debugger domain, and gives the pause that follows. */
    async go(method, params) {
      await client.send(`Debugger.${method}`, params);
      return methods.nextPause();
    },
    setBreakpoint: (file, line, more) =>
      client.send('Debugger.setBreakpointByUrl', {
        url: pathToFileURL(file).href,
        lineNumber: line - 1,
        ...more,
      }),
    /** Stops at a line, with a breakpoint that is gone afterwards. */
    async stopAt(file, line, more) {
      const { breakpointId } = await methods.setBreakpoint(file, line, more);
      const pause = await methods.nextPause();
      assert.deepEqual(pause.hitBreakpoints, [breakpointId]);
      await client.send('Debugger.removeBreakpoint', { breakpointId });
      return pause;
    },
    /** The members of a RemoteObject by name, or those of the member that `path` leads to. */
    async members({ objectId }, ...path) {
      const { result } = await client.send('Runtime.getProperties', { objectId });
      const members = Object.fromEntries(result.map(({ name, value }) => [name, value]));
      return path.length ? methods.members(members[path[0]], ...path.slice(1)) : members;
    },
    /** What an expression shows as, in a frame or globally. */
    async evaluate(expression, frame) {
      const { result } = await (frame
        ? client.send('Debugger.evaluateOnCallFrame', {
            expression,
            callFrameId: frame.callFrameId,
          })
        : client.send('Runtime.evaluate', { expression }));
      return shown(result);
    },
    consoleLines: () => client.events('Runtime.consoleAPICalled').map(({ args }) => args[0].value),
  };
  return { ...client, ...methods };
}

/**
 * Starts orders.py and a Wick with `flags` that is attached to it: {job, wick, client}. The job gains
 * `run(statement)`, and `totals()`, which ends it.
 */
export async function debugOrders(t, { python, flags = [] } = {}) {
  const job = await startWorkload(t, 'orders.py', [], { python });
  const wick = await serveWick(t, ['attach', job.pid, '-r', '50', ...flags]);
  job.run = (statement) => job.process.stdin.write(`${statement}\n`);
  job.totals = async () => {
    job.process.stdin.end();
    const { totals } = await job.result();
    assert.equal(job.stderr, '');
    return totals;
  };
  return { job, wick, client: await connectDebugger(t, wick) };
}
