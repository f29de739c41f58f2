// Draws in device pixels with no transform, so every edge is sharp at any pixel ratio.

import { fitText } from '../layout/label';
import { type Box, type Viewport, visibleBoxes } from '../layout/viewport';
import type { Frame } from '../model/frames';
import { ROOT } from '../model/paths';
import type { Scene } from '../state/scene';
import { css, fillOf, isHatched, mix, type Palette, type Rgb } from './palette';

/** Lengths in CSS pixels. */
const FONT_SIZE = 12;
const LABEL_PADDING = 6;
const LABEL_MINIMUM = 18;
const CORNER_RADIUS = 2.5;
const HATCH_PERIOD = 7;

/** How far a box is mixed into the background. */
const ANCESTOR_FADE = 0.62;
const MISMATCH_FADE = 0.8;

const WIDTH_CACHE_LIMIT = 20_000;

export interface Picture {
  scene: Scene;
  view: Viewport;
  rootLabel: string;
  hovered: Box | undefined;
}

function hatchPattern(palette: Palette, ratio: number): CanvasPattern | null {
  const tile = document.createElement('canvas');
  const period = Math.max(2, Math.round(HATCH_PERIOD * ratio));
  tile.width = tile.height = period;
  const context = tile.getContext('2d') as CanvasRenderingContext2D;
  context.fillStyle = palette.hatch;
  for (let y = 0; y < period; y++) {
    for (let x = 0; x < 2 * ratio; x++) context.fillRect((x + period - y) % period, y, 1, 1);
  }
  return context.createPattern(tile, 'repeat');
}

function shortLocation({ file, line }: Frame): string {
  const name = file.slice(file.lastIndexOf('/') + 1);
  return name && line ? `${name}:${line}` : name;
}

/** Its caches hold for one palette and one pixel ratio. */
export class FlamePainter {
  private readonly fills = new Map<Frame, Rgb>();
  private readonly widths = new Map<string, number>();
  private readonly hatch: CanvasPattern | null;
  private readonly font: string;
  private readonly gap: number;

  constructor(
    private readonly context: CanvasRenderingContext2D,
    private readonly palette: Palette,
    private readonly ratio: number,
  ) {
    this.hatch = hatchPattern(palette, ratio);
    this.font = `${FONT_SIZE * ratio}px ${getComputedStyle(context.canvas).fontFamily}`;
    this.gap = Math.max(1, Math.round(ratio));
  }

  paint(picture: Picture): void {
    const { context } = this;
    const { scene, view, hovered } = picture;
    context.fillStyle = css(this.palette.background);
    context.fillRect(0, 0, view.width, view.height);
    context.font = this.font;
    for (const box of visibleBoxes(scene.layout, view)) this.paintBox(picture, box);
    if (!hovered) return;
    this.trace(hovered, view, this.gap / 2);
    context.lineWidth = this.gap;
    context.strokeStyle = css(this.palette.text);
    context.stroke();
  }

  private paintBox({ scene, view, rootLabel }: Picture, box: Box): void {
    const { context, palette } = this;
    const frame = scene.tree.recording.frameAt(box.path);
    const fade = this.fadeOf(scene, box.path);
    const fill = mix(this.fillOf(frame), palette.background, fade);
    this.trace(box, view, 0);
    context.fillStyle = css(fill);
    context.fill();
    if (isHatched(frame.category) && this.hatch) {
      context.globalAlpha = 1 - fade;
      context.fillStyle = this.hatch;
      context.fill();
      context.globalAlpha = 1;
    }
    const name = box.path === ROOT ? rootLabel : frame.name;
    const ink = mix(palette.text, fill, fade * 0.55);
    this.paintLabel(box, view, [name, ink], [shortLocation(frame), mix(ink, fill, 0.32)]);
  }

  private fadeOf({ tree, focus, matches }: Scene, path: number): number {
    const { paths } = tree.recording;
    if (matches && !matches.frames[paths.frame(path)]) return MISMATCH_FADE;
    return paths.depth(path) < paths.depth(focus) ? ANCESTOR_FADE : 0;
  }

  /** Outlines a box. A narrow one keeps its full width, or a crowd of them would vanish. */
  private trace({ left, right, top }: Box, view: Viewport, inset: number): void {
    const { context, gap } = this;
    const roomy = right - left > 3 * gap;
    const width = right - left - (roomy && right < view.width ? gap : 0);
    const height = view.rowHeight - gap;
    const radius = width > 8 * gap ? CORNER_RADIUS * this.ratio : 0;
    context.beginPath();
    context.roundRect(left + inset, top + inset, width - 2 * inset, height - 2 * inset, radius);
  }

  private paintLabel(box: Box, view: Viewport, name: [string, Rgb], place: [string, Rgb]): void {
    const padding = Math.round(LABEL_PADDING * this.ratio);
    const room = box.right - box.left - 1.5 * padding;
    if (room < LABEL_MINIMUM * this.ratio) return;
    const baseline = box.top + Math.round((view.rowHeight + 0.66 * FONT_SIZE * this.ratio) / 2);
    const write = (text: string, colour: Rgb, offset: number): void => {
      this.context.fillStyle = css(colour);
      this.context.fillText(text, box.left + padding + offset, baseline);
    };
    const label = fitText(name[0], room, this.measure);
    write(label, name[1], 0);
    if (label !== name[0]) return;
    const offset = Math.round(this.measure(label) + 1.5 * padding);
    if (fitText(place[0], room - offset, this.measure) === place[0]) write(...place, offset);
  }

  private fillOf(frame: Frame): Rgb {
    const fill = this.fills.get(frame) ?? fillOf(this.palette, frame.category, frame.name);
    this.fills.set(frame, fill);
    return fill;
  }

  private readonly measure = (text: string): number => {
    if (this.widths.size > WIDTH_CACHE_LIMIT) this.widths.clear();
    const width = this.widths.get(text) ?? this.context.measureText(text).width;
    this.widths.set(text, width);
    return width;
  };
}
