// Ties resources to the life of a test. `t` is a node:test context, or anything with `after`.
import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const pending = new WeakMap();

async function runAll(actions) {
  const errors = [];
  for (const action of actions.reverse()) {
    try {
      await action();
    } catch (error) {
      errors.push(error);
    }
  }
  if (errors.length > 0) throw errors[0];
}

/**
 * Runs `action` when the test ends, newest first. Unlike with `t.after`, an action that throws
 * fails the test without keeping the others from running.
 */
export function defer(t, action) {
  if (!pending.has(t)) {
    pending.set(t, []);
    t.after(() => runAll(pending.get(t)));
  }
  pending.get(t).push(action);
}

/** Calls `body` with a stand-in for `t`, whose resources are released when `body` ends. */
export async function scoped(body) {
  const actions = [];
  try {
    return await body({ after: (action) => actions.push(action) });
  } finally {
    await runAll(actions);
  }
}

/** A new empty directory, removed when the test ends. */
export function tempDir(t) {
  const directory = realpathSync(mkdtempSync(join(tmpdir(), 'wick-test-')));
  defer(t, () => rmSync(directory, { recursive: true, force: true, maxRetries: 5 }));
  return directory;
}
