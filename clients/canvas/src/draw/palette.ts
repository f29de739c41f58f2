// Categories differ in lightness as well as in hue, and waiting is hatched, so that they stay apart
// for colour-blind readers.

import type { Category, Frame } from '../model/frames';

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
    own: [250, 177, 94],
    library: [132, 173, 247],
    stdlib: [153, 220, 220],
    native: [206, 141, 188],
    accelerator: [247, 236, 152],
    unknown: [186, 182, 177],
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
    own: [148, 76, 15],
    library: [51, 92, 183],
    stdlib: [22, 96, 107],
    native: [97, 40, 114],
    accelerator: [61, 69, 22],
    unknown: [99, 96, 91],
    waiting: [36, 40, 49],
    contended: [92, 42, 42],
    root: [52, 57, 68],
  },
};

/** The range of a category's shades: red traded for blue, and a lean to or from the background. */
const MOST_WARMTH = 11;
const MOST_LEAN = 0.11;

export function isHatched(category: Category): boolean {
  return category === 'waiting' || category === 'contended';
}

function mix(from: Rgb, to: Rgb, amount: number): Rgb {
  const channel = (i: number): number =>
    Math.min(255, Math.max(0, Math.round(from[i] + (to[i] - from[i]) * amount)));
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
  const bits = hash(name);
  const signed = (shift: number): number => ((bits >>> shift) & 0xff) / 127.5 - 1;
  const warmth = signed(24) * MOST_WARMTH;
  const tinted: Rgb = [base[0] + warmth, base[1], base[2] - warmth];
  return mix(tinted, palette.background, signed(16) * MOST_LEAN);
}

export type Emphasis = 'plain' | 'ancestor' | 'match' | 'mismatch';

/** How much of its colour a box keeps. */
const STRENGTHS: Record<Emphasis, number> = { plain: 1, ancestor: 0.38, match: 1, mismatch: 0.25 };

/** The CSS colours of one box. */
export interface Ink {
  strength: number;
  fill: string;
  name: string;
  place: string;
  /** Only a match has one, which makes it stand out however pale its category is. */
  outline: string | undefined;
}

export function inkOf(palette: Palette, { category, name }: Frame, emphasis: Emphasis): Ink {
  const strength = STRENGTHS[emphasis];
  const fill = mix(palette.background, fillOf(palette, category, name), strength);
  const text = mix(palette.text, fill, (1 - strength) / 2);
  return {
    strength,
    fill: css(fill),
    name: css(text),
    place: css(mix(text, fill, 0.3)),
    outline: emphasis === 'match' ? css(mix(fill, palette.text, 0.5)) : undefined,
  };
}
