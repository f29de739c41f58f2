// Prices an order again and again, until its input ends. A line of input names an action.
const { Worker, isMainThread } = require('node:worker_threads');

class Order {
  #number = 7;
  customer = { city: 'Turin' };
  items = [{ price: 32 }, { price: 10 }];
  get secret() {
    return process.exit(70 + this.#number);
  }
}

function tax(amount) {
  return amount / 2; // in tax
}

function price(order, turn) {
  const subtotal = order.items[0].price + order.items[1].price; // sums
  // a comment
  let extra = tax(subtotal); // calls tax
  extra += turn * 0; // adjusts
  return subtotal + extra; // adds
}

function spin() {
  for (globalThis.spinning = true; globalThis.spinning; );
}

/** Works for long enough to be sampled. */
function warm() {
  const first = process.cpuUsage();
  while (process.cpuUsage(first).user < 200_000);
}

function refuse() {
  try {
    throw new RangeError('too dear'); // throws
  } catch {}
}

function pack(parcel) {
  return parcel.length; // in the worker
}

function main() {
  const totals = new Set();
  const order = new Order();
  const timer = setInterval(() => {
    totals.add(price(order, ++globalThis.turns)); // calls price
  }, 10);
  const actions = { spin, warm, refuse };
  globalThis.turns = 0;
  new Worker(__filename, { name: 'packer' }).unref();
  process.stdin.on('data', (line) => actions[String(line).trim()]());
  process.stdin.on('end', () => {
    clearInterval(timer);
    console.log(JSON.stringify({ totals: [...totals].sort((a, b) => a - b) }));
  });
  console.log('ready');
}

const start = isMainThread ? main : () => setInterval(() => pack('box'), 10);
start();
