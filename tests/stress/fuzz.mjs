// libFuzzer on the readers and the protocol, starting from real files and from the schema.
import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { gunzipSync } from 'node:zlib';
import { NODES } from '../e2e/support/nodes.mjs';
import { ROOT, run, runWickOk, tempDir, WICK } from '../e2e/support/processes.mjs';
import { METHODS, plainMembers, variants } from './support/requests.mjs';
import { SEED } from './support/seed.mjs';

const SECONDS = Number(process.env.FUZZ_SECONDS || 60);
const BUILD = dirname(WICK);
const STORED = join(ROOT, 'tests/e2e/fixtures/version-1.wick');

/** An input that fails stays in the build folder, and the fuzzer takes its path to repeat it. */
async function fuzz(t, program, inputs, { flags = [], env } = {}) {
  const folder = tempDir(t);
  for (const [i, input] of inputs.entries()) writeFileSync(join(folder, `seed-${i}`), input);
  const limits = [`-max_total_time=${SECONDS}`, '-timeout=30', '-rss_limit_mb=3000'];
  const args = [folder, `-seed=${SEED}`, `-artifact_prefix=${BUILD}/`, '-verbosity=0', ...limits];
  const { status, stderr } = await run(
    join(BUILD, 'tests', program),
    [...args, '-print_final_stats=1', ...flags],
    { env: { G_DEBUG: 'fatal-criticals', ...env }, timeoutMs: (SECONDS + 120) * 1000 },
  );
  assert.equal(status, 0, stderr);
  t.diagnostic(`${stderr.match(/executed_units: (\d+)/)[1]} inputs`);
}

/** What each Node's compiler writes for a loop with an inlined call: [{path, file}]. */
async function compilerOutputs(t) {
  const script = `const add = (a, b) => a + b;
    function sum(n) { let s = 0; while (n--) s = add(s, n) | 0; return s; }
    %PrepareFunctionForOptimization(add); %PrepareFunctionForOptimization(sum); sum(9);
    %OptimizeFunctionOnNextCall(sum); sum(9);`;
  const outputs = [];
  for (const node of NODES.filter(({ path }) => existsSync(path))) {
    const cwd = tempDir(t);
    const flags = ['--allow-natives-syntax', '--trace-turbo', '--trace-turbo-filter=sum'];
    assert.equal((await run(node.path, [...flags, '-e', script], { cwd })).status, 0);
    const name = readdirSync(cwd).find((each) => /^turbo-sum.*json$/.test(each));
    outputs.push({ path: join(cwd, name), file: JSON.parse(readFileSync(join(cwd, name))) });
  }
  return outputs;
}

/** Small files mutate to more effect: each has one kind of phase, or the last of every kind. */
function excerpts({ file }) {
  const last = [...new Map(file.phases.map((phase) => [phase.type, phase])).values()];
  const inOrder = file.phases.filter((phase) => last.includes(phase));
  const choices = [inOrder, ...last.map((phase) => [phase])];
  return choices.map((phases) => JSON.stringify({ ...file, phases }));
}

/** A recording with a code view. */
async function recordingWithCode(t) {
  const [{ path }] = await compilerOutputs(t);
  const file = join(tempDir(t), 'code.wick');
  await runWickOk(['convert', STORED, path, '-o', file]);
  return file;
}

test("other tools' profiles", (t) =>
  fuzz(t, 'unit/fuzz_readers', [], { flags: ['-max_len=4096'] }));

test("Wick's own files", async (t) => {
  const files = [STORED, await recordingWithCode(t)].map((file) => readFileSync(file));
  const { stdout: html } = await runWickOk(['convert', STORED, '--format', 'html', '-o', '-']);
  const report = `<!doctype html>${html.match(/<script[^<]*wick-recording[^<]*<\/script>/)[0]}`;
  const inputs = [...files, ...files.map((file) => gunzipSync(file)), report];
  await fuzz(t, 'unit/fuzz_readers', inputs, { env: { FUZZ_ONLY_GIVEN: '1' } });
});

test("V8's compiler output", async (t) => {
  const inputs = (await compilerOutputs(t)).flatMap(excerpts);
  await fuzz(t, 'unit/fuzz_readers', inputs, { env: { FUZZ_ONLY_GIVEN: '1' } });
});

test('the protocol', async (t) => {
  const text = (method, params) => `${JSON.stringify({ id: 1, method, params })}\n`;
  const plain = METHODS.map(({ method, parameters }) => text(method, plainMembers(parameters)));
  const given = ({ name, ...member }) => [
    plainMembers([{ ...member, name, optional: false }])[name],
  ];
  const withEach = METHODS.flatMap(({ method, parameters }) =>
    variants(parameters, {}, (member) => member.enum ?? given(member)).map((x) => text(method, x)),
  );
  const env = { FUZZ_PROFILE: await recordingWithCode(t) };
  await fuzz(t, 'stress/sanitizers/fuzz_protocol', [plain.join(''), ...plain, ...withEach], {
    env,
  });
});
