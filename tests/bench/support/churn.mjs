// Judges the stacks that a profiler gave for churn.py.
import { shareWithInterval, weightedMean } from './statistics.mjs';
import { percent } from './table.mjs';

// A stack cannot tear while its thread waits for a core, so a crowded machine flatters everyone.
const LEAST_RUNNING_SHARE = 0.9;

const NO_STACK = ['INVALID', '(unreadable stack)', '(not sampled)'];
const ABOVE_CHAIN = ['<module>', 'main'];
const WHOLE_STACKS = ['a', 'b'].map((chain) => [
  ...ABOVE_CHAIN,
  ...Array.from({ length: 8 }, (_, level) => `${chain}${level + 1}`),
]);

function chainDepth({ functions }) {
  return functions.length - ABOVE_CHAIN.length;
}

function isPossible(stack) {
  const startOf = (whole) => stack.functions.every((name, level) => name === whole[level]);
  return chainDepth(stack) >= 0 && WHOLE_STACKS.some(startOf);
}

/** Time for which the profiler says that it has no stack is dropped, and not impossible too. */
function isMarked({ functions }) {
  return functions.some((name) => NO_STACK.includes(name));
}

export function analyse({ stacks, samples, dropped }) {
  const kept = stacks.filter((stack) => !isMarked(stack));
  const mean = (measure) => weightedMean(kept, samples - dropped, measure);
  const marked = weightedMean(stacks, samples, (stack) => Number(isMarked(stack))).value;
  return {
    samples,
    impossible: shareWithInterval(mean((s) => Number(!isPossible(s))).value, samples - dropped),
    dropped: shareWithInterval(Math.max(dropped / samples, marked), samples),
    depth: mean((stack) => Math.max(0, chainDepth(stack))),
    mainPoints: mean(({ functions }) => (functions.at(-1) === 'main' ? 100 : 0)),
  };
}

/** Why a result of `withRunningShare` cannot show that stacks are whole, if so. */
export function doubtOf({ runningShare }) {
  return (
    runningShare < LEAST_RUNNING_SHARE && `the target ran ${percent(runningShare, 0)} of the time`
  );
}
