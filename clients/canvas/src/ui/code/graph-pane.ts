// A phase as a graph on a canvas: where it looks, and what the pointer and the keys do there.

import { KNOB_RADIUS, NodePainter } from '../../draw/node-painter';
import type { Palette } from '../../draw/palette';
import {
  type Camera,
  centredOn,
  fitted,
  inSight,
  middleOf,
  overlaps,
  READABLE_SCALE,
  SMALL_PRINT_SCALE,
  showing,
  zoomedTo,
} from '../../layout/camera';
import type { Point, Size } from '../../layout/node-layout';
import { boxBeside, type NodeBox, type NodePicture } from '../../layout/node-picture';
import { nodeTitle, type PhaseGraph } from '../../model/code-graph';
import { parsePick } from '../../model/code-links';
import { abridge } from '../../model/format';
import { NodeChoice, opensWhole } from '../../model/node-choice';
import { memo } from '../../state/memo';
import type { Store } from '../../state/store';
import { byId, element, setText } from '../dom';
import { onDrag } from '../drag';
import type { Tip } from '../tooltip';
import { GraphLayouts } from './graph-layouts';
import { describeHeat } from './rows';
import { pickNodes, type Shown } from './shown';

const ZOOM_PER_PIXEL = 0.004;
const LARGEST_SCALE = 3;
const PAN_STEP = 120;
const ARROWS: Record<string, Point> = {
  ArrowUp: { x: 0, y: -1 },
  ArrowDown: { x: 0, y: 1 },
  ArrowLeft: { x: -1, y: 0 },
  ArrowRight: { x: 1, y: 0 },
};

export function showsAllNodes({ state, graph }: Shown): boolean {
  return graph.phase.nodes.some(({ control }) => control)
    ? (state.allNodes ?? opensWhole(graph))
    : true;
}

function describeNode({ graph, code, heat }: Shown, index: number): HTMLElement[] {
  const node = graph.phase.nodes[index];
  const place = code.places[node.place ?? -1];
  const where = place ? `${code.sources[place.source].function}, line ${place.line}` : '';
  return [
    element('p', 'name', abridge(nodeTitle(node), 300)),
    element('p', 'place detail', abridge(node.detail ?? '', 1000)),
    element('p', '', describeHeat(heat, node)),
    element(
      'p',
      'note',
      [abridge(where, 300), node.dead ? 'dead' : ''].filter(Boolean).join(' · '),
    ),
  ];
}

export class GraphPane {
  readonly layouts: GraphLayouts;
  private readonly canvas = byId<HTMLCanvasElement>('nodes');
  private readonly painterFor = memo(
    (_palette: Palette, _contextLosses: number) =>
      new NodePainter(this.canvas.getContext('2d', { alpha: false }) as CanvasRenderingContext2D),
  );
  private readonly choiceOf = memo((graph: PhaseGraph, all: boolean) => new NodeChoice(graph, all));
  private readonly revealMarked = memo((choice: NodeChoice, nodes: Set<number>) =>
    choice.reveal(nodes),
  );
  private contextLosses = 0;
  private shown: Shown | undefined;
  private picture: NodePicture | undefined;
  private camera: Camera = { x: 0, y: 0, scale: 1 };
  /** The phase and the pick for which the camera was last aimed. */
  private aimed = { phase: '', pick: '' };
  private pointer: Point | undefined;
  private painted: unknown[] = [];

  constructor(private readonly store: Store) {
    const { canvas } = this;
    this.layouts = new GraphLayouts(store);
    const track = (event?: MouseEvent): void => {
      this.pointer = event && { x: event.clientX, y: event.clientY };
      store.redraw();
    };
    canvas.addEventListener('pointermove', track);
    canvas.addEventListener('pointerleave', () => track());
    canvas.addEventListener('wheel', (event) => this.onWheel(event), { passive: false });
    canvas.addEventListener('keydown', (event) => this.onArrow(event));
    canvas.addEventListener('dblclick', ({ shiftKey }) =>
      this.toggle(shiftKey ? 'uses' : 'inputs'),
    );
    canvas.addEventListener('contextrestored', () => {
      this.contextLosses++;
      store.redraw();
    });
    onDrag(canvas, store, (down) => {
      let last = down;
      return {
        move: (event) => {
          this.pan(last.clientX - event.clientX, last.clientY - event.clientY);
          last = event;
        },
        click: (event) => this.click(event),
      };
    });
    new ResizeObserver(() => store.redraw()).observe(canvas);
  }

