import type { Palette } from '../draw/palette';
import type { Spot } from '../layout/viewport';
import type { Comparison } from '../model/compare';
import {
  abridge,
  formatCount,
  formatPlural,
  formatShare,
  formatTime,
  formatWeight,
  signed,
} from '../model/format';
import { type Frame, isWaitingFrame } from '../model/frames';
import { MOST_CALLERS } from '../model/invert';
import { ROOT } from '../model/paths';
import { lengthOf } from '../model/range';
import type { Scene } from '../state/scene';
import { byId, definition, element, setChildren } from './dom';
import { swatch } from './legend';
import { categoryName, placeName, rangeName } from './names';
import { signatureElement } from './signature';

export interface Point {
  x: number;
  y: number;
}

const TEXT_LIMIT = 300;
const SIGNATURE_LIMIT = 400;
const MOST_SIGNATURES = 3;
const POINTER_CLEARANCE = 14;
const WINDOW_MARGIN = 8;

function figure(term: string, value: string, share = ''): HTMLElement {
  return definition(term, element('b', '', value), element('span', 'share', share));
}

function flameFigures(scene: Scene, path: number): HTMLElement[] {
  const { drawnTree, focus, recording, state } = scene;
  const { paths, totalNs, selfNs, calls } = drawnTree;
  const time = (term: string, ns: number): HTMLElement =>
    figure(term, formatWeight(recording, ns), formatShare(ns, totalNs[ROOT]));
  const isInverted = state.view === 'inverted' && path !== ROOT;
  const list = [
    time(
      isInverted ? (paths.depth(path) === 1 ? 'Self' : 'By this caller') : 'Total',
      totalNs[path],
    ),
  ];
  if (state.view !== 'inverted' && !isWaitingFrame(paths.frame(path)))
    list.push(time('Self', selfNs[path]));
  if (isInverted && paths.depth(path) === MOST_CALLERS)
    list.push(definition('Further callers', 'not followed'));
  if (calls[path]) list.push(figure('Calls', formatCount(calls[path])));
  if (focus !== ROOT && paths.depth(path) > paths.depth(focus)) {
    list.push(figure('Of the zoom', '', formatShare(totalNs[path], totalNs[focus])));
  }
  return list;
}

/** How much a weight has grown: in time, or in percentage points of the whole. */
export function formatChange(
  { absolute, recording }: Scene,
  { after }: Comparison,
  changeNs: number,
): string {
  if (absolute) return signed(changeNs, (ns) => formatWeight(recording, ns));
  const points = Math.round((1000 * changeNs) / (after.totalNs[ROOT] || 1)) / 10;
  return signed(points, (size) => `${size.toFixed(1)} points`);
}

function changeFigures(scene: Scene, comparison: Comparison, path: number): HTMLElement[] {
  const { before, after, scale } = comparison;
  const [wasNs, isNs] = [before.totalNs[path] * scale, after.totalNs[path]];
  const growth = !wasNs
    ? 'new'
    : !isNs
      ? 'gone'
      : signed(
          Math.max(-99, Math.round((100 * (isNs - wasNs)) / wasNs)),
          (size) => `${formatCount(size)}%`,
        );
  return [
    ...Object.entries({ Before: before, After: after }).map(([term, { totalNs }], side) =>
      figure(
        term,
        formatWeight(scene.sides[side], totalNs[path]),
        formatShare(totalNs[path], totalNs[ROOT]),
      ),
    ),
    figure('Change', formatChange(scene, comparison, isNs - wasNs), growth),
  ];
}

function chartFigures(scene: Scene, spot: Spot): HTMLElement[] {
  const { recording, graph, tree } = scene;
  const range = graph.placeOf(spot)?.range ?? graph.bounds;
  const allNs = tree.totalNs[spot.path] ?? 0;
  const when = definition('When', rangeName(recording, range));
  if (spot.path === ROOT) return [when];
  return [
    figure('This stretch', formatTime(lengthOf(range))),
    figure('All on this path', formatTime(allNs), formatShare(allNs, tree.totalNs[ROOT])),
    when,
  ];
}

function figures(scene: Scene, spot: Spot): HTMLElement[] {
  if (scene.state.view === 'chart') return chartFigures(scene, spot);
  const { comparison } = scene;
  return comparison ? changeFigures(scene, comparison, spot.path) : flameFigures(scene, spot.path);
}

function breakAtSlashes(path: string): (Node | string)[] {
  return path.split(/(?<=\/)/).flatMap((part) => [part, element('wbr', '')]);
}

function signatures({ recording }: Scene, frame: Frame): HTMLElement[] {
  const functions = [...(recording.types.byFrame.get(frame.id) ?? [])];
  const name = frame.name.split('.').at(-1) ?? '';
  return functions.slice(0, MOST_SIGNATURES).map((typed) => {
    const calls = formatPlural(typed.calls, typed.sampled ? 'sampled call' : 'call');
    const note = element(
      'p',
      'note',
      typed.kind === 'declared' ? 'Declared types' : `Types of ${calls}`,
    );
    return element('div', 'observed', signatureElement(typed, name, SIGNATURE_LIMIT), note);
  });
}

function codeHint({ keptCode, isLive }: Scene, { id, language }: Frame): HTMLElement[] {
  if (id && keptCode.some((view) => view.frame === id))
    return [element('p', 'note', 'Double-click for its code view')];
  return isLive && language ? [element('p', 'note', 'Press 7 for its code view')] : [];
}

export function describeSpot(
  scene: Scene,
  spot: Spot,
  rootLabel: string,
  palette: Palette,
): HTMLElement[] {
  const frame = scene.graph.paths.frameAt(spot.path);
  return [
    element('p', 'name', abridge(spot.path === ROOT ? rootLabel : frame.name, TEXT_LIMIT)),
    element('p', 'place', ...(frame.file ? breakAtSlashes(placeName(frame)) : [])),
    ...signatures(scene, frame),
    element('dl', 'figures', ...figures(scene, spot)),
    element(
      'p',
      'category',
      swatch(palette, frame.category),
      categoryName(scene.recording, frame.category),
    ),
    ...codeHint(scene, frame),
  ];
}

/** After the pointer if it fits there, else before it, and always inside the window. */
function position(pointer: number, size: number, limit: number): number {
  const after = pointer + POINTER_CLEARANCE;
  if (after + size <= limit - WINDOW_MARGIN) return after;
  return Math.max(WINDOW_MARGIN, pointer - POINTER_CLEARANCE - size);
}

export interface Tip {
  content: HTMLElement[];
  at: Point;
}

export function renderTooltip(tip: Tip | undefined): void {
  const tooltip = byId('tooltip');
  tooltip.hidden = !tip;
  if (!tip) return;
  setChildren(tooltip, tip.content);
  tooltip.style.left = `${position(tip.at.x, tooltip.offsetWidth, innerWidth)}px`;
  tooltip.style.top = `${position(tip.at.y, tooltip.offsetHeight, innerHeight)}px`;
}
