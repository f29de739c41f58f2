// Buttons that lead to a function, wherever it is named.

import type { Palette } from '../draw/palette';
import { shortPlace } from '../layout/label';
import { abridge } from '../model/format';
import type { Frame } from '../model/frames';
import type { Scene } from '../state/scene';
import type { Store } from '../state/store';
import { button, element, onClickOf, withAttributes } from './dom';
import { swatch } from './legend';
import { NAME_LIMIT, placeName } from './names';

/** Selects the function in the view on show. */
export function functionLink(
  { id }: Frame,
  line: number,
  ...content: (Node | string)[]
): HTMLElement {
  return withAttributes(button('link', ...content), { 'data-function': id, 'data-line': line });
}

/** Opens its source, or its row in the table if it has no file. */
export function sourceLink(frame: Frame, line: number, ...content: (Node | string)[]): HTMLElement {
  return withAttributes(functionLink(frame, line, ...content), {
    'data-view': frame.file ? 'source' : 'functions',
  });
}

/** A button to its code view, if the recording keeps one or Wick can be asked for it. */
export function codeLinks({ isLive, keptCode }: Scene, frame: Frame): HTMLElement[] {
  const isKept = keptCode.some((view) => view.frame === frame.id);
  if (!isKept && !(isLive && frame.language)) return [];
  const link = withAttributes(functionLink(frame, 0, 'Show code'), { 'data-view': 'code' });
  link.className = 'control small';
  return [link];
}

export function functionLabel(frame: Frame, palette: Palette): HTMLElement[] {
  const place = element('bdi', 'where', abridge(shortPlace(frame), NAME_LIMIT));
  place.title = placeName(frame);
  return [
    swatch(palette, frame.category),
    element('bdi', 'what', abridge(frame.name, NAME_LIMIT)),
    place,
  ];
}

export function followFunctionLinks(store: Store): void {
  onClickOf(document.body, '[data-function]', ({ function: id, line, view }) => {
    store.update({
      selected: Number(id),
      line: Number(line),
      view: view === 'source' || view === 'functions' || view === 'code' ? view : store.state.view,
    });
  });
}
