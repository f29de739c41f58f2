import type { Store } from '../state/store';

/** In CSS pixels. A press that moves less is a click. */
const SLOP = 4;

export interface Gesture {
  move(event: PointerEvent): void;
  click(event: PointerEvent): void;
}

/** `begin` is asked at each press of the main button. */
export function onDrag(
  target: HTMLElement,
  store: Store,
  begin: (event: PointerEvent) => Gesture | undefined,
): void {
  target.addEventListener('pointerdown', (down) => {
    const gesture = down.button === 0 ? begin(down) : undefined;
    if (!gesture) return;
    const listening = new AbortController();
    const { signal } = listening;
    const move = (event: PointerEvent): void => {
      if (!store.state.dragging) {
        if (Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY) < SLOP) return;
        store.update({ dragging: true });
      }
      gesture.move(event);
    };
    const end = (event: PointerEvent): void => {
      listening.abort();
      if (store.state.dragging) store.update({ dragging: false });
      else if (event.type === 'pointerup') gesture.click(event);
    };
    target.setPointerCapture(down.pointerId);
    target.addEventListener('pointermove', move, { signal });
    target.addEventListener('pointerup', end, { signal });
    target.addEventListener('pointercancel', end, { signal });
  });
}
