// The canvas client in a panel. Its requests go through the extension, so it needs no port or token.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Disposable, ViewColumn, type WebviewPanel, window } from 'vscode';
import type { Daemon, Message } from './daemon';
import type { FromPage, ToPage } from './messages';

interface Owner {
  daemon(): Daemon | undefined;
  reveal(file: string, line: number, column: ViewColumn): void;
}

/** The script comes before the page's security policy, which allows only the page's own. */
function page(): string {
  const read = (name: string): string => readFileSync(join(__dirname, name), 'utf8');
  return read('client.html').replace(
    '<head>',
    () => `<head><script>${read('webview.js')}</script>`,
  );
}

export class Panel {
  private view: WebviewPanel | undefined;
  private link: { daemon: Daemon; events: Disposable } | undefined;

  constructor(private readonly owner: Owner) {}

  show(): void {
    if (this.view) {
      this.view.reveal();
      return;
    }
    this.view = window.createWebviewPanel('wick', 'Wick', ViewColumn.Beside, {
      enableScripts: true,
      retainContextWhenHidden: true,
      localResourceRoots: [],
    });
    this.view.webview.onDidReceiveMessage((message: FromPage) => this.take(message));
    this.view.onDidDispose(() => {
      this.view = undefined;
      this.unlink();
    });
    this.view.webview.html = page();
  }

  /** The page keeps its graph, and asks again until there is another daemon. */
  disconnect(): void {
    this.unlink();
    this.post({ kind: 'closed' });
  }

  dispose(): void {
    this.view?.dispose();
  }

  private take(message: FromPage): void {
    if (message.kind === 'connect') this.connect();
    else if (message.kind === 'send') this.forward(JSON.parse(message.text));
    else {
      const column = this.view?.viewColumn === ViewColumn.One ? ViewColumn.Two : ViewColumn.One;
      this.owner.reveal(message.file, message.line, column);
    }
  }

  private connect(): void {
    this.unlink();
    const daemon = this.owner.daemon();
    this.link = daemon && { daemon, events: daemon.onEvent((event) => this.deliver(event)) };
    this.post({ kind: daemon ? 'opened' : 'closed' });
  }

  private forward(request: Message): void {
    const { link } = this;
    link?.daemon.request(request, (reply) => {
      if (link === this.link) this.deliver({ ...reply, id: request.id });
    });
  }

  private unlink(): void {
    this.link?.events.dispose();
    this.link?.daemon.request({ method: 'Wick.unsubscribe' }, () => {});
    this.link = undefined;
  }

  private deliver(message: Message): void {
    this.post({ kind: 'message', text: JSON.stringify(message) });
  }

  private post(message: ToPage): void {
    void this.view?.webview.postMessage(message);
  }
}
