// The processes that Wick could attach to, and those that it has.

import { host } from '../decode/host';
import { abridge } from '../model/format';
import type { WickCandidate } from '../protocol.generated';
import type { Scene } from '../state/scene';
import type { Session } from '../state/session';
import type { Store } from '../state/store';
import { button, byId, element, onClickOf, setRows, setText, withAttributes, withBar } from './dom';
import { NAME_LIMIT } from './names';
import type { View } from './shell';

interface Row extends Partial<WickCandidate> {
  pid: number;
  name: string;
  runtime: string;
  ending?: string;
}

/** Listing looks into every process, so it is done only while somebody is looking. */
const REFRESH_MS = 2000;

export class StartPage implements View {
  readonly root = byId('start');
  private readonly filter = byId<HTMLInputElement>('process-filter');
  private candidates: WickCandidate[] | undefined;
  /** By pid, in their order. None may move under a click, or the wrong process would be attached. */
  private readonly listed = new Map<number, Row>();
  private isListing = false;

  constructor(
    private readonly store: Store,
    private readonly session: Session,
  ) {
    this.filter.addEventListener('input', () => store.update({}));
    onClickOf(
      this.root,
      '[data-pid]',
      ({ pid, action }) => void this.act(Number(pid), action === 'Attach'),
    );
    // The daemon of an editor's panel may be on another machine.
    byId('devtools-url')
      .closest('.card')
      ?.toggleAttribute('hidden', host !== undefined);
    byId('copy-devtools').addEventListener('click', () => void this.copyLink());
    byId('control-form').addEventListener('submit', (event) => {
      event.preventDefault();
      const input = byId<HTMLInputElement>('control-url');
      session.takeControl(input.value).catch((error: Error) => store.remark(error.message, true));
      input.value = '';
    });
  }

  render(scene: Scene): undefined {
    const { hasControl, viewToken = '' } = this.session;
    const link = `devtools://devtools/bundled/devtools_app.html?panel=timeline&ws=${location.host}/${viewToken}`;
    byId<HTMLInputElement>('devtools-url').value = link;
    byId('control-form').hidden = hasControl;
    byId('process-search').hidden = !hasControl;
    if (hasControl && !this.isListing) void this.list();
    const part = this.filter.value.trim().toLowerCase();
    const rows = this.rows(scene).filter(
      ({ pid, name, runtime }) =>
        String(pid) === part || `${name} ${runtime}`.toLowerCase().includes(part),
    );
    setRows(
      byId('process-rows'),
      rows.map((row) => this.cellsOf(row)),
    );
    byId('process-table').hidden = rows.length === 0;
    const reason = this.candidates
      ? 'No such process is running, or Wick may not read it. `wick doctor PID` says why.'
      : 'Looking for processes…';
    setText(byId('process-none'), rows.length || !hasControl ? '' : reason);
  }

  hide(): void {
    this.listed.clear();
  }

  private rows({ recording }: Scene): Row[] {
    const rows = new Map<number, Row>();
    for (const each of this.candidates ?? []) rows.set(each.pid, { ...each, attached: false });
    for (const { pid, name, runtime, endNs, exitStatus } of recording.processes) {
      const ending =
        exitStatus !== undefined
          ? `Ended with status ${exitStatus}`
          : rows.get(pid)?.cpuPercent === undefined
            ? 'Ended'
            : 'Detached';
      rows.set(pid, {
        pid,
        name,
        runtime,
        ...rows.get(pid),
        attached: endNs === undefined,
        ending: endNs === undefined ? undefined : ending,
      });
    }
    const weight = ({ attached, ending, cpuPercent = 0 }: Row): number =>
      attached || ending ? 1e9 : cpuPercent;
    const sorted = [...rows.values()].sort((a, b) => weight(b) - weight(a) || b.pid - a.pid);
    const isInUse = byId('process-table').matches(':hover, :focus-within');
    for (const [pid, { name, runtime }] of this.listed) {
      if (rows.has(pid)) continue;
      if (isInUse) this.listed.set(pid, { pid, name, runtime, ending: 'Ended' });
      else this.listed.delete(pid);
    }
    for (const row of sorted) this.listed.set(row.pid, row);
    return [...this.listed.values()];
  }

  private cellsOf({ pid, name, runtime, cpuPercent, attached, ending }: Row): HTMLElement[] {
    const shortName = abridge(name, NAME_LIMIT);
    const state = withAttributes(
      element('span', 'status', attached ? 'Sampling' : (ending ?? '')),
      { 'data-tone': attached ? 'good' : 'plain' },
    );
    const action = attached ? 'Detach' : 'Attach';
    const control = withAttributes(button('control small', action), {
      'data-pid': pid,
      'data-action': action,
      'aria-label': `${action} ${shortName}, pid ${pid}`,
    });
    const canAct = this.session.hasControl && (attached || cpuPercent !== undefined);
    return [
      withAttributes(
        element('th', '', element('span', 'link', element('bdi', 'what', shortName), state)),
        { scope: 'row' },
      ),
      element('td', '', String(pid)),
      element('td', 'runtime', element('bdi', '', abridge(runtime, NAME_LIMIT))),
      element(
        'td',
        '',
        cpuPercent === undefined
          ? ''
          : withBar(element('div', 'amount', `${cpuPercent}%`), cpuPercent / 100),
      ),
      element('td', '', canAct ? control : ''),
    ];
  }

  private async list(): Promise<void> {
    this.isListing = true;
    const reply = document.hidden
      ? undefined
      : await this.session.send('Wick.listProcesses', {}).catch(() => undefined);
    this.candidates = reply?.processes ?? this.candidates;
    this.store.update({});
    setTimeout(() => {
      this.isListing = false;
      this.store.update({});
    }, REFRESH_MS);
  }

  private async act(pid: number, attaches: boolean): Promise<void> {
    this.store.remark(`${attaches ? 'Attaching to' : 'Detaching from'} process ${pid}…`);
    try {
      await this.session.send(attaches ? 'Wick.attach' : 'Wick.detach', { pid });
      if (this.store.state.paused) await this.session.togglePause();
      this.store.update({ remark: undefined, ...(attaches && { view: 'flame' }) });
    } catch (error) {
      this.store.remark((error as Error).message, true);
    }
  }

  /** A page may not open a devtools:// URL, so the user has to paste it. */
  private async copyLink(): Promise<void> {
    const input = byId<HTMLInputElement>('devtools-url');
    input.select();
    try {
      await navigator.clipboard.writeText(input.value);
      this.store.remark("Copied. Paste it into Chrome's address bar.");
    } catch {
      this.store.remark('The link is selected. Press Ctrl+C to copy it.');
    }
  }
}
