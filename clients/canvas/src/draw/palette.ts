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
    own: [252, 176, 88],
    library: [122, 174, 248],
    stdlib: [160, 224, 226],
    native: [200, 128, 180],
    accelerator: [246, 234, 140],
    unknown: [186, 182, 172],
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
    own: [168, 84, 14],
    library: [54, 100, 200],
    stdlib: [22, 104, 116],
    native: [106, 42, 124],
    accelerator: [66, 74, 22],
    unknown: [108, 104, 98],
    waiting: [36, 40, 49],
    contended: [92, 42, 42],
    root: [52, 57, 68],
  },
};

export function isHatched(category: Category): boolean {
  return category === 'waiting' || category === 'contended';
}

function mix(from: Rgb, to: Rgb, amount: number): Rgb {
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
