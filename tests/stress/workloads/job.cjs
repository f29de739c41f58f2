// Does rounds of arithmetic until its input closes, and prints their number and their result.
function step(value, index) {
  return (value * 31 + index) % 1000003; // steps
}

function work(start) {
  let value = start;
  for (let index = 0; index < 2000; index++) value = step(value, index);
  return value;
}

const result = { rounds: 0, value: 0 };
const timer = setInterval(() => {
  // Compiled, one round would be too brief to be sampled.
  do result.value = work(result.value);
  while (++result.rounds % 100);
}, 20);
process.stdin.resume().on('end', () => {
  clearInterval(timer);
  console.log(JSON.stringify(result));
});
console.log('ready');
