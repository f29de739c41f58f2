// What breakpoints' conditions call on the job's own threads, to read types. Like probe.js, each
// function is sent there as text.

/**
 * A value's type in the grammar of include/wick/types.h. It reads only descriptors, and stops at
 * proxies, so none of the job's code runs.
 * @param {unknown} value
 * @param {(value: unknown) => boolean} isProxy
 * @param {number} [depth] of arrays that it may still look into
 * @returns {string}
 */
export function typeOf(value, isProxy, depth = 2) {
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
 * Lends conditions an object whose methods report to the agent, and never let them stop.
 * @param {NodeRequire} require
 * @param {string} name of that object, and of the channel to the agent
 * @param {number} quota of reports for each visit
 * @param {typeof typeOf} describe
 * @param {typeof import('./foresight.js').makeForesight} makeForesight
 */
export const makeTypeProbe = function wickAgent(require, name, quota, describe, makeForesight) {
  const { isProxy } = require('node:util').types;
  const vm = require('node:vm');
  const channel = new (require('node:worker_threads').BroadcastChannel)(name);
  const counts = new Map();
  const contextGlobals = new WeakSet();
  const sandboxes = new WeakSet();
  const holders = [];
  const nameOf = (value, depth) => describe(value, isProxy, depth);
  const isOpaque = (object) => isProxy(object) || contextGlobals.has(object);

  const lend = (holder, globals) => {
    const foresee = makeForesight(nameOf, isOpaque, globals);
    const report = (visit, slot, read) => {
      counts.set(visit, (counts.get(visit) ?? 0) + 1);
      if (counts.get(visit) <= quota) channel.postMessage([visit, slot, read()]);
    };
    const value = {
      call: function wickAgent(visit, slot, ...values) {
        report(visit, slot, () => values.map((each) => nameOf(each)));
      },
      result: function wickAgent(visit, slot, plan, ...locals) {
        report(visit, slot, () => foresee(plan, locals));
      },
      adopt,
    };
    if (Reflect.defineProperty(holder, name, { value, configurable: true }))
      holders.push(new WeakRef(holder));
  };

  // A global name in a vm context is looked up in the job's sandbox, but a number's property is not.
  function adopt(sandbox) {
    if (sandboxes.has(sandbox) || !vm.isContext(sandbox) || isProxy(sandbox)) return;
    sandboxes.add(sandbox);
    const { 0: global, 1: numbers } = vm.runInContext('[this, (0).__proto__]', sandbox);
    contextGlobals.add(global);
    lend(numbers, [sandbox, globalThis]);
  }

  channel.unref();
  lend(globalThis, [globalThis]);
  return {
    contextEntry: () => vm.Script.prototype.runInContext,
    stop() {
      for (const holder of holders) delete holder.deref()?.[name];
      channel.close();
    },
  };
};
