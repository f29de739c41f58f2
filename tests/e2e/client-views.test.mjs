// The timeline, the views, shaping, comparing and the URL, by real clicks and keys in a report.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { gunzipSync } from 'node:zlib';
import { batchOf, StreamWriter, wickFile } from '../client/support/stream.mjs';
import { launchBrowser } from './support/browser.mjs';
import { openClient, reportOf } from './support/client.mjs';
import { ROOT, until } from './support/processes.mjs';

const SOURCE =
  'def main():\n    parse(text)\n    write()\ndef parse(text):\n    return loads(text)\n';
const [MAIN_2, MAIN_3] = [2, 3].map((at) => ({ name: 'main', at }));
const PARSE = { name: 'parse', line: 4, at: 5 };
const LOADS = { name: 'loads', file: '/lib/json.py', category: 'stdlib' };

//  ms      0         400   500             1000
//  main    | parse > loads | write          |
//  pool-N  | idle, waiting for a lock       |
function jobFile() {
  const stream = new StreamWriter();
  return wickFile(
    stream.batch([
      { stack: [MAIN_2, PARSE, LOADS], ms: 400 },
      { stack: [MAIN_2, PARSE], ms: 100 },
      { stack: [MAIN_3, 'write', 'write'], ms: 500 },
      ...[1, 2].map((i) => ({ stack: ['idle'], ms: 1000, thread: `pool-${i}`, state: 'lock' })),
    ]),
    stream.types([
      { ...PARSE, parameters: [{ name: 'text', types: { str: 1 } }], returns: { dict: 1 } },
    ]),
    {
      attachments: {
        kind: ['source', 'digest'],
        name: ['/app/job.py', '/app/job.py'],
        text: [SOURCE, '0'.repeat(64)],
      },
    },
  );
}

async function selectsARange(client) {
  await client.drag(0.6, 0.8);
  assert.match(await client.text('#extent'), /^(199|200|201) ms of CPU time$/);
  assert.match(await client.text('#summary'), /Hottest functions write 100%/i);
  await client.drag(0.6, 0.2);
  assert.match(await client.text('#extent'), /^(599|600|601) ms/, 'an edge is a handle');
  await client.press('Escape', ']', ']');
  assert.equal(await client.text('#range-name'), '200 ms · 100 ms – 300 ms');
  await client.press('u');
  assert.match(await client.text('#function-rows'), /^loads json.py:1 200 ms 100% /);
}

async function filtersThreads(client) {
  const { page } = client;
  await client.press('w', 'm');
  assert.equal(await client.text('#lanes'), 'main 1.00 s pool-* ×2');
  await page.click('.pool-lane');
  assert.match(await client.hover(0, 0.5), /^pool-\* ×2 Total 2.00 s/);
  await client.press('t');
  await page.keyboard.type('^main|-2\n');
  assert.equal(await client.text('#lanes'), 'main 1.00 s pool-2');
  await page.click('#states [data-state="0"]');
  assert.equal(await client.text('#legend'), 'Waiting 100%');
  assert.equal(await client.text('#extent'), '1.00 s of wall-clock time');
}

async function showsEachGraph(client) {
  await client.press('o');
  assert.match(await client.hover(3, 0.2), /^loads .* This stretch 400 ms .* When 0 ms – 400 ms/);
  await client.click(2, 0.7);
  assert.equal(await client.text('#extent'), 'Zoomed to 500 ms · 0.50 s – 1.00 s');
  await client.press('i');
  assert.match(await client.hover(1, 0.6), /^loads .* Self 400 ms 40.0%/);
  assert.match(await client.hover(2, 0.6), /^parse .* By this caller 400 ms/);
  await client.press('f', 'v');
  assert.match(await client.hover(3, 0.5), /^All threads /);
  assert.match(await client.hover(0, 0.2), /^loads /);
}

async function movesByKeysAndWheel(client) {
  const { page } = client;
  await client.press('ArrowDown', 'ArrowDown', 'ArrowDown', 'ArrowRight');
  assert.match(await client.text('#announcer'), /^write \/app\/job.py:1 Total 500 ms 50.0%/);
  await client.press('Enter');
  assert.match(await client.text('#extent'), /^Zoomed to 500 ms/);
  await client.press('0', '+', 'Shift+ArrowLeft', 'Shift+ArrowLeft');
  assert.match(await client.hover(2, 0.95), /^parse /);
  await client.drag(0.9, 0.1, '#flame-canvas');
  assert.match(await client.hover(2, 0.3), /^write /);
  await page.keyboard.down('Control');
  await page.mouse.wheel({ deltaY: 500 });
  await page.keyboard.up('Control');
  await client.waitForText('#extent', /^1.00 s/);

  await page.keyboard.type('/^(lo|wr)\n');
  assert.equal(await client.text('#matches'), '3 matches · 90.0% of CPU time');
  await client.press('Shift+Enter');
  assert.match(await client.text('#tooltip'), /^loads /);
  await page.keyboard.type('(');
  assert.equal(await client.text('#matches'), 'No matches: not a regular expression');
}

