// The package and the portable program in new Debian roots. DEBIAN_MIRROR overrides debootstrap's.
import assert from 'node:assert/strict';
import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { tempDir } from '../e2e/support/processes.mjs';
import {
  assertDoesItsJob,
  assertReadsOtherRuntimes,
  DEB,
  inRoot,
  noRoots,
  PORTABLE,
  quick,
  succeed,
} from './support.mjs';

const skip = quick || noRoots;

async function newRoot(t, release) {
  const root = tempDir(t);
  const mirror = process.env.DEBIAN_MIRROR ? [process.env.DEBIAN_MIRROR] : [];
  await succeed([
    ...['unshare', '--mount', '/usr/sbin/debootstrap', '--variant=minbase'],
    ...['--include=python3-minimal', release, root, ...mirror],
  ]);
  return root;
}

test('the package brings all that it needs to Debian 12', { skip }, async (t) => {
  const root = await newRoot(t, 'bookworm');
  const inside = inRoot(root);
  copyFileSync(DEB, join(root, 'wick.deb'));
  await succeed([...inside, 'apt-get', 'install', '-y', '--no-install-recommends', '/wick.deb']);
  await assertDoesItsJob(t, [...inside, 'wick'], [...inside, 'python3']);
  await assertReadsOtherRuntimes(t, [...inside, 'wick']);
  await succeed([...inside, 'apt-get', 'purge', '-y', 'wick']);
  assert.equal(await succeed(['find', join(root, 'usr'), '-name', '*wick*']), '');
});

test('the portable program works on Debian 11', { skip }, async (t) => {
  const root = await newRoot(t, 'bullseye');
  const inside = inRoot(root);
  copyFileSync(PORTABLE, join(root, 'wick'));
  await assertDoesItsJob(t, [...inside, '/wick'], [...inside, 'python3']);
  await assertReadsOtherRuntimes(t, [...inside, '/wick']);
});
