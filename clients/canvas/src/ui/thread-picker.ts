// A list box of our own: a <select> cannot show columns, and closes when its options change.

import { formatWeight } from '../model/format';
import {
  ALL_THREADS,
  chosenThreads,
  type Lane,
  type ThreadChoice,
  tallyOf,
} from '../model/threads';
import { memo } from '../state/memo';
import { chooseThreads, toggleThreads } from '../state/navigation';
import type { Scene } from '../state/scene';
import type { Store } from '../state/store';
import { byId, element, onClickOf, setChildren, setText, withAttributes } from './dom';
import { choiceName, selectionName } from './names';
import { Popup } from './popup';

type Option = Pick<Lane, 'choice' | 'threads'> & Partial<Lane>;

/** Past this, the filter is the way to find a thread. */
const MOST_OPTIONS = 500;

function noteOf({ recording, isLive }: Scene, { kind, process = 0, threads }: Option): string {
  const { pid } = recording.processes[process];
  if (kind === 'process') return pid > 0 ? `pid ${pid}` : '';
  if (kind !== 'thread') return '';
  const thread = recording.threads[threads[0]];
  const parts = [
    thread.kind === 'task' ? 'task' : thread.tid > 0 && thread.tid,
    isLive && thread.endNs !== undefined && 'ended',
  ];
  return parts.filter(Boolean).join(' · ');
}

function cellsOf(scene: Scene, option: Option): HTMLElement[] {
  const { recording } = scene;
  const { cpu, wall } = tallyOf(recording, option.threads);
  const name = element('bdi', '', choiceName(recording, option.choice, option.threads));
  return [
    element('span', 'who', name, element('span', 'note', noteOf(scene, option))),
    element('span', 'time', recording.untimed ? '' : formatWeight(recording, cpu)),
    element('span', 'time', formatWeight(recording, wall)),
  ];
}

export class ThreadPicker {
  readonly popup = new Popup('picker', () => this.opened());
  private readonly list = byId('picker-list');
  private readonly filter = byId<HTMLInputElement>('thread-filter');
  /** Rows stay where they are while it is open, so that live times never move one under the pointer. */
  private readonly rows = new Map<ThreadChoice, HTMLElement>();
  private options = new Map<ThreadChoice, Option>();

  constructor(
    private readonly store: Store,
    private readonly sceneNow: () => Scene,
  ) {
    byId('picker-popup').addEventListener('keydown', (event) => this.onKey(event));
    this.filter.addEventListener('input', () =>
      store.update({ threadFilter: this.filter.value, threads: ALL_THREADS }),
    );
    onClickOf(this.list, '.option', ({ choice = '' }, event) =>
      this.choose(choice, event.ctrlKey || event.metaKey || event.shiftKey),
    );
  }

  render(scene: Scene): void {
    const { state } = scene;
    setText(byId('picker-label'), selectionName(scene));
    if (this.filter.value !== state.threadFilter) this.filter.value = state.threadFilter;
    if (!this.popup.isOpen) return;
    this.restart(state.threadFilter, scene.mergePools);
    this.refresh(scene.lanes, scene.threads);
  }

  private opened(): void {
    this.clear();
    this.fill(this.sceneNow());
    this.filter.focus();
  }

  private clear(): void {
    this.rows.clear();
    this.list.replaceChildren();
  }

  private readonly restart = memo((..._inputs: unknown[]) => this.clear());
  private readonly refresh = memo((..._inputs: unknown[]) => this.fill(this.sceneNow()));

  private fill(scene: Scene): void {
    const { recording, state } = scene;
    const all = {
      choice: ALL_THREADS,
      threads: chosenThreads(recording, ALL_THREADS, state.threadFilter),
    };
    const lanes = scene.lanes.slice(recording.processes.length > 1 ? 0 : 1);
    const options: Option[] = [all, ...lanes.slice(0, MOST_OPTIONS)];
    const chosen = new Set(state.threads[0] === 't' ? scene.threads : []);
    this.options = new Map(options.map((option) => [option.choice, option]));
    let previous: HTMLElement | undefined;
    for (const option of options) {
      const row = this.rows.get(option.choice) ?? this.addRow(option, previous);
      const isChosen =
        option.choice === state.threads ||
        (option.kind === 'thread' && chosen.has(option.threads[0]));
      row.setAttribute('aria-selected', String(isChosen));
      setChildren(row, cellsOf(scene, option));
      previous = row;
    }
    for (const [choice, row] of this.rows) row.hidden = !this.options.has(choice);
    byId('picker-more').hidden = lanes.length <= MOST_OPTIONS;
  }

  private addRow({ kind, choice }: Option, previous: HTMLElement | undefined): HTMLElement {
    const row = element('div', kind === 'process' ? 'option whole-process' : 'option');
    this.rows.set(
      choice,
      withAttributes(row, { role: 'option', tabindex: -1, 'data-choice': choice }),
    );
    if (previous) previous.after(row);
    else this.list.append(row);
    return row;
  }

  private choose(choice: ThreadChoice, adds: boolean): void {
    if (adds && choice !== ALL_THREADS) {
      this.store.update(toggleThreads(this.sceneNow(), this.options.get(choice)?.threads ?? []));
      return;
    }
    if (choice !== this.store.state.threads) this.store.update(chooseThreads(choice));
    this.popup.close();
  }

  private onKey(event: KeyboardEvent): void {
    const rows = [...this.list.querySelectorAll<HTMLElement>('.option:not([hidden])')];
    const isTyping = event.target === this.filter;
    const current = isTyping
      ? this.rows.get(this.store.state.threads)
      : (event.target as HTMLElement);
    const at = Math.max(0, rows.indexOf(current as HTMLElement));
    const targets: Record<string, number> = {
      ArrowDown: at + 1,
      ArrowUp: at - 1,
      ...(!isTyping && { Home: 0, End: rows.length - 1 }),
    };
    if (event.key === 'Enter' || (event.key === ' ' && !isTyping))
      this.choose(rows[at].dataset.choice ?? '', event.key === ' ');
    else if (event.key in targets)
      (rows[targets[event.key]] ?? (event.key === 'ArrowUp' ? this.filter : rows[at])).focus();
    else return;
    event.preventDefault();
  }
}
