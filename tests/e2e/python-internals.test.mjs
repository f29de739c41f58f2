// The garbage collector, sub-interpreters, free-threaded builds and embedded interpreters.
import assert from 'node:assert/strict';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { dump, report } from './support/cli.mjs';
import {
  run,
  runWickOk,
  start,
  startWorkload,
  tempDir,
  workloadPath,
} from './support/processes.mjs';
import { CACHE } from './support/programs.mjs';
import { defaultPython, freeThreadedPythons, pythonOfVersion } from './support/pythons.mjs';
import { stacksOf, startRecording, weightOf } from './support/sampling.mjs';

const COLLECTOR = '(garbage collector)';
const [FREE_THREADED] = freeThreadedPythons();
const skip = !FREE_THREADED && 'there is no free-threaded build; run `make pythons`';

const collectors = [
  pythonOfVersion('3.9'),
  defaultPython(),
  pythonOfVersion('3.15'),
  FREE_THREADED,
];
for (const python of collectors.filter(Boolean)) {
  test(`the collector has a frame, in its own thread alone, on ${python.name}`, async (t) => {
    const job = await startWorkload(t, 'garbage.py', [], { python });
    const wick = await startRecording(t, job.pid);
    job.process.stdin.end('\n');
    const truth = await job.result();
    await wick.wait();
    const stacks = await stacksOf(wick.file);
    const allocating = stacks.filter(({ frames }) => frames.includes('allocate'));
    const share =
      weightOf(allocating, (frames) => frames.includes(COLLECTOR)) / weightOf(allocating);
    assert.ok(Math.abs(share - truth.share) < 0.15, `${share}, expected ${truth.share}`);
    const bystander = stacks.filter(({ thread }) => thread === 'bystander');
    assert.ok(
      weightOf(bystander, (frames) => frames.includes(COLLECTOR)) < weightOf(bystander) / 10,
    );
    const waits = await stacksOf(wick.file, 'wall');
    const finalizing = (frames) => frames.join().includes(`finalize,${COLLECTOR},Slow.__del__`);
    assert.ok(weightOf(waits, finalizing) > 150_000);
  });
}

for (const python of [pythonOfVersion('3.14'), pythonOfVersion('3.15')].filter(Boolean)) {
  test(`a sub-interpreter's frames are on top, and its GIL counts, on ${python.name}`, async (t) => {
    const job = await startWorkload(t, 'interpreters.py', [], { python });
    const file = join(tempDir(t), 'out.wick');
    await runWickOk(['record', '-p', job.pid, '-d', 0.5, '-o', file]);
    const host = (await stacksOf(file, 'wall')).filter(({ thread }) => thread === 'host');
    const whole = (frames) => frames.join().includes('host,Interpreter.exec,<module>,guest,spin');
    assert.ok(weightOf(host, whole) > 0.95 * weightOf(host));
    const { states } = (await report([file])).threads.find(({ name }) => name === 'host');
    assert.ok(states.gil > 0 && states.gil > states.lock, JSON.stringify(states));
  });
}

const VISITORS = `
import threading
from concurrent import interpreters
inside = interpreters.create()
def host():
    inside.exec("import time\\ndef nap(): time.sleep(0.15)\\nnap()")
for turn in range(6):
    thread = threading.Thread(target=host, name=f"host-{turn}")
    thread.start()
    thread.join()
`;

test('a thread that is first seen in a sub-interpreter has its callers and its name', {
  skip: !pythonOfVersion('3.14') && 'CPython 3.14 is not installed; run make pythons',
}, async (t) => {
  const file = join(tempDir(t), 'out.wick');
  const job = [pythonOfVersion('3.14').path, '-c', VISITORS];
  await runWickOk(['record', '--rate', 50, '-o', file, '--', ...job]);
  const naps = (await stacksOf(file, 'wall')).filter(({ frames }) => frames.includes('nap'));
  assert.ok(naps.length > 0);
  for (const { thread, frames } of naps) {
    assert.match(`${thread} ${frames}`, /^host-\d .*,host,Interpreter.exec,<module>,nap/);
  }
});

