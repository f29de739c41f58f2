// Compares views of Python functions with what dis says in the same process.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { connect, sampled, viewUrl } from './support/cdp.mjs';
import {
  assertAddsUp,
  assertAskingIsHarmless,
  edgesFrom,
  framesWith,
  lineAt,
  reasonFor,
  recordCode,
  shareOf,
  viewsOf,
} from './support/instructions.mjs';
import { serveWick, startWorkload, until, workloadPath } from './support/processes.mjs';
import { freeThreadedPythons, pythons } from './support/pythons.mjs';

// More names here check a new version of Python more widely.
const MODULES = (process.env.BYTECODE_MODULES ?? 'asyncio.locks').split(',');
const STAND_IN = /^(INSTRUMENTED_(LINE|INSTRUCTION)|ENTER_EXECUTOR)$/;

function assertAgrees(view, { name, rows }, python) {
  const handlers = edgesFrom(view, 'handler');
  const jumps = edgesFrom(view, 'jump');
  assert.equal(view.instructions.length, rows.length, name);
  for (const [index, row] of rows.entries()) {
    const instruction = view.instructions[index];
    const where = `${view.file}: ${JSON.stringify([name, row, instruction])}`;
    const standIn = STAND_IN.test(row.inMemory);
    const text = [row.inMemory, standIn ? row.name : null, row.argument];
    assert.equal(instruction.address, row.address, where);
    assert.equal(
      instruction.text.replace(' INSTRUMENTED_', ' '),
      text.filter((word) => word !== null).join(' '),
      where,
    );
    if (row.note !== null) assert.equal(instruction.note ?? '', row.note, where);
    assert.equal(lineAt(view, instruction), row.line, where);
    const place = view.places[instruction.place];
    if (row.excerpt)
      assert.equal(view.sources[0].text.slice(place.start, place.end), row.excerpt, where);
    if (python.minor >= 11) assert.deepEqual(handlers[index], [row.handler ?? []].flat(), where);
    if (/JUMP|FOR_ITER|SEND$/.test(row.name) && row.note.startsWith('to '))
      assert.deepEqual(jumps[index], [Number(row.note.slice(3))], where);
  }
}

/** Checks each function that the job has described, and returns their views. */
async function checkAll(client, functions, python) {
  const frameOf = (frames, { name, file, line }) =>
    frames.find((f) => f.file === file && f.line === line && f.function.split('.').at(-1) === name);
  const frames = await until(async () => {
    const seen = await framesWith(client, 'report');
    return functions.every((each) => frameOf(seen, each)) && seen;
  });
  const checked = [];
  for (const each of functions) {
    const failures = [];
    const view = (await viewsOf(client, frameOf(frames, each))).find((candidate) => {
      try {
        assertAgrees(candidate, each, python);
        return true;
      } catch (error) {
        return !failures.push(error);
      }
    });
    if (!view) assert.fail(failures.join('\n'));
    checked.push(view);
  }
  return checked;
}

function assertProtects(view, line, handlerCount) {
  const index = view.instructions.findIndex((each) => lineAt(view, each) === view.line + line);
  assert.equal(edgesFrom(view, 'handler')[index].length, handlerCount);
}

// One of each version, and any first release, whose tables of hooks may differ.
const kindOf = ({ version, release, freeThreaded }) =>
  `${version} ${freeThreaded} ${release.endsWith('.0')}`;
const builds = new Map(
  [...pythons(), ...freeThreadedPythons()].reverse().map((each) => [kindOf(each), each]),
);

