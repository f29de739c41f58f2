// Why is it slow? What the selected weight says, before anybody reads a graph.

import { type Frame, GIL, RUNNABLE, RUNNING, STATE_COUNT } from './frames';
import { lengthOf } from './range';
import type { Recording } from './recording';
import { Sums } from './sums';

export type Verdict = 'cpu' | 'gil' | 'cores' | 'waiting' | 'unknown';

export interface HotSpot {
  frame: Frame;
  ns: number;
  /** For a function that is not the job's own: the own one from which most of its time comes. */
  via?: Frame;
}

export interface Wait {
  /** The innermost of the job's own functions, if there is one, and the line that it was on. */
  frame: Frame;
  line: number;
  state: number;
  ns: number;
}

export interface Summary {
  verdict: Verdict;
  /** What the verdict rests on: the selection with no state left out. */
  whole: Sums;
  elapsedNs: number;
  /** The time in which threads ran or could have run. */
  readyNs: number;
  /** What the hot spots' times are part of: CPU time, or running time in input that has none. */
  workNs: number;
  hottest: HotSpot[];
  waits: Wait[];
}

const MOST_ROWS = 5;
/** Of the time in which threads could have run, the share of waiting that is worth a verdict. */
const CONTENDED_SHARE = 0.25;

function elapsedNs({ selection, recording }: Sums): number {
  return selection.range ? lengthOf(selection.range) : recording.durationNs;
}

function readyNs({ stateNs }: Sums): number {
  return stateNs[RUNNING] + stateNs[RUNNABLE] + stateNs[GIL];
}

/** For over half of the time, no thread had anything to do. Idle threads beside a busy one do not count. */
export function mostlyWaits(sums: Sums): boolean {
  const busyNs = Math.max(sums.cpuNs, readyNs(sums));
  return busyNs < elapsedNs(sums) / 2 && busyNs < sums.wallNs / 2;
}

function verdictOf(sums: Sums): Verdict {
  const { stateNs } = sums;
  if (mostlyWaits(sums)) return 'waiting';
  // While the holder of the GIL has no core, the others wait for the GIL, but the GIL is not to blame.
  if (stateNs[RUNNABLE] > stateNs[RUNNING]) return 'cores';
  if (stateNs[GIL] > readyNs(sums) * CONTENDED_SHARE) return 'gil';
  if (stateNs[RUNNABLE] > readyNs(sums) * CONTENDED_SHARE) return 'cores';
  // Input that cannot tell running from waiting gives no ground for calling the job busy.
  const { stats, seenStates } = sums.recording;
  return sums.cpuNs && (stats.sampledNs > 0 || seenStates > 1 << RUNNING) ? 'cpu' : 'unknown';
}

/** By stack: the nearest one on the way out, itself included, that is in own code; else 0. */
function ownStacks({ stacks, frames }: Recording, count: number): Uint32Array {
  const own = new Uint32Array(count);
  for (let stack = 1; stack < count; stack++) {
    const { category, file } = frames[stacks.frame.cells[stack]];
    own[stack] = category === 'own' && file ? stack : own[stacks.parent.cells[stack]];
  }
  return own;
}

function largest(times: Float64Array, count: number): number[] {
  const ids: number[] = [];
  for (let id = 1; id < times.length; id++) {
    if (times[id] <= (ids.length < count ? 0 : times[ids[count - 1]])) continue;
    ids[Math.min(ids.length, count - 1)] = id;
    ids.sort((a, b) => times[b] - times[a]);
  }
  return ids;
}

function hottest({ stacks, frames }: Recording, work: Float64Array, own: Uint32Array): HotSpot[] {
  const frameOf = stacks.frame.cells;
  const selfNs = new Float64Array(frames.length);
  for (let stack = 0; stack < work.length; stack++) selfNs[frameOf[stack]] += work[stack];
  return largest(selfNs, MOST_ROWS).map((id) => {
    const spot = { frame: frames[id], ns: selfNs[id] };
    if (spot.frame.category === 'own' && spot.frame.file) return spot;
    const viaNs = new Float64Array(frames.length);
    for (let stack = 0; stack < work.length; stack++) {
      if (frameOf[stack] === id) viaNs[frameOf[own[stack]]] += work[stack];
    }
    const [via] = largest(viaNs, 1);
    return viaNs[via] > spot.ns / 2 ? { ...spot, via: frames[via] } : spot;
  });
}

function waits({ recording: { stacks, frames }, wall }: Sums, own: Uint32Array): Wait[] {
  const places = new Map<string, Wait>();
  for (let state = RUNNABLE + 1; state < STATE_COUNT; state++) {
    if (state === GIL) continue;
    wall[state]?.forEach((ns, stack) => {
      if (!ns) return;
      const at = own[stack] || stack;
      const [frame, line] = [frames[stacks.frame.cells[at]], stacks.line.cells[at]];
      const key = `${frame.id} ${line} ${state}`;
      places.set(key, { frame, line, state, ns: ns + (places.get(key)?.ns ?? 0) });
    });
  }
  return [...places.values()].sort((a, b) => b.ns - a.ns).slice(0, MOST_ROWS);
}

export function summarise(sums: Sums): Summary {
  const own = ownStacks(sums.recording, sums.cpu.length);
  const work = sums.cpuNs ? sums.cpu : (sums.wall[RUNNING] ?? sums.cpu);
  const { recording, selection } = sums;
  const whole = selection.hiddenStates
    ? new Sums(recording, { ...selection, hiddenStates: 0 })
    : sums;
  return {
    verdict: verdictOf(whole),
    whole,
    elapsedNs: elapsedNs(whole),
    readyNs: readyNs(whole),
    workNs: sums.cpuNs || sums.stateNs[RUNNING],
    hottest: hottest(sums.recording, work, own),
    waits: waits(sums, own),
  };
}
