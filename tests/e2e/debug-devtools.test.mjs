// Debugging each language in the real DevTools front end. The tests share one Chromium.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { launchBrowser } from './support/browser.mjs';
import { lineOf } from './support/debugging.mjs';
import { debugInDevTools } from './support/devtools-debugging.mjs';
import { serveWick, startWorkload, workloadPath } from './support/processes.mjs';

test('debugging in DevTools', async (t) => {
  const browser = await launchBrowser(t);

  await t.test('Python', async (t) => {
    const file = workloadPath('orders.py');
    const job = await startWorkload(t, file);
    await debugInDevTools(browser, await serveWick(t, ['attach', job.pid, '-r', '50']), {
      file,
      line: lineOf(file, '# adds'),
      keyword: 'def',
      path: ['order', 'customer', 'city'],
      value: '"Turin"',
      expression: 'subtotal ** 2 // extra',
      result: '84',
      nextLine: lineOf(file, '# returns'),
    });
    job.process.stdin.end();
    assert.deepEqual(await job.result(), { totals: [63], traced: false });
  });
});
