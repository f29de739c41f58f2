// A strip for each thread, coloured by state. Only the strips in sight exist, on one canvas.

import type { Palette } from '../draw/palette';
import { paintStrip } from '../draw/strip-painter';
import { activity, momentLabel } from '../layout/activity';
import { abridge, formatTime } from '../model/format';
import { fractionOf, lengthOf, pointAt, type Range, shifted } from '../model/range';
import type { Recording } from '../model/recording';
import { ALL_THREADS, type Lane } from '../model/threads';
import { memo } from '../state/memo';
import { chooseThreads, selectRange, toggleThreads } from '../state/navigation';
import type { Scene } from '../state/scene';
import type { Store } from '../state/store';
import { button, byId, element, onClickOf, rowsInSight, setChildren, withAttributes } from './dom';
import { type Gesture, onDrag } from './drag';
import { chip } from './legend';
import { choiceName, NAME_LIMIT, STATE_PHRASES } from './names';
import { cover, renderRuler } from './ruler';
import type { Point, Tip } from './tooltip';

/** In CSS pixels. */
const ROW_HEIGHT = 18;
const STRIP_HEIGHT = 14;
const HANDLE_REACH = 5;
const TIP_FRAMES = 6;

/** A lone process needs no heading. */
function rowsOf({ lanes, recording }: Scene): Lane[] {
  return recording.processes.length > 1 ? lanes : lanes.slice(1);
}

function label(
  { recording, state }: Scene,
  lane: Lane,
  row: number,
  chosen: Set<number>,
): HTMLElement {
  const name = choiceName(recording, lane.choice, lane.threads);
  const { pid, endNs } = recording.processes[lane.process];
  const note =
    lane.kind === 'process' && pid
      ? `pid ${pid}${endNs !== undefined && !recording.ended ? ' ended' : ''}`
      : '';
  const cpu = lane.cpu ? formatTime(lane.cpu) : '';
  const made = button(
    `lane ${lane.kind}-lane`,
    element('bdi', '', name),
    element('span', 'note', note || cpu),
  );
  const isChosen =
    state.threads !== ALL_THREADS && lane.threads.every((thread) => chosen.has(thread));
  return withAttributes(made, {
    title: cpu ? `${name}: ${cpu} of CPU time` : name,
    'data-row': row,
    'aria-pressed': isChosen,
    tabindex: -1,
  });
}

/** The innermost calls of the sample at a moment. */
function sampleAt(
  { tracks, stacks, frames }: Recording,
  thread: number,
  ns: number,
  palette: Palette,
): HTMLElement[] {
  const track = tracks[thread];
  const sample = track.at(ns);
  if (sample < 0) return [];
  const calls: HTMLElement[] = [];
  for (
    let at = track.stack.cells[sample];
    at && calls.length < TIP_FRAMES;
    at = stacks.parent.cells[at]
  ) {
    calls.push(
      element(
        'li',
        '',
        element('bdi', '', abridge(frames[stacks.frame.cells[at]].name, NAME_LIMIT)),
      ),
    );
  }
  const state = track.state.cells[sample];
  return [
    element('ul', 'calls', ...calls),
    element('p', 'category', chip(palette.states[state]), STATE_PHRASES[state]),
  ];
}

export class Timeline {
  private readonly root = byId('timeline');
  private readonly scroller = byId('lanes');
  private readonly field = byId('timeline-field');
  private readonly canvas = byId<HTMLCanvasElement>('strips');
  /** By choice, for the lanes in sight. They hold until the samples or the look change. */
  private readonly stripsFor = memo((..._inputs: unknown[]) => new Map<string, ImageData>());
  private painted: unknown[] = [];
  private pointer: Point | undefined;

