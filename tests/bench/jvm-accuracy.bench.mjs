// Are Java profiles right? Against a workload's own clock, and against Flight Recorder on javac.
import { existsSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { compileJava, JAVAS, startJava } from '../e2e/support/javas.mjs';
import { run, scoped, tempDir } from '../e2e/support/processes.mjs';
import { CORES, pinnedTo, QUICK } from './support/machine.mjs';
import { recordWithWick } from './support/profilers.mjs';
import { exactly, sum } from './support/statistics.mjs';
import { atMost, percent, Table } from './support/table.mjs';

const SECONDS = QUICK ? 2 : 11;
const ALLOCATING_SECONDS = QUICK ? 2 : 4;
const SAMPLES_NEEDED = 10_000;
const JAVAC_SECONDS = 600;
const BOTH_CORES = [CORES.target, CORES.profiler];

const weightOf = (stacks, matches) =>
  sum(stacks.filter(({ functions }) => matches(functions)).map(({ weight }) => weight));

async function measureShares(table, jdk, classes) {
  const command = [...pinnedTo(CORES.target), jdk.java, '-cp', classes, 'Split', SECONDS];
  const { stacks, stdout } = await recordWithWick(['--', ...command], { seconds: SECONDS });
  const truth = Object.entries(JSON.parse(stdout.split('\n')[1]).share);
  const seen = truth.map(([name]) => weightOf(stacks, (all) => all.includes(`Split.${name}`)));
  const shares = truth.map(([, real], index) => [seen[index] / sum(seen), real]);
  const points = 100 * Math.max(...shares.map(([share, real]) => Math.abs(share - real)));
  const pairs = shares.map((pair) => pair.map((share) => percent(share)).join(' / '));
  table.judged([jdk.version, ...pairs, points.toFixed(2)], {
    target: 'within 2 points',
    verdict: atMost(exactly(points), 2),
    doubt: sum(seen) / 1000 < SAMPLES_NEEDED && `under ${SAMPLES_NEEDED} samples`,
  });
}

async function measureAllocation(t, table, jdk, classes) {
  const job = await startJava(t, [jdk.java, '-Xmx256m', '-cp', classes, 'Scenes', 'allocate']);
  const options = { seconds: ALLOCATING_SECONDS };
  const subject = ['-p', job.pid, '-d', ALLOCATING_SECONDS, '--thread', 'allocator'];
  const { stacks } = await recordWithWick(subject, options);
  const total = weightOf(stacks, () => true);
  const share = 1 - weightOf(stacks, (all) => all.includes('Scenes.allocate')) / total;
  table.judged([jdk.version, (total / 1e6).toFixed(1), percent(share, 2)], {
    target: 'under 2%',
    verdict: atMost(exactly(share), 0.02),
  });
}

function sourcesUnder(directory) {
  return readdirSync(directory, { withFileTypes: true }).flatMap((entry) => {
    const path = join(directory, entry.name);
    if (entry.isDirectory()) return sourcesUnder(path);
    return entry.name.endsWith('.java') && entry.name !== 'module-info.java' ? [path] : [];
  });
}

/** Shares of self time by name, largest first. */
function ranked(leaves) {
  const weights = new Map();
  for (const [name, weight] of leaves) weights.set(name, (weights.get(name) ?? 0) + weight);
  const total = sum([...weights.values()]);
  const shares = [...weights].map(([name, weight]) => [name, weight / total]);
  return new Map(shares.sort((a, b) => b[1] - a[1]));
}

const isGenerated = (name) => /\$\$Lambda|LambdaForm\$|\$Holder\./.test(name);

// Flight Recorder shows no frame of a generated class, and takes no sample of a thread in a native
// method, so Wick's are left out too. Both get the compilers' full descriptions of code.
async function profileJavac(jdk, directory, module) {
  const [sources, list, flight] = [module, 'list', 'out.jfr'].map((name) => join(directory, name));
  const events = '+jdk.ExecutionSample#enabled=true,+jdk.ExecutionSample#period=1ms';
  const command = [
    jdk.tool('javac'),
    '-J-XX:+UnlockDiagnosticVMOptions',
    '-J-XX:+DebugNonSafepoints',
    `-J-XX:StartFlightRecording=settings=none,${events},filename=${flight}`,
    ...['-nowarn', '--patch-module', `${module}=${sources}`, '-d', join(directory, 'out')],
    `@${list}`,
  ];
  const limits = { seconds: JAVAC_SECONDS, cores: BOTH_CORES };
  const { stacks, report } = await recordWithWick(['--', ...command], limits);
  const natives = new Set(report.functions.filter(({ line }) => !line).map(({ name }) => name));
  const wick = stacks
    .filter(({ functions }) => functions.includes('com.sun.tools.javac.Main.main'))
    .map(({ functions, weight }) => [functions.findLast((name) => !isGenerated(name)), weight]);
  const print = ['print', '--events', 'jdk.ExecutionSample', '--stack-depth', 1, flight];
  const { stdout } = await run(jdk.tool('jfr'), print, { timeoutMs: JAVAC_SECONDS * 1000 });
  const jfr = [...stdout.matchAll(/stackTrace = \[\s+([^\s(]+)\(/g)].map(([, name]) => [name, 1]);
  const inJava = (leaves) => leaves.filter(([name]) => !natives.has(name));
  return { wick: inJava(wick), jfr: inJava(jfr) };
}

const topTen = (shares) => [...shares.keys()].slice(0, 10);

function agreement(one, other) {
  const names = [...new Set([...topTen(one), ...topTen(other)])];
  const gaps = names.map((name) => Math.abs((one.get(name) ?? 0) - (other.get(name) ?? 0)));
  return { names, shared: 20 - names.length, points: 100 * Math.max(...gaps) };
}

// The profile is flat, so the order of its top is partly chance. A second run shows how much.
async function compareOnJavac(t, jdk) {
  const directory = tempDir(t);
  const module = QUICK ? 'java.logging' : 'java.xml';
  await run(jdk.tool('jar'), ['xf', join(jdk.home, 'lib/src.zip'), `${module}/`], {
    cwd: directory,
    timeoutMs: JAVAC_SECONDS * 1000,
  });
  writeFileSync(join(directory, 'list'), sourcesUnder(join(directory, module)).join('\n'));
  const first = await profileJavac(jdk, directory, module);
  const second = await profileJavac(jdk, directory, module);
  const [ours, theirs] = ['wick', 'jfr'].map((by) => ranked([...first[by], ...second[by]]));
  const between = agreement(ours, theirs);

  const title = `Self time of javac ${jdk.version} on ${module}, in two runs`;
  const table = new Table(title, { function: 70, Wick: 6, JFR: 6 });
  for (const name of between.names)
    table.row([name.slice(-70), ...[ours, theirs].map((each) => percent(each.get(name) ?? 0, 2))]);

  const summary = new Table('The top ten', { between: 24, shared: 6, 'worst gap, points': 17 });
  const cells = (name, { shared, points }) => [name, shared, points.toFixed(2)];
  summary.row(cells('the two runs of JFR', agreement(ranked(first.jfr), ranked(second.jfr))));
  summary.row(cells('the two runs of Wick', agreement(ranked(first.wick), ranked(second.wick))));
  const samples = first.jfr.length + second.jfr.length;
  summary.judged(cells('Wick and JFR', between), {
    target: 'within 1 point',
    verdict: atMost(exactly(between.points), 1),
    doubt: samples < SAMPLES_NEEDED && `JFR has ${samples} samples`,
  });
}

export default async function () {
  const shares = new Table('Shares of Split.java: seen / true', {
    Java: 4,
    hot_sixty: 13,
    hot_thirty: 13,
    hot_ten: 13,
    'worst error': 11,
  });
  if (!JAVAS.length) return shares.judged([], { target: 'within 2 points', doubt: 'no JDK' });
  await scoped(async (outer) => {
    const classes = await compileJava(outer, 'Split', 'Scenes');
    for (const jdk of JAVAS) await measureShares(shares, jdk, classes);
    const title = 'CPU time without a Java stack, in a thread that only allocates';
    const table = new Table(title, { Java: 4, 'CPU s': 6, share: 6 });
    for (const jdk of JAVAS) await scoped((t) => measureAllocation(t, table, jdk, classes));
    const jdk = JAVAS.findLast(({ home }) => existsSync(join(home, 'lib/src.zip')));
    if (jdk) await compareOnJavac(outer, jdk);
    else table.judged([], { target: 'javac agrees', doubt: 'no JDK has its sources' });
  });
}
