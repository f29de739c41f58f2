import { STATE_COUNT } from '../model/frames';
import { type Palette, pixelOf } from './palette';

/** From the bottom: running, waiting for the GIL or a core, the other waits, and sleep last. */
export const STATE_ORDER = [0, 3, 1, 4, 5, 2, 7, 6];

/** Stacks each column's states. The whole height is `threads` threads, and the rest stays clear. */
export function paintStrip(
  activity: Float32Array,
  threads: number,
  height: number,
  palette: Palette,
  hiddenStates: number,
): ImageData {
  const width = activity.length / STATE_COUNT;
  const image = new ImageData(width, height);
  const pixels = new Uint32Array(image.data.buffer);
  const colours = palette.states.map(pixelOf);
  for (let x = 0; x < width; x++) {
    let [sum, y] = [0, 0];
    for (const state of STATE_ORDER) {
      if (hiddenStates & (1 << state)) continue;
      const amount = activity[x * STATE_COUNT + state] / threads;
      sum += amount;
      // One busy thread in a large pool must not round away.
      const least = state === 0 && amount * threads > 0.02 ? 1 : 0;
      const top = Math.min(height, Math.max(least, Math.round(sum * height)));
      for (; y < top; y++) pixels[(height - 1 - y) * width + x] = colours[state];
    }
  }
  return image;
}