for (const python of builds.values()) {
  test(`bytecode agrees with dis in ${python.name}`, async (t) => {
    const job = await startWorkload(t, 'bytecode.py', MODULES, {
      python,
      env: { PYTHON_JIT: '1' },
    });
    const wick = await serveWick(t, ['attach', job.pid, '-r', 50, '--no-inject']);
    const client = await connect(t, viewUrl(wick));
    const own = JSON.parse(job.stdout.slice('ready'.length));
    const views = await checkAll(client, own, python);
    for (const [index, view] of views.entries()) {
      const calling = view.instructions.findLast(({ address }) => address <= own[index].at);
      // A sample counts once for a frame, at the innermost of its calls.
      const isOuter = views.slice(0, index).some((each) => each.function === view.function);
      assert.deepEqual(
        view.instructions.filter((each) => each.calleeHeat),
        isOuter ? [] : [calling],
        view.function,
      );
    }
    const named = (name) => views.find((view) => view.function === name);
    if (python.minor >= 11)
      assert.ok(
        named('arithmetic').instructions.some(({ text }) => /^BINARY_OP_MULTIPLY_INT/.test(text)),
      );
    assert.ok(named('wide').instructions.some(({ text }) => text.startsWith('EXTENDED_ARG')));
    assert.doesNotMatch(JSON.stringify(named('wide')), /secret/);
    const twins = views.filter((view) => view.function === '<lambda>');
    if (python.minor >= 11)
      assert.deepEqual(twins.map(({ title }) => title).sort(), ['column 23', 'column 51']);
    assert.equal(named('wide').title, 'with then, x');
    assertProtects(named('guarded'), 3, 1);
    assertProtects(named('arithmetic'), 3, 0);

    await assertAskingIsHarmless(client, await framesWith(client, 'report'), job.pid);

    job.process.stdin.write('\n');
    const [, traced] = await job.waitFor('stdout', /^traced (.*)\n/m);
    const library = await checkAll(client, JSON.parse(traced), python);
    assert.ok(library.length > 30);
    if (python.minor >= 12) assert.match(JSON.stringify(library), /"INSTRUMENTED_LINE \w+/);

    job.process.stdin.end();
    assert.equal((await job.wait()).status, 0);
  });
}

function assertSplitsThreeToOne(view) {
  const calls = (text) => (each) => {
    const { start, end } = view.places[each.place] ?? {};
    return /CALL/.test(each.text) && view.sources[0].text.slice(start, end) === text;
  };
  const shares = ['sum(MANY)', 'sum(FEW)'].map((text) => shareOf(view, calls(text)));
  assert.ok(Math.abs(shares[0] - 0.75) < 0.15 && Math.abs(shares[1] - 0.25) < 0.15, String(shares));
}

const newest = pythons().at(-1);
const needsColumns = { skip: !(newest?.minor >= 11) && 'there is no CPython 3.11 or later' };

test(
  'samples tell two calls on a line apart, and code that is gone is refused',
  needsColumns,
  async (t) => {
    const job = await startWorkload(t, 'one_line.py', [], { python: newest });
    const wick = await serveWick(t, ['attach', job.pid]);
    const client = await connect(t, viewUrl(wick));
    await sampled(client, 'both', 1);
    const view = await until(async () => {
      const [each] = await viewsOf(client, { function: 'both' });
      return each.heat?.cpuNs > 6e8 && each;
    });
    assertSplitsThreeToOne(view);

    job.process.stdin.write('\n');
    await sampled(client, 'passing', 1);
    assert.match(
      JSON.stringify(await viewsOf(client, { function: 'passing' })),
      /\('a', 'b', 'c'\)/,
    );
    job.process.stdin.write('\n');
    await job.waitFor('stdout', /^freed\n/m);
    assert.match(await reasonFor(client, { function: 'passing' }), /has freed it$/);
    await job.stop();
    assert.match(await reasonFor(client, { function: 'both' }), /has ended/);
  },
);

for (const python of new Set([pythons()[0], freeThreadedPythons().at(-1) ?? newest])) {
  test(`a report keeps the bytecode of ${python.name}, with the profile's times`, async (t) => {
    const job = [python.path, workloadPath('split.py'), 600];
    const kept = await recordCode(t, '*', job, { hot_sixty: 0.25 });
    await assertAddsUp(kept);
    const view = kept.view('hot_sixty');
    assert.match(view.sources[0].text, /^def hot_sixty/);
    assert.ok(shareOf(view, (each) => [2, 3].includes(lineAt(view, each) - view.line)) > 0.9);
  });
}
