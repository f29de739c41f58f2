// What the tests of the installed, packed and portable program share.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { connect, sampled } from '../e2e/support/cdp.mjs';
import { compileJava, JAVAS } from '../e2e/support/javas.mjs';
import { compile, perfRefusal, startReady } from '../e2e/support/native.mjs';
import { ANY_NODE } from '../e2e/support/nodes.mjs';
import { ROOT, run, start, tempDir, WICK, workloadPath } from '../e2e/support/processes.mjs';

export const BUILD = dirname(WICK);
export const PORTABLE = join(BUILD, 'portable/wick');
const output = (command, ...args) => spawnSync(command, args, { encoding: 'utf8' }).stdout.trim();
export const VERSION = output(WICK, '--version').split(' ')[1];
export const DEB = join(BUILD, `wick_${VERSION}_${output('dpkg', '--print-architecture')}.deb`);

export const noRoots =
  spawnSync('unshare', ['--mount', 'true']).status !== 0 && 'only root can make a root of its own';
export const quick = Boolean(process.env.QUICK) && 'QUICK=1 leaves out the slow checks';

/** Runs a command, which must succeed, and gives its stdout. */
export async function succeed([command, ...args], options) {
  const { status, stdout, stderr } = await run(command, args, { timeoutMs: 540_000, ...options });
  assert.equal(status, 0, `${command} ${args.join(' ')}: ${stdout}${stderr}`);
  return stdout;
}

/** Runs make in the checkout, with the variables of the make that runs the tests. */
export function make(...args) {
  return succeed(['make', ...args], { cwd: ROOT });
}

/** Installs into a new folder, and gives the prefix. */
export async function install(t) {
  const prefix = tempDir(t);
  await make('install', `PREFIX=${prefix}`);
  return prefix;
}

/**
 * The words that run a command in `root`, which gains /proc and /dev as a container's does.
 * `before` is a command that execs chroot.
 */
export function inRoot(root, before = []) {
  for (const name of ['proc', 'dev']) mkdirSync(join(root, name), { recursive: true });
  const script = `mount --rbind /proc "$0/proc" && mount --rbind /dev "$0/dev" &&
    exec env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin "$@"`;
  return ['unshare', '--mount', 'sh', '-c', script, root, ...before, 'chroot', root];
}

const JOB = `
import time
def scale(amount, unit):
    return sum(range(amount)) / 2
print("ready", flush=True)
while True:
    scale(20000, "ms")
    time.sleep(0.002)
`;

/** Dumps, records, observes types and serves. `wick` and `python` are the words that run each. */
export async function assertDoesItsJob(t, wick, python = ['/usr/bin/python3']) {
  const [command, ...words] = wick;
  const job = start(t, python[0], [...python.slice(1), '-c', JOB]);
  await job.waitFor('stdout', /ready/);
  const cwd = tempDir(t);
  const ask = (...args) => succeed([...wick, ...args], { cwd });

  assert.match(await ask('dump', job.pid), /<module> \(<string>:\d+\)/);

  await ask('record', '-p', job.pid, '-d', 1, '--types=all', '-o', 'run.html');
  const { functions } = JSON.parse(await ask('report', '--json', '--clock=wall', 'run.html'));
  assert.ok(functions.some(({ name }) => name === '<module>'));
  assert.match(await ask('types', 'run.html'), /scale\(amount: int, unit: str\) -> float/);

  const server = start(t, command, [...words, 'attach', '--port=0', job.pid], {
    cwd,
    endWith: 'SIGTERM',
  });
  const [, page] = await server.waitFor('stderr', /Client: +(http:\S+)\s/);
  const [, url] = await server.waitFor('stderr', /Debugger listening on (ws:\S+)\s/);
  assert.match(await (await fetch(page)).text(), /<script/);
  await sampled(await connect(t, url), 'scale', 5);
  assert.equal((await server.stop()).status, 0, `${basename(command)}: ${server.stderr}`);
}

/** Serves a native, a Node and a Java job of this machine, and shows the native one's code. */
export async function assertReadsOtherRuntimes(t, wick) {
  const [command, ...words] = wick;
  const jobs = {
    native: async (each) => [await compile(each, 'split.c')],
    node: () => [ANY_NODE.path, workloadPath('split.js')],
    java: async (each) => [JAVAS[0].java, '-cp', await compileJava(each, 'Split'), 'Split'],
  };
  const skips = { native: await perfRefusal(wick), node: ANY_NODE.skip };
  for (const [runtime, prepare] of Object.entries(jobs)) {
    await t.test(runtime, { skip: skips[runtime] }, async (each) => {
      const job = await startReady(each, [...(await prepare(each)), 600]);
      const server = start(each, command, [...words, 'attach', '--port=0', job.pid], {
        endWith: 'SIGTERM',
      });
      const [, url] = await server.waitFor('stderr', /Debugger listening on (ws:\S+)\s/);
      const client = await connect(each, url);
      await sampled(client, runtime === 'java' ? 'Split.hot_sixty' : 'hot_sixty', 5);
      if (runtime !== 'native') return;
      const { views } = await client.send('Wick.getCode', { function: 'hot_sixty' });
      assert.match(JSON.stringify(views[0].instructions), /\bxor\b/);
    });
  }
}

/** Each command's name, with the long options that its help lists. */
export async function commandsInHelp() {
  const names = (await succeed([WICK, '--help'])).split('\n\n')[2].match(/(?<=^ {2})\w+/gm);
  const optionsOf = async (name) =>
    (await succeed([WICK, name, '--help'])).match(/(?<=^ {2}(-\w,| {3}) )--[\w-]+/gm);
  return Promise.all(names.map(async (name) => [name, await optionsOf(name)]));
}
