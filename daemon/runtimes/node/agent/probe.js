// The little that runs on the job's own threads. Each function is sent there as text, so it can use
// nothing else of this file. One named wickAgent is shown as Wick's overhead, with all it calls.

/** The kernel's id for the calling thread. @param {NodeRequire} require @returns {number} */
export function ownThreadId(require) {
  const status = require('node:fs').readFileSync('/proc/thread-self/status', 'latin1');
  return Number(/^(?:NS)?[Pp]id:.*\s(\d+)$(?![\s\S]*^NSpid)/m.exec(status)[1]);
}

/**
 * A value's type in the grammar of include/wick/types.h. It reads only descriptors, and stops at
 * proxies, so none of the job's code runs.
 * @param {unknown} value
 * @param {(value: unknown) => boolean} isProxy
 * @param {number} depth of arrays that it may still look into
 * @returns {string}
 */
export function typeOf(value, isProxy, depth) {
  const MOST_ELEMENTS = 16;
  const LONGEST_CHAIN = 16;
  const own = (object, key) => Object.getOwnPropertyDescriptor(object, key)?.value;
  const describe = (item, levels) => {
    if (item === null) return 'null';
    if (typeof item !== 'object' && typeof item !== 'function') return typeof item;
    if (isProxy(item)) return 'Proxy';
    if (typeof item === 'function') return 'Function';
    const name = className(item);
    if (name !== 'Array' || !Array.isArray(item)) return name;
    if (!levels) return 'list';
    const members = new Set();
    const count = Math.min(item.length, MOST_ELEMENTS);
    for (let i = 0; i < count; i++) {
      const index = Math.round((i * (item.length - 1)) / Math.max(count - 1, 1));
      const element = Object.getOwnPropertyDescriptor(item, index);
      members.add(element?.get ? 'Any' : describe(element?.value, levels - 1));
    }
    return `list[${[...members].sort().join(' | ') || 'Never'}]`;
  };
  const className = (object) => {
    let link = Object.getPrototypeOf(object);
    for (let i = 0; link && !isProxy(link) && i < LONGEST_CHAIN; i++) {
      const maker = own(link, 'constructor');
      const name = typeof maker === 'function' && !isProxy(maker) && own(maker, 'name');
      if (name && typeof name === 'string')
        return name.slice(0, 200).replace(/[^\w\u0080-\uffff]/g, '?');
      link = Object.getPrototypeOf(link);
    }
    return 'Object';
  };
  return describe(value, depth);
}

/**
 * @param {NodeRequire} require
 * @param {typeof ownThreadId} threadIdOf
 * @param {typeof typeOf} describe
 */
export const makeProbe = function wickAgent(require, threadIdOf, describe) {
  const ARRAY_DEPTH = 2;
  const inspector = require('node:inspector');
  const { isProxy } = require('node:util').types;
  const { BroadcastChannel, isMainThread } = require('node:worker_threads');
  let title = '';
  let stopWatching = () => {};
  const probe = {
    threadId: () => threadIdOf(require),
    hasInspector: () => Boolean(inspector.url()),
    sourceMap: (url) => require('node:module').findSourceMap(url)?.payload,
    typeOf: (value) => describe(value, isProxy, ARRAY_DEPTH),

    /** Ends the current profile after starting the next, if there is one. */
    turnProfile(next) {
      if (next) inspector.console.profile(next);
      if (title) inspector.console.profileEnd(title);
      title = next;
    },

    /** Defines the global function that breakpoints' conditions call. It never lets them stop. */
    watchCalls(name, quota) {
      const channel = new BroadcastChannel(name);
      const counts = new Map();
      const value = function wickAgent(visit, ...values) {
        const count = (counts.get(visit) ?? 0) + 1;
        counts.set(visit, count);
        if (count <= quota) channel.postMessage([visit, values.map(probe.typeOf)]);
        return false;
      };
      channel.unref();
      Object.defineProperty(globalThis, name, { value, configurable: true });
      stopWatching = () => {
        delete globalThis[name];
        channel.close();
      };
    },

    unwatchCalls() {
      stopWatching();
      stopWatching = () => {};
    },

    leave(address) {
      for (const listener of process.listeners('exit'))
        if (listener === lastWords || listener.address === address) process.off('exit', listener);
    },
  };
  const lastWords = () => probe.turnProfile('');
  if (!isMainThread) process.on('exit', lastWords);
  return probe;
};
