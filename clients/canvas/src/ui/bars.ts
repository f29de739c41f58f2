// The text and controls around the view that are not plain commands: search, states, range, comparison.

import type { Palette } from '../draw/palette';
import { STATE_ORDER } from '../draw/strip-painter';
import { abridge, formatCount, formatPlural, formatShare, formatTime } from '../model/format';
import { ROOT } from '../model/paths';
import { patternFault } from '../model/pattern';
import { lengthOf } from '../model/range';
import { search } from '../model/search';
import { stepToMatch } from '../state/navigation';
import type { Scene } from '../state/scene';
import { GRAPH_VIEWS, type Store } from '../state/store';
import { button, byId, element, onClickOf, setChildren, setText, withAttributes } from './dom';
import { chip } from './legend';
import { clockName, NAME_LIMIT, rangeName, STATE_NAMES, STATE_PHRASES } from './names';

function faultOf({ state }: Scene): string {
  const fault = patternFault(state.query);
  return fault ? `: ${fault}` : '';
}

function describeMatches(scene: Scene): string {
  const { view } = scene.state;
  if (!GRAPH_VIEWS.includes(view)) {
    const { all, found } = view === 'types' ? scene.types : scene.functions;
    const whole = all.length
      ? formatPlural(all.length, view === 'functions' && scene.state.byLine ? 'line' : 'function')
      : '';
    if (found.length === all.length) return whole;
    return `${formatCount(found.length)} of ${whole}${found.length ? '' : faultOf(scene)}`;
  }
  const { matches, drawnTree } = scene;
  if (!matches) return '';
  if (matches.count === 0) return `No matches${faultOf(scene)}`;
  const count = formatPlural(matches.count, 'match', 'matches');
  const share = `${formatShare(matches.totalNs, drawnTree.totalNs[ROOT])} of ${clockName(scene)}`;
  // The chart has a box for each call, and a comparison's widths are no clock's.
  return view === 'chart' ? share : scene.isComparing ? count : `${count} · ${share}`;
}

function sideNames({ state, recording, range, document }: Scene): string[] {
  const before = state.baseRange
    ? rangeName(recording, state.baseRange)
    : (state.baseline?.name ?? '');
  const whole = state.baseRange
    ? 'the whole recording; drag over the timeline to narrow it'
    : (document.name ?? 'this recording');
  const names = [before, range ? rangeName(recording, range) : whole];
  return (state.swapped ? names.reverse() : names).map((name) => abridge(name, NAME_LIMIT));
}

function comparisonNote(scene: Scene): string {
  const { comparison, state } = scene;
  if (!comparison) return 'This view shows no comparison.';
  const base = state.swapped ? comparison.after : comparison.before;
  if (base.totalNs[ROOT]) return '';
  return `${state.swapped ? 'After' : 'Before'} has no ${clockName(scene)} in this selection.`;
}

export class Bars {
  private readonly search = byId<HTMLInputElement>('search');

  constructor(store: Store, sceneNow: () => Scene) {
    this.search.addEventListener('input', () =>
      store.update({ query: this.search.value, cursor: undefined }),
    );
    // A first letter tends to match everything, and is by far the slowest. It is done ahead.
    this.search.addEventListener('focus', () => {
      const scene = sceneNow();
      if (GRAPH_VIEWS.includes(scene.state.view) && !scene.state.query)
        search(scene.drawnTree, '.');
    });
    this.search.addEventListener('keydown', ({ key, shiftKey, isComposing }) => {
      if (key === 'Enter' && !isComposing) store.update(stepToMatch(sceneNow(), shiftKey ? -1 : 1));
    });
    onClickOf(byId('states'), 'button', ({ state }, { shiftKey }) => {
      const bit = 1 << Number(state);
      store.update({ hiddenStates: shiftKey ? 0xff & ~bit : store.state.hiddenStates ^ bit });
    });
    byId('remark-close').addEventListener('click', () => store.update({ remark: undefined }));
  }

  render(scene: Scene, palette: Palette): void {
    const { state, recording, range } = scene;
    if (this.search.value !== state.query) this.search.value = state.query;
    setText(byId('search-key'), state.query ? 'Esc' : '/');
    setText(byId('matches'), describeMatches(scene));
    byId('clocks').hidden = recording.untimed;
    const length = range && formatTime(lengthOf(range));
    setText(
      byId('range-name'),
      !range
        ? ''
        : state.followNs
          ? `Latest ${length}`
          : `${length} · ${rangeName(recording, range)}`,
    );
    this.renderStates(scene, palette);
    const [before, after] = sideNames(scene);
    setText(byId('compare-before'), before);
    setText(byId('compare-after'), after);
    setText(byId('compare-note'), comparisonNote(scene));
  }

  /** They are the timeline's key too. A recording that knows no waiting has no use for them. */
  private renderStates({ recording, state: { hiddenStates } }: Scene, palette: Palette): void {
    const states = STATE_ORDER.filter(
      (state) => (recording.seenStates | hiddenStates) & (1 << state),
    );
    const holder = byId('states');
    const focused =
      holder.contains(document.activeElement) &&
      (document.activeElement as HTMLElement).dataset.state;
    const chips = states.map((state) =>
      withAttributes(
        button('state', chip(palette.states[state]), element('span', '', STATE_NAMES[state])),
        {
          'data-state': state,
          'aria-pressed': !(hiddenStates & (1 << state)),
          title: `${STATE_PHRASES[state]}: click to hide or show it, Shift+click for it alone`,
        },
      ),
    );
    setChildren(holder, states.length > 1 || hiddenStates ? chips : []);
    if (focused) holder.querySelector<HTMLElement>(`[data-state="${focused}"]`)?.focus();
  }
}
