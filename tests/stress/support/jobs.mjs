// One job, written for each runtime, whose result can be checked whenever it is told to end.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { connectDebugger, lineOf } from '../../e2e/support/debugging.mjs';
import { JAVAS } from '../../e2e/support/javas.mjs';
import { compile, perfRefusal } from '../../e2e/support/native.mjs';
import { ANY_NODE } from '../../e2e/support/nodes.mjs';
import { run, runWick, serveWick, start, tempDir } from '../../e2e/support/processes.mjs';
import { defaultPython } from '../../e2e/support/pythons.mjs';

export const workload = (name) => fileURLToPath(new URL(`../workloads/${name}`, import.meta.url));

async function buildJava(t, source) {
  const classes = tempDir(t);
  const options = ['-J-XX:TieredStopAtLevel=1', '-g', '-d', classes];
  const { status, stderr } = await run(JAVAS[0].tool('javac'), [...options, source]);
  assert.equal(status, 0, stderr);
  return [JAVAS[0].java, '-Xms32m', '-Xmx32m', '-XX:+UseSerialGC', '-cp', classes, 'Job'];
}

function runtime(name, file, skip, build) {
  const source = workload(file);
  return { name, skip, source, line: lineOf(source, ' steps'), build: (t) => build(t, source) };
}

/** Each is {name, skip, source, line, build(t)}. `build` gives the command; `line` is a hot one. */
export const RUNTIMES = [
  runtime('Python', 'job.py', false, (_, source) => [defaultPython().path, source]),
  runtime('native', 'job.c', await perfRefusal(), async (t, source) => [await compile(t, source)]),
  runtime('Node', 'job.cjs', ANY_NODE.skip, (_, source) => [ANY_NODE.path, source]),
  runtime('JVM', 'Job.java', !JAVAS.length && 'there is no JDK', buildJava),
];
export const [PYTHON, NATIVE, NODE, JVM] = RUNTIMES;

/** Whether a report has the job's hot functions, by their own names. */
export const hasWork = ({ functions }) => functions.some(({ name }) => /\b(work|step)$/.test(name));

/** Ends the job that has a child's input and output, and checks its result. */
export async function finishJob(child) {
  child.process.stdin.end();
  const [line] = await child.waitFor('stdout', /^\{"rounds".*\n/m);
  const { rounds, value } = JSON.parse(line);
  // A round comes to one multiplication and one addition.
  let [factor, addend, expected] = [1, 0, 0];
  for (let index = 0; index < 2000; index++) {
    [factor, addend] = [(factor * 31) % 1000003, (addend * 31 + index) % 1000003];
  }
  for (let round = 0; round < rounds; round++) expected = (expected * factor + addend) % 1000003;
  assert.equal(value, expected, `the result of ${rounds} rounds`);
}

/** Starts a job. The child gains `finish()`, which also checks that it ends well. */
export async function startJob(t, [command, ...args], options) {
  const job = start(t, command, args, options);
  await job.waitFor('stdout', /^ready\n/m);
  job.finish = async () => {
    await finishJob(job);
    const { status, stderr } = await job.wait();
    assert.equal(status, 0, stderr);
  };
  return job;
}

/** Runs Wick, which must succeed or give a reason. */
export async function assertEndsWell(args, options) {
  const { status, signal, stderr } = await runWick(args, options);
  assert.ok(status === 0 || (status === 2 && /^wick: .+\n$/m.test(stderr)), `${signal} ${stderr}`);
}

/** Runs `body(t, runtime, command)` as a test for each runtime. */
export function onEveryRuntime(title, body, runtimes = RUNTIMES) {
  for (const each of runtimes) {
    test(`${each.name}: ${title}`, { skip: each.skip }, async (t) =>
      body(t, each, await each.build(t)),
    );
  }
}

/**
 * Starts a job under a Wick that holds it at its hot line: {wick, client, pause}. Wick starts
 * it, since a JVM can be debugged in no other way, so the job's input and output are Wick's.
 */
export async function pauseJob(t, { source, line }, command) {
  const wick = await serveWick(t, ['run', '--rate', 100, '--', ...command]);
  await wick.waitFor('stdout', /^ready\n/m);
  const client = await connectDebugger(t, wick);
  await client.setBreakpoint(source, line);
  return { wick, client, pause: await client.nextPause() };
}
