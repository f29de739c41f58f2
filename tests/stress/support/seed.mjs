// The seed and the size of a run, which `make stress` passes in the environment.
export const SHORT = Boolean(process.env.SHORT);
export const SEED = Number(process.env.SEED || 1);

/** The first in a short run, and the second in a full one. */
export const sized = (short, full) => (SHORT ? short : full);

/** Choices that the seed fixes: `below(limit)` and `pick(list)`. */
export function seeded() {
  let state = SEED >>> 0;
  const below = (limit) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * limit);
  };
  return { below, pick: (list) => list[below(list.length)] };
}
