// Debugging each language in the real DevTools front end. The tests share one Chromium.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { launchBrowser } from './support/browser.mjs';
import { lineOf } from './support/debugging.mjs';
import { debugInDevTools } from './support/devtools-debugging.mjs';
import { buildProject, JAVAS } from './support/javas.mjs';
import { startReady } from './support/native.mjs';
import { ANY_NODE } from './support/nodes.mjs';
import { serveWick, start, startWorkload, workloadPath } from './support/processes.mjs';
import { buildNative } from './support/traces.mjs';

const NATIVE = {
  'ledger.c': {
    marks: ['/* add */', '/* count */'],
    keyword: 'return',
    path: ['item', 'amount', 'cents'],
    value: '21',
    expression: 'twice(doubled)',
    result: '84',
  },
  'basket.cpp': {
    marks: ['// each', '// all'],
    keyword: 'namespace',
    path: ['this', 'super (shop::Item)', 'cents', '[0]'],
    value: '20',
    expression: 'price(count + 1)',
    result: '63',
  },
  'panicker.rs': {
    marks: ['// fill', '// spare'],
    keyword: 'let', // DevTools has no colours for Rust, and uses JavaScript's
    path: ['order', 'sizes', '[1]'],
    value: '5',
    expression: 'wanted as u8 + 40',
    result: '42',
  },
};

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

  for (const [source, { marks, ...scenario }] of Object.entries(NATIVE)) {
    await t.test(source, async (t) => {
      const file = workloadPath(source);
      const [line, nextLine] = marks.map((mark) => lineOf(file, mark));
      const job = await startReady(t, [await buildNative(t, file)]);
      const wick = await serveWick(t, ['attach', job.pid, '-r', '50', '--pause-limit', '600']);
      await debugInDevTools(browser, wick, { file, line, nextLine, ...scenario });
      job.process.stdin.end('\n');
      assert.equal((await job.result()).balanced, true);
    });
  }

  await t.test('Java', { skip: !JAVAS.length && 'there is no JDK' }, async (t) => {
    const { source, classes } = await buildProject(t, 'Till');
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

  await t.test('Node', { skip: ANY_NODE.skip }, async (t) => {
    const file = workloadPath('node/orders.js');
    const job = start(t, ANY_NODE.path, [file]);
    await job.waitFor('stdout', /ready/);
    const wick = await serveWick(t, ['attach', job.pid, '-r', '50']);
    await wick.waitFor('stderr', /to sample its stacks/);
    job.process.stdin.write('warm\n');
    await debugInDevTools(browser, wick, {
      file,
      line: lineOf(file, '// adjusts'),
      keyword: 'const',
      path: ['order', 'customer', 'city'],
      value: '"Turin"',
      expression: 'subtotal ** 2 / extra',
      result: '84',
      nextLine: lineOf(file, '// adds'),
    });
    job.process.stdin.end();
    const { status, stdout } = await job.wait();
    assert.deepEqual([status, stdout], [0, 'ready\n{"totals":[63]}\n']);
  });
});
