// A target of an ordinary user names files that are root's alone, and a root Wick must leave them.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { connect } from '../e2e/support/cdp.mjs';
import { report } from '../e2e/support/cli.mjs';
import { connectDebugger, lineOf } from '../e2e/support/debugging.mjs';
import { ORDINARY, openDir } from '../e2e/support/native.mjs';
import { ANY_NODE } from '../e2e/support/nodes.mjs';
import { defer, run, serveWick, startWorkload, tempDir, until } from '../e2e/support/processes.mjs';
import { defaultPython } from '../e2e/support/pythons.mjs';
import { startRecording } from '../e2e/support/sampling.mjs';
import { buildNative } from '../e2e/support/traces.mjs';
import { JVM, NATIVE, NODE, PYTHON, startJob, workload } from './support/jobs.mjs';

const asRoot = (runtime) => ({
  skip: (process.getuid() !== 0 && 'only root can start a child as another user') || runtime.skip,
});

/** A folder that anyone may look into and only root may change. */
function rootsFolder(t) {
  const folder = tempDir(t);
  fs.chmodSync(folder, 0o755);
  return folder;
}

/** Makes the folder's files root's alone. Gives a function that asserts that none was touched. */
async function guard(t, folder) {
  for (const name of fs.readdirSync(folder)) fs.chmodSync(join(folder, name), 0o600);
  const watcher = await startWorkload(t, workload('watch_folder.py'), [folder]);
  return async () => {
    watcher.process.stdin.end();
    const { status, stdout } = await watcher.wait();
    assert.deepEqual([status, stdout], [0, 'ready\n']);
  };
}

/** Uses every feature that opens a file for a target, until `name` has been sampled. */
async function lookEverywhere(t, job, name) {
  const recorder = await startRecording(t, job.pid, { args: ['--types', '--sources'] });
  const hasIt = ({ functions }) => functions.some((each) => name.test(each.name));
  await until(async () => hasIt(await report([recorder.file, '--clock', 'wall'])));
  await recorder.stop();
  const wick = await serveWick(t, ['attach', job.pid]);
  const client = await connect(t, wick.controlUrl);
  const { nodes } = await until(async () => {
    const tree = await client.send('Wick.getFlameTree', { clock: 'wall' });
    return hasIt({ functions: tree.nodes }) && tree;
  });
  await client.send('Debugger.enable');
  for (const file of new Set(nodes.map((node) => node.file).filter(Boolean))) {
    await client.send('Wick.getSource', { file }).catch(() => {});
  }
  const hot = nodes.find((node) => name.test(node.name));
  await client.send('Wick.getCode', { function: hot.name }).catch(() => {});
  return wick;
}

test('Python names a source', asRoot(PYTHON), async (t) => {
  const secret = join(rootsFolder(t), 'secret.py');
  fs.copyFileSync(PYTHON.source, secret);
  const input = fs.readFileSync(secret, 'utf8');
  const assertUntouched = await guard(t, dirname(secret));
  const program = 'import sys; exec(compile(sys.argv.pop(), sys.argv.pop(), "exec"))';
  const command = [defaultPython().path, '-c', program, secret, input];
  const job = await startJob(t, [...ORDINARY, ...command], { cwd: '/' });
  await lookEverywhere(t, job, /^work$/);
  await assertUntouched();
});

test('Node names a source and a source map', asRoot(NODE), async (t) => {
  const [folder, own] = [rootsFolder(t), openDir(t)];
  const map = { version: 3, sources: [join(folder, 'secret.ts')], mappings: 'AAAA;'.repeat(30) };
  fs.writeFileSync(join(folder, 'secret.ts'), 'secret');
  fs.writeFileSync(join(folder, 'secret.map'), JSON.stringify(map));
  fs.writeFileSync(join(own, 'open.map'), JSON.stringify(map));
  fs.copyFileSync(ANY_NODE.path, join(own, 'node'));
  const assertUntouched = await guard(t, folder);
  for (const named of [join(folder, 'secret.map'), join(own, 'open.map')]) {
    const text = `${fs.readFileSync(NODE.source)}//# sourceMappingURL=${named}\n`;
    fs.writeFileSync(join(own, 'job.cjs'), text);
    const job = await startJob(t, [...ORDINARY, './node', 'job.cjs'], { cwd: own });
    await lookEverywhere(t, job, /^(work|step)$/);
  }
  await assertUntouched();
});

