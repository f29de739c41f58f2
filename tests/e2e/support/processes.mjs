// Starts Wick and the workloads that it profiles. Whatever takes `t` ends with that test.
import assert from 'node:assert/strict';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { run, start } from './child.mjs';
import { defaultPython } from './pythons.mjs';

export { run, start } from './child.mjs';
export { defer, scoped, tempDir } from './cleanup.mjs';
export { until } from './until.mjs';

export const ROOT = fileURLToPath(new URL('../../..', import.meta.url));
export const WICK = resolve(ROOT, process.env.WICK ?? 'build/wick');

/** The path of a file in tests/workloads. An absolute path stays as it is. */
export function workloadPath(name) {
  return resolve(join(ROOT, 'tests/workloads'), name);
}

/** Runs wick to its end: {status, signal, stdout, stdoutBytes, stderr}. */
export function runWick(args, options) {
  return run(WICK, args, options);
}

/** Like `runWick`, and asserts that it succeeded. */
export async function runWickOk(args, options) {
  const result = await runWick(args, options);
  assert.equal(result.status, 0, `wick ${args.join(' ')}: ${result.signal ?? ''} ${result.stderr}`);
  return result;
}

/** Runs wick, which must succeed, and parses what it prints. */
export async function wickJson(args, options) {
  return JSON.parse((await runWickOk(args, options)).stdout);
}

/** Starts wick. It is ended with SIGTERM, so that the leak check at exit runs. */
export function startWick(t, args, options) {
  return start(t, WICK, args, { endWith: 'SIGTERM', ...options });
}

/**
 * Starts a command that serves, on a free port unless `args` name one, and waits until it listens.
 * The child gains `clientUrl`, `devtoolsUrl`, `controlUrl` (ws://), `port` and `origin`.
 */
export async function serveWick(t, [command, ...args], options) {
  const port = args.some((arg) => /^--port(=|$)/.test(arg)) ? [] : ['--port', '0'];
  const wick = startWick(t, [command, ...port, ...args], options);
  [, wick.clientUrl] = await wick.waitFor('stderr', /Client: +(http:\S+)\s/);
  [, wick.devtoolsUrl] = await wick.waitFor('stderr', /DevTools: +(devtools:\S+)\s/);
  [, wick.controlUrl] = await wick.waitFor('stderr', /Debugger listening on (ws:\S+)\s/);
  const url = new URL(wick.clientUrl);
  return Object.assign(wick, { port: Number(url.port), origin: url.origin });
}

/**
 * Starts a Python workload and waits for its "ready" line. The child gains `result()`, which waits
 * for it to end and gives its last line as JSON. `python` is a path or an entry of `pythons()`;
 * `prefix` is a command that execs it, such as ['taskset', '-c', '0'].
 */
export async function startWorkload(t, name, args = [], options = {}) {
  const { python = defaultPython(), prefix = [], ...rest } = options;
  const [command, ...words] = [...prefix, python.path ?? python, workloadPath(name), ...args];
  const child = start(t, command, words, rest);
  await child.waitFor('stdout', /^ready\b.*\n/m);
  child.result = async (waitOptions) => {
    const { status, signal, stdout, stderr } = await child.wait(waitOptions);
    assert.equal(status, 0, `${child.name}: ${signal ?? ''} ${stderr}`);
    return JSON.parse(stdout.trimEnd().split('\n').at(-1));
  };
  return child;
}
