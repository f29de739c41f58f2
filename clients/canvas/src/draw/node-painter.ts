// Draws the part of a phase's graph that is in sight.

import { type Code, type CodeNode, EDGE_KINDS, type EdgeKind, type Phase } from '../decode/code';
import { BLOCK_HEADING } from '../layout/block-picture';
import { type Camera, inSight, overlaps, type Rectangle } from '../layout/camera';
import type { Point, Size } from '../layout/node-layout';
import type { BlockBox, NodeBox, NodePicture, Wire } from '../layout/node-picture';
import { shortTitle } from '../model/code-graph';
import type { Heat } from '../model/code-heat';
import type { Marks } from '../model/code-links';
import { formatShare } from '../model/format';

export interface NodeScene {
  phase: Phase;
  picture: NodePicture;
  camera: Camera;
  marks: Marks;
  matches: Set<number> | undefined;
  hovered: number | undefined;
  heat: Heat;
}

/** Kinds differ in width and dashes as well as in colour. A colour is one of the theme's. */
export const EDGE_STYLES: Record<EdgeKind, { colour: string; width: number; dashes: number[] }> = {
  control: { colour: '--text', width: 2, dashes: [] },
  effect: { colour: '--keyword', width: 1.5, dashes: [6, 3] },
  value: { colour: '--string', width: 1, dashes: [] },
  context: { colour: '--muted', width: 1, dashes: [8, 3, 1, 3] },
  'frame-state': { colour: '--muted', width: 1, dashes: [1.5, 3] },
  next: { colour: '--text', width: 2, dashes: [] },
  jump: { colour: '--string', width: 1.25, dashes: [] },
  handler: { colour: '--failure', width: 1.25, dashes: [6, 3] },
};

const [TITLE_HEIGHT, LINE_HEIGHT, PADDING] = [24, 16, 8];
const [FONT_SIZE, CHARACTER_WIDTH] = [12, 7.3];
const [MOST_CHARACTERS, MOST_LINES] = [36, 12];
const SHARE_CHARACTERS = 8;
/** Below this scale nobody could read text, nor see an arrow. */
const LEGIBLE = 0.35;
/** A longer wire is drawn faint and solid, and only near its ends, as thousands may pass by. */
const LONG_WIRE = 1500;
/** The quiet wires of more nodes than this would cover the graph. */
const FEW_MARKS = 3;
export const KNOB_RADIUS = 5;

function clipped(text: string): string {
  return text.length > MOST_CHARACTERS ? `${text.slice(0, MOST_CHARACTERS - 1)}…` : text;
}

/** The lines under the title of a basic block. */
function linesOf({ instructions }: Code, node: CodeNode): string[] {
  const [first, end] = node.instructions ?? [0, 0];
  const listed = end - first > MOST_LINES ? MOST_LINES - 1 : end - first;
  const lines = instructions
    .slice(first, first + listed)
    .map(({ text, note }) => clipped(note ? `${text} (${note})` : text));
  return listed < end - first ? [...lines, `and ${end - first - listed} more`] : lines;
}

/** It does not depend on samples, so that fresh ones move nothing. */
export function nodeSize(code: Code, node: CodeNode): Size {
  const lines = linesOf(code, node);
  const title = clipped(shortTitle(node)).length + (lines.length ? SHARE_CHARACTERS : 0);
  return {
    width:
      Math.ceil(Math.max(title, ...lines.map(({ length }) => length)) * CHARACTER_WIDTH) +
      2 * PADDING,
    height: TITLE_HEIGHT + (lines.length ? lines.length * LINE_HEIGHT + 6 : 0),
  };
}

export class NodePainter {
  private readonly theme = new Map<string, string>();

  /** It is good for one theme. */
  constructor(private readonly context: CanvasRenderingContext2D) {}

  clear(): void {
    const { context } = this;
    context.resetTransform();
    context.fillStyle = this.style('--surface');
    context.fillRect(0, 0, context.canvas.width, context.canvas.height);
  }

