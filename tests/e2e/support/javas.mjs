// The JDKs on this machine, and the Java workloads.
import assert from 'node:assert/strict';
import { cpSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { run, runWick, start, startWick, tempDir, until, workloadPath } from './processes.mjs';
import { CACHE } from './programs.mjs';

export const JAVA_VERSIONS = [17, 21, 25];

const within = (directory) =>
  existsSync(directory) ? readdirSync(directory).map((name) => join(directory, name)) : [];

/** {version, home, java, tool(name)}, or undefined if there is no such JDK. */
export function javaOfVersion(version) {
  const home = [...within('/usr/lib/jvm'), join(CACHE, `openjdk${version}/lib/jvm`)].find(
    (each) =>
      existsSync(join(each, 'bin/javac')) &&
      new RegExp(`^JAVA_VERSION="${version}\\b`, 'm').test(readFileSync(join(each, 'release'))),
  );
  const tool = (name) => join(home, 'bin', name);
  return home && { version, home, tool, java: tool('java') };
}

export const JAVAS = JAVA_VERSIONS.map(javaOfVersion).filter(Boolean);

/** Compiles workloads for every version, and returns the class path. */
export async function compileJava(t, ...names) {
  const directory = tempDir(t);
  const sources = names.map((name) => workloadPath(`java/${name}.java`));
  const options = ['-J-XX:TieredStopAtLevel=1', '-g', '-encoding', 'UTF-8', '-d', directory];
  const { status, stderr } = await run(JAVAS[0].tool('javac'), [...options, ...sources]);
  assert.equal(status, 0, stderr);
  return directory;
}

/** Starts a command that prints "ready", and gives it to `whenReady`. */
export function startJava(t, [command, ...args]) {
  return whenReady(start(t, command, args, { endWith: 'SIGTERM' }));
}

/** The child gains `ask(line)`, which sends it a line and gives the next that it prints. */
export async function whenReady(job) {
  await job.waitFor('stdout', /^ready\n/m);
  job.ask = async (line) => {
    const before = job.stdout.length;
    job.process.stdin.write(`${line}\n`);
    await until(() => job.ended || job.stdout.includes('\n', before));
    return job.stdout.slice(before).trimEnd();
  };
  return job;
}

/** The kernel's names of a process's threads, by id. */
export function threadNames(pid) {
  const names = new Map();
  for (const tid of readdirSync(`/proc/${pid}/task`)) {
    try {
      names.set(tid, readFileSync(`/proc/${pid}/task/${tid}/comm`, 'utf8').trim());
    } catch (error) {
      if (!['ENOENT', 'ESRCH'].includes(error.code)) throw error;
    }
  }
  return names;
}

export function untilAgentIsOff(pid) {
  return until(() => ![...threadNames(pid).values()].includes('wick-agent'));
}

/** Starts `wick record` on a JVM and waits for its agent. The child gains `file`. */
export async function recordJava(t, pid, args = []) {
  const file = join(tempDir(t), 'java.wick');
  const wick = startWick(t, ['record', '-p', pid, '-o', file, ...args]);
  await wick.waitFor('stderr', /loaded an agent .* to sample Java stacks/);
  if (args.some((arg) => arg.startsWith('--types')))
    await wick.waitFor('stderr', /loaded an agent .* to collect types/);
  return Object.assign(wick, { file });
}

/** Waits until a file that is being recorded has this much CPU time under a function. */
export function untilSpent(file, name, seconds) {
  return until(async () => {
    const { status, stdout } = await runWick(['report', '--json', file]);
    const found = status === 0 && JSON.parse(stdout).functions.find((each) => each.name === name);
    return found && found.total >= seconds * 1e6;
  });
}

/** Lays a class of the package `shop` out as Maven does, and compiles it: {source, classes}. */
export async function buildProject(t, name, options = ['-g']) {
  const project = tempDir(t);
  const source = join(project, `src/main/java/shop/${name}.java`);
  const classes = join(project, 'target/classes');
  cpSync(workloadPath(`java/src/shop/${name}.java`), source);
  const fixed = ['-J-XX:TieredStopAtLevel=1', '-encoding', 'UTF-8', '-d', classes];
  const { status, stderr } = await run(JAVAS[0].tool('javac'), [...fixed, ...options, source]);
  assert.equal(status, 0, stderr);
  return { source, classes };
}
