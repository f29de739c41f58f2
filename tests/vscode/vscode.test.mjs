// The packed extension and the built-in JavaScript debugger, in real code-server.
import assert from 'node:assert/strict';
import { copyFileSync, existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { compile, startReady } from '../e2e/support/native.mjs';
import {
  serveWick,
  startWorkload,
  tempDir,
  WICK,
  workloadPath,
} from '../e2e/support/processes.mjs';
import { eventually, openWorkbench, texts, writeJson } from './workbench.mjs';

const SOURCE = readFileSync(workloadPath('split.py'), 'utf8').split('\n');
const lineOf = (start) => SOURCE.findIndex((line) => line.trim().startsWith(start)) + 1;
const stateOf = (pid) => readFileSync(`/proc/${pid}/stat`, 'utf8').match(/\) (\w)/)[1];

/** The job runs from another directory than the workspace, as it would in a container. */
function makeWorkspace(t) {
  const [folder, remoteRoot] = [tempDir(t), tempDir(t)];
  for (const root of [folder, remoteRoot])
    copyFileSync(workloadPath('split.py'), join(root, 'split.py'));
  const log = join(remoteRoot, 'started');
  writeJson(join(folder, '.vscode/settings.json'), {
    'wick.path': WICK,
    // It notes what it starts and, like ssh, leaves the editor's directory.
    'wick.commandPrefix': ['sh', '-c', 'echo "$$ $2" >> "$0"; cd /; exec "$@"', log],
    'wick.options': ['--rate=200'],
    'wick.pathMappings': [{ localRoot: '.', remoteRoot }],
  });
  const started = () => (existsSync(log) ? readFileSync(log, 'utf8').trim().split('\n') : []);
  return { folder, script: join(remoteRoot, 'split.py'), started };
}

/** Uses only what VS Code ships, and gives the .cpuprofile that it saves. */
async function profileWithBuiltIn(code, folder, address) {
  const title = `Built-in by ${Object.keys(address)[0]}`;
  const configuration = { type: 'node', request: 'attach', name: title, ...address };
  writeJson(join(folder, '.vscode/launch.json'), { configurations: [configuration] });
  // The list does not follow the file once it is open.
  await eventually('the configuration', async () => {
    await code.command('Debug: Select and Start Debugging');
    await code.sees('.quick-input-list .monaco-list-row', /Add Config/);
    return (await texts(code.page, '.quick-input-list .monaco-list-row')).join().includes(title);
  });
  await code.pick(title, new RegExp(`^${title}`));
  await code.sees('.debug-call-stack .session', /Remote Process.*Running/i);
  // The command does nothing until the debugger has heard of its session, which shows nowhere.
  await eventually('the kinds of profile', async () => {
    await code.command('Debug: Take Performance Profile');
    const isAsking = () =>
      document.querySelector('.quick-input-title').textContent.includes('Type');
    return code.page.waitForFunction(isAsking, { timeout: 15_000 }).catch(() => false);
  });
  await code.pick('CPU', /CPU Profile/);
  await code.sees('.quick-input-title', /How long/);
  await code.pick('Duration', /Duration/);
  await code.asks('Profile duration');
  await code.page.keyboard.type('3\n');
  const name = await eventually('a profile', () =>
    readdirSync(folder).find((each) => each.endsWith('.cpuprofile')),
  );
  await code.sees('.tab.active', /\.cpuprofile/);
  await code.frameWith('body', /Self Time.*hot_sixty/);
  const profile = JSON.parse(readFileSync(join(folder, name), 'utf8'));
  await code.screenshot('vscode-built-in.png');
  await code.page.click('.debug-toolbar .codicon-debug-disconnect');
  await code.page.waitForSelector('.debug-toolbar', { hidden: true });
  await code.command('View: Close All Editors');
  rmSync(join(folder, name));
  return profile;
}

function hottestIn({ nodes, samples }, file) {
  const counts = new Map();
  for (const id of samples) counts.set(id, (counts.get(id) ?? 0) + 1);
  return nodes
    .filter(({ callFrame }) => callFrame.url.endsWith(file))
    .sort((a, b) => (counts.get(b.id) ?? 0) - (counts.get(a.id) ?? 0))[0]?.callFrame.functionName;
}

