import { css, isHatched, type Palette } from '../draw/palette';
import type { Category } from '../model/frames';
import { ROOT } from '../model/paths';
import type { Clock } from '../model/weights';
import type { Scene } from '../state/scene';
import { byId, element, setChildren, setText } from './dom';
import { formatShare, formatTime } from './format';
import { CATEGORY_NAMES, CLOCK_NAMES } from './names';

const CODE: Category[] = ['own', 'library', 'stdlib', 'native', 'accelerator', 'unknown'];
const WAITS: Category[] = ['waiting', 'contended'];

export function swatch(palette: Palette, category: Category): HTMLElement {
  const chip = element('span', isHatched(category) ? 'swatch hatched' : 'swatch');
  chip.style.backgroundColor = css(palette.fills[category]);
  return chip;
}

export function renderFooter(scene: Scene, clock: Clock, palette: Palette): void {
  const { tree, focus, categoryTimes } = scene;
  const wholeNs = tree.totalNs[ROOT];
  const items = (clock === 'wall' ? [...CODE, ...WAITS] : CODE).map((category) => {
    const ns = categoryTimes.get(category);
    const item = element('li', '', swatch(palette, category), CATEGORY_NAMES[category]);
    if (ns) item.append(element('b', '', formatShare(ns, wholeNs)));
    item.title = `${formatTime(ns ?? 0)} of self time`;
    return item;
  });
  setChildren(byId('legend'), items);

  const whole = `${formatTime(wholeNs)} of ${CLOCK_NAMES[clock]}`;
  const shownNs = tree.totalNs[focus];
  const part = `Zoomed to ${formatTime(shownNs)} · ${formatShare(shownNs, wholeNs)} of ${CLOCK_NAMES[clock]}`;
  setText(byId('extent'), focus === ROOT ? whole : part);
}
