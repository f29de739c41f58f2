// Targets whose structures are damaged. Wick must go on answering, and write a valid file.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { connect } from '../e2e/support/cdp.mjs';
import { report } from '../e2e/support/cli.mjs';
import {
  run,
  scoped,
  serveWick,
  startWorkload,
  tempDir,
  until,
} from '../e2e/support/processes.mjs';
import { freeThreadedPythons, pythonOfVersion, VERSIONS } from '../e2e/support/pythons.mjs';
import { assertEndsWell, NATIVE, startJob, workload } from './support/jobs.mjs';
import { SEED, seeded, sized } from './support/seed.mjs';

const random = seeded();
const installed = [...VERSIONS.map(pythonOfVersion).filter(Boolean), ...freeThreadedPythons()];

async function readAmongDamage(t, python, library) {
  const job = await startWorkload(t, workload('corrupt.py'), [library, SEED], { python });
  const wick = await serveWick(t, ['attach', job.pid]);
  const client = await connect(t, wick.controlUrl);
  const wanted = python.minor < 11 ? 'thread' : 'task';
  const isWanted = ({ kind }) => kind === wanted;
  await until(async () => (await client.send('Wick.getThreads')).threads.some(isWanted));
  job.process.stdin.write('\n');
  await job.waitFor('stdout', /damaging/);
  const seen = new Set();
  for (let round = 0; round < sized(40, 200); round++) {
    const answer = await client.send('Wick.dump', { locals: true }).catch((error) => {
      assert.equal(error.response?.code, -32000, `${error} ${wick.stderr}`);
    });
    seen.add(JSON.stringify(answer));
    if (round % 20 === 0) await assertEndsWell(['dump', '--locals', job.pid]);
  }
  assert.ok(!job.ended && seen.size > 1, 'the damage was never seen');
  const file = join(tempDir(t), 'damaged.wick');
  writeFileSync(file, (await client.send('Wick.export', { format: 'wick' })).data, 'base64');
  assert.ok((await report([file])).samples > 0);
  assert.equal((await wick.stop()).status, 0);
}

test('an interpreter with damaged structures', async (t) => {
  const library = join(tempDir(t), 'scribble.so');
  const flags = ['-O2', '-shared', '-fPIC', '-Wl,-z,now', '-o', library];
  assert.equal((await run('cc', [...flags, workload('scribble.c')])).status, 0);
  for (const python of sized(new Set([installed[0], installed.at(-1)]), installed)) {
    await t.test(python.name, (each) => readAmongDamage(each, python, library));
  }
});

/** The parts of a program that it runs without, as [offset, size]: symbols, unwind rules, DWARF. */
async function spareParts(program, image) {
  const { stdout } = await run('readelf', ['--sections', '--wide', program]);
  const rows = stdout.matchAll(/\.(?:debug|eh_frame|symtab|s\w*tab)\S* +\w+ +\w+ (\w+) (\w+)/g);
  const headers = Number(image.readBigUInt64LE(0x28));
  const parts = [...rows].map((row) => row.slice(1).map((hex) => Number.parseInt(hex, 16)));
  return [...parts, [headers, image.length - headers]];
}

test('a program with damaged symbols and unwind rules', { skip: NATIVE.skip }, async (t) => {
  const [program] = await NATIVE.build(t);
  const image = readFileSync(program);
  const parts = await spareParts(program, image);
  assert.ok(parts.length > 8);
  // libelf 0.188 loses its copy of the sections' names when that section's header is damaged.
  writeFileSync(`${program}.leaks`, 'leak:libelf.so\n');
  const env = { LSAN_OPTIONS: `suppressions=${program}.leaks:print_suppressions=0` };
  for (let round = 0; round < sized(10, 300); round++) {
    const damaged = Buffer.from(image);
    for (let count = 1 + random.below(20); count > 0; count--) {
      const [offset, size] = random.pick(parts);
      damaged[offset + random.below(size)] = random.pick([0, 0x7f, 0x80, 0xff, random.below(256)]);
    }
    writeFileSync(program, damaged);
    await scoped(async (each) => {
      const job = await startJob(each, [program, 1]);
      const options = ['-d', 0.1, '--types', '-o', `${program}.wick`];
      await assertEndsWell(['record', '-p', job.pid, ...options], { env });
      await job.finish();
    });
  }
});
