// What the tests of sampling share.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { report, untilSampled } from './cli.mjs';
import { runWickOk, start, startWorkload, tempDir, WICK } from './processes.mjs';

/** Reads a recording as [{thread, frames, weight}], the frames outermost first and by name alone. */
export async function stacksOf(file, clock = 'cpu') {
  const args = ['convert', file, '--clock', clock, '--format', 'folded', '-o', '-'];
  const { stdout } = await runWickOk(args);
  return stdout
    .split('\n')
    .filter(Boolean)
    .map((line) => {
      const [, stack, weight] = line.match(/^(.*) (\d+)$/);
      const [thread, ...frames] = stack.split(';');
      const names = frames.map((frame) => frame.replace(/ \([^()]*:\d+\)$/, ''));
      return { thread, frames: names, weight: Number(weight) };
    });
}

/** The summed weight of the stacks for which `matches(frames, thread)` holds. */
export function weightOf(stacks, matches = () => true) {
  return stacks.reduce((sum, s) => sum + (matches(s.frames, s.thread) ? s.weight : 0), 0);
}

export function assertWithin(actual, expected, share, what) {
  const message = `${what}: ${actual}, expected ${expected} within ${share * 100}%`;
  assert.ok(Math.abs(actual - expected) <= share * expected, message);
}

/** Starts recording a pid, and waits for the first samples. `prefix` is a command that execs wick. */
export async function startRecording(t, pid, { args = [], prefix = [] } = {}) {
  const file = join(tempDir(t), 'recording.wick');
  const [command, ...words] = [...prefix, WICK, 'record', '-p', pid, '-o', file, ...args];
  const wick = start(t, command, words, { endWith: 'SIGTERM' });
  await untilSampled(file);
  return Object.assign(wick, { file });
}

/** Records the whole of one scene of scenes.py: {truth, file, summary, thread(name)}. */
export async function recordScene(t, scene, { python, jobPrefix, ...options } = {}) {
  const job = await startWorkload(t, 'scenes.py', [scene], { python, prefix: jobPrefix });
  const wick = await startRecording(t, job.pid, options);
  job.process.stdin.end('\n');
  const truth = await job.result();
  const { status, stderr } = await wick.wait();
  assert.equal(status, 0, stderr);
  const summary = await report([wick.file]);
  const thread = (name) => {
    const found = summary.threads.find((each) => each.name === name);
    assert.ok(found, `no thread ${name} among ${summary.threads.map((each) => each.name)}`);
    return found;
  };
  return { truth, file: wick.file, summary, thread };
}

/** Starts parked.py. The child gains `truth`, by thread name. */
export async function startParked(t, options) {
  const job = await startWorkload(t, 'parked.py', [], options);
  return Object.assign(job, { truth: JSON.parse(job.stdout.slice('ready '.length)) });
}
