// Keeps the choices in the URL's fragment, so that Back works and a link shares the view.

import { type Choices, fromFragment, toFragment } from '../state/choices';
import { RECORDING_ID } from '../state/load';
import type { Store } from '../state/store';

/** Browsers refuse a page that rewrites its address in every frame. */
const SETTLE_MS = 300;

/** What typing, scrolling and pointing change is no new place to go back to. */
function placeOf(choices: Choices): string {
  const selected = choices.view === 'source' || choices.view === 'code' ? choices.selected : 0;
  return toFragment({
    ...choices,
    query: '',
    threadFilter: '',
    window: undefined,
    selected,
    line: 0,
    pick: '',
    codeQuery: '',
    panes: [],
  });
}

function address(choices: Choices): string {
  const fragment = toFragment(choices);
  return `${location.href.split('#')[0]}${fragment ? `#${fragment}` : ''}`;
}

export function mountHistory(store: Store): void {
  let written = store.state;
  let timer: number | undefined;
  const restore = (fragment: string): void => {
    clearTimeout(timer);
    store.update({ ...fromFragment(fragment), cursor: undefined });
    written = store.state;
    history.replaceState(null, '', address(written));
  };
  restore(location.hash || (document.getElementById(RECORDING_ID)?.dataset.view ?? ''));
  addEventListener('popstate', () => restore(location.hash));

  store.subscribe(() => {
    const { state } = store;
    if (state === written || state.dragging) return;
    const [before, after] = [written, state].map(address);
    const isNewPlace = placeOf(state) !== placeOf(written);
    written = state;
    if (before === after) return;
    clearTimeout(timer);
    if (isNewPlace) {
      if (location.href !== before) history.replaceState(null, '', before);
      history.pushState(null, '', after);
    } else {
      timer = setTimeout(() => history.replaceState(null, '', address(written)), SETTLE_MS);
    }
  });
}
