// Native jobs whose files are not the ones that their names lead to.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { connectDebugger, lineOf } from './support/debugging.mjs';
import { startReady } from './support/native.mjs';
import { serveWick, tempDir, workloadPath } from './support/processes.mjs';
import { buildNative } from './support/traces.mjs';

const LEDGER = workloadPath('ledger.c');
const UNSHARE = 'unshare --map-root-user --mount --pid --fork'.split(' ');
const noNamespaces =
  spawnSync(UNSHARE[0], [...UNSHARE.slice(1), 'true']).status !== 0 &&
  'user namespaces are not allowed here';

const attach = async (t, pid) => connectDebugger(t, await serveWick(t, ['attach', pid, '-r', 20]));

async function assertEndsWell(job, client) {
  await client.stock.close();
  job.process.stdin.end('\n');
  assert.equal((await job.result()).balanced, true);
}

test('a program in a container, whose path is another build outside', {
  skip: noNamespaces,
}, async (t) => {
  const inside = await buildNative(t, LEDGER);
  const outside = await buildNative(t, LEDGER, ['-O2']);
  const script = ['sh', '-c', 'mount --bind "$0" "$1" && exec "$1/ledger"'];
  const job = await startReady(t, [...UNSHARE, ...script, dirname(inside), dirname(outside)]);
  const inner = Number(readFileSync(`/proc/${job.pid}/task/${job.pid}/children`, 'utf8'));
  const client = await attach(t, inner);
  const { top } = await client.stopAt(LEDGER, lineOf(LEDGER, '/* post */'));
  assert.equal(await client.evaluate('twice(item->amount.cents)', top), '42');
  await assertEndsWell(job, client);
});

test('a library that has been rebuilt gets no breakpoint, and the others do', async (t) => {
  const library = (source, ...flags) => buildNative(t, source, ['-shared', '-fPIC', ...flags]);
  const write = (name, text) => {
    const path = join(tempDir(t), name);
    writeFileSync(path, text);
    return path;
  };
  const helper = write('helper.c', 'int help(int n) {\n  return 3 * n + 1;\n}\n');
  const main = write(
    'main.c',
    `#include <poll.h>
    int help(int), books(void);
    int __wrap_poll(struct pollfd *f, nfds_t n, int ms) {
      return help(2) == 7 ? poll(f, n, ms) : *(volatile int *)0;
    }
    int main(void) { return books(); }`,
  );
  const rebuilt = await library(helper);
  const books = await library(LEDGER, '-Dmain=books', '-Wl,--wrap=poll');
  const job = await startReady(t, [
    await buildNative(t, main, ['-Wl,--no-as-needed', rebuilt, books]),
  ]);
  // Its line 2 now begins in the middle of one of the old instructions.
  writeFileSync(helper, 'int help(int n) { __asm__("nop");\n  return 3 * n + 1;\n}\n');
  renameSync(await library(helper), rebuilt);

  const client = await attach(t, job.pid);
  assert.deepEqual((await client.setBreakpoint(helper, 2)).locations, []);
  await client.stopAt(LEDGER, lineOf(LEDGER, '/* post */'));
  await client.send('Debugger.resume');
  await client.stopAt(LEDGER, lineOf(LEDGER, '/* add */'));
  assert.deepEqual(
    client.consoleLines().filter((line) => line.includes('replaced')),
    [`${rebuilt} has been replaced since the job loaded it, so it cannot be debugged`],
  );
  await assertEndsWell(job, client);
});

test('a job whose dynamic loader has been replaced is refused', async (t) => {
  const loader = join(tempDir(t), 'ld-linux-x86-64.so.2');
  const content = readFileSync('/lib64/ld-linux-x86-64.so.2');
  writeFileSync(loader, content, { mode: 0o755 });
  const job = await startReady(t, [await buildNative(t, LEDGER, [`-Wl,-I${loader}`])]);
  rmSync(loader);
  writeFileSync(loader, content.fill(0x90, 0x4000, 0x4100));
  const client = await attach(t, job.pid);
  const { message } = await client.refusal('Debugger.pause');
  assert.match(message, /ld-linux-x86-64.so.2 has been replaced since the job started/);
  await assertEndsWell(job, client);
});
