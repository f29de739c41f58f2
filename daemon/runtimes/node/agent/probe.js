// The little that runs on the job's own threads. Each function is sent there as text, so it can use
// nothing else of this file. One named wickAgent is shown as Wick's overhead, with all it calls.

/** A worker answers while it still boots, when loading a module would fail or do it harm. */
export function hasBooted() {
  // The first is set with the worker's first message, and the second once it can load modules.
  const { cwd, moduleLoadList } = globalThis.process ?? {};
  return (
    String(cwd).includes('cwdCounter') &&
    moduleLoadList.includes('NativeModule internal/modules/run_main')
  );
}

/** The kernel's id for the calling thread. @param {NodeRequire} require @returns {number} */
export function ownThreadId(require) {
  const status = require('node:fs').readFileSync('/proc/thread-self/status', 'latin1');
  return Number(/^(?:NS)?[Pp]id:.*\s(\d+)$(?![\s\S]*^NSpid)/m.exec(status)[1]);
}

/**
 * @param {NodeRequire} require
 * @param {typeof ownThreadId} threadIdOf
 */
export const makeProbe = function wickAgent(require, threadIdOf) {
  const inspector = require('node:inspector');
  const { isMainThread } = require('node:worker_threads');
  let title = '';
  const probe = {
    threadId: () => threadIdOf(require),
    script: () => process.argv[1],
    hasInspector: () => Boolean(inspector.url()),
    sourceMap: (url) => require('node:module').findSourceMap(url)?.payload,

    /** Ends the current profile after starting the next, if there is one. */
    turnProfile(next) {
      if (next) inspector.console.profile(next);
      if (title) inspector.console.profileEnd(title);
      title = next;
    },

    parts: { __proto__: null },
    addPart(name, maker, ...values) {
      probe.parts[name] = maker(require, name, ...values);
    },
    stopPart(name) {
      probe.parts[name]?.stop();
      delete probe.parts[name];
    },

    leave(address) {
      process.off('exit', lastWords);
      for (const listener of process.listeners('exit'))
        if (address && listener.address === address) listener.withdraw();
    },
  };
  const lastWords = () => probe.turnProfile('');
  if (!isMainThread) process.on('exit', lastWords);
  return probe;
};
