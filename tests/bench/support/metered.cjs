// Does call-heavy work when told to. Each line of input gets one line of output:
//
//   SECONDS       works for that long, and prints the rounds that it did in each second
//   start, stop   V8's profiler, as `node --cpu-prof` runs it
const { Session } = require('node:inspector');
const { createInterface } = require('node:readline');

const ORDERS = Array.from({ length: 2000 }, (_, id) => ({
  id,
  items: Array.from({ length: 1 + (id % 7) }, (_, count) => ({ price: id % 31, count })),
}));

function costOf(item) {
  return item.price * item.count;
}

function totalOf(order) {
  return order.items.reduce((total, item) => total + costOf(item), 0);
}

function describe(order) {
  return `${order.id}: ${totalOf(order)}`;
}

function rateOver(seconds) {
  const start = performance.now();
  let rounds = 0;
  for (; performance.now() - start < seconds * 1000; rounds++) ORDERS.map(describe).sort();
  return (1000 * rounds) / (performance.now() - start);
}

let session;
createInterface({ input: process.stdin }).on('line', (line) => {
  if (line === 'start') {
    session = new Session();
    session.connect();
    session.post('Profiler.enable');
    session.post('Profiler.setSamplingInterval', { interval: 1000 });
    session.post('Profiler.start');
  } else if (line === 'stop') {
    session.post('Profiler.stop');
    session.disconnect();
  }
  console.log(rateOver(Number(line) || 0));
});
console.log('ready');
