// The flame graphs and the chart. The canvas is only as tall as the window. It sticks to the edge of
// an element that is as tall as the graph, so the browser scrolls natively and no depth can exceed
// its largest canvas.

import { host } from '../decode/host';
import { GraphPainter, type Picture } from '../draw/graph-painter';
import type { Palette } from '../draw/palette';
import {
  type Box,
  boxAt,
  boxOfSpot,
  type Direction,
  deviceRowHeight,
  type Graph,
  neighbour,
  rowTop,
  type Spot,
  type Viewport,
} from '../layout/viewport';
import { memo } from '../state/memo';
import { panBy, select, zoomBy, zoomTo } from '../state/navigation';
import type { Scene } from '../state/scene';
import type { State, Store } from '../state/store';
import { byId, setText } from './dom';
import { onDrag } from './drag';
import { processName, selectionName, threadName } from './names';
import { renderRuler } from './ruler';
import type { View } from './shell';
import { describeSpot, type Point, type Tip } from './tooltip';

const ZOOM_PER_PIXEL = 0.004;

function rootLabel(scene: Scene, thread: number | undefined): string {
  if (thread === undefined) return selectionName(scene);
  const { threads, processes } = scene.recording;
  const name = threadName(threads[thread]);
  return processes.length > 1
    ? `${name} in ${processName(processes[threads[thread].process])}`
    : name;
}

export class GraphView implements View {
  readonly root = byId('graph');
  readonly followsPointer = true;
  private readonly scroller = byId('flame');
  private readonly canvas = byId<HTMLCanvasElement>('flame-canvas');
  private readonly context = this.canvas.getContext('2d', {
    alpha: false,
  }) as CanvasRenderingContext2D;
  private readonly painterFor = memo(
    (palette: Palette, ratio: number, _contextLosses: number) =>
      new GraphPainter(this.context, palette, ratio),
  );
  private contextLosses = 0;
  private painted: unknown[] = [];
  private pointer: Point | undefined;
  private revealed: Spot | undefined;
  private shown: { graph: Graph; view: Viewport } | undefined;

  constructor(
    private readonly store: Store,
    private readonly sceneNow: () => Scene,
  ) {
    const track = (event?: MouseEvent): void => {
      this.pointer = event && { x: event.clientX, y: event.clientY };
      store.redraw();
    };
    this.canvas.addEventListener('pointermove', track);
    this.canvas.addEventListener('pointerleave', () => track());
    this.canvas.addEventListener('wheel', (event) => this.onWheel(event), { passive: false });
    this.canvas.addEventListener('dblclick', () => {
      const { selected } = store.state;
      const isKept = sceneNow().keptCode.some(({ frame }) => frame === selected);
      if (selected) store.update({ view: isKept ? 'code' : 'source' });
    });
    this.canvas.addEventListener('contextrestored', () => {
      this.contextLosses++;
      store.redraw();
    });
    this.listenForDrags();
    this.scroller.addEventListener('scroll', () => store.redraw());
    new ResizeObserver(() => store.redraw()).observe(this.scroller);
  }

  render(scene: Scene, palette: Palette): Tip | undefined {
    const { graph, state, recording } = scene;
    const isChart = state.view === 'chart';
    byId('chart-ruler').hidden = !isChart;
    const view = this.fit(scene);
    this.shown = { graph, view };
    const focusRow = graph.paths.depth(scene.focus);
    const { matches, comparison } = scene;
    this.paint(palette, {
      graph,
      view,
      focusRow,
      matches,
      comparison,
      rootLabel: (box) => rootLabel(scene, box.thread),
    });
    if (isChart)
      renderRuler(
        byId('chart-ruler'),
        view.visible,
        recording.zeroNs,
        view.width / devicePixelRatio,
      );

    const describe = (spot: Spot): HTMLElement[] =>
      describeSpot(scene, spot, rootLabel(scene, spot.thread), palette);
    const marked = state.cursor && boxOfSpot(graph, view, state.cursor);
    const hovered = this.pointer && !state.dragging ? this.boxUnder(this.pointer) : undefined;
    this.ring(byId('flame-cursor'), marked, view);
    this.ring(byId('flame-highlight'), hovered, view);
    this.canvas.classList.toggle('pointing', hovered !== undefined);
    if (hovered && this.pointer)
      return { content: describe(graph.spotOf(hovered, view)), at: this.pointer };
    return marked && state.cursor && this.tipBeside(marked, view, describe(state.cursor));
  }

  hide(): void {
    this.pointer = undefined;
    this.shown = undefined;
  }

  /** The first press marks the first box. */
  moveCursor(arrow: 'left' | 'right' | 'up' | 'down'): Partial<State> {
    if (!this.shown) return {};
    const { graph, view } = this.shown;
    const scene = this.sceneNow();
    const from = scene.state.cursor && boxOfSpot(graph, view, scene.state.cursor);
    const isVertical = arrow === 'up' || arrow === 'down';
    const direction: Direction = isVertical
      ? (arrow === 'up') === view.flipped
        ? 'callee'
        : 'caller'
      : arrow;
    const [box] = from
      ? [neighbour(graph, view, from, direction)]
      : graph.rowBoxes(view, graph.paths.depth(scene.focus));
    if (!box) return {};
    const cursor = graph.spotOf(box, view);
    return { cursor, ...select(scene, cursor) };
  }

  /** Zooming by key keeps the marked box in place, or else the middle. */
  zoomByKey(factor: number): void {
    const scene = this.sceneNow();
    const { cursor } = scene.state;
    const box = cursor && this.shown && boxOfSpot(this.shown.graph, this.shown.view, cursor);
    this.store.update(
      zoomBy(scene, factor, box ? (box.left + box.right) / 2 / this.canvas.width : 0.5),
    );
  }

