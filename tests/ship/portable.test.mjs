// The portable program, where there is nothing else.
import assert from 'node:assert/strict';
import { copyFileSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { start, tempDir } from '../e2e/support/processes.mjs';
import {
  assertDoesItsJob,
  assertReadsOtherRuntimes,
  inRoot,
  noRoots,
  PORTABLE,
  succeed,
} from './support.mjs';

test('it works in a root with no library, shell or /tmp', { skip: noRoots }, async (t) => {
  const root = tempDir(t);
  copyFileSync(PORTABLE, join(root, 'wick'));
  await assertDoesItsJob(t, [...inRoot(root), '/wick']);
  await assertReadsOtherRuntimes(t, [...inRoot(root), '/wick']);
  assert.deepEqual(readdirSync(root).sort(), ['dev', 'proc', 'run.html', 'wick']);
});

test('a job inherits nothing from it', async () => {
  const job = ['sh', '-c', 'env; ls /proc/self/fd; grep ^Sig[BI] /proc/self/status; ulimit -a'];
  const alone = await succeed(job);
  assert.equal(await succeed([PORTABLE, 'run', '--port=0', '--no-inject', '--', ...job]), alone);
});

test("it loads none of the machine's name services", { skip: noRoots }, async (t) => {
  const settings = join(tempDir(t), 'nsswitch.conf');
  writeFileSync(settings, 'passwd: compat files\ngroup: compat files\n');
  const configure = 'mount --bind "$0" /etc/nsswitch.conf && exec "$@"';
  const job = ['sh', '-c', 'echo $USER; read _'];
  const wick = start(
    t,
    'unshare',
    ['--mount', 'sh', '-c', configure, settings, PORTABLE, 'run', '--port=0', '--', ...job],
    { env: { SUDO_UID: '65534', SUDO_GID: '65534' }, cwd: '/' },
  );
  await wick.waitFor('stdout', /^nobody\n/);
  assert.doesNotMatch(readFileSync(`/proc/${wick.pid}/maps`, 'utf8'), /\.so\b/);
});

test('it reads UTF-16', async () => {
  const input = Buffer.from('\ufeffmain;𝒇 3\n', 'utf16le');
  const { functions } = JSON.parse(await succeed([PORTABLE, 'report', '--json', '-'], { input }));
  assert.equal(functions[0].name, '𝒇');
});

test('it starts itself for an editor', async (t) => {
  await start(t, PORTABLE, ['relay']).waitFor('stdout', /Relay\.ready/);
});

// As `kubectl debug --target --profile=general` starts it: a container's usual rights and ptrace.
test("it works from a container that shares only the job's pids", { skip: noRoots }, async (t) => {
  const root = tempDir(t);
  copyFileSync(PORTABLE, join(root, 'wick'));
  const rights = 'chown dac_override fowner kill setgid setuid setpcap sys_chroot sys_ptrace';
  const confined = ['setpriv', `--bounding-set=-all,+${rights.replaceAll(' ', ',+')}`];
  const asNobody = ['setpriv', '--reuid=65534', '--regid=65534', '--clear-groups'];
  await assertDoesItsJob(
    t,
    [...inRoot(root, confined), '/wick'],
    ['unshare', '--mount', ...asNobody, '/usr/bin/python3'],
  );
});
