// Jobs in other namespaces, of other users, and on files that have gone, seen from outside.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { test } from 'node:test';
import { connect, sampled } from './support/cdp.mjs';
import { openDir, publicWick } from './support/native.mjs';
import {
  run,
  runWickOk,
  serveWick,
  start,
  until,
  WICK,
  workloadPath,
} from './support/processes.mjs';
import { CACHE } from './support/programs.mjs';
import { pythonOfVersion, pythons } from './support/pythons.mjs';

const PYTHON = '/usr/bin/python3';
const UNSHARE = 'unshare --map-root-user --mount --pid --net --fork'.split(' ');
const AS_NOBODY = 'setpriv --reuid 65534 --regid 65534 --clear-groups'.split(' ');
const IS_ROOT = process.getuid() === 0;

const works = ([command, ...args]) => spawnSync(command, [...args, 'true']).status === 0;
const noNamespaces = !works(UNSHARE) && 'user namespaces are not allowed here';
const noOtherUser = !(IS_ROOT && works(AS_NOBODY)) && 'only root can act as another user';
const noneForOthers =
  noOtherUser || (!works([...AS_NOBODY, ...UNSHARE]) && 'only root may make namespaces here');

const jobText = (mark) => `# ${mark}
import os, threading, time
def scale(amount, unit):
    return sum(range(amount)) / 2
def serve(port):
    while True:
        scale(20000, "ms")
        time.sleep(0.005)
threading.Thread(target=serve, args=(8080,), name="server", daemon=True).start()
print("ready", flush=True)
os.read(0, 1)
`;

function appWith(t, mark) {
  const app = openDir(t);
  fs.writeFileSync(join(app, 'job.py'), jobText(mark));
  return app;
}

async function startReady(t, [command, ...args], options) {
  const job = start(t, command, args, options);
  await job.waitFor('stdout', /^ready/);
  return job;
}

/** The job gains `inner`, the pid that the container's first process has out here. */
async function startContainer(t, app, { as = [], command = [PYTHON, '/app/job.py'] } = {}) {
  const script = fs.readFileSync(workloadPath('contain.sh'), 'utf8');
  const words = [...as, ...UNSHARE, 'sh', '-c', script, 'sh', openDir(t), app, ...command];
  const job = await startReady(t, words, { cwd: '/' });
  job.inner = Number(fs.readFileSync(`/proc/${job.pid}/task/${job.pid}/children`, 'utf8'));
  return job;
}

async function scriptIdOf(client, path) {
  await client.send('Debugger.enable');
  const find = () => client.events('Debugger.scriptParsed').find(({ url }) => url.endsWith(path));
  return (await until(find)).scriptId;
}

async function sourceOf(client, scriptId) {
  return (await client.send('Debugger.getScriptSource', { scriptId })).scriptSource;
}

/** Stacks, locals, types and the source, as one who runs `wick` sees them. */
async function assertAllIsSeen(t, pid, path, { wick: [command, ...words] = [WICK] } = {}) {
  const dumped = await run(command, [...words, 'dump', '--locals', pid]);
  assert.match(dumped.stdout, /MainThread \(tid \d+\)\n +<module> /, dumped.stderr);
  assert.match(dumped.stdout, RegExp(`serve \\(${path}:\\d\\)\n +port = 8080\n`));

  const wick = start(t, command, [...words, 'attach', '--port', 0, pid], { endWith: 'SIGTERM' });
  const [, url] = await wick.waitFor('stderr', /Debugger listening on (ws:\S+)\s/);
  const client = await connect(t, url);
  await client.send('Wick.startTypes', { everyCall: true });
  await sampled(client, 'scale', 5);
  assert.equal(await sourceOf(client, await scriptIdOf(client, path)), jobText('inside'));
  await until(async () => {
    const { data } = await client.send('Wick.export', { format: 'wick' });
    const { stdout } = await runWickOk(['types', '-'], { input: Buffer.from(data, 'base64') });
    return stdout.includes('scale(amount: int, unit: str) -> float');
  });
}

test('a container with a read-only root and no /proc', { skip: noNamespaces }, async (t) => {
  const job = await startContainer(t, appWith(t, 'inside'));
  assert.ok(!fs.existsSync(`/proc/${job.inner}/root/proc`));
  assert.throws(() => fs.mkdirSync(`/proc/${job.inner}/root/new`), /EROFS/);
  await assertAllIsSeen(t, job.inner, '/app/job.py');
});

test("another user's container, as root", { skip: noneForOthers }, async (t) => {
  const job = await startContainer(t, appWith(t, 'inside'), { as: AS_NOBODY });
  await assertAllIsSeen(t, job.inner, '/app/job.py');
});

test("an ordinary user's own container", { skip: noneForOthers }, async (t) => {
  const scope = '/proc/sys/kernel/yama/ptrace_scope';
  if (fs.existsSync(scope) && Number(fs.readFileSync(scope, 'utf8')) > 1) {
    return t.skip('Yama lets only root read processes');
  }
  const job = await startContainer(t, appWith(t, 'inside'), { as: AS_NOBODY });
  await assertAllIsSeen(t, job.inner, '/app/job.py', { wick: [...AS_NOBODY, publicWick(t)] });
});

test("another user's process, as root", { skip: noOtherUser }, async (t) => {
  const path = join(appWith(t, 'inside'), 'job.py');
  const job = await startReady(t, [...AS_NOBODY, PYTHON, path], { cwd: '/' });
  await assertAllIsSeen(t, job.pid, path);
});

