// Draws in device pixels with no transform, so every edge is sharp at any pixel ratio.

import { fitName, fits, shortPlace } from '../layout/label';
import { type Box, type Graph, rowTop, type Viewport, visibleRows } from '../layout/viewport';
import { type Comparison, changeOf } from '../model/compare';
import type { Frame } from '../model/frames';
import { ROOT } from '../model/paths';
import type { Matches } from '../model/search';
import {
  changeFill,
  css,
  type Emphasis,
  fillOf,
  type Ink,
  inkOf,
  isHatched,
  type Palette,
  SHADES,
  shadeOf,
} from './palette';

/** Lengths in CSS pixels. */
const FONT_SIZE = 12;
const X_HEIGHT = 7;
const LABEL_PADDING = 6;
const LABEL_MINIMUM = 18;
const CORNER_RADIUS = 2.5;
const HATCH_PERIOD = 7;

const CHANGE_STEPS = 24;
const FIRST_SHADE = 2 * CHANGE_STEPS + 1;
const EMPHASES: Emphasis[] = ['plain', 'ancestor', 'mismatch', 'match'];

export interface Picture {
  graph: Graph;
  view: Viewport;
  /** Rows before this one are the ancestors of a zoom. */
  focusRow: number;
  matches: Matches | undefined;
  comparison: Comparison | undefined;
  rootLabel: (box: Box) => string;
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

/** Its caches hold for one palette, one pixel ratio and one life of the context. */
export class GraphPainter {
  /** By tone and then emphasis. A tone is a step of change, or a category's shade. */
  private readonly inks: (Ink | undefined)[];
  private readonly tones = new WeakMap<readonly Frame[], Uint16Array>();
  private readonly glyphWidths = new Map<number, number>();
  /** A row of pixels for each row of the graph. One copy of it replaces thousands of tiny fills. */
  private readonly slivers = document
    .createElement('canvas')
    .getContext('2d') as CanvasRenderingContext2D;
  private readonly hatch: CanvasPattern | null;
  private readonly font: string;
  private readonly gap: number;

  constructor(
    private readonly context: CanvasRenderingContext2D,
    private readonly palette: Palette,
    private readonly ratio: number,
  ) {
    const tones = FIRST_SHADE + Object.keys(palette.fills).length * SHADES;
    this.inks = Array.from({ length: tones * EMPHASES.length });
    this.hatch = hatchPattern(palette, ratio);
    this.font = `${FONT_SIZE * ratio}px ${getComputedStyle(context.canvas).fontFamily}`;
    this.gap = Math.max(1, Math.round(ratio));
  }

  paint(picture: Picture): void {
    const { context } = this;
    const { graph, view } = picture;
    context.fillStyle = css(this.palette.background);
    context.fillRect(0, 0, view.width, view.height);
    context.font = this.font;
    context.fontKerning = 'none';
    const rows = visibleRows(graph, view);
    if (rows.length === 0) return;
    const inkAt = this.inkChooser(picture);
    const image = new ImageData(view.width, rows.length);
    const pixels = new Uint32Array(image.data.buffer);
    rows.forEach((row, line) => {
      for (const box of graph.rowBoxes(view, row)) {
        const ink = inkAt(box);
        if (!this.isSliver(box)) this.paintBox(picture, box, ink);
        else for (let x = box.left; x < box.right; x++) pixels[line * view.width + x] = ink.pixel;
      }
    });
    this.paintSlivers(image, view, rows);
  }

  private paintSlivers(image: ImageData, view: Viewport, rows: number[]): void {
    const { context, slivers } = this;
    const { width, height } = image;
    if (slivers.canvas.width < width) slivers.canvas.width = width;
    if (slivers.canvas.height < height) slivers.canvas.height = height;
    slivers.putImageData(image, 0, 0);
    context.imageSmoothingEnabled = false;
    rows.forEach((row, line) => {
      context.drawImage(
        slivers.canvas,
        0,
        line,
        width,
        1,
        0,
        rowTop(view, row),
        width,
        view.rowHeight - this.gap,
      );
    });
  }

