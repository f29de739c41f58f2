// --native on Python jobs.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import test from 'node:test';
import { setTimeout } from 'node:timers/promises';
import { dump, PYTHON } from './support/cli.mjs';
import { perfRefusal, startReady } from './support/native.mjs';
import { runWickOk, startWick, tempDir, until, workloadPath } from './support/processes.mjs';
import { freeThreadedPythons, pythons } from './support/pythons.mjs';
import { stacksOf, weightOf } from './support/sampling.mjs';

const skip = await perfRefusal();
const PLUMBING =
  /^_?PyEval_|^Py_Run|Vectorcall|^cfunction_|^method_|^_start|^__libc_start|^python3[\d.]*\+0x/;

const isDeflating = ({ frames }) => frames.some((frame) => /^(deflate|zlib_compress)/.test(frame));
const callerOf = (frames) => frames.slice(0, frames[0] === '(truncated)' ? 1 : 4).join(';');

// A sample that was read late may have lost its callers.
async function stacksInMain(file) {
  return (await stacksOf(file))
    .map((stack) => ({ ...stack, frames: stack.frames.map((frame) => frame.split(' ')[0]) }))
    .filter(({ frames }) => /^(<module>;main(;|$)|\(truncated\))/.test(frames.join(';')));
}

function assertShare(stacks, share) {
  const seen = weightOf(stacks.filter(isDeflating)) / weightOf(stacks);
  assert.ok(Math.abs(seen - share.squeeze) < 0.12, `deflate has ${seen} of ${share.squeeze}`);
}

for (const python of [...pythons(), ...freeThreadedPythons()]) {
  // Each call lasts a tenth of the period, so the thread is elsewhere by the time it is read.
  test(`C frames are under their own Python caller, on ${python.name}`, { skip }, async (t) => {
    const file = join(tempDir(t), 'a.wick');
    const job = [python.path, workloadPath('mixed.py'), 0.6, 4];
    const { stdout } = await runWickOk(['record', '--native', '-o', file, '--', ...job]);
    const { share } = JSON.parse(stdout.split('\n')[1]);
    const stacks = await stacksInMain(file);
    const deflating = stacks.filter(isDeflating);
    const under = (caller) => deflating.filter(({ frames }) => callerOf(frames) === caller);
    const right = under('<module>;main;timed;squeeze');
    const accounted = [...right, ...under('(truncated)')];
    const strays = deflating.filter((each) => !accounted.includes(each));
    // A register may point into another function by chance; this allows for two samples.
    assert.ok(weightOf(strays) < 0.01 * weightOf(right), JSON.stringify(strays));
    assertShare(stacks, share);
    assert.deepEqual(
      stacks.flatMap(({ frames }) => frames.filter((f) => PLUMBING.test(f))),
      [],
    );
  });
}

test('samples that Wick reads late are not given to the wrong function', { skip }, async (t) => {
  const file = join(tempDir(t), 'a.wick');
  const job = [PYTHON, workloadPath('mixed.py'), 1, 4];
  const wick = startWick(t, ['record', '--native', '-o', file, '--', ...job]);
  await wick.waitFor('stdout', /ready/);
  while (!wick.ended) {
    wick.kill('SIGSTOP');
    await setTimeout(20);
    wick.kill('SIGCONT');
    await setTimeout(2);
  }
  const stacks = await stacksInMain(file);
  const { share } = JSON.parse(wick.stdout.split('\n')[1]);
  for (const [name, truth] of Object.entries(share)) {
    const seen = weightOf(stacks.filter(({ frames }) => frames[3] === name)) / weightOf(stacks);
    assert.ok(seen < truth + 0.12, `${name} has ${seen}, and should have ${truth}`);
  }
  assertShare(stacks, share);
});

const CALLS_BACK = `
import ctypes, time
libc = ctypes.CDLL(None)
libc.pthread_create(ctypes.byref(ctypes.c_ulong()), None, libc.pause, None)
@ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
def compare(left, right):
    print("ready", flush=True)
    time.sleep(600)
def order():
    libc.qsort((ctypes.c_int * 2)(), 2, 4, compare)
order()`;

test('a dump has C between Python frames, and threads that Python does not know', async (t) => {
  const job = await startReady(t, [PYTHON, '-c', CALLS_BACK]);
  await until(async () => {
    const names = JSON.stringify(await dump(['--native', job.pid])).match(/(?<="name":")[^"]*/g);
    const text = names.join(';');
    return /nanosleep.*;compare;.*qsort.*;order;<module>/.test(text) && /pause/.test(text);
  });
});
