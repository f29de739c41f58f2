// The code view's top bar: which function, how much time, and what to know about it.

import type { Heat } from '../../model/code-heat';
import { abridge, formatPlural, formatTime } from '../../model/format';
import { isFunction, type Wanted } from '../../state/code-views';
import type { Scene } from '../../state/scene';
import { byId, element, setChildren, setText, withAttributes } from '../dom';
import { NAME_LIMIT, placeName } from '../names';

const LISTED = 60;

/** An open list must not change under the pointer, so one with the focus stays until its value does. */
export function setOptions(
  select: HTMLSelectElement,
  options: [value: string, label: string][],
  value: string,
): void {
  const isHeld = document.activeElement === select && select.value === value;
  if (isHeld) return;
  setChildren(
    select,
    options.map(([each, label]) => withAttributes(element('option', '', label), { value: each })),
  );
  select.value = value;
}

function option(frame: number, view: number, name: string, title = ''): [string, string] {
  const label = [name || '(anonymous)', title]
    .filter(Boolean)
    .map((text) => abridge(text, NAME_LIMIT / 2));
  return [`${frame},${view}`, label.join(' · ')];
}

/** The views that are kept, then those of the function on show, then a live job's hottest. */
function renderFunctions(scene: Scene, { frame, kept, views = [], code }: Wanted): void {
  const { keptCode, isLive } = scene;
  const keptOptions = keptCode.map((view, i) =>
    option(view.frame, i + 1, view.function, view.title),
  );
  const titles = views.length > 1 ? views.map(({ title }) => title) : [''];
  const own =
    frame && !kept ? titles.map((title, i) => option(frame.id, i + 1, frame.name, title)) : [];
  const others = (isLive ? scene.functions.all.slice(0, LISTED) : [])
    .filter((row) => row.frame.id !== frame?.id && isFunction(row.frame))
    .map((row) => option(row.frame.id, 0, row.frame.name));
  const chosen = kept ? keptOptions[keptCode.indexOf(kept)] : own[code ? views.indexOf(code) : 0];
  setOptions(byId('code-function'), [...keptOptions, ...own, ...others], chosen?.[0] ?? '');
}

function describeWeight(heat: Heat | undefined, hasProfile: boolean): string {
  if (!heat?.wholeNs) return heat && hasProfile ? 'No samples' : '';
  const { code, clock, wholeNs } = heat;
  const samples = (code.heat?.samples ?? 0) + (code.calleeHeat?.samples ?? 0);
  const own = heat.ns(code.calleeHeat) ? `, ${formatTime(heat.ns(code.heat))} in itself` : '';
  return `${formatTime(wholeNs)} of ${clock === 'cpu' ? 'CPU' : 'wall-clock'} time${own} · ${formatPlural(samples, 'sample')}, all threads`;
}

export function renderHeading(scene: Scene, wanted: Wanted, heat: Heat | undefined): void {
  const { frame, kept, code, failure } = wanted;
  renderFunctions(scene, wanted);
  setText(byId('code-place'), placeName(code ?? kept ?? frame ?? { file: '', line: 0 }));
  setText(byId('code-weight'), describeWeight(heat, !scene.isOnlyCode));
  byId('code-clocks').hidden = !heat?.wholeNs;
  const notices = code?.notices ?? [];
  byId('code-notices').hidden = notices.length === 0;
  setChildren(
    byId('code-notices'),
    notices.map((notice) => element('li', '', abridge(notice, 1000))),
  );
  const name = abridge(kept?.function ?? frame?.name ?? '', NAME_LIMIT);
  byId('code-message').hidden = code !== undefined;
  setText(
    byId('code-message-title'),
    failure ? `No code view${name && ` of ${name}`}` : 'Reading the code…',
  );
  setText(byId('code-message-text'), abridge(failure ?? '', 1000));
}
