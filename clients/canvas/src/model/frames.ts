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
  /** The function's id. When grouping by line, the frames of its lines share it. */
  id: number;
  name: string;
  file: string;
  line: number;
  language: string;
  category: Category;
}

const MARKERS: [name: string, category: Category][] = [
  ['(root)', 'root'],
  ['(waiting: core)', 'contended'],
  ['(stopped)', 'waiting'],
  ['(waiting: gil)', 'contended'],
  ['(waiting: lock)', 'waiting'],
  ['(waiting: io)', 'waiting'],
  ['(waiting: sleep)', 'waiting'],
  ['(waiting: other)', 'waiting'],
  ['(library code)', 'library'],
];

/** They start with the root and the leaf of each other state: a state's number is its frame. */
export const BUILT_IN_FRAMES: readonly Frame[] = MARKERS.map(([name, category], id) => ({
  id,
  name,
  file: '',
  line: 0,
  language: '',
  category,
}));

export const STATE_COUNT = 8;
export const [RUNNING, RUNNABLE, GIL] = [0, 1, 3];
/** Stands for a stack of which every frame is hidden. */
export const LIBRARY_FRAME = STATE_COUNT;

export function isWaitingFrame(frame: number): boolean {
  return frame !== RUNNING && frame < STATE_COUNT;
}

/** The stream's functions follow the built-in frames. */
export function frameOfStreamId(id: number): number {
  return id === 0 ? 0 : id + BUILT_IN_FRAMES.length - 1;
}

export function streamIdOfFrame(frame: number): number {
  return frame === 0 ? 0 : frame - BUILT_IN_FRAMES.length + 1;
}
