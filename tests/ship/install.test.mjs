// make install, the man page, the Debian package and a clone.
import assert from 'node:assert/strict';
import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { ROOT, run, tempDir } from '../e2e/support/processes.mjs';
import {
  assertDoesItsJob,
  BUILD,
  commandsInHelp,
  DEB,
  make,
  noRoots,
  quick,
  succeed,
  VERSION,
} from './support.mjs';

test('install obeys DESTDIR and PREFIX, and uninstall leaves no file', async (t) => {
  const stage = join(tempDir(t), 'a stage');
  const variables = [`DESTDIR=${stage}`, 'PREFIX=/opt/a prefix'];
  await make('install', ...variables);
  const prefix = join(stage, 'opt/a prefix');
  assert.equal(await succeed([join(prefix, 'bin/wick'), '--version']), `wick ${VERSION}\n`);
  for (const file of [
    'man/man1/wick.1',
    'bash-completion/completions/wick',
    'zsh/site-functions/_wick',
    'doc/wick/docs/commands.md',
    'doc/wick/docs/benchmarks/sieve.py',
  ]) {
    assert.ok(existsSync(join(prefix, 'share', file)), file);
  }
  await make('uninstall', ...variables);
  assert.equal(await succeed(['find', stage, '-type', 'f']), '');
});

test('the man page has every command and option, and no fault', async () => {
  const env = { LC_ALL: 'C.UTF-8', MANWIDTH: '80' };
  const { stdout, stderr } = await run('man', ['--warnings=w', '-l', `${BUILD}/wick.1`], { env });
  assert.equal(stderr, '');
  assert.match(stdout, /^FORMATS\n.*^ +pprof \(\.pb\.gz\)$/ms);
  const sections = stdout.split(/^ {3}(?=\w+$)/m);
  for (const [name, options] of await commandsInHelp()) {
    const section = sections.find((text) => text.startsWith(`${name}\n`));
    const listed = section.match(/(?<=^ {7}(-\w, )?)--[\w-]+/gm) ?? [];
    for (const option of options) {
      assert.ok(option === '--help' || listed.includes(option), `${name} ${option}`);
    }
  }
});

test('the package names what is linked and what is loaded', async () => {
  const depends = await succeed(['dpkg-deb', '--field', DEB, 'Depends']);
  assert.match(depends, /libc6 \(>= .*libdw1.*libwebsockets\d+.*libwebsockets-evlib-uv/);
  assert.match(depends, /libcapstone\d/);
  assert.equal(await succeed(['dpkg-deb', '--field', DEB, 'Recommends']), 'gdb, libdebuginfod1\n');
  const files = await succeed(['dpkg-deb', '--contents', DEB]);
  assert.match(files, /\.\/usr\/share\/zsh\/vendor-completions\/_wick$/m);
  assert.doesNotMatch(files, /^(?!(drwxr-xr-x|-rwxr-xr-x|-rw-r--r--) root\/root )./m);
});

test('the packed program runs with the checkout gone', { skip: noRoots }, async (t) => {
  const root = tempDir(t);
  await succeed(['dpkg-deb', '--extract', DEB, root]);
  const hide = 'mount -t tmpfs none "$0" && exec "$@"';
  await assertDoesItsJob(t, ['unshare', '-m', 'sh', '-c', hide, ROOT, `${root}/usr/bin/wick`]);
});

test('a clone installs, and runs with the checkout gone', { skip: quick }, async (t) => {
  const [clone, prefix] = [tempDir(t), tempDir(t)];
  await succeed(['git', 'clone', '--quiet', pathToFileURL(ROOT).href, clone]);
  const env = { MAKEFLAGS: undefined, BUILD: undefined };
  await succeed(['make', '-j2', 'install', `PREFIX=${prefix}`], { cwd: clone, env });
  rmSync(clone, { recursive: true });
  await assertDoesItsJob(t, [join(prefix, 'bin/wick')]);
});
