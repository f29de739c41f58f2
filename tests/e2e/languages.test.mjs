// One shell script that runs Python, Node, Java and C. $SCREENSHOTS names a directory for pictures.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { launchBrowser, screenshot } from './support/browser.mjs';
import { connect, sampled, viewUrl } from './support/cdp.mjs';
import { PYTHON } from './support/cli.mjs';
import { openClient } from './support/client.mjs';
import { openDevTools, record } from './support/devtools.mjs';
import { compileJava, JAVAS } from './support/javas.mjs';
import { compile } from './support/native.mjs';
import { serveWick, until, workloadPath } from './support/processes.mjs';

const SCRIPT = `"$1" "$2" 600 & "$3" "$4" 600 & "$5" -cp "$6" Split 600 & "$7" 600 & wait`;
const FILES = ['split.py', 'split.js', 'Split.java', 'split.c'];

test('four languages in one recording', { skip: !JAVAS.length && 'there is no JDK' }, async (t) => {
  const words = [
    ...[PYTHON, workloadPath('split.py')],
    ...[process.execPath, workloadPath('split.js')],
    ...[JAVAS[0].java, await compileJava(t, 'Split')],
    await compile(t, 'split.c'),
  ];
  const browser = await launchBrowser(t);
  const wick = await serveWick(t, [
    'run',
    '-r',
    100,
    '--',
    'nice',
    'sh',
    '-c',
    SCRIPT,
    'sh',
    ...words,
  ]);
  const observer = await connect(t, viewUrl(wick));
  await until(async () => {
    const { nodes } = await observer.send('Wick.getFlameTree', { clock: 'wall' });
    const hot = nodes.filter(({ name }) => name.endsWith('hot_sixty'));
    return FILES.every((file) => hot.some((node) => node.file.endsWith(file)));
  });

  await t.test('the client finds each', async (inner) => {
    const client = await openClient(inner, browser, wick.clientUrl);
    await client.waitForText('#extent', /of CPU time/);
    await screenshot(client.page, 'languages-client.png');
    for (const file of FILES) {
      await client.page.keyboard.press('/');
      await client.page.keyboard.sendCharacter(`file:${file}`);
      await client.waitForText('#matches', /^[1-9]\d* match/);
      await client.page.keyboard.press('Escape');
      await client.waitForText('#matches', /^$/);
    }
  });

  await t.test('DevTools has a track for each', async () => {
    const { page } = await openDevTools(browser, wick.devtoolsUrl);
    const tracks = await record(page, () => sampled(observer, 'Split.hot_sixty', 500));
    await screenshot(page, 'languages-devtools.png');
    const having = (name) => tracks.filter(({ functions }) => functions.includes(name)).length;
    assert.deepEqual([having('hot_sixty'), having('Split.hot_sixty')], [3, 1]);
  });
});
