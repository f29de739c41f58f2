// Works for a moment, has a child do the same, and leaves by process.exit.
const { execFileSync } = require('node:child_process');

function twice(n) {
  return 2 * n;
}

function briefWork(ms) {
  const first = process.cpuUsage();
  let state = 1;
  while (process.cpuUsage(first).user < ms * 1000)
    for (let i = 0; i < 100000; i++) state = (state * 31 + i) | 0;
  return state;
}

briefWork(twice(30));
if (process.argv[2] !== 'child') execFileSync(process.execPath, [__filename, 'child']);
console.log(process.title);
process.exit(process.argv[2] === 'child' ? 0 : 3);
