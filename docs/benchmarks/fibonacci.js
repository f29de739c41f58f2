// Finds the 27th Fibonacci number by recursion.

/** @param {number} n @returns {number} */
function fibonacci(n) {
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

function run() {
  const number = fibonacci(27);
  if (number !== 196_418) throw new Error(`found ${number}`);
  return number;
}

module.exports = { run };
