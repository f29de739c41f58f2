// A list box of our own: a <select> cannot show columns, and closes when its options change.

import type { Process } from '../decode/batch';
import { ROOT } from '../model/paths';
import type { ThreadChoice } from '../model/recording';
import { memo } from '../state/memo';
import type { Store } from '../state/store';
import { byId, element, setText } from './dom';
import { abridge, formatTime } from './format';
import { processName, threadName } from './names';

interface Option {
  row: HTMLElement;
  cells: Record<'name' | 'note' | 'cpu' | 'wall', HTMLElement>;
}

const NAME_LIMIT = 200;

export class ThreadPicker {
  private readonly button = byId('picker-button');
  private readonly popup = byId('picker-popup');
  private readonly list = byId('picker-list');
  private readonly options = new Map<ThreadChoice, Option>();
  private readonly groups = new Map<number, HTMLElement>();

  constructor(private readonly store: Store) {
    this.button.addEventListener('click', () => (this.isOpen ? this.close() : this.open()));
    this.list.addEventListener('keydown', (event) => this.onKey(event));
    const dismiss = (event: Event): void => {
      if (!byId('picker').contains(event.target as Node)) this.setOpen(false);
    };
    document.addEventListener('pointerdown', dismiss);
    document.addEventListener('focusin', dismiss);
    store.subscribe(() => {
      setText(byId('picker-label'), this.nameOf(store.state.threads));
      if (this.isOpen) this.refresh(store.recording.revision);
    });
  }

  get isOpen(): boolean {
    return !this.popup.hidden;
  }

  /** Threads are sorted on opening only, so that live times never move a row under the pointer. */
  open(): void {
    const { recording, state } = this.store;
    const times = recording.threadTimes;
    this.options.clear();
    this.groups.clear();
    this.list.replaceChildren(this.createOption('all'));
    const cpuOf = recording.processes.map((process) => recording.times(process).cpu);
    const processes = [...recording.processes].sort((a, b) => cpuOf[b.id] - cpuOf[a.id]);
    const withThreads = new Set(recording.threads.map(({ process }) => process));
    for (const process of processes) if (withThreads.has(process.id)) this.groupOf(process);
    const busiestFirst = [...times.keys()].sort((a, b) => times[b].cpu - times[a].cpu || a - b);
    for (const thread of busiestFirst) this.addThread(thread);
    this.fill();
    this.setOpen(true);
    this.options.get(state.threads)?.row.focus();
  }

  close(): void {
    this.setOpen(false);
    this.button.focus();
  }

  private setOpen(open: boolean): void {
    this.popup.hidden = !open;
    this.button.setAttribute('aria-expanded', String(open));
  }

  private nameOf(choice: ThreadChoice): string {
    return abridge(threadName(this.store.recording, choice), NAME_LIMIT);
  }

  private groupOf(process: Process): HTMLElement {
    const known = this.groups.get(process.id);
    if (known) return known;
    const name = abridge(processName(process), NAME_LIMIT);
    const group = element('div', '', this.createHeading(process, name));
    group.setAttribute('role', 'group');
    group.setAttribute('aria-label', name);
    this.groups.set(process.id, group);
    this.list.append(group);
    return group;
  }

  /** One process among several can be chosen as a whole. */
  private createHeading(process: Process, name: string): HTMLElement {
    const { recording, state } = this.store;
    if (recording.processes.length === 1) {
      const pid = element('span', 'note', this.noteOf(process));
      return element('div', 'process', element('bdi', '', name), pid);
    }
    // A live process's row is replaced when it changes, and choices are compared by identity.
    const { threads: chosen } = state;
    const row = this.createOption(
      typeof chosen === 'object' && chosen.id === process.id ? chosen : process,
    );
    row.classList.add('whole-process');
    return row;
  }

  private addThread(thread: number): void {
    const { processes, threads } = this.store.recording;
    this.groupOf(processes[threads[thread].process]).append(this.createOption(thread));
  }

  private createOption(choice: ThreadChoice): HTMLElement {
    const cells = {
      name: element('bdi', '', ''),
      note: element('span', 'note'),
      cpu: element('span', 'time'),
      wall: element('span', 'time'),
    };
    const who = element('span', 'who', cells.name, cells.note);
    const row = element('div', 'option', who, cells.cpu, cells.wall);
    row.tabIndex = -1;
    row.setAttribute('role', 'option');
    row.setAttribute('aria-selected', String(choice === this.store.state.threads));
    row.addEventListener('click', () => {
      if (choice !== this.store.state.threads) this.store.update({ threads: choice, zoom: ROOT });
      this.close();
    });
    this.options.set(choice, { row, cells });
    return row;
  }

  private readonly refresh = memo((_revision: number) => {
    for (const { id } of this.store.recording.threads) {
      if (!this.options.has(id)) this.addThread(id);
    }
    this.fill();
  });

  private fill(): void {
    const { recording } = this.store;
    for (const [choice, { cells }] of this.options) {
      const times =
        typeof choice === 'number' ? recording.threadTimes[choice] : recording.times(choice);
      setText(cells.name, this.nameOf(choice));
      setText(cells.note, this.noteOf(choice));
      setText(cells.cpu, formatTime(times.cpu));
      setText(cells.wall, formatTime(times.wall));
    }
  }

  private noteOf(choice: ThreadChoice): string {
    if (choice === 'all') return '';
    if (typeof choice !== 'number') return choice.pid > 0 ? `pid ${choice.pid}` : '';
    const { recording, state } = this.store;
    const { kind, tid, endNs } = recording.threads[choice];
    const ended = state.source === 'live' && endNs !== undefined;
    const parts = [kind === 'task' ? 'task' : tid > 0 && tid, ended && 'ended'];
    return parts.filter(Boolean).join(' · ');
  }

  private onKey(event: KeyboardEvent): void {
    const rows = [...this.list.querySelectorAll<HTMLElement>('.option')];
    const at = rows.indexOf(event.target as HTMLElement);
    const targets: Record<string, number> = {
      ArrowDown: at + 1,
      ArrowUp: at - 1,
      Home: 0,
      End: rows.length - 1,
    };
    if (event.key === 'Enter' || event.key === ' ') rows[at]?.click();
    else if (event.key in targets) rows[targets[event.key]]?.focus();
    else return;
    event.preventDefault();
  }
}
