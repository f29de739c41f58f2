import type { Process, Thread } from '../decode/batch';
import { momentLabel } from '../layout/activity';
import { abridge, formatCount, formatPlural } from '../model/format';
import type { Category } from '../model/frames';
import { lengthOf, type Range } from '../model/range';
import type { Recording } from '../model/recording';
import { ALL_THREADS, chosenThreads, type ThreadChoice } from '../model/threads';
import { memo } from '../state/memo';
import type { Scene } from '../state/scene';

export const NAME_LIMIT = 200;

export const CATEGORY_NAMES: Record<Category, string> = {
  own: 'Own code',
  library: 'Library',
  stdlib: 'Standard library',
  native: 'Native',
  accelerator: 'Accelerator',
  unknown: 'Unknown',
  waiting: 'Waiting',
  contended: 'Waiting for GIL or core',
  root: 'Whole graph',
};

/** A PyTorch trace's readers sort its calls into kinds that have names of their own. */
const namesFor = memo((recording: Recording, _frames: number): Record<Category, string> => {
  const has = (pattern: RegExp): boolean => recording.frames.some(({ name }) => pattern.test(name));
  if (!recording.isElapsedOnly || !has(/^aten::/)) return CATEGORY_NAMES;
  const accelerator = has(/^(\w+@)?(acl|Hccl)/) ? 'CANN' : CATEGORY_NAMES.accelerator;
  return { ...CATEGORY_NAMES, own: 'Python', library: 'Python framework', accelerator };
});

export function categoryName(recording: Recording, category: Category): string {
  return namesFor(recording, recording.frames.length)[category];
}

/** By state. */
export const STATE_NAMES = ['Running', 'Core', 'Stopped', 'GIL', 'Lock', 'I/O', 'Sleep', 'Other'];
export const STATE_PHRASES = [
  'Running',
  'Waiting for a core',
  'Stopped',
  'Waiting for the GIL',
  'Waiting for a lock',
  'Waiting for I/O',
  'Sleeping',
  'Waiting for something else',
];

/** What shares are of. */
export function clockName({ recording, clock }: Scene): string {
  if (recording.untimed) return 'samples';
  return clock === 'cpu' ? 'CPU time' : 'wall-clock time';
}

export function threadName({ name, tid, id }: Thread): string {
  return abridge(name, NAME_LIMIT) || `Thread ${tid || id + 1}`;
}

export function processName({ name, pid, id }: Process): string {
  return abridge(name, NAME_LIMIT) || `Process ${pid || id + 1}`;
}

export function choiceName(
  recording: Recording,
  choice: ThreadChoice,
  threads = chosenThreads(recording, choice),
): string {
  if (choice === ALL_THREADS) return 'All threads';
  if (threads.length === 0) return 'No thread';
  const first = recording.threads[threads[0]];
  if (choice[0] === 'p') return processName(recording.processes[first.process]);
  if (choice[0] === 't')
    return threads.length === 1 ? threadName(first) : formatPlural(threads.length, 'thread');
  return `${abridge(choice.slice(choice.indexOf(':') + 1), NAME_LIMIT)} ×${formatCount(threads.length)}`;
}

export function selectionName({ recording, state, threads }: Scene): string {
  const isFiltered = state.threads === ALL_THREADS && state.threadFilter.trim();
  if (isFiltered)
    return `${formatPlural(threads.length, 'thread')} like ${abridge(state.threadFilter, 40)}`;
  return choiceName(recording, state.threads, threads);
}

export function rangeName({ zeroNs }: Recording, range: Range): string {
  const stepNs = Math.max(1, lengthOf(range) / 20);
  return range.map((ns) => momentLabel(ns - zeroNs, stepNs, range[1] - zeroNs)).join(' – ');
}

export function placeName({ file, line }: { file: string; line: number }): string {
  return abridge(file && line ? `${file}:${line}` : file, 300);
}
