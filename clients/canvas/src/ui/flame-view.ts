// The canvas is only as tall as the window. It sticks to the top of an element that is as tall as
// the graph, so the browser scrolls natively and no depth can exceed its largest canvas.

import { FlamePainter } from '../draw/flame-painter';
import type { Palette } from '../draw/palette';
import { type Box, boxAt, deviceRowHeight, type Viewport } from '../layout/viewport';
import { memo } from '../state/memo';
import type { Scene } from '../state/scene';
import type { Store } from '../state/store';
import { byId } from './dom';
import { threadName } from './names';
import type { View } from './shell';
import { describePath, hideTooltip, type Point, showTooltip } from './tooltip';

export class FlameView implements View {
  private readonly scroller = byId('flame');
  private readonly extent = byId('flame-extent');
  private readonly highlight = byId('flame-highlight');
  private readonly canvas = byId<HTMLCanvasElement>('flame-canvas');
  private readonly context = this.canvas.getContext('2d', { alpha: false });
  private readonly painterFor = memo(
    (palette: Palette, ratio: number, _contextLosses: number) =>
      new FlamePainter(this.context as CanvasRenderingContext2D, palette, ratio),
  );
  private contextLosses = 0;
  private pointer: Point | undefined;
  private shown: { scene: Scene; view: Viewport } | undefined;

  constructor(private readonly store: Store) {
    const track = (event: MouseEvent | undefined): void => {
      this.pointer = event && { x: event.clientX, y: event.clientY };
      store.update();
    };
    this.canvas.addEventListener('mousemove', track);
    this.canvas.addEventListener('mouseleave', () => track(undefined));
    this.canvas.addEventListener('click', (event) => {
      const box = this.boxUnder({ x: event.clientX, y: event.clientY });
      if (box) store.update({ zoom: box.path });
    });
    this.canvas.addEventListener('contextrestored', () => {
      this.contextLosses++;
      store.update();
    });
    this.scroller.addEventListener('scroll', () => store.update());
    new ResizeObserver(() => store.update()).observe(this.scroller);
    this.watchPixelRatio();
  }

  render(scene: Scene, palette: Palette): void {
    this.scroller.hidden = false;
    const view = this.fit(scene);
    this.shown = { scene, view };
    const hovered = this.pointer && this.boxUnder(this.pointer);
    const rootLabel = threadName(this.store.recording, this.store.state.threads);
    const painter = this.painterFor(palette, devicePixelRatio, this.contextLosses);
    painter.paint({ scene, view, rootLabel });
    this.highlight.hidden = !hovered;
    this.canvas.classList.toggle('pointing', hovered !== undefined);
    if (hovered && this.pointer) {
      this.placeHighlight(hovered, view);
      showTooltip(describePath(scene, hovered.path, rootLabel, palette), this.pointer);
    } else {
      hideTooltip();
    }
  }

  hide(): void {
    this.scroller.hidden = true;
    this.pointer = undefined;
    hideTooltip();
  }

  /** Sizes the canvas to a whole number of device pixels, so that it is never resampled. */
  private fit({ rows, focus }: Scene): Viewport {
    const { canvas, scroller, extent } = this;
    const ratio = devicePixelRatio;
    const rowHeight = deviceRowHeight(ratio);
    extent.style.height = `${(rows * rowHeight) / ratio}px`;
    const width = Math.max(1, Math.floor(extent.getBoundingClientRect().width * ratio));
    const room = Math.floor(scroller.getBoundingClientRect().height * ratio);
    const height = Math.max(1, Math.min(room, rows * rowHeight));
    if (canvas.width !== width) canvas.width = width;
    if (canvas.height !== height) canvas.height = height;
    canvas.style.width = `${width / ratio}px`;
    canvas.style.height = `${height / ratio}px`;
    const scrollTop = Math.min(Math.round(scroller.scrollTop * ratio), rows * rowHeight - height);
    return { focus, width, height, rowHeight, scrollTop: Math.max(0, scrollTop) };
  }

  /** The highlight is an element, so that moving the pointer repaints nothing. */
  private placeHighlight({ left, right, top }: Box, view: Viewport): void {
    const length = (devicePixels: number): string => `${devicePixels / devicePixelRatio}px`;
    Object.assign(this.highlight.style, {
      left: length(left),
      top: length(top + view.scrollTop),
      width: length(right - left),
      height: length(view.rowHeight),
    });
  }

  private boxUnder({ x, y }: Point): Box | undefined {
    if (!this.shown) return undefined;
    const { scene, view } = this.shown;
    const { left, top } = this.canvas.getBoundingClientRect();
    return boxAt(scene.layout, view, (x - left) * devicePixelRatio, (y - top) * devicePixelRatio);
  }

  /** A move to another screen changes the ratio without changing any size. */
  private watchPixelRatio(): void {
    const changed = (): void => {
      this.store.update();
      this.watchPixelRatio();
    };
    const query = matchMedia(`(resolution: ${devicePixelRatio}dppx)`);
    query.addEventListener('change', changed, { once: true });
  }
}
