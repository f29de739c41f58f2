// Profiler's coverage, against jobs whose numbers of calls are known.
import assert from 'node:assert/strict';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { connect, viewUrl } from './support/cdp.mjs';
import { connectDebugger, lineOf } from './support/debugging.mjs';
import { ANY_NODE, NODES } from './support/nodes.mjs';
import { run, serveWick, start, tempDir, until, workloadPath } from './support/processes.mjs';
import { freeThreadedPythons, pythonOfVersion, VERSIONS } from './support/pythons.mjs';

const PYTHON_FILE = workloadPath('counted.py');
const NODE_FILE = workloadPath('node/counted.mjs');
const installed = VERSIONS.map(pythonOfVersion).filter(Boolean);

async function attach(t, program, file, options) {
  const job = start(t, program, [file], options);
  await job.waitFor('stdout', /ready/);
  let serial = 0;
  job.run = (line) => {
    job.process.stdin.write(`${line}\n`);
    return job.waitFor('stdout', new RegExp(`done ${serial++}\n`));
  };
  const wick = await serveWick(t, ['attach', job.pid, '-r', '20']);
  const client = await connect(t, wick.controlUrl);
  const functionsOf = ({ result }) =>
    result.find(({ url }) => url === pathToFileURL(file).href)?.functions ?? [];
  const counts = async (method) => {
    const functions = functionsOf(await client.send(`Profiler.${method}`));
    return Object.fromEntries(functions.map((each) => [each.functionName, each.ranges[0].count]));
  };
  return {
    job,
    wick,
    client,
    functionsOf,
    begin: (params = { callCount: true }) => client.send('Profiler.startPreciseCoverage', params),
    take: () => counts('takePreciseCoverage'),
    peek: () => counts('getBestEffortCoverage'),
  };
}

function textOf(file, { startOffset, endOffset }) {
  return readFileSync(file, 'utf8').slice(startOffset, endOffset);
}

const countsOfRounds = (count) => ({
  leaf: 2 * count,
  pairs: count,
  fails: 1,
  rounds: 1,
  unused: 0,
});

async function isHooked(job) {
  await job.run('print(is_hooked())');
  return job.stdout.split('\n').at(-3) === 'True';
}

for (const python of [...installed, ...freeThreadedPythons()]) {
  test(`${python.name} counts every call once`, async (t) => {
    const { job, begin, take } = await attach(t, python.path, PYTHON_FILE);
    await job.run(5000);
    assert.equal((await begin()).pid, job.pid);
    await job.run(20000);
    assert.deepEqual(await take(), countsOfRounds(20000));
    assert.deepEqual(await take(), {});
    await job.run('with_thread()');
    assert.equal((await take()).elsewhere, 7);
    assert.equal(job.stderr, '');
  });
}

