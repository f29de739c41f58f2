import assert from 'node:assert/strict';
import { test } from 'node:test';
import { changeFill, DARK, fillOf, LIGHT } from '../../clients/canvas/src/draw/palette';

const CODE = ['own', 'library', 'stdlib', 'native', 'accelerator', 'unknown'];
const NAMES = Array.from({ length: 200 }, (_, i) => `function_${i}`);

function linear(colour) {
  return colour
    .map((byte) => byte / 255)
    .map((c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4));
}

/** As WCAG 2 defines it. */
function contrast(...colours) {
  const [a, b] = colours
    .map(linear)
    .map(([r, g, b]) => 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05);
  return Math.max(a / b, b / a);
}

/** Dichromats match a mix of red and green, or of green and blue, with either alone. */
const SIGHTS = {
  full: ([r, g, b]) => [r, g, b],
  'no red': ([r, g, b]) => [0.11 * r + 0.89 * g, 0.11 * r + 0.89 * g, b],
  'no green': ([r, g, b]) => [0.29 * r + 0.71 * g, 0.29 * r + 0.71 * g, b],
  'no blue': ([r, g, b]) => [r, 0.86 * g + 0.14 * b, 0.86 * g + 0.14 * b],
};

/** The least distance between two of the colours, in channels from 0 to 255, for any sight. */
function assertApart(colours, least) {
  for (const [sight, see] of Object.entries(SIGHTS)) {
    const seen = colours.map((colour) => see(linear(colour)).map((c) => 255 * c ** (1 / 2.2)));
    seen.forEach((a, i) => {
      seen.slice(0, i).forEach((b, j) => {
        const distance = Math.hypot(...a.map((channel, c) => channel - b[c]));
        assert.ok(
          distance >= least,
          `${sight}: ${colours[i]} and ${colours[j]} are ${distance} apart`,
        );
      });
    });
  }
}

for (const [theme, palette] of Object.entries({ light: LIGHT, dark: DARK })) {
  test(`${theme}: a label has a contrast of 4.5 on every fill`, () => {
    for (const category of Object.keys(palette.fills)) {
      const least = Math.min(
        ...NAMES.map((name) => contrast(palette.text, fillOf(palette, category, name))),
      );
      assert.ok(least >= 4.5, `${category}: ${least}`);
    }
  });

  test(`${theme}: categories, states and changes stay apart for colour-blind readers`, () => {
    assertApart(palette.states, 35);
    assertApart(
      CODE.map((category) => palette.fills[category]),
      20,
    );
    const changes = [-1, 0, 1].map((change) => changeFill(palette, change));
    assertApart(changes, 45);
    for (const fill of changes) assert.ok(contrast(palette.text, fill) >= 4.5);
  });

  test(`${theme}: shades vary by name alone, and stay nearest to their own category`, () => {
    const distance = (a, b) => Math.hypot(...a.map((channel, i) => channel - b[i]));
    for (const category of CODE) {
      const fills = NAMES.map((name) => fillOf(palette, category, name));
      assert.deepEqual(
        NAMES.map((name) => fillOf(palette, category, name)),
        fills,
      );
      assert.ok(new Set(fills.map(String)).size > 10);
      for (const fill of fills) {
        const [nearest] = [...CODE].sort(
          (a, b) => distance(fill, palette.fills[a]) - distance(fill, palette.fills[b]),
        );
        assert.equal(nearest, category);
      }
    }
  });
}
