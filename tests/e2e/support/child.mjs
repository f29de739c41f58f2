import { spawn } from 'node:child_process';
import { defer } from './cleanup.mjs';
import { TIMEOUT_MS, until } from './until.mjs';

const SANITIZER_REPORT = /(ERROR|WARNING|SUMMARY): \w+Sanitizer|:\d+:\d+: runtime error: /;

// Children lead their own process groups, so a Ctrl-C at the terminal does not reach them.
const running = new Set();
process.on('exit', () => {
  for (const child of running) child.killGroup();
});
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.once(signal, () => process.exit(1));

/** A process whose output so far is in `stdout` and `stderr`. */
export class Child {
  stderr = '';
  #stdoutChunks = [];
  #result;

  /** `options` are those of `spawn`, but `env` adds to ours, and `input` is all of stdin. */
  constructor(command, args, { env, input, ...options } = {}) {
    this.name = [command, ...args].join(' ');
    this.process = spawn(command, args.map(String), {
      detached: true,
      env: { ...process.env, ...env },
      ...options,
    });
    this.pid = this.process.pid;
    running.add(this);
    this.process.stdout?.on('data', (chunk) => this.#stdoutChunks.push(chunk));
    this.process.stderr?.setEncoding('utf8').on('data', (text) => {
      this.stderr += text;
    });
    this.process.on('error', (error) => {
      this.stderr += error.message;
    });
    // A child may end without reading its input.
    this.process.stdin?.on('error', () => {});
    if (input !== undefined) this.process.stdin.end(input);
    this.process.on('close', (status, signal) => {
      running.delete(this);
      const { stdout, stdoutBytes, stderr } = this;
      this.#result = { status, signal, stdout, stdoutBytes, stderr };
    });
  }

  get stdoutBytes() {
    return Buffer.concat(this.#stdoutChunks);
  }

  get stdout() {
    return this.stdoutBytes.toString();
  }

  /** True once it has exited and its output has closed. */
  get ended() {
    return this.#result !== undefined;
  }

  kill(signal = 'SIGTERM') {
    this.process.kill(signal);
  }

  /** Kills it and what it started. */
  killGroup() {
    if (this.ended || this.pid === undefined) return;
    try {
      process.kill(-this.pid, 'SIGKILL');
    } catch (error) {
      if (error.code !== 'ESRCH') throw error;
      this.kill('SIGKILL');
    }
  }

  /** Waits until `pattern` matches 'stdout' or 'stderr', and returns the match. */
  waitFor(stream, pattern) {
    return this.#until(`${pattern} on ${stream}`, TIMEOUT_MS, () => {
      const match = this[stream].match(pattern);
      if (!match && this.ended) throw new Error(`ended without ${pattern} on ${stream}`);
      return match;
    });
  }

  /** Waits for the end: {status, signal, stdout, stdoutBytes, stderr}. Fails on a sanitizer report. */
  async wait({ timeoutMs = TIMEOUT_MS } = {}) {
    const result = await this.#until('the process to end', timeoutMs, () => this.#result);
    if (SANITIZER_REPORT.test(result.stderr)) {
      throw new Error(`sanitizer report from ${this.name}\n${result.stderr}`);
    }
    return result;
  }

  /** Signals it, then does as `wait`. */
  stop(signal = 'SIGTERM') {
    this.kill(signal);
    return this.wait();
  }

  async #until(what, timeoutMs, condition) {
    try {
      return await until(condition, { what, timeoutMs });
    } catch (error) {
      throw new Error(`${this.name}: ${error.message}\n${this.stderr}`);
    }
  }
}

/** Starts a process. When the test ends it gets `endWith`, and then its group is killed. */
export function start(t, command, args = [], { endWith = 'SIGKILL', ...options } = {}) {
  const child = new Child(command, args, options);
  defer(t, async () => {
    try {
      child.kill(endWith);
      const { process: handle } = child;
      await until(() => handle.exitCode !== null || handle.signalCode !== null, {
        what: `${child.name} to end on ${endWith}`,
      });
    } finally {
      child.killGroup();
    }
    await child.wait();
  });
  return child;
}

/** Runs a process to its end, with empty stdin unless `input` is given. See `Child.wait`. */
export async function run(command, args = [], { timeoutMs, ...options } = {}) {
  const child = new Child(command, args, { input: '', ...options });
  try {
    return await child.wait({ timeoutMs });
  } finally {
    child.killGroup();
  }
}