for (const python of new Set([installed[0], installed.at(-1)])) {
  test(python.name, async (t) => {
    const file = join(tempDir(t), 'counted.py');
    const text = readFileSync(PYTHON_FILE, 'utf8');
    writeFileSync(file, text);
    const { job, wick, client, functionsOf, begin, take, peek } = await attach(
      t,
      python.path,
      file,
    );

    await t.test('best effort knows what is running, with no start', async () => {
      const known = await peek();
      assert.deepEqual([known[''], known.main, known.never], [1, 1, 0]);
      const { message } = await client.refusal('Profiler.takePreciseCoverage');
      assert.match(message, /call Profiler.startPreciseCoverage first/);
    });

    await t.test('ranges are the functions, and best effort resets nothing', async () => {
      await begin({ callCount: true, detailed: true });
      await job.run(3);
      assert.equal((await peek()).leaf, 1);
      const taken = await client.send('Profiler.takePreciseCoverage');
      const [leaf, , , , unused] = functionsOf(taken);
      assert.equal(textOf(file, leaf.ranges[0]), 'def leaf(number):\n    return number + 1');
      assert.equal(textOf(file, unused.ranges[0]), 'def unused():\n        return 0');
      assert.deepEqual([leaf.ranges[0].count, leaf.isBlockCoverage], [6, false]);
      assert.equal(taken.incomplete, undefined);
    });

    await t.test('a file that has changed or gone gets no ranges', async () => {
      for (const change of [() => writeFileSync(file, `\n${text}`), () => rmSync(file)]) {
        change();
        await job.run(1);
        const taken = await client.send('Profiler.takePreciseCoverage');
        assert.deepEqual(functionsOf(taken), []);
        assert.ok(taken.omitted.some(({ functionName }) => functionName === 'leaf'));
      }
      writeFileSync(file, text);
    });

    await t.test('counts go on through a pause, and its client leaving', async (t) => {
      const other = await connectDebugger(t, wick);
      const { message } = await other.refusal('Profiler.startPreciseCoverage');
      assert.match(message, /another client is taking the coverage/);
      await other.setBreakpoint(file, lineOf(file, 'raise ValueError'));
      const ran = job.run(4);
      await other.nextPause();
      await other.send('Debugger.disable');
      await ran;
      assert.deepEqual(await take(), countsOfRounds(4));
    });

    await t.test('another tracer makes the counts no less true', async () => {
      await job.run('sys.settrace(None); rounds(1)');
      const taken = await client.send('Profiler.takePreciseCoverage');
      const leaf = functionsOf(taken).find(({ functionName }) => functionName === 'leaf');
      assert.ok(taken.incomplete || leaf.ranges[0].count === 2);
    });

    await t.test('without callCount a function is reported once', async () => {
      await begin({});
      await job.run(3);
      assert.equal((await take()).leaf, 1);
      await job.run(3);
      assert.deepEqual(await take(), {});
    });

    await t.test('it ends with a stop, with its client, and with Wick', async (t) => {
      const unhooked = () => until(async () => !(await isHooked(job)), { what: 'no hook' });
      assert.ok(await isHooked(job));
      await client.send('Profiler.stopPreciseCoverage');
      await unhooked();
      const other = await connect(t, wick.controlUrl);
      await other.send('Profiler.startPreciseCoverage');
      assert.ok(await isHooked(job));
      await other.stock.close();
      await unhooked();
      await begin();
      assert.ok(await isHooked(job));
      wick.process.kill('SIGKILL');
      await unhooked();
      assert.equal(job.stderr, '');
    });
  });
}

for (const { name, path, skip } of NODES) {
  test(`${name} counts every call of optimised code`, { skip }, async (t) => {
    const { job, client, functionsOf, begin, take, peek } = await attach(t, path, NODE_FILE);
    await peek(); // the agent is in by now
    await job.run(1000000);
    assert.equal((await peek()).leaf, 1);
    // This uses up the optimisations that V8 had planned, which would spoil its counts.
    await begin();
    await job.run(1);
    for (const detailed of [false, true]) {
      await begin({ callCount: true, detailed });
      await job.run(1000000);
      const { leaf, rounds, unused } = await take();
      assert.deepEqual([leaf, rounds, unused], [2000000, 1, 0]);
      assert.ok(!(await take()).leaf);
    }
    const { incomplete = false } = await client.send('Profiler.takePreciseCoverage');
    const { stdout: major } = await run(path, ['-p', 'parseInt(process.versions.node)']);
    assert.equal(incomplete, Number(major) < 26);
    await client.send('Profiler.stopPreciseCoverage');
    await begin({ detailed: true });
    await job.run(0);
    const functions = functionsOf(await client.send('Profiler.takePreciseCoverage'));
    const { ranges, isBlockCoverage } = functions.find((each) => each.functionName === 'branch');
    assert.ok(isBlockCoverage);
    assert.deepEqual([textOf(NODE_FILE, ranges[1]), ranges[1].count], ["return 'taken';", 0]);
  });
}

test('a Node that takes its own coverage keeps it', { skip: ANY_NODE.skip }, async (t) => {
  const env = { ...process.env, NODE_V8_COVERAGE: tempDir(t) };
  const { client } = await attach(t, ANY_NODE.path, NODE_FILE, { env });
  const { message } = await client.refusal('Profiler.startPreciseCoverage');
  assert.match(message, /not available for this job, because it has NODE_V8_COVERAGE/);
});

test('coverage is refused for native code, the view token and --no-inject', async (t) => {
  const job = start(t, 'sleep', ['600']);
  const wick = await serveWick(t, ['attach', job.pid, '-r', '20']);
  const careful = await serveWick(t, ['attach', job.pid, '-r', '20', '--no-inject']);
  for (const [url, reason] of [
    [wick.controlUrl, /not available for this process \(native\), whose runtime cannot count/],
    [viewUrl(wick), /needs the control URL/],
    [careful.controlUrl, /--no-inject forbids/],
  ]) {
    const client = await connect(t, url);
    for (const method of ['startPreciseCoverage', 'getBestEffortCoverage'])
      assert.match((await client.refusal(`Profiler.${method}`)).message, reason);
  }
});
