// `wick dump` and Wick.dump on jobs that are stuck.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { connect, viewUrl } from './support/cdp.mjs';
import { dump } from './support/cli.mjs';
import { defer, runWickOk, serveWick, startWorkload, until } from './support/processes.mjs';
import { pythonOfVersion, VERSIONS } from './support/pythons.mjs';

const SCREEN_LINES = 24;

async function readyJson(job) {
  return JSON.parse((await job.waitFor('stdout', /^ready (.*)\n/m))[1]);
}

/** The variables of one function in a stack of the first process, by name. */
function localsOf(stack, name) {
  const frame = stack.frames.findIndex((each) => each.name.split('.').at(-1) === name);
  return stack.threads[0].locals.filter((variable) => variable.frame === frame);
}

const byName = (locals) => Object.fromEntries(locals.map(({ name, value }) => [name, value]));

async function stuckRanks(t, method) {
  const job = await startWorkload(t, 'stuck.py', ['ranks', method]);
  const pids = await readyJson(job);
  defer(t, () => {
    job.process.stdin.end();
    return job.wait();
  });
  const { groups } = await until(async () => {
    const found = await dump([job.pid]);
    const settled = found.groups.some(({ threads }) => threads.length === 7);
    const reads = ({ frames, state }) => frames[0].name === 'load_batch' && state === 'io';
    return settled && found.groups.some(reads) && found;
  });
  return { job, pids, groups };
}

for (const method of ['fork', 'spawn']) {
  test(`the odd rank of eight comes first (${method})`, async (t) => {
    const { job, pids, groups } = await stuckRanks(t, method);
    const pidsOf = ({ threads }) => threads.map(({ pid }) => pid);
    assert.deepEqual(pidsOf(groups[0]), [pids[5]]);
    assert.deepEqual(
      pidsOf(groups.at(-1)),
      pids.filter((_, i) => i !== 5),
    );

    const { stdout } = await runWickOk(['dump', '--locals', job.pid]);
    const screen = stdout.split('\n').slice(0, SCREEN_LINES).join('\n');
    assert.match(
      screen,
      RegExp(`I/O: MainThread \\(pid ${pids[5]}\\)\n +load_batch .*\n +rank = 5\n`),
    );
    const majority = stdout.slice(stdout.indexOf('7 threads'));
    assert.match(majority, RegExp(`rank = 6 +in MainThread \\(pid ${pids[6]}\\)\n`));
    assert.match(majority, /step = 41\n/);

    const some = await dump([pids[0], pids[5], pids[1]]);
    assert.deepEqual(some.groups.map(pidsOf), [[pids[5]], [pids[0], pids[1]]]);
  });
}

for (const version of VERSIONS) {
  const python = pythonOfVersion(version);
  const skip = !python && `CPython ${version} is not installed; run make pythons`;

  test(`locals read as repr writes them, on ${version}`, { skip }, async (t) => {
    const job = await startWorkload(t, 'stuck.py', ['values'], { python });
    const truth = await readyJson(job);
    const stack = await until(async () => {
      const [found] = (await dump(['--locals', job.pid])).processes[0].stacks;
      return found.state === 'sleep' && found;
    });
    const locals = localsOf(stack, 'hold');
    const seen = byName(locals);
    assert.equal(Object.keys(truth).length, 19);
    for (const [name, text] of Object.entries(truth)) assert.equal(seen[name], text, name);
    assert.deepEqual(
      locals.filter(({ argument }) => argument).map(({ name }) => name),
      ['captured', 'plain', 'option', 'rest', 'more'],
    );
    assert.equal(seen.huge, '<int of 5001 bits>');
    assert.equal(seen.long_text, `'${'x'.repeat(120)}'... 99880 more`);
    assert.equal(seen.long_list, '[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, ... 999990 more]');
    assert.match(seen.long_dict, /^\{0: None, .* 9: None, \.\.\. 299990 more\}$/);
    assert.equal(seen.cycle, '[[[[... 1 more]]]]');
    assert.match(seen.hostile, /^<__main__\.Outer\.Hostile at 0x\w+>$/);
    assert.equal(seen.kind, '<class __main__.Outer.Hostile>');
    assert.match(seen.lock, /^<_thread\.lock at 0x\w+>$/);
    assert.equal(seen.gone, undefined);
    assert.equal(byName(localsOf(stack, 'inner')).captured, '[1]');
    assert.deepEqual(byName(localsOf(stack, '<module>')), { RANKS: '8', ODD_RANK: '5' });
  });

  test(`a stuck GIL's holder is named and comes first, on ${version}`, { skip }, async (t) => {
    const job = await startWorkload(t, 'stuck.py', ['gil'], { python });
    const [{ gilHolders, stacks }] = await until(async () => {
      const { processes } = await dump(['--locals', job.pid]);
      const [first, ...rest] = processes[0].stacks;
      const stuck = first.frames[0].name === 'keep_gil' && first.state === 'sleep';
      return stuck && rest.some(({ state }) => state === 'gil') && processes;
    });
    assert.deepEqual(gilHolders, [{ name: 'culprit', tid: stacks[0].threads[0].tid }]);
    assert.deepEqual(byName(localsOf(stacks[0], 'keep_gil')), { secret: "'hunter2'" });
    const { stdout } = await runWickOk(['dump', job.pid, '--thread', 'waiter-*']);
    assert.ok(stdout.includes(`\nHolding the GIL: culprit (tid ${gilHolders[0].tid})\n`), stdout);
  });
}