  /** How many nodes are to be on show. */
  get count(): number {
    return this.choice?.nodes.length ?? 0;
  }

  render(shown: Shown, palette: Palette): Tip | undefined {
    this.shown = shown;
    const { canvas, size } = this;
    const { code, graph, marks, matches, heat, state } = shown;
    const choice = this.choice as NodeChoice;
    this.revealMarked(choice, marks.nodes);
    if (size.width === 0) return undefined;
    const picture = this.layouts.pictureOf(code, graph, choice.nodes);
    if (picture) this.aim(shown, picture);
    this.picture = picture;
    const hovered = this.pointer && !state.dragging ? this.boxAt(this.pointer)?.node : undefined;
    canvas.classList.toggle('pointing', hovered !== undefined);
    canvas.ariaBusy = String(this.layouts.isBusy);

    const [width, height] = [size.width, size.height].map((side) =>
      Math.round(side * devicePixelRatio),
    );
    const painter = this.painterFor(palette, this.contextLosses);
    const { camera } = this;
    const inputs = [painter, picture, camera, marks, matches, hovered, heat, width, height];
    if (inputs.some((input, i) => input !== this.painted[i])) {
      this.painted = inputs;
      if (canvas.width !== width || canvas.height !== height)
        Object.assign(canvas, { width, height });
      if (picture)
        painter.paint({ phase: graph.phase, picture, camera, marks, matches, hovered, heat }, size);
      else painter.clear();
    }
    return hovered === undefined || !this.pointer
      ? undefined
      : { content: describeNode(shown, hovered), at: this.pointer };
  }

  hide(): void {
    this.pointer = undefined;
    this.layouts.drop();
  }

  toggle(side: 'inputs' | 'uses'): void {
    if (this.shown) this.choice?.toggle(this.shown.marks.nodes, side);
    this.store.redraw();
  }

  hideMarked(): void {
    if (this.shown) this.choice?.hide(this.shown.marks.nodes);
    this.store.update({ pick: '' });
  }

  fit(): void {
    if (this.picture) this.look(fitted(this.picture.bounds, this.size));
  }

  /** `anchor` is on the canvas. */
  zoom(factor: number, anchor = middleOf({ x: 0, y: 0, ...this.size })): void {
    if (!this.picture) return;
    const least = fitted(this.picture.bounds, this.size).scale / 2;
    const scale = Math.min(LARGEST_SCALE, Math.max(least, this.camera.scale * factor));
    this.look(zoomedTo(this.camera, scale, anchor));
  }

  private get choice(): NodeChoice | undefined {
    return this.shown && this.choiceOf(this.shown.graph, showsAllNodes(this.shown));
  }

  private get size(): Size {
    return { width: this.canvas.clientWidth, height: this.canvas.clientHeight };
  }

  private look(camera: Camera): void {
    this.camera = camera;
    this.store.redraw();
  }

  private pan(across: number, down: number): void {
    const { x, y, scale } = this.camera;
    this.look({ x: x + across / scale, y: y + down / scale, scale });
  }

  /** A new layout leaves a node where it was on the screen, and a new pick comes into sight. */
  private aim(
    { identity, phaseIndex, state, marks, graph, heat }: Shown,
    picture: NodePicture,
  ): void {
    const { size, aimed } = this;
    const phase = `${identity} ${phaseIndex}`;
    const boxesOf = (nodes: number[]): NodeBox[] =>
      nodes.flatMap((node) => picture.boxes.get(node) ?? []);
    if (phase !== aimed.phase) {
      this.aimed = { phase, pick: '' };
      const whole = fitted(picture.bounds, size);
      const [hottest] = boxesOf([heat.hottest(graph.phase.nodes)]);
      const [top] = [...picture.boxes.values()].sort((a, b) => a.y - b.y);
      const start = {
        x: middleOf(top ?? picture.bounds).x,
        y: picture.bounds.y + (size.height / 2 - 48) / READABLE_SCALE,
      };
      this.camera =
        whole.scale > SMALL_PRINT_SCALE
          ? whole
          : centredOn(hottest ? middleOf(hottest) : start, READABLE_SCALE, size);
    } else if (this.picture && picture !== this.picture)
      this.holdStill(this.picture, picture, marks.nodes);
    if (state.pick === this.aimed.pick || this.layouts.isBusy) return;
    this.aimed.pick = state.pick;
    // The graph must not move under a pointer that is picking its nodes.
    const picked = parsePick(state.pick);
    const isOwnPick = picked?.kind === 'node' && picked.items[0] === phaseIndex;
    this.camera = showing(
      this.camera,
      boxesOf([...marks.nodes]),
      size,
      isOwnPick ? 'some' : 'every',
    );
  }

