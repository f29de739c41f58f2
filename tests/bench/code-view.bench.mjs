// Does the page stay awake while it opens, lays out and pans a compiler phase of 5,000 nodes?
import { launchBrowser } from '../e2e/support/browser.mjs';
import { openCode, traceLargeFunction } from '../e2e/support/client-code.mjs';
import { ANY_NODE } from '../e2e/support/nodes.mjs';
import { scoped } from '../e2e/support/processes.mjs';
import { exactly } from './support/statistics.mjs';
import { atMost, Table } from './support/table.mjs';

const LONGEST_TASK_MS = 500;

/** The page reports only tasks of 50 ms or more. */
function watchTasks() {
  globalThis.tasks = [];
  const keep = (list) => globalThis.tasks.push(...list.getEntries().map((task) => task.duration));
  new PerformanceObserver(keep).observe({ type: 'longtask', buffered: true });
}

async function measure(t) {
  const file = await traceLargeFunction(t, ANY_NODE);
  const view = await openCode(t, await launchBrowser(t), file);
  const { client, page } = view;
  await page.evaluate(watchTasks);
  const table = new Table(`A phase of ${await view.count('nodes')} nodes, from ${ANY_NODE.name}`, {
    step: 34,
    'until drawn': 12,
    'longest task': 12,
  });
  let start = 0;
  for (const [step, keys] of [
    ['open the page, with control nodes', []],
    ['show all nodes', ['a']],
    ['fit them', ['0']],
    ['zoom in 5 times', Array(5).fill('+')],
  ]) {
    await client.press(...keys);
    await view.laidOut();
    const [end, tasks] = await page.evaluate(() => [performance.now(), globalThis.tasks.splice(0)]);
    const longest = Math.max(0, ...tasks);
    table.judged(
      [step, `${((end - start) / 1000).toFixed(1)} s`, longest ? `${longest} ms` : '< 50 ms'],
      {
        target: `at most ${LONGEST_TASK_MS} ms`,
        verdict: atMost(exactly(longest), LONGEST_TASK_MS),
      },
    );
    start = end;
  }
}

export default async function () {
  if (ANY_NODE.skip) console.log(`\nThe code view is not measured: ${ANY_NODE.skip}`);
  else await scoped(measure);
}