  paint(scene: NodeScene, canvas: Size): void {
    const { context } = this;
    const { camera, picture, marks, hovered } = scene;
    const scale = camera.scale * devicePixelRatio;
    const sight = inSight(camera, canvas);
    this.clear();
    context.setTransform(scale, 0, 0, scale, -camera.x * scale, -camera.y * scale);
    context.font = `${FONT_SIZE}px ${this.style('--mono')}`;
    context.textBaseline = 'middle';
    for (const block of picture.blocks) if (overlaps(block, sight)) this.paintBlock(block, camera);
    const boxes = [...picture.boxes.values()].filter((box) => overlaps(box, sight));
    const seen = new Set(boxes.map(({ node }) => node));
    const isActive = ({ from, to, isQuiet }: Wire): boolean =>
      from === hovered ||
      to === hovered ||
      ((!isQuiet || marks.nodes.size <= FEW_MARKS) &&
        (marks.nodes.has(from) || marks.nodes.has(to)));
    const wires = picture.wires.filter(({ bounds }) => overlaps(bounds, sight));
    const [short, long] = [false, true].map((isLong) =>
      wires.filter(
        (wire) => !isActive(wire) && !wire.isQuiet && wire.bounds.height > LONG_WIRE === isLong,
      ),
    );
    context.globalAlpha = 0.2;
    if (camera.scale >= LEGIBLE)
      this.paintWires(
        long.filter(({ from, to }) => seen.has(from) || seen.has(to)),
        camera,
        1,
      );
    context.globalAlpha = 0.65;
    this.paintWires(short, camera, 1);
    context.globalAlpha = 1;
    this.paintWires(wires.filter(isActive), camera, 1.4);
    const hottest = scene.heat.totalNs(
      scene.phase.nodes[scene.heat.hottest(scene.phase.nodes)] ?? {},
    );
    for (const box of boxes) this.paintBox(scene, box, hottest);
  }

  private style(name: string): string {
    const value =
      this.theme.get(name) ?? getComputedStyle(this.context.canvas).getPropertyValue(name);
    this.theme.set(name, value);
    return value;
  }

  private paintWires(wires: Wire[], { scale }: Camera, thickness: number): void {
    const { context } = this;
    for (const kind of EDGE_KINDS) {
      const { colour, width, dashes } = EDGE_STYLES[kind];
      context.strokeStyle = this.style(colour);
      context.fillStyle = this.style(colour);
      context.lineWidth = Math.max(width * thickness, 0.5 / scale);
      for (const { points, bounds } of wires.filter((wire) => wire.kind === kind)) {
        context.setLineDash(scale >= LEGIBLE && bounds.height <= LONG_WIRE ? dashes : []);
        context.beginPath();
        context.moveTo(points[0].x, points[0].y);
        for (let i = 1; i < points.length; i += 3) {
          const [a, b, c] = [points[i], points[i + 1], points[i + 2]];
          context.bezierCurveTo(a.x, a.y, b.x, b.y, c.x, c.y);
        }
        context.stroke();
        if (scale < LEGIBLE) continue;
        this.paintArrow(points.slice(-2));
      }
    }
    context.setLineDash([]);
  }

  /** A wire ends level or upright. */
  private paintArrow([before, { x, y }]: Point[]): void {
    const { context } = this;
    const [across, down] = [x - before.x, y - before.y].map(Math.sign);
    context.beginPath();
    context.moveTo(x, y);
    for (const side of [-3.5, 3.5])
      context.lineTo(x - 6 * across + side * down, y - 6 * down + side * across);
    context.fill();
  }

  private paintBlock(box: BlockBox, { scale }: Camera): void {
    const { context } = this;
    const { label, deferred } = box.block;
    this.fill('--chrome', box);
    context.strokeStyle = this.style('--line-strong');
    context.lineWidth = Math.max(1, 1 / scale);
    context.strokeRect(box.x, box.y, box.width, box.height);
    if (scale < LEGIBLE) return;
    context.fillStyle = this.style('--muted');
    const title = clipped(deferred ? `${label} deferred` : label);
    context.fillText(
      title,
      box.x + PADDING,
      box.y + BLOCK_HEADING / 2 + 1,
      box.width - 2 * PADDING,
    );
  }

