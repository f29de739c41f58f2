// The preload of a launched job keeps no Node from starting.
import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { test } from 'node:test';
import { ANY_NODE, NODES } from './support/nodes.mjs';
import { run, runWickOk, startWick, tempDir } from './support/processes.mjs';

const noMounts =
  spawnSync('unshare', ['--mount', 'true']).status !== 0 && 'making a mount namespace takes root';

function record(t, script, words) {
  const [path, file] = ['job.sh', 'job.wick'].map((name) => join(tempDir(t), name));
  writeFileSync(path, script);
  return ['record', '-o', file, '--', 'sh', path, ...words];
}

/**
 * Wick has a few milliseconds to find such a Node, which a crowded machine may not give it. So this
 * one reads its OpenSSL settings from a pipe, after its options, and waits there.
 */
async function startsDespite(t, script, node, reason) {
  const pipe = join(tempDir(t), 'settings');
  execFileSync('mkfifo', [pipe]);
  const wick = startWick(t, record(t, script, [node.path, `--openssl-config=${pipe}`]));
  await wick.waitFor('stderr', reason);
  await writeFile(pipe, '');
  const { status, stdout } = await wick.wait();
  assert.deepEqual([status, stdout], [0, '42\n']);
}

for (const node of NODES) {
  const { skip } = node;

  test(`${node.name}: a child under the permission model starts`, { skip }, (t) => {
    const isStable = !spawnSync(node.path, ['--permission', '-v']).status;
    const flag = isStable ? '--permission' : '--experimental-permission';
    return startsDespite(t, `"$@" ${flag} -p 42; exit`, node, /permission model/);
  });

  test(`${node.name}: a child that cannot see the file starts`, { skip: skip || noMounts }, (t) => {
    const script = `unshare --mount sh -c 'mount -t tmpfs none /var/tmp && exec "$@" -p 42' sh "$@"`;
    return startsDespite(t, script, node, /outside its sandbox/);
  });
}

test('a Node starts after Wick has gone, and as another user', {
  skip: ANY_NODE.skip,
}, async (t) => {
  const { stdout } = await runWickOk(
    record(t, 'echo "$NODE_OPTIONS"; echo "$WICK_NODE_AGENT"', []),
  );
  const [NODE_OPTIONS, WICK_NODE_AGENT] = stdout.split('\n');
  const env = { NODE_OPTIONS, WICK_NODE_AGENT };
  assert.equal((await run(ANY_NODE.path, ['-p', '42'], { env })).stdout, '42\n');
  const user = process.getuid() ? {} : { uid: 65534, gid: 65534 };
  assert.equal(spawnSync('cat', [NODE_OPTIONS.split(' ')[1]], user).status, 0);
});
