// Draws in device pixels with no transform, so every edge is sharp at any pixel ratio.

import { fitName, fits } from '../layout/label';
import { type Box, type Viewport, visibleBoxes } from '../layout/viewport';
import type { Frame } from '../model/frames';
import { ROOT } from '../model/paths';
import type { Scene } from '../state/scene';
import { css, type Emphasis, type Ink, inkOf, isHatched, type Palette } from './palette';

/** Lengths in CSS pixels. */
const FONT_SIZE = 12;
const X_HEIGHT = 7;
const LABEL_PADDING = 6;
const LABEL_MINIMUM = 18;
const CORNER_RADIUS = 2.5;
const HATCH_PERIOD = 7;

const WIDTH_CACHE_LIMIT = 20_000;

export interface Picture {
  scene: Scene;
  view: Viewport;
  rootLabel: string;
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

function emphasisOf({ tree, focus, matches }: Scene, path: number): Emphasis {
  const { paths } = tree.recording;
  if (matches) return matches.frames[paths.frame(path)] ? 'match' : 'mismatch';
  return paths.depth(path) < paths.depth(focus) ? 'ancestor' : 'plain';
}

/** Its caches hold for one palette, one pixel ratio and one life of the context. */
export class FlamePainter {
  /** By frame id. */
  private readonly inks: Record<Emphasis, Map<number, Ink>> = {
    plain: new Map(),
    ancestor: new Map(),
    match: new Map(),
    mismatch: new Map(),
  };
  private readonly widths = new Map<string, number>();
  private readonly hatch: CanvasPattern | null;
  private readonly font: string;
  private readonly gap: number;
  private painted: unknown[] = [];

  constructor(
    private readonly context: CanvasRenderingContext2D,
    private readonly palette: Palette,
    private readonly ratio: number,
  ) {
    this.hatch = hatchPattern(palette, ratio);
    this.font = `${FONT_SIZE * ratio}px ${getComputedStyle(context.canvas).fontFamily}`;
    this.gap = Math.max(1, Math.round(ratio));
  }

  /** Does nothing if the canvas shows this picture already, as when only the pointer has moved. */
  paint(picture: Picture): void {
    const { scene, view, rootLabel } = picture;
    const inputs = [scene.layout, scene.matches, rootLabel, ...Object.values(view)];
    if (inputs.every((input, i) => input === this.painted[i])) return;
    this.painted = inputs;
    this.repaint(picture);
  }

  private repaint(picture: Picture): void {
    const { context } = this;
    const { scene, view } = picture;
    context.fillStyle = css(this.palette.background);
    context.fillRect(0, 0, view.width, view.height);
    context.font = this.font;
    for (const box of visibleBoxes(scene.layout, view)) this.paintBox(picture, box);
  }

  private paintBox({ scene, view, rootLabel }: Picture, box: Box): void {
    const { context } = this;
    const ink = this.inkAt(scene, box.path);
    if (this.isSliver(box)) {
      context.fillStyle = ink.outline ?? ink.fill;
      context.fillRect(box.left, box.top, box.right - box.left, view.rowHeight - this.gap);
      return;
    }
    const frame = scene.tree.recording.frameAt(box.path);
    this.trace(box, view, 0);
    context.fillStyle = ink.fill;
    context.fill();
    if (isHatched(frame.category) && this.hatch) {
      context.globalAlpha = ink.strength;
      context.fillStyle = this.hatch;
      context.fill();
      context.globalAlpha = 1;
    }
    if (ink.outline) this.outline(box, view, ink.outline);
    this.paintLabel(box, view, box.path === ROOT ? { ...frame, name: rootLabel } : frame, ink);
  }

  /** A sliver has no gap after it, or a crowd of them would vanish. */
  private isSliver({ left, right }: Box): boolean {
    return right - left <= 3 * this.gap;
  }

  private trace(box: Box, view: Viewport, inset: number): void {
    const { context, gap } = this;
    const { left, right, top } = box;
    const width = right - left - (this.isSliver(box) || right === view.width ? 0 : gap);
    const height = view.rowHeight - gap;
    const radius = width > 8 * gap ? CORNER_RADIUS * this.ratio : 0;
    context.beginPath();
    context.roundRect(left + inset, top + inset, width - 2 * inset, height - 2 * inset, radius);
  }

  private outline(box: Box, view: Viewport, colour: string): void {
    this.trace(box, view, this.gap / 2);
    this.context.lineWidth = this.gap;
    this.context.strokeStyle = colour;
    this.context.stroke();
  }

  /** The name, and after it the file and line if both fit whole. */
  private paintLabel(box: Box, view: Viewport, frame: Frame, ink: Ink): void {
    const { context, ratio, measure } = this;
    const padding = Math.round(LABEL_PADDING * ratio);
    const room = box.right - box.left - 1.5 * padding;
    if (room < LABEL_MINIMUM * ratio) return;
    const baseline = box.top + Math.round((view.rowHeight + X_HEIGHT * ratio) / 2);
    const label = fitName(frame.name, room, measure);
    context.fillStyle = ink.name;
    context.fillText(label, box.left + padding, baseline);
    if (label !== frame.name) return;

    const offset = Math.round(measure(label) + 1.5 * padding);
    const place = shortLocation(frame);
    if (!fits(place, room - offset, measure)) return;
    context.fillStyle = ink.place;
    context.fillText(place, box.left + padding + offset, baseline);
  }

  private inkAt(scene: Scene, path: number): Ink {
    const { paths, frames } = scene.tree.recording;
    const emphasis = emphasisOf(scene, path);
    const frame = paths.frame(path);
    let ink = this.inks[emphasis].get(frame);
    if (!ink) {
      ink = inkOf(this.palette, frames[frame], emphasis);
      this.inks[emphasis].set(frame, ink);
    }
    return ink;
  }

  private readonly measure = (text: string): number => {
    if (this.widths.size > WIDTH_CACHE_LIMIT) this.widths.clear();
    const width = this.widths.get(text) ?? this.context.measureText(text).width;
    this.widths.set(text, width);
    return width;
  };
}