for (const version of ['3.11', '3.14']) {
  const python = pythonOfVersion(version);
  const skip = !python && `CPython ${version} is not installed; run make pythons`;
  test(`tasks follow threads, grouped, with their locals, on ${version}`, { skip }, async (t) => {
    const job = await startWorkload(t, 'stuck.py', ['tasks'], { python });
    const stacks = await until(async () => {
      const [found] = (await dump(['--locals', job.pid])).processes;
      return found.stacks[0].state === 'io' && found.stacks;
    });
    assert.deepEqual(
      stacks.map(({ kind, threads }) => [kind, threads.length]),
      [
        ['thread', 1],
        ['task', 1],
        ['task', 20],
      ],
    );
    for (const { name, locals } of stacks[2].threads) {
      assert.equal(byName(locals).url, `'/${name.slice('fetch-'.length)}'`);
    }
    const { stdout } = await runWickOk(['dump', job.pid]);
    assert.match(stdout, /\n20 tasks waiting.*: (fetch-\d+,? ){8}and 12 more\n/);
  });
}

test('a task behind a blocked loop is ready to run, not short of a core', async (t) => {
  const job = await startWorkload(t, 'stuck.py', ['blocked_loop']);
  const { stdout } = await runWickOk(['dump', job.pid]);
  assert.match(stdout, /\n1 task ready to run: starved\n/);
});

test('a running thread shows the variables that hold still', async (t) => {
  const job = await startWorkload(t, 'stuck.py', ['spin']);
  const seen = await until(async () => {
    const found = byName(
      localsOf((await dump(['--locals', job.pid])).processes[0].stacks[0], 'spin'),
    );
    return found.text && found;
  });
  assert.equal(seen.limit, '1000000000');
});

test('Wick.dump gives locals to the control token alone, and obeys --thread', async (t) => {
  const job = await startWorkload(t, 'stuck.py', ['gil']);
  const wick = await serveWick(t, ['attach', job.pid, '--thread', 'culprit']);
  const [control, viewer] = [await connect(t, wick.controlUrl), await connect(t, viewUrl(wick))];
  const { threads } = await until(async () => {
    const found = await control.send('Wick.dump', { locals: true });
    return found.threads[0].state === 'sleep' && found;
  });
  assert.deepEqual(
    threads.map(({ name, holdsGil }) => [name, holdsGil]),
    [['culprit', true]],
  );
  assert.deepEqual(threads[0].frames[0].locals, [
    { name: 'secret', value: "'hunter2'", argument: true },
  ]);
  await assert.rejects(viewer.send('Wick.dump', { locals: true }), /control/);
  assert.doesNotMatch(JSON.stringify(await viewer.send('Wick.dump')), /hunter2/);
  const { data } = await control.send('Wick.export', { format: 'trace', clock: 'wall' });
  const exported = Buffer.from(data, 'base64').toString();
  assert.match(exported, /keep_gil/);
  assert.doesNotMatch(exported, /hunter2/);
});

test('Wick.dump passes over processes that are ending', async (t) => {
  const job = await startWorkload(t, 'family.py', ['churn']);
  const wick = await serveWick(t, ['attach', job.pid]);
  const client = await connect(t, wick.controlUrl);
  const pids = new Set();
  await until(async () => {
    const { threads } = await client.send('Wick.dump');
    for (const { pid } of threads) pids.add(pid);
    return pids.size > 30;
  });
  assert.ok(pids.has(job.pid));
});