  /** The function under the pointer, for a key that opens it elsewhere. */
  pointedAt(): Partial<State> {
    const box = this.pointer && this.boxUnder(this.pointer);
    return box ? select(this.sceneNow(), box) : {};
  }

  /** Does nothing if the canvas shows this picture already, as when only the pointer has moved. */
  private paint(palette: Palette, picture: Picture): void {
    const painter = this.painterFor(palette, devicePixelRatio, this.contextLosses);
    const inputs = [painter, picture.graph, picture.matches, JSON.stringify(picture.view)];
    if (inputs.every((input, i) => input === this.painted[i])) return;
    this.painted = inputs;
    painter.paint(picture);
  }

  /** Sizes the canvas to a whole number of device pixels, so that it is never resampled. */
  private fit({ graph, visible, state }: Scene): Viewport {
    const { canvas, scroller } = this;
    const extent = byId('flame-extent');
    const ratio = devicePixelRatio;
    const rowHeight = deviceRowHeight(ratio);
    const flipped = state.flipped && state.view !== 'chart';
    scroller.classList.toggle('flipped', flipped);
    extent.style.height = `${(graph.rows * rowHeight) / ratio}px`;
    const width = Math.max(1, Math.floor(extent.getBoundingClientRect().width * ratio));
    const room = Math.floor(scroller.getBoundingClientRect().height * ratio);
    const height = Math.max(1, Math.min(room, graph.rows * rowHeight));
    if (canvas.width !== width) canvas.width = width;
    if (canvas.height !== height) canvas.height = height;
    canvas.style.width = `${width / ratio}px`;
    canvas.style.height = `${height / ratio}px`;

    // A flipped scroller counts from its bottom, downwards from 0.
    let scroll = Math.round(Math.abs(scroller.scrollTop) * ratio);
    const row =
      state.cursor !== this.revealed && state.cursor ? graph.placeOf(state.cursor)?.row : undefined;
    this.revealed = state.cursor;
    if (row !== undefined) {
      this.pointer = undefined;
      scroll = Math.max((row + 2) * rowHeight - height, Math.min(scroll, (row - 1) * rowHeight), 0);
      scroller.scrollTop = ((flipped ? -1 : 1) * scroll) / ratio;
    }
    scroll = Math.max(0, Math.min(scroll, graph.rows * rowHeight - height));
    return { visible, width, height, rowHeight, scroll, flipped };
  }

  /** A ring is an element, so that moving the pointer repaints nothing. */
  private ring(ring: HTMLElement, box: Box | undefined, view: Viewport): void {
    ring.hidden = !box;
    if (!box) return;
    const length = (devicePixels: number): string => `${devicePixels / devicePixelRatio}px`;
    Object.assign(ring.style, {
      left: length(box.left),
      top: length(rowTop(view, box.row)),
      width: length(box.right - box.left),
      height: length(view.rowHeight),
    });
  }

  private tipBeside(box: Box, view: Viewport, content: HTMLElement[]): Tip | undefined {
    const top = rowTop(view, box.row);
    if (top < 0 || top >= view.height) return undefined;
    const parts = content.flatMap((each) =>
      each.matches('dl') ? [...each.querySelectorAll('dt, b, span')] : each,
    );
    setText(byId('announcer'), parts.map((each) => each.textContent).join(' '));
    const origin = this.canvas.getBoundingClientRect();
    const [x, y] = [box.left, top + view.rowHeight / 2].map((length) => length / devicePixelRatio);
    return { content, at: { x: origin.left + x, y: origin.top + y } };
  }

  private boxUnder({ x, y }: Point): Box | undefined {
    if (!this.shown) return undefined;
    const { left, top } = this.canvas.getBoundingClientRect();
    return boxAt(
      this.shown.graph,
      this.shown.view,
      (x - left) * devicePixelRatio,
      (y - top) * devicePixelRatio,
    );
  }

  /** A pinch arrives as a wheel with Ctrl. A plain wheel is left to scroll the rows. */
  private onWheel(event: WheelEvent): void {
    const { left, width } = this.canvas.getBoundingClientRect();
    const [across, down] = [event.deltaX, event.deltaY].map((delta) =>
      event.deltaMode ? delta * 20 : delta,
    );
    if (event.ctrlKey || event.metaKey) {
      this.store.update(
        zoomBy(this.sceneNow(), Math.exp(down * ZOOM_PER_PIXEL), (event.clientX - left) / width),
      );
    } else if (event.shiftKey || Math.abs(across) > Math.abs(down)) {
      this.store.update(panBy(this.sceneNow(), (across || down) / width));
    } else {
      return;
    }
    // A tooltip for each box that slides by would only flicker.
    this.pointer = undefined;
    event.preventDefault();
  }

  private listenForDrags(): void {
    onDrag(this.canvas, this.store, (down) => {
      let last = down;
      return {
        move: (event) => {
          this.store.update(
            panBy(this.sceneNow(), (last.clientX - event.clientX) / this.canvas.clientWidth),
          );
          this.scroller.scrollTop += last.clientY - event.clientY;
          last = event;
        },
        click: (event) => {
          const box = this.boxUnder({ x: event.clientX, y: event.clientY });
          if (!box || !this.shown) return;
          const spot = this.shown.graph.spotOf(box, this.shown.view);
          const scene = this.sceneNow();
          const { selected = 0, line } = select(scene, spot);
          const frame = scene.recording.frames[selected];
          if (frame?.file) host?.reveal(frame.file, line || frame.line);
          this.store.update({ ...zoomTo(scene, spot), cursor: undefined });
        },
      };
    });
  }
}