const PARALLEL = `
import threading
shared = {"items": [1]}
def measure(items, table): return len(items)
def work():
    for turn in range(30_000):
        shared["items"] = items = [str(turn)] * 3
        measure(shared["items"], shared)
        items.clear()
        if turn % 1000 == 0:
            exec("(lambda x: x)(1)", {})
threads = [threading.Thread(target=work, name=f"worker-{i}") for i in range(3)]
for thread in threads: thread.start()
for thread in threads: thread.join()
print("done")
`;

test('threads of a free-threaded build have stacks and exact types', { skip }, async (t) => {
  const directory = tempDir(t);
  const [script, file] = [join(directory, 'job.py'), join(directory, 'out.wick')];
  writeFileSync(script, PARALLEL);
  const { stdout } = await runWickOk([
    'record',
    '--types=all',
    '-o',
    file,
    '--',
    FREE_THREADED.path,
    script,
  ]);
  assert.equal(stdout, 'done\n');
  const stacks = await stacksOf(file);
  for (const name of ['worker-0', 'worker-1', 'worker-2']) {
    const own = stacks.filter(({ thread }) => thread === name);
    assert.ok(weightOf(own, (frames) => frames.includes('work')) > 0.8 * weightOf(own), name);
  }
  const { functions } = JSON.parse((await runWickOk(['types', file, '--json'])).stdout);
  const measure = functions.find(({ name }) => name === 'measure');
  assert.deepEqual(
    measure.returns.map(({ name, count }) => [name, count]),
    [['int', 90_000]],
  );
  assert.ok(measure.arguments[0].types.some(({ name }) => name === 'list[str]'));
});

const NAP = 'def nap():\n    input("ready\\n")\nnap()\n';

async function assertNaps(job) {
  await job.waitFor('stdout', /ready/);
  const { processes } = await dump([job.pid]);
  const tops = processes.flatMap(({ stacks }) => stacks.map(({ frames }) => frames[0]?.name));
  assert.ok(tops.includes('nap'), `${tops}`);
}

const { version } = defaultPython();
const LIBRARY = `/usr/lib/python${version}/config-${version}-x86_64-linux-gnu/libpython${version}`;
const STATIC = [`${LIBRARY}.a`, '-no-pie', '-lm', '-lz', '-lexpat'];
const EMBEDDINGS = {
  'linked shared': [`${LIBRARY}.so`],
  'linked static': [...STATIC, '-rdynamic', '-s'],
  'static, with no exports': STATIC,
  'static, with no symbols at all': [...STATIC, '-s'],
  'loaded later': [`-DLIBRARY="${LIBRARY}.so"`],
};
for (const [name, flags] of Object.entries(EMBEDDINGS)) {
  const lacking = !existsSync(`${LIBRARY}.a`) && 'libpython3-dev is not installed';
  test(`an embedded interpreter, ${name}`, { skip: lacking }, async (t) => {
    const program = join(tempDir(t), 'host');
    const built = await run('cc', [workloadPath('embedder.c'), ...flags, '-o', program]);
    assert.equal(built.status, 0, built.stderr);
    await assertNaps(start(t, program, [NAP], { env: { PYTHONHOME: '/usr' } }));
  });
}

const PYINSTALLER = join(CACHE, 'pyinstaller/bin/pyinstaller');
const noPyInstaller = !existsSync(PYINSTALLER) && 'there is no PyInstaller; run `make pythons`';
test('PyInstaller programs, of one directory and of one file', {
  skip: noPyInstaller,
}, async (t) => {
  const cwd = tempDir(t);
  writeFileSync(join(cwd, 'app.py'), NAP);
  for (const [kind, program] of [
    ['--onedir', 'onedir/app/app'],
    ['--onefile', 'onefile/app'],
  ]) {
    const args = [kind, '--distpath', kind.slice(2), 'app.py'];
    const built = await run(PYINSTALLER, args, { cwd, env: { PYINSTALLER_CONFIG_DIR: cwd } });
    assert.equal(built.status, 0, built.stderr);
    await assertNaps(start(t, join(cwd, program), [], { env: { TMPDIR: cwd } }));
  }
});