  constructor(
    private readonly store: Store,
    private readonly sceneNow: () => Scene,
  ) {
    onClickOf(this.scroller, '.lane', ({ row }, event) =>
      this.choose(rowsOf(sceneNow())[Number(row)], event),
    );
    onDrag(this.root, store, (down) => this.beginDrag(down));
    this.root.addEventListener('pointermove', (event) => {
      this.pointer = { x: event.clientX, y: event.clientY };
      this.root.dataset.grip = this.gripAt(event) ?? '';
      store.redraw();
    });
    this.root.addEventListener('pointerleave', () => {
      this.pointer = undefined;
      store.redraw();
    });
    this.scroller.addEventListener('scroll', () => store.redraw());
    new ResizeObserver(() => store.redraw()).observe(this.scroller);
    onDrag(byId('timeline-edge'), store, (down) => {
      const height = this.scroller.clientHeight;
      const move = ({ clientY }: PointerEvent): void => {
        this.scroller.style.maxHeight = `${Math.min(innerHeight * 0.6, Math.max(ROW_HEIGHT, height + clientY - down.clientY))}px`;
      };
      return { move, click: () => {} };
    });
  }

  render(scene: Scene, palette: Palette, wanted: boolean): Tip | undefined {
    const { recording, state } = scene;
    const { span } = recording;
    this.root.hidden = !(wanted && span && lengthOf(span) > 0);
    byId('timeline-edge').hidden = this.root.hidden;
    if (this.root.hidden || !span) return undefined;
    const rows = rowsOf(scene);
    const [first, end] = rowsInSight(this.scroller, byId('lane-list'), rows.length, ROW_HEIGHT);
    const width = Math.max(1, Math.floor(this.field.clientWidth * devicePixelRatio));
    const look = [
      recording,
      recording.revision,
      width,
      devicePixelRatio,
      palette,
      state.hiddenStates,
      state.threadFilter,
    ];
    const inputs = [...look, scene.lanes, scene.threads, first, end];
    if (inputs.some((input, i) => input !== this.painted[i])) {
      this.painted = inputs;
      const chosen = new Set(scene.threads);
      setChildren(
        byId('lane-list'),
        rows.slice(first, end).map((lane, i) => label(scene, lane, first + i, chosen)),
      );
      this.paint(scene, rows.slice(first, end), width, palette, this.stripsFor(...look));
      this.canvas.style.top = `${first * ROW_HEIGHT}px`;
      renderRuler(byId('timeline-ruler'), span, recording.zeroNs, width / devicePixelRatio);
    }
    cover(byId('range'), span, scene.range);
    cover(byId('base-range'), span, state.baseRange);
    cover(
      byId('chart-window'),
      span,
      state.view === 'chart' && state.window ? scene.visible : undefined,
    );
    return this.pointer && !state.dragging ? this.tip(scene, this.pointer, palette) : undefined;
  }

  private paint(
    scene: Scene,
    lanes: Lane[],
    width: number,
    palette: Palette,
    strips: Map<string, ImageData>,
  ): void {
    const { recording, state } = scene;
    const { canvas } = this;
    const ratio = devicePixelRatio;
    canvas.width = width;
    canvas.height = Math.max(1, Math.floor(lanes.length * ROW_HEIGHT * ratio));
    canvas.style.width = `${width / ratio}px`;
    const context = canvas.getContext('2d') as CanvasRenderingContext2D;
    const chosen = new Set(scene.threads);
    if (strips.size > 4 * lanes.length) strips.clear();
    lanes.forEach(({ choice, threads }, i) => {
      const height = Math.round(STRIP_HEIGHT * ratio);
      const tracks = threads.map((thread) => recording.tracks[thread]);
      const strip =
        strips.get(choice) ??
        paintStrip(
          activity(tracks, recording.span as Range, width),
          threads.length,
          height,
          palette,
          state.hiddenStates,
        );
      strips.set(choice, strip);
      const top = Math.round((i * ROW_HEIGHT + (ROW_HEIGHT - STRIP_HEIGHT) / 2) * ratio);
      context.putImageData(strip, 0, top);
      if (state.threads === ALL_THREADS || threads.some((thread) => chosen.has(thread))) return;
      context.globalCompositeOperation = 'destination-out';
      context.fillStyle = 'rgb(0 0 0 / 70%)';
      context.fillRect(0, top, width, height);
    });
  }

