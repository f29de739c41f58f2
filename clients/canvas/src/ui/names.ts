import type { Process } from '../decode/batch';
import type { Category } from '../model/frames';
import type { Recording, ThreadChoice } from '../model/recording';
import type { Clock } from '../model/weights';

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

export const CLOCK_NAMES: Record<Clock, string> = { cpu: 'CPU time', wall: 'wall-clock time' };

export function threadName(recording: Recording, choice: ThreadChoice): string {
  if (choice === 'all') return 'All threads';
  if (typeof choice !== 'number') return processName(recording.processes[choice.id]);
  const { name, tid } = recording.threads[choice];
  return name || `Thread ${tid}`;
}

export function processName({ name, pid }: Process): string {
  return name || `Process ${pid}`;
}
