// What a box in a graph can stand for: the root, a waiting state, or a function.

import type { WickCategory } from '../protocol.generated';

/** The stream's categories, by number. */
export const STREAM_CATEGORIES: readonly WickCategory[] = [
  'unknown',
  'own',
  'library',
  'stdlib',
  'native',
  'accelerator',
];

/** `contended` is waiting that more cores or less GIL traffic would end. */
export type Category = WickCategory | 'waiting' | 'contended' | 'root';

export interface Frame {
  name: string;
  file: string;
  line: number;
  category: Category;
}

function marker(name: string, category: Category): Frame {
  return { name, file: '', line: 0, category };
}

/** The root, then the leaf of each state other than running: a state's number is its frame. */
export const BUILT_IN_FRAMES: readonly Frame[] = [
  marker('(root)', 'root'),
  marker('(waiting: core)', 'contended'),
  marker('(stopped)', 'waiting'),
  marker('(waiting: gil)', 'contended'),
  marker('(waiting: lock)', 'waiting'),
  marker('(waiting: io)', 'waiting'),
  marker('(waiting: sleep)', 'waiting'),
  marker('(waiting: other)', 'waiting'),
];

export const STATE_COUNT = BUILT_IN_FRAMES.length;
export const RUNNING = 0;

export function isWaitingFrame(frame: number): boolean {
  return frame !== RUNNING && frame < STATE_COUNT;
}

/** The stream's functions follow the built-in frames. */
export function frameOfStreamId(id: number): number {
  return id === 0 ? 0 : id + STATE_COUNT - 1;
}
