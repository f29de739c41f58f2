// A disk that fills up, with nowhere else to go.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { report, untilSampled } from '../e2e/support/cli.mjs';
import { ROOT, run, start, tempDir, WICK } from '../e2e/support/processes.mjs';
import { finishJob, onEveryRuntime } from './support/jobs.mjs';

const UNSHARE = ['unshare', ...(process.getuid() === 0 ? [] : ['--map-root-user']), '--mount'];
const refused = (await run(UNSHARE[0], [...UNSHARE.slice(1), 'true'])).status !== 0;
const REFUSAL = 'a small disk needs a mount namespace, which is refused here';

/** A disk of 256 KiB: {inside, outside, enter, fill()}. `enter` is a command that execs another. */
async function smallDisk(t) {
  const inside = tempDir(t);
  const script = 'mount -t tmpfs -o size=256k none "$0" && echo ready && exec cat';
  const holder = start(t, UNSHARE[0], [...UNSHARE.slice(1), 'sh', '-c', script, inside]);
  await holder.waitFor('stdout', /ready/);
  const asUser = process.getuid() === 0 ? [] : ['--user', '--preserve-credentials'];
  const enter = ['nsenter', '-t', holder.pid, ...asUser, '--mount', `--wdns=${inside}`];
  const outside = `/proc/${holder.pid}/root${inside}`;
  const fill = () =>
    assert.throws(() => writeFileSync(join(outside, 'ballast'), Buffer.alloc(1 << 20)), /ENOSPC/);
  return { inside, outside, enter, fill };
}

onEveryRuntime(
  'the job goes on when the disk is full, and no sample is lost',
  async (t, _, job) => {
    if (refused) return t.skip(REFUSAL);
    const { inside, outside, enter, fill } = await smallDisk(t);
    const [command, ...args] = [
      ...enter,
      WICK,
      'record',
      '-o',
      'a.wick',
      '-o',
      'a.html',
      '--',
      ...job,
    ];
    const wick = start(t, command, args, { env: { TMPDIR: inside } });
    await untilSampled(join(outside, 'a.wick'));
    const before = await report([join(outside, 'a.wick')]);
    fill();
    await finishJob(wick);
    const { status, stderr } = await wick.wait();
    assert.equal(status, 125, stderr);
    assert.match(stderr, /cannot write a\.html: No space left on device/);
    const rescued = stderr.match(/saved in (\S+);/)?.[1];
    const { cutOff, samples } = await report([rescued ?? join(outside, 'a.wick')]);
    if (rescued) rmSync(rescued);
    assert.ok(!cutOff && samples >= before.samples);
    assert.deepEqual(readdirSync(outside).sort(), ['a.wick', 'ballast']);
  },
);

test('no format leaves half a file in place of a whole one', {
  skip: refused && REFUSAL,
}, async (t) => {
  const { outside, enter, fill } = await smallDisk(t);
  const endings = 'html wick cpuprofile trace.json speedscope.json folded pb.gz svg'.split(' ');
  const names = endings.map((ending) => `old.${ending}`);
  for (const name of names) writeFileSync(join(outside, name), 'old');
  fill();
  for (const name of names) {
    const args = [WICK, 'convert', join(ROOT, 'tests/e2e/fixtures/version-1.wick'), '-o', name];
    const { status, stderr } = await run(enter[0], [...enter.slice(1), ...args]);
    assert.equal(status, 2, stderr);
    assert.match(stderr, /No space left on device; free some space/);
    assert.equal(readFileSync(join(outside, name), 'utf8'), 'old');
  }
  assert.deepEqual(readdirSync(outside).sort(), ['ballast', ...names].sort());
});
