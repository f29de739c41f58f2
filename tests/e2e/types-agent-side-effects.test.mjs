// Jobs that can tell whether an agent is in them, and claims that must hold.
import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { tempDir } from './support/processes.mjs';
import {
  attach,
  launch,
  ONE_OF_EACH,
  startObedient,
  untilAgentHasLeft,
} from './support/type-agent.mjs';

const PROFILERS = `import cProfile, profile
def work(): return len("")
profile.Profile().runcall(work)
`;

const FORKS = `import os, warnings
warnings.simplefilter("error")
before = list(warnings.filters)
for fork in os.fork, lambda: os.forkpty()[0]:
    child = fork()
    if not child: os._exit(0)
    assert warnings.filters == before
    os.waitpid(child, 0)
`;

const FOREIGN_CODE_EXTRA = `import ctypes, os
freed = []
release = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(freed.append)
api = ctypes.pythonapi
(getattr(api, "PyUnstable_Eval_RequestCodeExtraIndex", None) or api._PyEval_RequestCodeExtraIndex)(release)
for i in range(10): eval("lambda: 1")()
assert not freed
`;

const GARBAGE_AT_THE_THRESHOLD = `import gc, threading
finalised_on = []
class Cycle:
    def __del__(self): finalised_on.append(threading.current_thread().name)
gc.collect()
cycle = Cycle(); cycle.me = cycle; del cycle
gc.set_threshold(gc.get_count()[0] + 8)`;

async function launchScript(t, python, code) {
  const script = join(tempDir(t), 'job.py');
  writeFileSync(script, code);
  const result = await launch(t, ['--types=all'], [python.path, script]);
  assert.match(result.stderr, /loaded an agent/);
  return result;
}

for (const python of ONE_OF_EACH) {
  test(`${python.name}: profilers, forks and co_extra work as without the agent`, async (t) => {
    const script = PROFILERS + FORKS + FOREIGN_CODE_EXTRA;
    for (const code of python.minor < 12 ? [FOREIGN_CODE_EXTRA, PROFILERS] : [script]) {
      const { status, stderr } = await launchScript(t, python, code);
      assert.equal(status, 0, stderr);
    }
  });
}

for (const python of ONE_OF_EACH.filter(({ minor }) => minor < 12)) {
  test(`${python.name}: the agent's thread runs no finaliser`, async (t) => {
    const job = await startObedient(t, python);
    await job.ask(GARBAGE_AT_THE_THRESHOLD);
    await (await attach(t, job.pid)).finish();
    assert.deepEqual(await job.ask('gc.collect(); answer = finalised_on'), ['MainThread']);
  });
}

const newest = ONE_OF_EACH.at(-1);

test('a job that runs its exit handlers early still gets rid of the hooks', async (t) => {
  const job = await startObedient(t, newest);
  const first = await attach(t, job.pid);
  await job.ask('import atexit; atexit._run_exitfuncs()');
  await first.finish();
  await untilAgentHasLeft(job.pid);
  const second = await attach(t, job.pid);
  await job.ask('work(1)');
  assert.deepEqual((await second.finish()).work.args.value, { int: 1 });
});

test('counts are not called exact once calls may have gone unseen', async (t) => {
  const losses = {
    'it has forked': 'os.wait() if os.fork() else os._exit(0)',
    "closed the agent's descriptor": `os.closerange(3, 2048)
while len(os.listdir("/proc/self/task")) > 1: time.sleep(0.01)`,
  };
  for (const [reason, loss] of Object.entries(losses)) {
    const code = `import os, time\ndef work(x): return x\nwork(1)\n${loss}`;
    const { stderr, types } = await launchScript(t, newest, code);
    assert.match(stderr, new RegExp(reason));
    assert.equal(types.work.sampled, true);
  }
});

test('--include covers the module that python -m runs', async (t) => {
  const site = join(tempDir(t), 'site-packages');
  mkdirSync(join(site, 'tool'), { recursive: true });
  writeFileSync(join(site, 'tool/__main__.py'), 'def work(x): return x\nwork(1)\n');
  const command = ['env', `PYTHONPATH=${site}`, newest.path, '-m', 'tool'];
  const { types } = await launch(t, ['--types=all', '--include', 'tool'], command);
  assert.deepEqual(types.work.args.x, { int: 1 });
});
