// Are Java profiles right? Against a workload's own clock, and against Flight Recorder on javac.
import { existsSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { compileJava, JAVAS, startJava } from '../e2e/support/javas.mjs';
import { run, scoped, tempDir } from '../e2e/support/processes.mjs';
import { CORES, pinnedTo, QUICK } from './support/machine.mjs';
import { recordWithWick } from './support/profilers.mjs';
import { exactly, sum } from './support/statistics.mjs';
import { atLeast, atMost, percent, Table } from './support/table.mjs';

const SECONDS = QUICK ? 2 : 20;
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
  const options = { seconds: SECONDS };
  const subject = ['-p', job.pid, '-d', SECONDS, '--thread', 'allocator'];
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

// Both profile the same run. Flight Recorder has no sample of a thread in native code, and shows no
// frame of a generated class, so Wick's are left out too.
async function compareOnJavac(t, jdk) {
  const directory = tempDir(t);
  const module = QUICK ? 'java.logging' : 'java.desktop';
  const options = { cwd: directory, timeoutMs: JAVAC_SECONDS * 1000 };
  await run(jdk.tool('jar'), ['xf', join(jdk.home, 'lib/src.zip'), `${module}/`], options);
  const [sources, list, flight] = [module, 'list', 'out.jfr'].map((name) => join(directory, name));
  writeFileSync(list, sourcesUnder(sources).join('\n'));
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
  const isGenerated = (name) => /\$\$Lambda|LambdaForm\$|\$Holder\./.test(name);
  const ours = ranked(
    stacks
      .filter(({ functions }) => functions.includes('com.sun.tools.javac.Main.main'))
      .map(({ functions, weight }) => [functions.findLast((name) => !isGenerated(name)), weight])
      .filter(([name]) => !natives.has(name)),
  );
  const print = ['print', '--events', 'jdk.ExecutionSample', '--stack-depth', 1, flight];
  const { stdout } = await run(jdk.tool('jfr'), print, options);
  const leaves = [...stdout.matchAll(/stackTrace = \[\s+([^\s(]+)\(/g)];
  const theirs = ranked(leaves.map(([, name]) => [name, 1]));

  const table = new Table(`Self time of javac ${jdk.version} on ${module}`, {
    function: 70,
    Wick: 6,
    JFR: 6,
  });
  const top = (shares) => [...shares.keys()].slice(0, 10);
  const names = new Set([...top(ours), ...top(theirs)]);
  for (const name of names)
    table.row([name.slice(-70), ...[ours, theirs].map((each) => percent(each.get(name) ?? 0))]);
  const shared = top(ours).filter((name) => top(theirs).includes(name)).length;
  table.judged([`${shared} of the top ten are the same`], {
    target: 'at least 7',
    verdict: atLeast(exactly(shared), 7),
    doubt: leaves.length < SAMPLES_NEEDED && `JFR has ${leaves.length} samples`,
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
