import { ROOT } from '../model/paths';
import type { Scene } from '../state/scene';
import type { Store } from '../state/store';
import { byId, setText } from './dom';
import { formatCount, formatPlural, formatShare } from './format';
import { CLOCK_NAMES } from './names';
import { ThreadPicker } from './thread-picker';

const CLOCKS = ['cpu', 'wall'] as const;
const VIEWS = ['flame', 'types'] as const;

export class Toolbar {
  private readonly root = byId('toolbar');
  private readonly search = byId<HTMLInputElement>('search');
  private readonly reset = byId<HTMLButtonElement>('reset');
  private readonly mixed = byId<HTMLButtonElement>('mixed');
  private readonly picker: ThreadPicker;

  constructor(private readonly store: Store) {
    this.picker = new ThreadPicker(store);
    for (const clock of CLOCKS) {
      byId(`clock-${clock}`).addEventListener('click', () => store.update({ clock }));
    }
    for (const view of VIEWS) {
      byId(`view-${view}`).addEventListener('click', () => store.update({ view }));
    }
    this.mixed.addEventListener('click', () => store.update({ onlyMixed: !store.state.onlyMixed }));
    this.reset.addEventListener('click', () => store.update({ zoom: ROOT }));
    this.search.addEventListener('input', () => store.update({ query: this.search.value }));
    document.addEventListener('keydown', (event) => this.onKey(event));
  }

  /** Without a scene there is nothing to choose from, and the toolbar hides. */
  render(scene: Scene | undefined): void {
    this.root.hidden = !scene;
    if (!scene) return;
    const { clock: chosen, view: shown, query, onlyMixed } = this.store.state;
    for (const clock of CLOCKS) {
      byId(`clock-${clock}`).setAttribute('aria-pressed', String(clock === chosen));
    }
    for (const view of VIEWS) {
      byId(`view-${view}`).setAttribute('aria-pressed', String(view === shown));
    }
    this.mixed.hidden = shown !== 'types';
    this.mixed.disabled = this.store.recording.types.byFrame.size === 0;
    this.mixed.setAttribute('aria-pressed', String(onlyMixed));
    this.reset.hidden = shown !== 'flame';
    this.reset.disabled = scene.focus === ROOT;
    setText(byId('search-key'), query ? 'Esc' : '/');
    const summary = shown === 'types' ? this.describeTypes(scene) : this.describeMatches(scene);
    setText(byId('matches'), summary);
  }

  private describeTypes({ types }: Scene): string {
    const { all, shown } = types();
    const whole = all.length ? formatPlural(all.length, 'function') : '';
    return shown.length === all.length ? whole : `${formatCount(shown.length)} of ${whole}`;
  }

  private describeMatches({ matches, tree }: Scene): string {
    if (!matches) return '';
    if (matches.count === 0) return 'No matches';
    const count = formatPlural(matches.count, 'match', 'matches');
    const share = formatShare(matches.totalNs, tree.totalNs[ROOT]);
    return `${count} · ${share} of ${CLOCK_NAMES[this.store.state.clock]}`;
  }

  private onKey(event: KeyboardEvent): void {
    if (this.root.hidden || event.isComposing || event.altKey) return;
    const action = this.actionOf(event);
    if (!action) return;
    event.preventDefault();
    action();
  }

  private actionOf({ key, ctrlKey, metaKey, target }: KeyboardEvent): (() => void) | undefined {
    const find = (): void => {
      this.search.focus();
      this.search.select();
    };
    // The browser's own search cannot see into a canvas.
    if (ctrlKey || metaKey) return key === 'f' ? find : undefined;
    if (key === 'Escape') return () => this.stepBack();
    if (target === this.search) return undefined;
    const shortcuts: Record<string, () => void> = {
      '/': find,
      '0': () => this.store.update({ zoom: ROOT }),
      c: () => this.store.update({ clock: 'cpu' }),
      w: () => this.store.update({ clock: 'wall' }),
      f: () => this.store.update({ view: 'flame' }),
      y: () => this.store.update({ view: 'types' }),
      t: () => this.picker.open(),
    };
    return shortcuts[key.toLowerCase()];
  }

  /** Undoes one thing at a time: the open picker, then the search, then the zoom. */
  private stepBack(): void {
    if (this.picker.isOpen) {
      this.picker.close();
      return;
    }
    this.store.update(this.search.value ? { query: '' } : { zoom: ROOT });
    this.search.value = '';
    this.search.blur();
  }
}
