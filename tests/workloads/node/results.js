// Functions whose names say what they return, on the main thread, in a worker and in a vm context.
// Whatever V8 or Wick could run by looking at a value ends the job with status 72.
const fs = require('node:fs');
const vm = require('node:vm');
const { Worker, isMainThread } = require('node:worker_threads');

const die = () => process.exit(72);
const TRAPS = { get: die, has: die, getPrototypeOf: die, getOwnPropertyDescriptor: die };

class Mine extends Error {
  get name() {
    return die();
  }
  get message() {
    return die();
  }
}

class Cart {
  #items = [1];
  get splice() {
    return die();
  }
  get size() {
    return this.#items.length;
  }
  items() {
    return this.#items;
  }
}

const mine = new Mine();
const heir = Object.create(new Proxy({}, TRAPS));
const carts = new Map([[1, new Cart()]]);
let reads = 0;
const counted = {
  get value() {
    return ++reads;
  },
};

const error = () => mine;
const behindProxy = () => heir;
const made = () => new Cart();
const size = (cart) => cart.size;
const getter = () => counted.value;
const found = (key) => carts.get(key) ?? null;
const label = (n) => n.toFixed(1).trim();
const forwarded = (n) => label(n);
const pair = (n) => [n, `${n}`];
const unknown = (text) => JSON.parse(text);
const same = (value) => value;
const twice = (n) => same(`${same(n)}`);
const summed = (tree) => sum(tree);
const swapped = () => new Swapper();
const skipped = (cart) => cart?.inner.size;
const failed = (cart) => cart.inner;

function Swapper() {
  return carts;
}

function sum(tree) {
  if (typeof tree === 'string') return tree;
  const inner = sum(tree[0]);
  return inner.length;
}

function first(items) {
  for (const item of items) if (item) return item;
  return false;
}

function nothing(n) {
  if (n < 0) return n;
}

function* counts(n) {
  yield n;
  return 'done';
}

async function later(n) {
  return n > 0;
}

function inWorker(n) {
  return BigInt(n);
}

function callAll(round) {
  const cart = made();
  // The more frequent type is printed first, so the two must not be even.
  const key = round % 4 ? 1 : 0;
  const results = [error(), behindProxy(), size(cart), cart.items(), getter(), found(key)];
  results.push(forwarded(1), pair(1), unknown('1'), first(['a']), nothing(1), later(1));
  results.push(twice(1), summed(['leaf']), swapped(), skipped(null));
  try {
    failed(null);
  } catch {}
  const each = counts(1);
  results.push(each.next(), each.next());
  if (reads !== round) die();
}

if (isMainThread) {
  Error.prepareStackTrace = die;
  const sandbox = vm.createContext(Object.defineProperty({}, 'require', { get: die }));
  const inContext = new vm.Script('(function inContext(n) { return [n]; })', {
    filename: `${__dirname}/context.js`,
  });
  new Worker(__filename).unref();
  let round = 0;
  setInterval(() => {
    callAll(++round);
    inContext.runInContext(sandbox)(1);
  }, 20).unref();
  process.stdin.resume();
  fs.writeSync(1, 'ready\n');
} else {
  setInterval(() => inWorker(1), 20);
}