  private holdStill(before: NodePicture, after: NodePicture, marked: Set<number>): void {
    const sight = inSight(this.camera, this.size);
    const kept = [...before.boxes.values()].filter(
      (box) => overlaps(box, sight) && after.boxes.has(box.node),
    );
    const was = kept.find(({ node }) => marked.has(node)) ?? kept[0];
    const now = was && after.boxes.get(was.node);
    const { x, y, scale } = this.camera;
    this.camera = now
      ? { x: x + now.x - was.x, y: y + now.y - was.y, scale }
      : fitted(after.bounds, this.size);
  }

  private inGraph({ x, y }: Point): Point {
    const { left, top } = this.canvas.getBoundingClientRect();
    const { camera } = this;
    return { x: camera.x + (x - left) / camera.scale, y: camera.y + (y - top) / camera.scale };
  }

  private boxAt(pointer: Point): NodeBox | undefined {
    const { x, y } = this.inGraph(pointer);
    const near = {
      x: x - KNOB_RADIUS,
      y: y - KNOB_RADIUS,
      width: 2 * KNOB_RADIUS,
      height: 2 * KNOB_RADIUS,
    };
    return [...(this.picture?.boxes.values() ?? [])].find((box) => overlaps(box, near));
  }

  private click({ clientX, clientY, ctrlKey, metaKey, shiftKey }: PointerEvent): void {
    const pointer = { x: clientX, y: clientY };
    const box = this.boxAt(pointer);
    if (!this.shown) return;
    this.store.update(pickNodes(this.shown, box ? [box.node] : [], ctrlKey || metaKey));
    if (!box || shiftKey) return;
    const { x, y } = this.inGraph(pointer);
    for (const [side, knobY] of [
      ['inputs', box.y],
      ['uses', box.y + box.height],
    ] as const) {
      if (box.hides[side] && Math.hypot(x - box.x, y - knobY) <= 1.5 * KNOB_RADIUS)
        this.choice?.toggle(new Set([box.node]), side);
    }
  }

  /** A pinch arrives as a wheel with Ctrl. */
  private onWheel(event: WheelEvent): void {
    event.preventDefault();
    const [across, down] = [event.deltaX, event.deltaY].map((delta) =>
      event.deltaMode ? delta * 20 : delta,
    );
    if (event.ctrlKey || event.metaKey)
      this.zoom(Math.exp(-down * ZOOM_PER_PIXEL), { x: event.offsetX, y: event.offsetY });
    else if (event.shiftKey) this.pan(across || down, 0);
    else this.pan(across, down);
    this.pointer = undefined;
  }

  /** Up and down go to the nearest input and use. The first press marks a node in sight. */
  private onArrow(event: KeyboardEvent): void {
    const arrow = ARROWS[event.key];
    const { shown, picture } = this;
    if (!arrow || !shown || !picture || event.altKey) return;
    event.preventDefault();
    if (event.shiftKey) {
      this.pan(arrow.x * PAN_STEP, arrow.y * PAN_STEP);
      return;
    }
    const { graph, marks } = shown;
    const from = picture.boxes.get([...marks.nodes][0]);
    const sight = inSight(this.camera, this.size);
    const next = !from
      ? [...picture.boxes.values()]
          .filter((box) => overlaps(box, sight))
          .sort((a, b) => a.y - b.y)[0]?.node
      : arrow.x
        ? boxBeside(picture, from, arrow.x)?.node
        : this.linked(picture, from, arrow.y);
    if (next === undefined) return;
    this.store.update(pickNodes(shown, [next]));
    setText(byId('announcer'), abridge(nodeTitle(graph.phase.nodes[next]), 300));
  }

  private linked({ boxes }: NodePicture, from: NodeBox, direction: number): number | undefined {
    return this.shown?.graph
      .neighbours(from.node, direction < 0 ? 'inputs' : 'uses')
      .flatMap((node) => boxes.get(node) ?? [])
      .sort((a, b) => Math.abs(a.y - from.y) - Math.abs(b.y - from.y))[0]?.node;
  }
}
