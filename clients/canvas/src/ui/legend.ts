import { changeFill, css, isHatched, type Palette, type Rgb } from '../draw/palette';
import { formatShare, formatTime, formatWeight } from '../model/format';
import type { Category } from '../model/frames';
import { ROOT } from '../model/paths';
import { lengthOf } from '../model/range';
import { isZoomed } from '../state/navigation';
import type { Scene } from '../state/scene';
import { byId, element, setChildren, setText } from './dom';
import { CATEGORY_NAMES, categoryName, clockName, rangeName } from './names';

const CATEGORIES = (Object.keys(CATEGORY_NAMES) as Category[]).filter((each) => each !== 'root');

export function chip(colour: Rgb, className = 'swatch'): HTMLElement {
  const made = element('span', className);
  made.style.backgroundColor = css(colour);
  return made;
}

export function swatch(palette: Palette, category: Category): HTMLElement {
  return chip(palette.fills[category], isHatched(category) ? 'swatch hatched' : 'swatch');
}

function categoryKey({ tree, categoryTimes, recording }: Scene, palette: Palette): HTMLElement[] {
  return CATEGORIES.filter((category) => categoryTimes.has(category)).map((category) => {
    const ns = categoryTimes.get(category) ?? 0;
    const share = element('b', '', formatShare(ns, tree.totalNs[ROOT]));
    const item = element(
      'li',
      '',
      swatch(palette, category),
      categoryName(recording, category),
      share,
    );
    item.title = `${formatWeight(recording, ns)} in these functions themselves`;
    return item;
  });
}

function changeKey(scene: Scene, palette: Palette): HTMLElement[] {
  const steps = [-1, -0.4, -0.2, 0, 0.2, 0.4, 1].map((change) => chip(changeFill(palette, change)));
  const [less, more] = scene.absolute
    ? ['Less time', 'More time']
    : ['Smaller share', 'Larger share'];
  return [
    element('li', '', less, element('span', 'scale', ...steps), more),
    element(
      'li',
      '',
      scene.state.view === 'functions' ? '' : 'A box is as wide as before and after together',
    ),
  ];
}

function extent(scene: Scene): string {
  const { recording, state, comparison } = scene;
  const amount = (ns: number): string => formatWeight(recording, ns);
  const unit = recording.untimed ? '' : ` of ${clockName(scene)}`;
  if (comparison) {
    const [before, after] = [comparison.before, comparison.after].map(({ totalNs }, side) =>
      formatWeight(scene.sides[side], totalNs[scene.focus]),
    );
    return `${scene.focus === ROOT ? '' : 'Zoomed to '}${before} → ${after}${unit}`;
  }
  const wholeNs = scene.tree.totalNs[ROOT];
  if (!isZoomed(scene)) return `${amount(wholeNs)}${unit}`;
  const { visible } = scene;
  if (state.view === 'chart')
    return `Zoomed to ${formatTime(lengthOf(visible))} · ${rangeName(recording, visible)}`;
  const shownNs = scene.drawnTree.totalNs[scene.focus] * lengthOf(visible);
  return `Zoomed to ${amount(shownNs)} · ${formatShare(shownNs, wholeNs)} of ${clockName(scene)}`;
}

export function renderFooter(scene: Scene, palette: Palette): void {
  setChildren(
    byId('legend'),
    scene.isComparing ? changeKey(scene, palette) : categoryKey(scene, palette),
  );
  setText(byId('extent'), extent(scene));
}
