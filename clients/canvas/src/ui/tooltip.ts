import type { Palette } from '../draw/palette';
import { isWaitingFrame } from '../model/frames';
import { ROOT } from '../model/paths';
import type { Scene } from '../state/scene';
import { byId, definition, element, setChildren } from './dom';
import { abridge, formatCount, formatPlural, formatShare, formatTime } from './format';
import { swatch } from './legend';
import { CATEGORY_NAMES } from './names';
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

function figures({ tree, focus }: Scene, path: number): HTMLElement {
  const { recording, totalNs, selfNs, calls } = tree;
  const figure = (term: string, value: string, share = ''): HTMLElement =>
    definition(term, element('b', '', value), element('span', 'share', share));
  const time = (term: string, ns: number): HTMLElement =>
    figure(term, formatTime(ns), formatShare(ns, totalNs[ROOT]));
  const list = element('dl', 'figures', time('Total', totalNs[path]));
  if (!isWaitingFrame(recording.paths.frame(path))) list.append(time('Self', selfNs[path]));
  if (calls[path]) list.append(figure('Calls', formatCount(calls[path])));
  if (focus !== ROOT && recording.paths.depth(path) > recording.paths.depth(focus)) {
    list.append(figure('Of the zoom', '', formatShare(totalNs[path], totalNs[focus])));
  }
  return list;
}

function breakAtSlashes(path: string): (Node | string)[] {
  return path.split(/(?<=\/)/).flatMap((part) => [part, element('wbr', '')]);
}

function signatures({ tree: { recording } }: Scene, path: number): HTMLElement[] {
  const functions = [...(recording.types.byFrame.get(recording.paths.frame(path)) ?? [])];
  const name = recording.frameAt(path).name.split('.').at(-1) ?? '';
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

export function describePath(
  scene: Scene,
  path: number,
  rootLabel: string,
  palette: Palette,
): HTMLElement[] {
  const { name, file, line, category } = scene.tree.recording.frameAt(path);
  const place = file && line ? `${file}:${line}` : file;
  return [
    element('p', 'name', abridge(path === ROOT ? rootLabel : name, TEXT_LIMIT)),
    element('p', 'place', ...breakAtSlashes(abridge(place, TEXT_LIMIT))),
    ...signatures(scene, path),
    figures(scene, path),
    element('p', 'category', swatch(palette, category), CATEGORY_NAMES[category]),
  ];
}

/** After the pointer if it fits there, else before it, and always inside the window. */
function position(pointer: number, size: number, limit: number): number {
  const after = pointer + POINTER_CLEARANCE;
  if (after + size <= limit - WINDOW_MARGIN) return after;
  return Math.max(WINDOW_MARGIN, pointer - POINTER_CLEARANCE - size);
}

export function showTooltip(content: HTMLElement[], pointer: Point): void {
  const tooltip = byId('tooltip');
  setChildren(tooltip, content);
  tooltip.hidden = false;
  tooltip.style.left = `${position(pointer.x, tooltip.offsetWidth, innerWidth)}px`;
  tooltip.style.top = `${position(pointer.y, tooltip.offsetHeight, innerHeight)}px`;
}

export function hideTooltip(): void {
  byId('tooltip').hidden = true;
}