  private paintBox({ graph, view, rootLabel }: Picture, box: Box, ink: Ink): void {
    const { context, gap } = this;
    const frame = graph.paths.frameAt(box.path);
    const isRounded = box.right - box.left > 3 * LABEL_MINIMUM * this.ratio;
    const fill = (style: string | CanvasPattern): void => {
      context.fillStyle = style;
      if (isRounded) context.fill();
      else
        context.fillRect(
          box.left,
          rowTop(view, box.row),
          box.right - box.left - gap,
          view.rowHeight - gap,
        );
    };
    if (isRounded) this.trace(box, view, 0);
    fill(ink.fill);
    if (isHatched(frame.category) && this.hatch) {
      context.globalAlpha = ink.strength;
      fill(this.hatch);
      context.globalAlpha = 1;
    }
    if (ink.outline) this.outline(box, view, ink.outline);
    this.paintLabel(box, view, box.path === ROOT ? { ...frame, name: rootLabel(box) } : frame, ink);
  }

  /** A sliver has no gap after it, or a crowd of them would vanish. */
  private isSliver({ left, right }: Box): boolean {
    return right - left <= 3 * this.gap;
  }

  private trace(box: Box, view: Viewport, inset: number): void {
    const { context, gap } = this;
    const { left, right } = box;
    const top = rowTop(view, box.row);
    const width = right - left - (right === view.width ? 0 : gap);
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
    const baseline = rowTop(view, box.row) + Math.round((view.rowHeight + X_HEIGHT * ratio) / 2);
    const label = fitName(frame.name, room, measure);
    context.fillStyle = ink.name;
    context.fillText(label, box.left + padding, baseline);
    if (label !== frame.name) return;

    const offset = Math.round(measure(label) + 1.5 * padding);
    const place = shortPlace(frame);
    if (!fits(place, room - offset, measure)) return;
    context.fillStyle = ink.place;
    context.fillText(place, box.left + padding + offset, baseline);
  }

  /** By frame; 0 until it has been drawn. */
  private tonesOf(frames: readonly Frame[]): Uint16Array {
    const known = this.tones.get(frames);
    const tones = known?.length === frames.length ? known : new Uint16Array(frames.length);
    this.tones.set(frames, tones);
    return tones;
  }

  /** A search changes only numbers here, so that its first frame runs code that is compiled already. */
  private inkChooser({
    graph: { paths },
    matches,
    comparison,
    focusRow,
  }: Picture): (box: Box) => Ink {
    const { palette, inks } = this;
    const { frameIds } = paths.columns;
    const tones = this.tonesOf(paths.frames);
    const categories = Object.keys(palette.fills);
    const matched = matches?.frames ?? new Uint8Array(paths.frames.length);
    const [base, fadedRows] = matches ? [EMPHASES.indexOf('mismatch'), 0] : [0, focusRow];
    return ({ path, row }) => {
      const frame = frameIds[path];
      if (tones[frame] === 0) {
        const { category, name } = paths.frames[frame];
        tones[frame] = FIRST_SHADE + categories.indexOf(category) * SHADES + shadeOf(name);
      }
      const tone = comparison
        ? Math.round((changeOf(comparison, path) + 1) * CHANGE_STEPS)
        : tones[frame];
      const emphasis = base + matched[frame] + Number(row < fadedRows);
      return (
        inks[tone * EMPHASES.length + emphasis] ?? this.mixInk(tone, emphasis, paths.frames[frame])
      );
    };
  }

  private mixInk(tone: number, emphasis: number, { category, name }: Frame): Ink {
    const { palette } = this;
    const fill =
      tone < FIRST_SHADE
        ? changeFill(palette, tone / CHANGE_STEPS - 1)
        : fillOf(palette, category, name);
    const ink = inkOf(palette, fill, EMPHASES[emphasis]);
    this.inks[tone * EMPHASES.length + emphasis] = ink;
    return ink;
  }

  /** Adds up glyphs, as asking the browser about each label that is tried would take most of a frame. */
  private readonly measure = (text: string): number => {
    let width = 0;
    for (let i = 0; i < text.length; i++) {
      const code = text.codePointAt(i) ?? 0;
      if (code > 0xffff) i++;
      let glyph = this.glyphWidths.get(code);
      if (glyph === undefined) {
        glyph = this.context.measureText(String.fromCodePoint(code)).width;
        this.glyphWidths.set(code, glyph);
      }
      width += glyph;
    }
    return width;
  };
}
