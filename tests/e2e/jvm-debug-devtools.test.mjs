// Debugging Java in the real DevTools front end.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { launchBrowser } from './support/browser.mjs';
import { lineOf } from './support/debugging.mjs';
import { debugInDevTools } from './support/devtools-debugging.mjs';
import { buildProject, JAVAS } from './support/javas.mjs';
import { serveWick } from './support/processes.mjs';

test('debugging Java in DevTools', { skip: !JAVAS.length && 'there is no JDK' }, async (t) => {
  const { source, classes } = await buildProject(t, 'Till');
  const browser = await launchBrowser(t);
  const command = [JAVAS.at(-1).java, '-Xmx64m', '-cp', classes, 'shop.Till'];
  const wick = await serveWick(t, ['run', '-r', 50, '--', ...command]);
  await debugInDevTools(browser, wick, {
    file: source,
    line: lineOf(source, '// calls back'),
    keyword: 'synchronized',
    path: ['this', 'discounts', '[2]'],
    value: '15',
    expression: 'sum + items.get(0).name().length()',
    result: '573',
    nextLine: lineOf(source, '// returns the total'),
  });
  wick.process.stdin.end();
  const { status, stdout } = await wick.wait();
  assert.deepEqual([status, stdout], [0, 'ready\ntotal 570\n']);
});
