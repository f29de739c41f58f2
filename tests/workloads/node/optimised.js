// Has TurboFan compile `total` at once, with `square` inlined into it.
//
// Usage: node --allow-natives-syntax optimised.js
function square(x) {
  return x * x;
}

function total(points, limit) {
  let sum = 0;
  for (let i = 0; i < points.length; i++) {
    const point = points[i];
    if (point.x > limit) sum += square(point.x);
    else sum -= point.y >> 3;
  }
  return sum;
}

const points = Array.from({ length: 50 }, (_, i) => ({ x: i, y: i * 7 }));
// V8's own syntax is kept in strings, where other tools need not parse it.
const prepare = new Function('f', '%PrepareFunctionForOptimization(f)');
const optimise = new Function('f', '%OptimizeFunctionOnNextCall(f)');
prepare(square);
prepare(total);
total(points, 20);
total(points, 20);
optimise(total);
total(points, 20);
