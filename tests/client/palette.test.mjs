import assert from 'node:assert/strict';
import { test } from 'node:test';
import { DARK, fillOf, LIGHT } from '../../clients/canvas/src/draw/palette';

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

for (const [theme, palette] of Object.entries({ light: LIGHT, dark: DARK })) {
  test(`${theme}: a label has a contrast of 4.5 on every fill`, () => {
    for (const category of Object.keys(palette.fills)) {
      const least = Math.min(
        ...NAMES.map((name) => contrast(palette.text, fillOf(palette, category, name))),
      );
      assert.ok(least >= 4.5, `${category}: ${least}`);
    }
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
