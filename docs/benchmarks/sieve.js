// Counts the primes up to 600,000.
const LIMIT = 600_000;

/** @param {number} limit */
function countPrimes(limit) {
  const isComposite = new Uint8Array(limit + 1);
  let count = 0;
  for (let number = 2; number <= limit; number++) {
    if (isComposite[number]) continue;
    count++;
    if (number > limit / number) continue;
    for (let multiple = number * number; multiple <= limit; multiple += number) {
      isComposite[multiple] = 1;
    }
  }
  return count;
}

function run() {
  const count = countPrimes(LIMIT);
  if (count !== 49_098) throw new Error(`counted ${count} primes`);
  return count;
}

module.exports = { run };
