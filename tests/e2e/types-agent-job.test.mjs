// What the agent must not do to a job, or to other tools in it.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { until } from './support/processes.mjs';
import { defaultPython, pythons } from './support/pythons.mjs';
import {
  attach,
  attachInRounds,
  launch,
  ONE_OF_EACH,
  startObedient,
  startRecording,
  typesIn,
  untilAgentHasLeft,
} from './support/type-agent.mjs';

const CALL_TEN_TIMES = 'for i in range(10): work(i)';

// Python offers no way to ask for a profile function that is written in C, so this looks for the
// agent's address in the thread state. Monitoring shows in the instructions.
const DEFINE_TRACES = `import ctypes, dis
def traces():
    work(0)
    maps = open("/proc/self/maps").read().splitlines()
    found = ["journal" for line in maps if "wick-types" in line]
    if sys.version_info >= (3, 12):
        found += ["tool" for i in range(6) if sys.monitoring.get_tool(i) == "wick"]
        found += [i.opname for i in dis.get_instructions(work, adaptive=True) if "INSTR" in i.opname]
        return found
    ctypes.pythonapi.PyThreadState_Get.restype = ctypes.POINTER(ctypes.c_uint64 * 16)
    code = [[int(x, 16) for x in l.split()[0].split("-")] for l in maps if "r-xp" in l and len(l.split()) == 5]
    words = ctypes.pythonapi.PyThreadState_Get().contents
    return found + ["hook" for word in words for start, end in code if start <= word < end]`;

const COUNT_PROFILED = `profiler.disable()
answer = [e.callcount for e in profiler.getstats() if e.code is work.__code__]`;

async function assertRefuses(t, job, pattern) {
  const wick = startRecording(t, job.pid, ['--types']);
  const [reason] = await wick.waitFor('stderr', /cannot .*\n/);
  assert.match(reason, pattern);
  await wick.stop('SIGINT');
  assert.deepEqual(await typesIn(wick.file), {});
}

for (const python of ONE_OF_EACH) {
  test(`${python.name}: no hook outlasts a Wick, and the next one sees every call`, async (t) => {
    const job = await startObedient(t, python);
    await job.ask(DEFINE_TRACES);
    const killed = await attach(t, job.pid, ['--types=all']);
    assert.ok((await job.ask('answer = traces()')).length >= 2);
    await killed.stop('SIGKILL');
    await untilAgentHasLeft(job.pid);
    assert.deepEqual(await job.ask('answer = traces()'), []);

    // This one switches the hooks of both functions off, and neither runs again until the next.
    const sampling = await attach(t, job.pid, ['--types']);
    await job.ask('for i in range(10000): work(json.loads("1"))');
    await sampling.finish();
    const exact = await attach(t, job.pid, ['--types=all', '--include', 'json']);
    await job.ask('for i in range(10): work(json.loads("1"))');
    const types = await exact.finish();
    assert.deepEqual([types.work.calls, types.loads.calls], [10, 11]);
    assert.deepEqual(await job.ask('answer = traces()'), []);
  });

  test(`${python.name}: a fork starts clean, and gives no warning about threads`, async (t) => {
    const job = await startObedient(t, python);
    await job.ask(DEFINE_TRACES);
    const wick = await attach(t, job.pid, ['--types=all', '--no-children']);
    const result = await job.ask(`import os, warnings
with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    filters = list(warnings.filters)
    if (pid := os.fork()) == 0:
        os._exit(len(traces()) + (warnings.filters != filters))
answer = [os.waitpid(pid, 0)[1], [str(each.message) for each in caught]]
${CALL_TEN_TIMES}`);
    assert.deepEqual(result, [0, []]);
    assert.equal((await wick.finish()).work.calls, 10);
  });

  test(`${python.name}: cProfile and a line tracer keep their hooks`, async (t) => {
    const job = await startObedient(t, python);
    await job.ask(`import cProfile
lines = []
def tracer(frame, event, argument):
    if frame.f_code is work.__code__:
        lines.append(event)
        return tracer
sys.settrace(tracer)`);
    const wick = await attach(t, job.pid);
    await job.ask(CALL_TEN_TIMES);
    await job.ask('profiler = cProfile.Profile(); profiler.enable()');
    await job.ask(CALL_TEN_TIMES);
    const shares = python.minor >= 12;
    if (!shares) await wick.waitFor('stderr', /another profiler has taken the hook/);
    const { work } = await wick.finish();
    assert.deepEqual([work.calls, work.sampled], shares ? [20, false] : [10, true]);

    if (shares) {
      const second = await attach(t, job.pid, ['--types']);
      await job.ask('for i in range(1000): work(i)');
      assert.ok((await second.finish()).work.calls > 0);
    } else {
      await assertRefuses(
        t,
        job,
        /another profiler \(cProfile\.Profile\) has the profile function/,
      );
      await job.ask('for i in range(1000): work(i)');
    }
    assert.deepEqual(await job.ask(COUNT_PROFILED), [1010]);
    assert.equal(await job.ask('answer = lines.count("line")'), 1020);
  });

  test(`${python.name}: a job ends cleanly with finalisers and daemon threads at work`, async (t) => {
    const script = `import threading, time
class Late:
    def __del__(self, sleep=time.sleep, ident=lambda x: x):
        for i in range(30): ident(i), sleep(0.01)
late = Late()
threading.Thread(target=eval, args=("[0 for _ in iter(f, 1) if 0]", {"f": eval("lambda: 0", {})}), daemon=True).start()
raise SystemExit(3)`;
    const { status, stderr } = await launch(
      t,
      ['--types', '--internal'],
      [python.path, '-c', script],
    );
    assert.equal(status, 3, stderr);
    assert.doesNotMatch(stderr, /Fatal|Exception|Error/);
  });

  test(`${python.name}: a restless job survives rounds of attaching and SIGKILL`, async (t) => {
    const result = await attachInRounds(t, python, { count: 5, seed: python.minor });
    assert.deepEqual([result.failures, result.stderr, result.killed], [[], '', 1]);
    assert.ok(Object.values(result.rounds).every((count) => count > 0));
  });
}

