/** Calls `compute` only when an argument differs from the last call's. */
export function memo<Inputs extends unknown[], Output>(
  compute: (...inputs: Inputs) => Output,
): (...inputs: Inputs) => Output {
  let last: { inputs: Inputs; output: Output } | undefined;
  return (...inputs) => {
    if (!last?.inputs.every((input, i) => input === inputs[i])) {
      last = { inputs, output: compute(...inputs) };
    }
    return last.output;
  };
}