test('a source outlives its container', { skip: noNamespaces }, async (t) => {
  const job = await startContainer(t, appWith(t, 'inside'));
  const wick = await serveWick(t, ['attach', job.pid]);
  const client = await connect(t, wick.controlUrl);
  await sampled(client, 'scale', 5);
  job.process.stdin.end();
  await job.wait();
  assert.equal(await sourceOf(client, await scriptIdOf(client, '/app/job.py')), jobText('inside'));
});

test('one path in two containers has a source only if they agree', {
  skip: noNamespaces,
}, async (t) => {
  const jobs = [];
  for (const mark of ['first', 'first', 'other'])
    jobs.push(await startContainer(t, appWith(t, mark)));
  const wick = await serveWick(t, ['attach', jobs[0].inner, jobs[1].inner]);
  const client = await connect(t, wick.controlUrl);
  await sampled(client, 'scale', 5);
  const scriptId = await scriptIdOf(client, '/app/job.py');
  assert.equal(await sourceOf(client, scriptId), jobText('first'));
  await client.send('Wick.attach', { pid: jobs[2].inner });
  await client.send('Wick.getThreads');
  await assert.rejects(sourceOf(client, scriptId), /differs between the processes/);
});

test('a pid that enters a container has its sources there', { skip: noNamespaces }, async (t) => {
  const script = fs.readFileSync(workloadPath('contain.sh'), 'utf8');
  const outside = join(openDir(t), 'outside.py');
  const text = `import os, sys\ndef enter(): input()\nprint("ready", flush=True)\nenter()\nos.execvp(sys.argv[1], sys.argv[1:])\n`;
  fs.writeFileSync(outside, text);
  const job = await startReady(t, [
    PYTHON,
    outside,
    'unshare',
    '-rm',
    'sh',
    '-c',
    script,
    'sh',
    openDir(t),
    appWith(t, 'inside'),
    PYTHON,
    '/app/job.py',
  ]);
  const client = await connect(t, (await serveWick(t, ['attach', job.pid])).controlUrl);
  await sampled(client, 'enter', 5);
  job.process.stdin.write('\n');
  await sampled(client, 'scale', 5);
  assert.equal(await sourceOf(client, await scriptIdOf(client, '/app/job.py')), jobText('inside'));
  assert.equal(await sourceOf(client, await scriptIdOf(client, outside)), text);
});

const NATIVE_JOB = `#include <stdio.h>
__attribute__((noinline)) void grind(volatile long *count) { for (;;) ++*count; }
int main(void) { long count = 0; puts("ready"); fflush(stdout); grind(&count); }
`;

for (const [who, as] of [
  ['root', []],
  ['its owner', AS_NOBODY],
]) {
  test(`a deleted native program in a container, as ${who}`, { skip: noneForOthers }, async (t) => {
    const app = openDir(t);
    fs.writeFileSync(join(app, 'job.c'), NATIVE_JOB);
    const flags = ['-O2', '-g', `-fdebug-prefix-map=${app}=/app`];
    assert.equal(
      (await run('cc', [...flags, join(app, 'job.c'), '-o', join(app, 'job')])).status,
      0,
    );
    const job = await startContainer(t, app, { as: AS_NOBODY, command: ['/app/job'] });
    fs.rmSync(join(app, 'job'));
    const [command, ...words] = [...as, publicWick(t), 'attach', '--port', 0, job.inner];
    const wick = start(t, command, words, { endWith: 'SIGTERM' });
    const client = await connect(t, (await wick.waitFor('stderr', /listening on (ws:\S+)\s/))[1]);
    if (/perf_event_paranoid/.test(wick.stderr)) return t.skip('perf events are forbidden here');
    await sampled(client, 'grind', 5);
    assert.equal(await sourceOf(client, await scriptIdOf(client, '/app/job.c')), NATIVE_JOB);
  });
}

const shared = pythons().find((python) => python.shared);
test('a program and a libpython that were replaced', {
  skip: !shared && 'no interpreter here has a libpython',
}, async (t) => {
  const app = appWith(t, 'inside');
  const home = dirname(dirname(shared.path));
  const library = join(home, `lib/libpython${shared.version}.so.1.0`);
  const copies = [shared.path, library].map((path) => {
    fs.copyFileSync(path, join(app, basename(path)));
    return join(app, basename(path));
  });
  const env = { PYTHONHOME: home, LD_PRELOAD: copies[1] };
  const job = await startReady(t, [copies[0], join(app, 'job.py')], { env });
  for (const copy of copies) {
    fs.rmSync(copy);
    fs.copyFileSync('/bin/sh', copy);
  }
  assert.match(fs.readFileSync(`/proc/${job.pid}/maps`, 'utf8'), /libpython.* \(deleted\)/);
  await assertAllIsSeen(t, job.pid, join(app, 'job.py'));
});

const OLD_LIBC = join(CACHE, 'sysroot_linux-642.17/x86_64-conda-linux-gnu/sysroot/lib64');
const portable = pythonOfVersion('3.9');
const noOldLibc =
  !(fs.existsSync(OLD_LIBC) && portable?.origin === 'conda-forge') &&
  'it needs `make pythons` and `.ci/conda-forge sysroot_linux-64=2.17`';
test('a job on glibc 2.17', { skip: noOldLibc || noNamespaces }, async (t) => {
  const path = join(appWith(t, 'inside'), 'job.py');
  const script = `mount --bind "$0/ld-2.17.so" /lib64/ld-linux-x86-64.so.2 &&
    LD_LIBRARY_PATH=$0 exec "$@"`;
  const job = await startReady(t, [
    'unshare',
    '-rm',
    'sh',
    '-c',
    script,
    OLD_LIBC,
    portable.path,
    path,
  ]);
  assert.match(fs.readFileSync(`/proc/${job.pid}/maps`, 'utf8'), /libc-2\.17\.so/);
  await assertAllIsSeen(t, job.pid, path);
});
