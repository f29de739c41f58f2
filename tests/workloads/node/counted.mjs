// Makes known numbers of calls: each line of input is how many rounds to run.
import { createInterface } from 'node:readline';

function leaf(number) {
  return number + 1;
}

function branch(isTaken) {
  if (isTaken) return 'taken';
  return 'passed';
}

function rounds(count) {
  function unused() {
    return 0;
  }
  for (let number = 0; number < count; number++) leaf(leaf(number));
  if (!count) branch(false);
  // biome-ignore lint/suspicious/noDebugger: counting must not stop the job here
  debugger;
  return unused;
}

// So that the functions are optimised before any counting starts.
for (let round = 0; round < 100; round++) rounds(20000);
console.log('ready');
let serial = 0;
for await (const line of createInterface({ input: process.stdin })) {
  rounds(Number(line));
  console.log('done', serial++);
}