  private choose(lane: Lane | undefined, event: MouseEvent): void {
    if (!lane) return;
    const scene = this.sceneNow();
    const adds = event.ctrlKey || event.metaKey || event.shiftKey;
    this.store.update(
      adds
        ? toggleThreads(scene, lane.threads)
        : chooseThreads(scene.state.threads === lane.choice ? ALL_THREADS : lane.choice),
    );
  }

  private fractionAt(x: number): number {
    const { left, width } = this.field.getBoundingClientRect();
    return (x - left) / width;
  }

  private laneAt(scene: Scene, y: number): Lane | undefined {
    const below = y - this.scroller.getBoundingClientRect().top;
    return below < 0
      ? undefined
      : rowsOf(scene)[Math.floor((below + this.scroller.scrollTop) / ROW_HEIGHT)];
  }

  /** What a press there would take hold of. A range is moved by its part of the ruler. */
  private gripAt({
    clientX,
    clientY,
  }: PointerEvent): 'start' | 'end' | 'whole' | 'new' | undefined {
    const { range, recording } = this.sceneNow();
    const at = this.fractionAt(clientX);
    const reach = HANDLE_REACH / this.field.clientWidth;
    if (!recording.span || at < -reach || at > 1 + reach) return undefined;
    const [from, to] = range?.map((ns) => fractionOf(recording.span as Range, ns)) ?? [];
    if (Math.abs(at - to) <= reach) return 'end';
    if (Math.abs(at - from) <= reach) return 'start';
    return at > from && at < to && clientY < this.scroller.getBoundingClientRect().top
      ? 'whole'
      : 'new';
  }

  private beginDrag(down: PointerEvent): Gesture | undefined {
    const grip = this.gripAt(down);
    if (!grip) return undefined;
    const span = (): Range => this.sceneNow().recording.span as Range;
    const nsAt = ({ clientX }: PointerEvent): number =>
      pointAt(span(), Math.max(0, Math.min(1, this.fractionAt(clientX))));
    const [pressedNs, held = span()] = [nsAt(down), this.sceneNow().range];
    const fixedNs = grip === 'start' ? held[1] : grip === 'end' ? held[0] : pressedNs;
    return {
      move: (event) => {
        const ns = nsAt(event);
        const range: Range =
          grip === 'whole'
            ? shifted(held, (ns - pressedNs) / lengthOf(held), span())
            : [Math.min(ns, fixedNs), Math.max(ns, fixedNs)];
        if (lengthOf(range) > 0) this.store.update(selectRange(this.sceneNow(), range));
      },
      click: (event) => {
        const scene = this.sceneNow();
        if (scene.range) this.store.update(selectRange(scene, undefined));
        else this.choose(this.laneAt(scene, event.clientY), event);
      },
    };
  }

  private tip(scene: Scene, at: Point, palette: Palette): Tip | undefined {
    const { recording } = scene;
    const [lane, fraction] = [this.laneAt(scene, at.y), this.fractionAt(at.x)];
    if (!lane || !recording.span || fraction < 0 || fraction > 1) return undefined;
    const ns = pointAt(recording.span, fraction);
    const moment = momentLabel(
      ns - recording.zeroNs,
      lengthOf(recording.span) / 500,
      recording.span[1] - recording.zeroNs,
    );
    const content = [
      element('p', 'name', choiceName(recording, lane.choice, lane.threads)),
      element('p', 'place', `at ${moment}`),
    ];
    if (lane.threads.length === 1)
      return { content: [...content, ...sampleAt(recording, lane.threads[0], ns, palette)], at };
    const states = lane.threads.map(
      (thread) => recording.tracks[thread].state.cells[recording.tracks[thread].at(ns)],
    );
    STATE_PHRASES.forEach((phrase, state) => {
      const count = states.filter((each) => each === state).length;
      if (count)
        content.push(element('p', 'category', chip(palette.states[state]), `${phrase}: ${count}`));
    });
    return { content, at };
  }
}