test('VS Code', async (t) => {
  const { folder, script, started } = makeWorkspace(t);
  const code = await openWorkbench(t, folder);
  const { page } = code;

  await t.test('runs nothing for a workspace until it is trusted', async () => {
    await code.sees('.statusbar-item', /Restricted Mode/);
    await code.openPalette();
    await page.keyboard.type('Wick: Attach to Process');
    await code.sees('.quick-input-list .monaco-list-row.focused', /similar commands/);
    await page.keyboard.press('Escape');
    assert.deepEqual(started(), []);
    await code.command('Workspaces: Manage Workspace Trust');
    await code.sees('.workspace-trust-editor .monaco-button', /^Trust/);
    await page.keyboard.down('Control');
    await page.keyboard.press('Enter');
    await page.keyboard.up('Control');
    await eventually('trust', async () => !/Restricted/.test(await texts(page, '.statusbar-item')));
    await code.command('View: Close All Editors');
  });

  const job = await startWorkload(t, script, [3600], { prefix: ['nice'] });

  await t.test('attaches through the prefix, and a click opens the mapped line', async () => {
    await code.command('Wick: Attach to Process');
    await code.asks('Process to attach');
    await code.pick(`pid ${job.pid} `, new RegExp(`split\\.py.*pid ${job.pid} · CPython`));
    const panel = await code.panel();
    await code.sees('#status', /Live/, panel);
    await code.clickFrame('hot_sixty');
    await code.sees('.tab', /^split\.py/);
    await code.click('.tab', /^split\.py/);
    await code.sees('.statusbar-item', new RegExp(`Ln ${lineOf('def hot_sixty')}, Col 1`));
    const reset = await code.boxInPanel('#reset');
    await page.mouse.click(reset.x + 5, reset.y + 5);
  });

  await t.test('shows lenses and hints from the same daemon', async () => {
    await code.sees('.codelens-decoration', /% total · [\d.]+% self/);
    await code.sees('.view-line', /x = \(x \+ 7\) & 127.*% · /);
    await code.command('View: Close Primary Side Bar');
    await code.sees('#facts', /Duration/, await code.panel());
    await code.screenshot('vscode.png');
  });

  await t.test('debugs the job, which runs on afterwards', async () => {
    await code.click('.tab', /^split\.py/);
    await code.command('Go to Line');
    await code.pick(String(lineOf('fn(n)')), /line \d+/i);
    await code.command('Debug: Toggle Breakpoint');
    await code.command('Wick: Debug Process');
    await code.sees(
      '.debug-call-stack .stack-frame',
      new RegExp(`main.*split\\.py.*${lineOf('fn(n)')}`),
    );
    await code.sees('.debug-variables .expression', /^weight.*0\.[136]/);
    await code.screenshot('vscode-debug.png');
    await code.command('Debug: Disconnect');
    await page.waitForSelector('.debug-toolbar', { hidden: true });
    await code.command('Remove All Breakpoints');
    await eventually('the job to run', () => stateOf(job.pid) === 'R');
  });

  await t.test('detaching ends every bridge, and leaves the graph and the job', async () => {
    const bridges = started().map((line) => line.split(' '));
    await code.command('Wick: Detach');
    await code.sees('#status', /Reconnecting/, await code.panel());
    await eventually('the bridges to end', () =>
      bridges.every(([pid]) => !existsSync(`/proc/${pid}`)),
    );
    assert.equal(stateOf(job.pid), 'R');
    assert.deepEqual(
      bridges.map(([, name]) => name),
      ['relay', 'lsp', 'dap'],
    );
    await code.command('View: Close All Editors');
  });

  await t.test('the built-in debugger profiles Python, given only the port', async (t) => {
    const wick = await serveWick(t, ['attach', job.pid]);
    const profile = await profileWithBuiltIn(code, folder, {
      address: '127.0.0.1',
      port: wick.port,
    });
    assert.equal(hottestIn(profile, 'split.py'), 'hot_sixty');
    assert.equal(stateOf(job.pid), 'R');
  });

  await t.test('the built-in debugger profiles C, given the control URL', async (t) => {
    await job.stop('SIGKILL');
    const native = await startReady(t, [await compile(t, 'split.c'), 3600]);
    const wick = await serveWick(t, ['attach', native.pid]);
    const profile = await profileWithBuiltIn(code, folder, { websocketAddress: wick.controlUrl });
    assert.equal(hottestIn(profile, 'split.c'), 'hot_sixty');
    assert.equal(stateOf(native.pid), 'R');
  });

  await t.test('says why a prefix failed', async () => {
    writeJson(join(folder, '.vscode/settings.json'), {
      'wick.commandPrefix': ['sh', '-c', 'echo "no such pod" >&2; exit 1'],
      'workbench.activityBar.location': 'hidden',
    });
    await page.waitForSelector('.part.activitybar', { hidden: true });
    await code.command('Wick: Attach to Process');
    await code.sees('.notification-list-item-message', /^Wick: no such pod$/);
  });
});
