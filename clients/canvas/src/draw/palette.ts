// Categories differ in lightness as well as in hue, and waiting is hatched, so that they stay apart
// for colour-blind readers.

import type { Category } from '../model/frames';

export type Rgb = readonly [red: number, green: number, blue: number];

export interface Palette {
  /** The page's own background, which the style sheet sets. */
  background: Rgb;
  text: Rgb;
  hatch: string;
  fills: Record<Category, Rgb>;
}

export const LIGHT: Palette = {
  background: [255, 255, 255],
  text: [24, 27, 33],
  hatch: 'rgb(24 27 33 / 9%)',
  fills: {
    own: [252, 176, 88],
    library: [122, 174, 248],
    stdlib: [174, 224, 222],
    native: [202, 132, 170],
    accelerator: [246, 234, 140],
    unknown: [190, 188, 184],
    waiting: [240, 242, 246],
    contended: [253, 212, 204],
    root: [226, 229, 235],
  },
};

export const DARK: Palette = {
  background: [20, 22, 27],
  text: [246, 247, 250],
  hatch: 'rgb(255 255 255 / 9%)',
  fills: {
    own: [168, 88, 20],
    library: [52, 102, 192],
    stdlib: [28, 84, 92],
    native: [142, 84, 136],
    accelerator: [84, 82, 22],
    unknown: [100, 99, 96],
    waiting: [36, 40, 49],
    contended: [92, 42, 42],
    root: [52, 57, 68],
  },
};

export function isHatched(category: Category): boolean {
  return category === 'waiting' || category === 'contended';
}

export function mix(from: Rgb, to: Rgb, amount: number): Rgb {
  const channel = (i: number): number => Math.round(from[i] + (to[i] - from[i]) * amount);
  return [channel(0), channel(1), channel(2)];
}

export function css(colour: Rgb): string {
  return `rgb(${colour.join(' ')})`;
}

function hash(text: string): number {
  let sum = 0x811c9dc5;
  for (let i = 0; i < text.length; i++) sum = Math.imul(sum ^ text.charCodeAt(i), 0x01000193);
  return Math.imul(sum ^ (sum >>> 16), 0x85ebca6b) >>> 0;
}

/** The category's colour, in a shade that depends on the name alone. */
export function fillOf(palette: Palette, category: Category, name: string): Rgb {
  const base = palette.fills[category];
  if (isHatched(category) || category === 'root') return base;
  const shade = hash(name) / 2 ** 32;
  // Shades lean to the background, away from the text, which keeps labels readable.
  return shade < 0.25
    ? mix(base, palette.text, (0.25 - shade) * 0.16)
    : mix(base, palette.background, (shade - 0.25) * 0.28);
}