async function reshapes(client) {
  await client.page.click('#shape-button');
  await client.page.click('#fold-recursion');
  await client.press('Escape', 'l');
  assert.match(await client.hover(2, 0.2), /^parse .* Self 500 ms/);
  assert.match(await client.hover(2, 0.7), /^write .* Self 500 ms/);
  await client.press('g');
  assert.match(await client.hover(1, 0.7), /^main \/app\/job.py:3 Total 500 ms/);
}

async function listsFunctions(client) {
  const { page } = client;
  await page.click('#view-functions');
  await page.click('[data-order="totalNs"]');
  assert.match(await client.text('#function-rows'), /^main job.py:1 0 s 0% 1.00 s 100% /);
  await page.click('[data-order="name"]');
  await page.click('#function-rows button');
  await client.press('ArrowDown', 'ArrowDown');
  assert.equal(await client.text('#function-rows :focus'), 'parse job.py:4');
  assert.equal(await client.text('#callers'), 'main job.py:1 500 ms 100%');
  assert.equal(await client.text('#callees'), 'loads json.py:1 400 ms 80.0%');

  const table = await page.accessibility.snapshot({
    root: await page.$('#functions table'),
    interestingOnly: false,
  });
  const nodes = [table];
  for (const node of nodes) nodes.push(...(node.children ?? []));
  const named = (role) =>
    nodes.filter((node) => node.role === role).map(({ name }) => name.replace(/\s+/g, ' ').trim());
  assert.deepEqual(named('table'), ['Time by function']);
  assert.deepEqual(named('columnheader'), ['Function', 'Self', 'Total']);
  assert.equal(named('rowheader')[0], 'loads json.py:1');
  assert.equal(named('cell')[0], '400 ms 40.0%');
  assert.equal(await client.text('th[aria-sort="ascending"]'), 'Function');
}

async function showsSource(client) {
  assert.match(
    await client.text('#summary'),
    /Busy computing .* loads 40.0% mostly under parse .* idle 2.00 s Lock at job.py:1/,
  );
  await client.page.click('#summary .note button');
  assert.match(
    await client.text('#code'),
    /500 ms 3 write\(\) 4 def parse\(textstr\)→ dict: 500 ms 100 ms 5 return loads\(text\)$/,
  );
  await client.waitForText('#source-caveat', /has changed since the job started/);
  await client.press('f');
  await client.page.mouse.click(...(await client.point(3, 0.2)), { count: 2 });
  assert.match(await client.text('#source-caveat'), /does not hold this source/);
  assert.equal(await client.text('#code'), '400 ms 400 ms 1');
}

async function comparesRanges(client) {
  await client.drag(0.01, 0.3);
  await client.press('b');
  await client.drag(0.6, 0.9);
  assert.match(await client.hover(2, 0.2), /^parse .* After 0 s 0% Change −100.0 points gone/);
  const [less, more] = [await client.colour(2, 0.2), await client.colour(2, 0.8)];
  assert.ok(less[2] > less[0] + 80 && more[0] > more[2] + 80, 'blue and red');
  await client.press('x', 'u');
  assert.match(
    await client.text('#function-rows'),
    /^loads json.py:1 0 s 0% 2\d\d ms 100% \+100.0 points/,
  );
  await client.press('Shift+X');
  assert.equal(await client.text('#comparison'), '');
  await client.page.evaluate(() => location.assign('#baseRange=5e9,6e9'));
  await client.waitForText('#compare-note', /^Before has no CPU time/);
}

async function keepsTheViewInTheUrl(client, t) {
  const { page } = client;
  await client.click(2, 0.2);
  await client.press('w', 'u');
  await page.keyboard.type('/load');
  const link = await until(() =>
    page.evaluate(() => location.hash.includes('query=load') && location.href),
  );
  await page.evaluate(() => history.go(-2));
  await client.waitForText('#extent', /^Zoomed to 500 ms · 50.0% of CPU time$/);
  await page.evaluate(() => history.back());
  await client.waitForText('#extent', /^1.00 s of CPU time$/);

  const shared = await openClient(t, page.browser(), link);
  assert.equal(await shared.text('#matches'), '1 of 5 functions');
  await shared.press('f');
  assert.equal(await shared.text('#extent'), 'Zoomed to 500 ms · 16.7% of wall-clock time');
}

