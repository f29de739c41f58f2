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
  /** By state, for the timeline. */
  states: Rgb[];
  /** Red against blue is the pair that colour-blind readers tell apart. */
  change: Record<'less' | 'same' | 'more', Rgb>;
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
  states: [
    [28, 100, 176],
    [214, 140, 190],
    [40, 40, 46],
    [204, 76, 2],
    [244, 204, 72],
    [128, 200, 240],
    [228, 231, 236],
    [146, 146, 132],
  ],
  change: { less: [104, 160, 245], same: [234, 235, 238], more: [245, 116, 100] },
};

export const DARK: Palette = {
  background: [20, 22, 27],
  text: [246, 247, 250],
  hatch: 'rgb(255 255 255 / 9%)',
  fills: {
    own: [148, 76, 15],
    library: [51, 92, 183],
    stdlib: [16, 94, 118],
    native: [97, 40, 114],
    accelerator: [61, 69, 22],
    unknown: [99, 96, 91],
    waiting: [36, 40, 49],
    contended: [92, 42, 42],
    root: [52, 57, 68],
  },
  states: [
    [96, 166, 255],
    [170, 104, 152],
    [236, 236, 240],
    [226, 100, 26],
    [240, 212, 104],
    [30, 78, 128],
    [42, 46, 55],
    [104, 106, 92],
  ],
  change: { less: [38, 98, 204], same: [56, 60, 70], more: [206, 48, 36] },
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

/** As an element of a Uint32Array over image data, on a little-endian machine. */
export function pixelOf([red, green, blue]: Rgb): number {
  return (0xff000000 | (blue << 16) | (green << 8) | red) >>> 0;
}

const STEPS = 5;
export const SHADES = STEPS * STEPS;

/** One of a few, so that a graph of any size needs few inks. A long name is told by its end. */
export function shadeOf(name: string): number {
  let sum = 0x811c9dc5;
  for (let i = Math.max(0, name.length - 64); i < name.length; i++)
    sum = Math.imul(sum ^ name.charCodeAt(i), 0x01000193);
  return (Math.imul(sum ^ (sum >>> 16), 0x85ebca6b) >>> 8) % SHADES;
}

/** The category's colour, in a shade that depends on the name alone. */
export function fillOf(palette: Palette, category: Category, name: string): Rgb {
  const base = palette.fills[category];
  if (isHatched(category) || category === 'root') return base;
  const shade = shadeOf(name);
  const signed = (step: number): number => (2 * step) / (STEPS - 1) - 1;
  const warmth = signed(shade % STEPS) * MOST_WARMTH;
  const tinted: Rgb = [base[0] + warmth, base[1], base[2] - warmth];
  return mix(tinted, palette.background, signed(Math.floor(shade / STEPS)) * MOST_LEAN);
}

/** `change` is from -1 to 1. Three times as much, or a third, has the full colour. */
export function changeFill({ change: { less, same, more } }: Palette, change: number): Rgb {
  return mix(same, change < 0 ? less : more, Math.min(1, Math.abs(change) * 1.5));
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
  /** For a box too narrow to have a shape. */
  pixel: number;
}

export function inkOf(palette: Palette, colour: Rgb, emphasis: Emphasis): Ink {
  const strength = STRENGTHS[emphasis];
  const fill = mix(palette.background, colour, strength);
  const text = mix(palette.text, fill, (1 - strength) / 2);
  const outline = emphasis === 'match' ? mix(fill, palette.text, 0.5) : undefined;
  return {
    strength,
    fill: css(fill),
    name: css(text),
    place: css(mix(text, fill, 0.3)),
    outline: outline && css(outline),
    pixel: pixelOf(outline ?? fill),
  };
}