const newest = pythons().at(-1);
const monitoring = { skip: newest.minor < 12 && 'sys.monitoring needs Python 3.12' };

test('taken tool ids are left alone, and named', monitoring, async (t) => {
  const job = await startObedient(t, newest);
  await job.ask('sys.monitoring.use_tool_id(3, "first"); sys.monitoring.use_tool_id(4, "second")');
  await assertRefuses(t, job, /second and first hold both free tool ids/);
  assert.equal(await job.ask('answer = sys.monitoring.get_tool(4)'), 'second');
});

test(
  "what another tool has disabled stays so when Wick's hooks come back",
  monitoring,
  async (t) => {
    const job = await startObedient(t, newest);
    await job.ask(`m, hits = sys.monitoring, []
m.use_tool_id(m.COVERAGE_ID, "coverage")
m.register_callback(m.COVERAGE_ID, m.events.PY_START, lambda code, _: hits.append(code) or m.DISABLE)
m.set_events(m.COVERAGE_ID, m.events.PY_START)`);
    const wick = await attach(t, job.pid, ['--types']);
    await until(async () => {
      await job.ask('for i in range(10000): work(i)');
      return (await typesIn(wick.file)).work?.calls > 100;
    });
    await wick.finish();
    assert.equal(await job.ask('work(1); answer = hits.count(work.__code__)'), 1);
  },
);

test('no fork of a busy job is warned of, and the filter goes again', monitoring, async (t) => {
  const job = await startObedient(t, newest);
  await attach(t, job.pid, ['--types', '--no-children']);
  // The handlers give the agent's thread its chance in the middle of each fork.
  const warned = await job.ask(`import os, time, warnings
os.register_at_fork(before=lambda: time.sleep(0.01), after_in_parent=lambda: time.sleep(0.01))
shown, filters = [], list(warnings.filters)
warnings.showwarning = lambda message, *_: shown.append(str(message))
for i in range(30):
    os.waitpid(os.fork() or os._exit(0), 0), [work(i) for i in range(5000)]
answer = shown`);
  assert.deepEqual(warned, []);
  await until(() => job.ask('answer = warnings.filters == filters'));
});

test("a fork among the job's own threads is still warned of", monitoring, async (t) => {
  const job = await startObedient(t, newest);
  await attach(t, job.pid, ['--types', '--no-children']);
  const warnings = await job.ask(`import os, threading, warnings
threading.Thread(target=threading.Event().wait, daemon=True).start()
with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    os.fork() or os._exit(0)
answer = len(caught)`);
  assert.equal(warnings, 1);
});

test('a child gets an agent of its own, and its counts are not called exact', async (t) => {
  const job = await startObedient(t, defaultPython());
  const wick = await attach(t, job.pid);
  await job.ask(`import os, time
def in_child(value): time.sleep(0.01)
if os.fork() == 0:
    while True: in_child(1.0)`);
  await until(async () => (await typesIn(wick.file)).in_child);
  const { in_child: child } = await wick.finish();
  assert.deepEqual([Object.keys(child.args.value), child.sampled], [['float'], true]);
});

test('a second Wick is refused, and the first goes on', async (t) => {
  const job = await startObedient(t, defaultPython());
  const first = await attach(t, job.pid);
  await assertRefuses(t, job, /another wick/);
  await job.ask(CALL_TEN_TIMES);
  assert.equal((await first.finish()).work.calls, 10);
});

test('a stuck GIL is given as the reason, and nothing stays behind', async (t) => {
  const job = await startObedient(t, defaultPython());
  await job.ask(DEFINE_TRACES);
  // Calls through PyDLL keep the GIL.
  const stuck = job.ask(`libc = ctypes.PyDLL(None)
libc.write(1, b"stuck\\n", 6), libc.read(0, ctypes.create_string_buffer(1), 1)`);
  await job.waitFor('stdout', /^stuck$/m);
  await assertRefuses(t, job, /the GIL has not been released for 5 seconds/);
  job.process.stdin.write(' ');
  await stuck;
  await untilAgentHasLeft(job.pid);
  assert.deepEqual(await job.ask('answer = traces()'), []);
});
