class Basket {
  label = 'top';
  counts = [4, null];
}

function total(basket) {
  const factor = 1.5;
  function scale(count) {
    const result = count * factor + 0.25;
    return result;
  }
  let sum = 0n;
  for (const count of basket.counts.slice(0, 1)) {
    const scaled = scale(count);
    sum += BigInt(scaled > 6) << 64n;
  }
  return sum;
}

const basket = new Basket();
process.exitCode = total(basket) ? 0 : 1;
