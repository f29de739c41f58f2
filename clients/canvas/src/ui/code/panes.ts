// The widths of the code view's three panes, and which of them are closed.

import type { State, Store } from '../../state/store';
import { byId } from '../dom';
import { onDrag } from '../drag';

const PANES = ['source-pane', 'phase-pane', 'instruction-pane'];
const NARROWEST = 120;
const KEY_STEP = 40;

export function isOpen({ closedPanes }: State, pane: number): boolean {
  return !(closedPanes & (1 << pane));
}

/** The open panes to the left and right of a splitter. One of two that would be alike has none. */
function sidesOf(state: State, splitter: number): [left: number, right: number] | undefined {
  const right = [1, 2].find((pane) => pane > splitter && isOpen(state, pane));
  return isOpen(state, splitter) && right ? [splitter, right] : undefined;
}

/** Returns what moves the splitter by so many pixels from where it is now. */
function grip(store: Store, splitter: number): (pixels: number) => void {
  const [left, right] = sidesOf(store.state, splitter) ?? [0, 0];
  const [width, other] = [left, right].map((pane) => byId(PANES[pane]).offsetWidth);
  const panes = [...store.state.panes];
  const both = panes[left] + panes[right];
  return (pixels) => {
    const wanted = Math.max(NARROWEST, Math.min(width + other - NARROWEST, width + pixels));
    panes[left] = Math.max(
      1,
      Math.min(both - 1, Math.round((10 * both * wanted) / (width + other)) / 10),
    );
    panes[right] = Math.round(10 * (both - panes[left])) / 10;
    store.update({ panes: [...panes] });
  };
}

export function mountSplitters(store: Store): void {
  for (const splitter of [0, 1]) {
    const handle = byId(`splitter-${splitter}`);
    onDrag(handle, store, (down) => {
      const move = grip(store, splitter);
      return { move: ({ clientX }) => move(clientX - down.clientX), click: () => {} };
    });
    handle.addEventListener('keydown', (event) => {
      const by = { ArrowLeft: -KEY_STEP, ArrowRight: KEY_STEP }[event.key];
      if (!by) return;
      event.preventDefault();
      grip(store, splitter)(by);
    });
  }
}

export function renderPanes(state: State): void {
  PANES.forEach((id, pane) => {
    byId(id).classList.toggle('closed', !isOpen(state, pane));
    byId(id).style.flexGrow = String(isOpen(state, pane) ? state.panes[pane] : 0);
  });
  for (const splitter of [0, 1]) {
    byId(`splitter-${splitter}`).hidden = !sidesOf(state, splitter);
    byId(`splitter-${splitter}`).ariaValueNow = String(state.panes[2 * splitter]);
  }
}
