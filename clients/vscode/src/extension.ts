// The commands, and the one daemon that the panel, the hints and the debugger share.

import { commands, debug, type ExtensionContext, window, workspace } from 'vscode';
import { Daemon } from './daemon';
import { ATTACH, registerDebugger } from './debugging';
import { Hints, REPORT } from './hints';
import { Panel } from './panel';
import { pickProcess } from './picker';
import { SOURCE_SCHEME, Sources } from './sources';

/** The editor makes links of `[text](command:...)` in a message, and a target chooses file names. */
function complain({ message }: { message: string }): void {
  void window.showErrorMessage(`Wick: ${message.replaceAll('](', '] (')}`);
}

class Attachment {
  readonly log = window.createOutputChannel('Wick');
  readonly status = window.createStatusBarItem();
  readonly sources = new Sources();
  readonly hints = new Hints(this.log);
  readonly panel = new Panel({
    daemon: () => this.daemon,
    reveal: (...place) => void this.sources.reveal(this.daemon, ...place).catch(complain),
  });
  /** Only one that has had a target. */
  daemon: Daemon | undefined;

  constructor() {
    this.status.text = '$(flame) Wick';
    this.status.tooltip = 'Wick is attached. Show the flame graph.';
    this.status.command = 'wick.show';
  }

  /** Adds a process that the user picks. */
  async attach(): Promise<Daemon | undefined> {
    const isNew = !this.daemon;
    const daemon = this.daemon ?? new Daemon(this.log);
    try {
      const pid = await pickProcess(daemon);
      if (pid === undefined) return undefined;
      await daemon.send('Wick.attach', { pid });
      if (isNew) this.adopt(daemon);
      return daemon;
    } catch (error) {
      complain(error as Error);
      return undefined;
    } finally {
      if (daemon !== this.daemon) daemon.stop();
    }
  }

  /** Ends the daemon, if there is one. Its targets run on. */
  replace(daemon: Daemon | undefined): void {
    if (this.daemon) this.panel.disconnect();
    this.daemon?.stop();
    this.daemon = daemon;
    this.hints.follow(daemon);
    if (daemon) this.status.show();
    else this.status.hide();
    void commands.executeCommand('setContext', 'wick.attached', daemon !== undefined);
  }

  private adopt(daemon: Daemon): void {
    this.replace(daemon);
    void daemon.ended.then((message) => {
      if (message) complain({ message });
      if (daemon === this.daemon) this.replace(undefined);
    });
  }
}

let active: Attachment | undefined;

export function activate({ subscriptions }: ExtensionContext): void {
  const wick = new Attachment();
  active = wick;
  const reports = workspace.createFileSystemWatcher(`**/${REPORT}`, false, true, true);
  subscriptions.push(
    wick.log,
    wick.status,
    wick.panel,
    reports,
    reports.onDidCreate(() => wick.daemon ?? wick.hints.follow(undefined)),
    workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration('wick')) wick.hints.follow(wick.daemon);
    }),
    workspace.registerTextDocumentContentProvider(SOURCE_SCHEME, wick.sources),
    commands.registerCommand('wick.attach', async () => {
      if (await wick.attach()) wick.panel.show();
    }),
    commands.registerCommand('wick.show', () => wick.panel.show()),
    commands.registerCommand('wick.debug', () => debug.startDebugging(undefined, { ...ATTACH })),
    commands.registerCommand('wick.detach', () => wick.replace(undefined)),
    ...registerDebugger(async () => wick.daemon ?? wick.attach()),
  );
  wick.hints.follow(undefined);
}

export async function deactivate(): Promise<void> {
  active?.daemon?.stop();
  await active?.hints.stop();
}