  private fill(colour: string, { x, y, width, height }: Rectangle): void {
    this.context.fillStyle = this.style(colour);
    this.context.fillRect(x, y, width, height);
  }

  private paintBox(scene: NodeScene, box: NodeBox, hottestNs: number): void {
    const { context } = this;
    const { camera, marks, matches, heat } = scene;
    const node = scene.phase.nodes[box.node];
    const [isMarked, isMatch] = [marks.nodes.has(box.node), matches?.has(box.node)];
    const strength = node.dead || (matches && !isMatch && !isMarked) ? 0.45 : 1;
    const isLegible = camera.scale >= LEGIBLE;
    this.fill('--raised', box);
    const title = { ...box, height: isLegible ? TITLE_HEIGHT : box.height };
    if (isMarked || node.control || node.instructions)
      this.fill(isMarked ? '--picked' : '--sunken', title);
    if (heat.totalNs(node)) {
      context.globalAlpha = 0.08 + (0.6 * heat.totalNs(node)) / hottestNs;
      this.fill('--gauge', title);
    }
    context.globalAlpha = strength;
    if (isLegible) this.paintText(scene, box, node);
    const isStrong = isMarked || isMatch || box.node === scene.hovered;
    const plain = node.control ? '--text' : '--muted';
    context.strokeStyle = this.style(isMarked ? '--type' : isMatch ? '--accent' : plain);
    context.lineWidth = isStrong
      ? Math.max(2.5, 2 / camera.scale)
      : Math.max(1, 0.5 / camera.scale);
    context.beginPath();
    context.roundRect(
      box.x,
      box.y,
      box.width,
      box.height,
      node.control || node.instructions ? 2 : 9,
    );
    context.stroke();
    context.globalAlpha = 1;
    if (!isLegible) return;
    if (box.hides.inputs) this.paintKnob(box.x, box.y);
    if (box.hides.uses) this.paintKnob(box.x, box.y + box.height);
  }

  /** A plus on the left corner, for neighbours that are not on show. */
  private paintKnob(x: number, y: number): void {
    const { context } = this;
    context.fillStyle = this.style('--muted');
    context.beginPath();
    context.arc(x, y, KNOB_RADIUS, 0, 2 * Math.PI);
    context.fill();
    this.fill('--surface', { x: x - 3, y: y - 0.6, width: 6, height: 1.2 });
    this.fill('--surface', { x: x - 0.6, y: y - 3, width: 1.2, height: 6 });
  }

  private paintText({ heat, marks }: NodeScene, box: NodeBox, node: CodeNode): void {
    const { context } = this;
    const write = (text: string, x: number, y: number): void => {
      context.fillStyle = this.style('--text');
      context.fillText(text, x, y + 1, box.width - 2 * PADDING);
    };
    const middle = box.y + TITLE_HEIGHT / 2;
    write(clipped(shortTitle(node)), box.x + PADDING, middle);
    if (!node.instructions) return;
    const share = heat.totalNs(node) ? formatShare(heat.totalNs(node), heat.wholeNs) : '';
    write(share, box.x + box.width - PADDING - share.length * CHARACTER_WIDTH, middle);
    const [first, end] = node.instructions;
    linesOf(heat.code, node).forEach((text, i, { length }) => {
      const row = { ...box, y: box.y + TITLE_HEIGHT + 3 + i * LINE_HEIGHT, height: LINE_HEIGHT };
      const covered = heat.code.instructions.slice(
        first + i,
        i === length - 1 ? end : first + i + 1,
      );
      if (covered.some((_, k) => marks.instructions.has(first + i + k))) this.fill('--picked', row);
      const ns = covered.reduce((sum, each) => sum + heat.totalNs(each), 0);
      if (ns) this.fill('--heat', { ...row, width: (box.width * ns) / heat.wholeNs });
      write(text, box.x + PADDING, row.y + LINE_HEIGHT / 2);
    });
  }
}