async function listsItsKeys(client) {
  await client.press('?');
  assert.match(
    await client.text('#help'),
    /Fold recursion R .* Save what is on screen as a report Ctrl\+S/,
  );
  await client.press('Escape');
  assert.equal(await client.text('#help'), '');
}

async function comparesRecordings(client, t) {
  const old = { name: 'write', file: '/elsewhere/job.py', line: 77 };
  const before = await reportOf(
    t,
    wickFile(batchOf([{ stack: [{ ...old, name: 'main' }, old], ms: 100 }]), {
      attachments: { kind: ['source'], name: [old.file], text: ['the old source'] },
    }),
    ['--sources'],
  );
  const [chooser] = await Promise.all([client.page.waitForFileChooser(), client.press('d')]);
  await chooser.accept([before]);
  await client.waitForText('#comparison', /^Before report.html/);
  await client.page.click('#absolute');
  const change = /^write .* Before 100 ms 100% After 500 ms 50.0% Change \+400 ms \+400%/;
  assert.match(await client.hover(2, 0.8), change);
  const path = await client.save(t);
  const saved = await openClient(t, client.page.browser(), path);
  assert.match(await saved.hover(2, 0.8), change);
  const streamsIn = (report) =>
    readFileSync(report, 'utf8')
      .match(/H4sI[\w+/=]{99,}/g)
      .map((text) => gunzipSync(Buffer.from(text, 'base64')))
      .join('');
  assert.match(streamsIn(before), /the old source/);
  assert.match(streamsIn(path), /def main/);
  assert.doesNotMatch(streamsIn(path), /the old source/);
}

test('the views of a report in Chromium', async (t) => {
  const browser = await launchBrowser(t);
  const report = await reportOf(t, jobFile(), ['--sources']);
  for (const [name, use] of Object.entries({
    'a range that is dragged on the timeline narrows every view': selectsARange,
    'threads are filtered by pool, name and state': filtersThreads,
    'the chart, the inverted graph, and the root at the bottom': showsEachGraph,
    'keys, the wheel and dragging move about, and Enter steps through matches': movesByKeysAndWheel,
    'recursion folds, libraries hide, and lines part': reshapes,
    'the table sorts, has callers and callees, and suits a screen reader': listsFunctions,
    'the summary leads to source with times and types': showsSource,
    'two ranges are compared': comparesRanges,
    'two recordings are compared, and saved so': comparesRecordings,
    'Back works, and a link shares the view': keepsTheViewInTheUrl,
    '? lists the keys': listsItsKeys,
  })) {
    await t.test(name, async (t) => use(await openClient(t, browser, report), t));
  }

  await t.test(
    'a PyTorch trace has its own categories and call counts, and no claim about CPU use',
    async (t) => {
      const calls = [
        ['train.py(3): step', 0, 1000],
        ['aten::add', 100, 200],
        ['aclnnAdd', 150, 50],
        ['aten::add', 500, 200],
      ];
      const traceEvents = calls.map(([name, ts, dur]) => ({
        ph: 'X',
        pid: 1,
        tid: 1,
        name,
        ts,
        dur,
      }));
      const client = await openClient(
        t,
        browser,
        await reportOf(t, JSON.stringify({ traceEvents })),
      );
      assert.equal(
        await client.text('#footer'),
        'Python 60.0% Python framework 35.0% CANN 5.0% 1.00 ms of wall-clock time',
      );
      assert.match(
        await client.hover(2, 0.2),
        /^aten::add Total 400 µs 40.0% Self 350 µs 35.0% Calls 2 /,
      );
      assert.match(await client.text('#summary'), /Where the time goes step itself has 60.0%/);
    },
  );

  await t.test('a stored version-1 file opens as it is', async (t) => {
    const client = await openClient(t, browser, report);
    await client.drop(`${ROOT}/tests/e2e/fixtures/version-1.wick`);
    await client.waitForText('#summary', /Rate 1,000 Hz, 0.3% late Cost 2.0% of a core Dropped 2 /);
  });

  await t.test('a job that mostly waits opens on the wall clock', async (t) => {
    const rows = [
      { stack: ['main'], ms: 10 },
      { stack: ['main', 'fetch'], ms: 90, state: 'io' },
    ];
    const client = await openClient(t, browser, await reportOf(t, wickFile(batchOf(rows))));
    assert.equal(await client.text('#extent'), '100 ms of wall-clock time');
    assert.match(
      await client.text('#summary'),
      /Mostly waiting .* Where threads wait fetch 90.0 ms I\/O/i,
    );
  });
});
