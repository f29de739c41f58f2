import type { Palette } from '../draw/palette';
import { abridge, formatCount, formatPlural, formatShare, formatTime } from '../model/format';
import { ROOT } from '../model/paths';
import { typeText } from '../model/signature';
import type { TypeOrder, TypeRow } from '../model/type-list';
import { byFrequency, isMixed, type Slot, slotsOf, type TypedFunction } from '../model/types';
import type { Scene } from '../state/scene';
import type { Store } from '../state/store';
import { byId, definition, element, setRows, setText } from './dom';
import { sourceLink } from './function-link';
import { swatch } from './legend';
import { placeName } from './names';
import type { View } from './shell';
import { signatureElement } from './signature';

const ORDERS: TypeOrder[] = ['calls', 'selfNs', 'totalNs'];
const PAGE_ROWS = 200;
const SIGNATURE_LIMIT = 2000;
const TEXT_LIMIT = 200;

const SAMPLED =
  'Counts are of the calls seen, and a rare type may be missing. --types=all sees all.';

function shares(typed: TypedFunction, slot: Slot): HTMLElement[] {
  const types = byFrequency(slot);
  const whole = types.reduce((sum, [, count]) => sum + count, 0);
  return types.map(([type, count]) =>
    element(
      'span',
      'chip',
      element('code', 'type', abridge(typeText(typed, type), TEXT_LIMIT)),
      element('b', '', formatShare(count, whole)),
      formatCount(count),
    ),
  );
}

function describeFunction({ typed, frame, mixed }: TypeRow, palette: Palette): HTMLElement {
  const about = element('p', 'about', swatch(palette, frame.category));
  about.append(sourceLink(frame, 0, element('span', 'place', placeName(frame))));
  if (typed.kind === 'declared') about.append(element('span', 'badge', 'Declared'));
  if (mixed) about.append(element('span', 'badge', 'Several types'));
  if (typed.raises) about.append(element('span', 'note', formatPlural(typed.raises, 'raise')));
  const cell = element('td', '', signatureElement(typed, frame.name, SIGNATURE_LIMIT), about);
  if (!mixed) return cell;
  const slots = slotsOf(typed).filter(([, slot]) => isMixed(slot));
  const list = slots.map(([name, slot]) =>
    definition(abridge(name, TEXT_LIMIT), ...shares(typed, slot)),
  );
  cell.append(element('dl', 'slots', ...list));
  return cell;
}

function figuresOf(row: TypeRow, wholeNs: number): HTMLElement[] {
  const time = (ns: number): HTMLElement =>
    element('td', '', formatTime(ns), element('p', 'note', ns ? formatShare(ns, wholeNs) : ''));
  const calls = row.typed.kind === 'declared' ? '' : formatCount(row.calls);
  return [element('td', '', calls), time(row.selfNs), time(row.totalNs)];
}

export class TypesView implements View {
  readonly root = byId('types');
  private readonly more = byId('types-more');
  private limit = PAGE_ROWS;

  constructor(private readonly store: Store) {
    for (const typeOrder of ORDERS) {
      byId(`order-${typeOrder}`).addEventListener('click', () => store.update({ typeOrder }));
    }
    this.more.addEventListener('click', () => {
      this.limit += PAGE_ROWS;
      store.update({});
    });
  }

  render({ tree, types }: Scene, palette: Palette): undefined {
    const { all, found: shown } = types;
    for (const order of ORDERS) {
      const isChosen = order === this.store.state.typeOrder;
      byId(`order-${order}`).setAttribute('aria-sort', isChosen ? 'descending' : 'none');
    }
    const sampled = all.some((row) => row.typed.sampled);
    const complete = all.every((row) => row.typed.kind === 'declared') ? 'Declared' : 'Every call';
    setText(byId('types-coverage'), sampled ? 'Sampled' : complete);
    byId('types-coverage').dataset.tone = sampled ? 'warning' : 'good';
    setText(byId('types-caveat'), sampled ? SAMPLED : '');
    const rows = shown.slice(0, this.limit);
    setRows(
      byId('types-rows'),
      rows.map((row) => [describeFunction(row, palette), ...figuresOf(row, tree.totalNs[ROOT])]),
    );
    byId('types-none').hidden = shown.length > 0;
    this.more.hidden = shown.length <= this.limit;
    setText(this.more, `Show more (${formatCount(shown.length - this.limit)} left)`);
  }
}
