// Views of machine code, checked against objdump and against the recording's own times.
import assert from 'node:assert/strict';
import { closeSync, openSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { connect, sampled, viewUrl } from './support/cdp.mjs';
import { PYTHON } from './support/cli.mjs';
import { codeViews } from './support/code-views.mjs';
import {
  assertAddsUp,
  assertAskingIsHarmless,
  cpuOf,
  framesWith,
  graphOf,
  reasonFor,
  recordCode,
  viewsOf,
} from './support/instructions.mjs';
import { untilSpent } from './support/javas.mjs';
import { compile, perfRefusal, startReady } from './support/native.mjs';
import { defer, run, serveWick, tempDir, workloadPath } from './support/processes.mjs';
import { startRecording } from './support/sampling.mjs';

const skip = await perfRefusal();

async function output(command, args, options) {
  const { status, stdout, stderr } = await run(command, args, options);
  assert.equal(status, 0, stderr);
  return stdout;
}

const mnemonicOf = (text) =>
  text
    .replace(/^((data16|cs|bnd|notrack|repz?) )+/, '')
    .replace(/ .*/, '')
    .replace(/^(movs|stos)[bwdq]$/, '$1');
const textsOf = (view) => view.instructions.map(({ text }) => text);
const isDecoded = ({ text }) => !text.startsWith('(undecoded)');

/** Each instruction's mnemonic, by address. */
async function objdump(program, options) {
  const text = await output('objdump', ['-dw', '-Mintel', ...options, program]);
  const rows = [...text.matchAll(/^ *([0-9a-f]+):\t[0-9a-f ]+\t(.*)$/gm)];
  return new Map(
    rows.map(([, address, row]) => [
      Number.parseInt(address, 16),
      mnemonicOf(row.replace(/^xchg +ax,ax$/, 'nop')),
    ]),
  );
}

/** The same addresses in the same order mean the same lengths. A cold part lies far away. */
async function assertAgrees(program, { function: name, instructions }) {
  const parts = [];
  for (const [i, each] of instructions.entries()) {
    if (!i || each.address - instructions[i - 1].address > 15) parts.push([]);
    parts.at(-1).push(each);
  }
  for (const part of parts) {
    const range = [
      `--start-address=${part[0].address}`,
      `--stop-address=${part.at(-1).address + 15}`,
    ];
    const theirs = [...(await objdump(program, range))].slice(0, part.length);
    const ours = part.map((each, i) => [
      each.address,
      isDecoded(each) ? mnemonicOf(each.text) : theirs[i][1],
    ]);
    assert.deepEqual(ours, theirs, name);
  }
}

function assertHeatInLoop(view) {
  const { nodes, edges } = graphOf(view);
  const loops = edges.filter(({ from, to }) => from === to).map(({ from }) => nodes[from]);
  assert.ok(view.heat.cpuNs > 0);
  assert.ok(cpuOf(loops) > 0.9 * view.heat.cpuNs, `${cpuOf(loops)} of ${view.heat.cpuNs}`);
}

test('the heat of split.c falls in its loops, and adds up to self time', { skip }, async (t) => {
  const split = await compile(t, 'split.c');
  const kept = await recordCode(t, 'hot_*', [split, 600], { hot_sixty: 0.3, hot_thirty: 0.15 });
  await assertAddsUp(kept);
  for (const name of ['hot_sixty', 'hot_thirty']) {
    const code = kept.view(name);
    assertHeatInLoop(code);
    for (const rows of [code.instructions, code.lines]) assert.equal(cpuOf(rows), code.heat.cpuNs);
    assert.match(code.sources[0].text, new RegExp(`^HOT\\(${name}`));
    const whole = await objdump(split, [`--disassemble=${name}`]);
    const ours = code.instructions.map(({ address, text }) => [address, mnemonicOf(text)]);
    assert.deepEqual(ours, [...whole]);
  }
});

test('the views of a job that runs on have all its time too', { skip }, async (t) => {
  const job = await startReady(t, [await compile(t, 'split.c'), 600]);
  const wick = await startRecording(t, job.pid, { args: ['--code', '*'] });
  await untilSpent(wick.file, 'hot_sixty', 0.01);
  await wick.stop('SIGINT');
  await assertAddsUp({ file: wick.file, views: await codeViews(wick.file) });
  assert.ok(!job.ended);
});

test('shapes of machine code', { skip }, async (t) => {
  const program = await compile(t, 'machine_code.c');
  const shapes = ['inlining', 'switch', 'cold', 'undecodable', 'calls', 'recursion'];
  const goals = Object.fromEntries(shapes.map((shape) => [`shape_${shape}`, 0.05]));
  const kept = await recordCode(t, '*', [program, 600], goals);
  const { views, view } = kept;

  await t.test('the views of every function have its time in the profile', () =>
    assertAddsUp(kept),
  );

  await t.test("our functions and the C library's agree with objdump", async () => {
    const library = readFileSync('/proc/self/maps', 'utf8').match(/\/\S+\/libc\.so\.6/)[0];
    const real = (module) =>
      views.filter((each) => each.title.startsWith(module) && !/undecodable/.test(each.function));
    assert.ok(real('machine_code').length >= 5 && real('libc.so.6').length >= 3);
    for (const each of real('machine_code')) await assertAgrees(program, each);
    for (const each of real('libc.so.6').slice(0, 12)) await assertAgrees(library, each);
  });

  await t.test('inlined code has its own source, and a view of its own', () => {
    const outer = view('shape_inlining');
    const source = outer.sources.findIndex((each) => each.function === 'scramble');
    assert.match(outer.sources[source].text, /x \^= x << 13/);
    const inlined = outer.instructions.filter((each) => outer.places[each.place].source === source);
    const call = outer.places[outer.places[inlined[0].place].caller];
    assert.equal(outer.sources[0].text.slice(call.start, call.end), 'scramble');
    assert.match(view('scramble').title, /^inlined into shape_inlining/);
    assert.equal(view('scramble').heat.cpuNs, cpuOf(inlined));
    assertHeatInLoop(outer);
  });

  await t.test('a jump table leads to each case', () => {
    const { instructions } = view('shape_switch');
    const jump = instructions.find(({ text }) => /^jmp r/.test(text));
    assert.equal(jump.note, 'a table of 6 targets');
    assert.equal(new Set(jump.targets).size, 6);
  });

  await t.test('calls are named, and have the time under them', () => {
    const code = view('shape_calls');
    const call = code.instructions.find(({ note }) => note === 'qsort');
    assert.ok(call.calleeHeat.cpuNs > 0.5 * code.calleeHeat.cpuNs);
  });

  await t.test('nothing is decoded out of step after bytes that capstone cannot read', () => {
    const { instructions, notices } = view('shape_undecodable');
    const first = instructions.findIndex((each) => !isDecoded(each));
    assert.deepEqual(
      instructions.slice(first, first + 5).map(({ text }) => text.replace(/^(dec|jne) .*/, '$1')),
      ['(undecoded) c5 fb 93 c1', 'cpuid', '(undecoded) 06 48 b8', 'dec', 'jne'],
    );
    assert.match(notices.join('\n'), /cannot decode[\s\S]*no instruction that Wick knows/);
    assertHeatInLoop(view('shape_undecodable'));
  });

  await t.test('a cold part belongs to its function, by DWARF or by its symbol', async (t) => {
    const bare = join(tempDir(t), 'bare');
    await output('strip', ['--strip-debug', program, '-o', bare]);
    const byName = await recordCode(t, 'shape_cold', [bare, 600], { shape_cold: 0.01 });
    for (const { instructions } of [view('shape_cold'), byName.view('shape_cold')]) {
      const notes = instructions.map(({ note }) => note).filter(Boolean);
      assert.deepEqual(notes, ['complain', 'abort']);
    }
  });

  await t.test('stripped code has the extent that its unwind table gives', async (t) => {
    const stripped = join(tempDir(t), 'stripped');
    await output('strip', [program, '-o', stripped]);
    const named = view('shape_inlining');
    const name = `stripped+0x${named.instructions[0].address.toString(16)}`;
    const code = (await recordCode(t, name, [stripped, 600], { [name]: 0.05 })).view(name);
    assert.deepEqual(textsOf(code), textsOf(named));
    assert.match(code.notices.join('\n'), /no source lines/);
    assertHeatInLoop(code);
  });
});

test("Go's functions have lines without DWARF", { skip }, async (t) => {
  const program = join(tempDir(t), 'two_functions');
  await output('go', ['build', '-ldflags=-w', '-o', program, workloadPath('two_functions.go')]);
  const code = (await recordCode(t, 'main.*', [program, '/dev/null', '/dev/null'])).view(
    'main.large',
  );
  await assertAgrees(program, code);
  assert.match(code.sources[0].text, /sum \+= i \^ sum/);
  assert.equal(cpuOf(code.lines), code.heat.cpuNs);
});

test("native frames under Python's have views", { skip }, async (t) => {
  const script = `import argparse, os, zlib
data = os.urandom(1 << 20)
while True: zlib.compress(data)`;
  const kept = await recordCode(t, '*', [PYTHON, '-c', script], { deflate: 0.2 }, ['--native']);
  await assertAddsUp(kept);
  const code = kept.view('deflate');
  const calls = code.instructions.filter(({ text }) => text.startsWith('call'));
  assert.ok(cpuOf(calls, 'calleeHeat') > 0.9 * code.calleeHeat.cpuNs);
});

test('every frame of a live job has a true view or a reason', { skip }, async (t) => {
  const program = await compile(t, 'passing_code.c');
  const job = await startReady(t, [program]);
  const client = await connect(t, viewUrl(await serveWick(t, ['attach', job.pid])));
  const zlib = readFileSync(`/proc/${job.pid}/maps`, 'utf8').match(/\/\S+\/libz\.so\S*/)[0];
  for (const name of ['crc32_z', 'in_kernel', '(kernel)', '(generated code)'])
    await sampled(client, name, 30);
  job.process.stdin.write('\n');
  const frames = await framesWith(client, 'wait_without_library');
  await assertAskingIsHarmless(client, frames, job.pid);

  const viewOf = async (name) => (await viewsOf(client, { function: name }))[0];
  await assertAgrees(zlib, await viewOf('crc32_z'));
  for (const name of ['(kernel)', '(generated code)'])
    assert.match(await reasonFor(client, { function: name }), /not a function whose instructions/);

  const before = await viewOf('in_kernel');
  await assertAgrees(program, before);
  job.process.stdin.end();
  assert.equal((await job.wait()).status, 0);
  const file = openSync(program, 'r+');
  defer(t, () => closeSync(file));
  rmSync(program);
  assert.deepEqual(textsOf(await viewOf('in_kernel')), textsOf(before));
  writeFileSync(file, 'another program');
  assert.match(await reasonFor(client, { function: 'in_kernel' }), /has been overwritten/);
});