// Each runs in the target's own folder, with root's as $1 and the source as $2.
const BUILDS = {
  'a source': 'cp "$2" "$1/job.c" && cc -g -pthread "$1/job.c" -o job',
  'a debug file': `cc -g -pthread "$2" -o job && objcopy --only-keep-debug job "$1/job.debug" &&
    objcopy --strip-debug --add-gnu-debuglink="$1/job.debug" job && ln -s "$1/job.debug" .`,
  'a shared debug file': `cc -g -pthread "$2" -o job && cp job "$1/shared" &&
    printf '%s\\0%s' "$1/shared" 01234567890123456789 > link &&
    objcopy --add-section .gnu_debugaltlink=link job`,
  'split debug information':
    'cc -g -gsplit-dwarf -c "$2" -o "$1/job.o" && cc -pthread "$1/job.o" -o job',
};
for (const [what, script] of Object.entries(BUILDS)) {
  test(`a native program names ${what}`, asRoot(NATIVE), async (t) => {
    const [folder, cwd] = [rootsFolder(t), openDir(t)];
    const built = await run('sh', ['-c', script, 'sh', folder, NATIVE.source], { cwd });
    assert.equal(built.status, 0, built.stderr);
    const assertUntouched = await guard(t, folder);
    const job = await startJob(t, [...ORDINARY, './job'], { cwd });
    const wick = await lookEverywhere(t, job, /^main$/);
    await assertUntouched();

    const assertUntouchedByGdb = await guard(t, folder);
    const client = await connectDebugger(t, wick);
    // gdb cannot do without the file that has been split off.
    if (what.startsWith('split')) await client.refusal('Debugger.pause');
    else await client.go('pause').then(() => client.send('Wick.getPausedThreads'));
    await client.send('Debugger.disable');
    await assertUntouchedByGdb();
    await job.finish();
  });
}

test(
  'a native job that has left root is still debugged, and may fork',
  asRoot(NATIVE),
  async (t) => {
    const source = workload('drops_root.c');
    const job = await startJob(t, [await buildNative(t, source)]);
    const client = await connectDebugger(t, await serveWick(t, ['attach', job.pid]));
    await client.setBreakpoint(source, lineOf(source, '// in both'), { condition: 'child > 0' });
    job.process.stdin.end();
    assert.equal(await client.evaluate('answer', (await client.nextPause()).top), '42');
    await client.send('Debugger.disable');
    assert.equal((await job.wait()).status, 0);
  },
);

test("a JVM has root's folder mounted where Wick would write", asRoot(JVM), async (t) => {
  const unshare = [...ORDINARY, 'unshare', '--map-root-user', '--mount'];
  if ((await run(unshare[0], [...unshare.slice(1), 'true'], { cwd: '/' })).status !== 0) {
    return t.skip('an ordinary user cannot make namespaces');
  }
  const command = await JVM.build(t);
  // The mounts hide /tmp, so the class moves to a folder that they leave.
  const cwd = fs.mkdtempSync('/var/tmp/wick-test-');
  defer(t, () => fs.rmSync(cwd, { recursive: true }));
  fs.cpSync(command.at(-2), cwd, { recursive: true });
  fs.chmodSync(cwd, 0o755);
  const folder = rootsFolder(t);
  const assertUntouched = await guard(t, folder);
  const launch = [...command.slice(0, -2), '.', 'Job'];
  const under = (mounts) => [...unshare, 'sh', '-c', `${mounts} && exec "$@"`, folder, ...launch];

  const walled = await startJob(t, under('mount --bind "$0" /tmp'), { cwd });
  const refused = await startRecording(t, walled.pid);
  await refused.waitFor('stderr', /attaches through its \/tmp.*Permission denied/);
  await walled.finish();

  const noexec = 'mount --bind "$0" /dev/shm && mount -t tmpfs -o noexec none /tmp';
  const job = await startJob(t, under(noexec), { cwd });
  await (await startRecording(t, job.pid)).waitFor('stderr', /loaded an agent/);
  await job.finish();
  await assertUntouched();
});
