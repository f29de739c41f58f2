// Runs `wick lsp`: on the attached daemon, or else on the workspace's wick.html.

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { OutputChannel } from 'vscode';
import { LanguageClient } from 'vscode-languageclient/node';
import type { Daemon } from './daemon';
import { hasPrefix, pathMappings, setting, wickCommand, workspaceRoot } from './settings';

export const REPORT = 'wick.html';

const LANGUAGES = 'python javascript typescript java kotlin c cpp rust go'.split(' ');

/** Behind a prefix, the server cannot see the workspace's files. */
function hasReport(): boolean {
  const root = workspaceRoot();
  return root !== undefined && !hasPrefix() && existsSync(join(root, REPORT));
}

export class Hints {
  private client: LanguageClient | undefined;
  private queue = Promise.resolve();

  constructor(private readonly log: OutputChannel) {}

  /** Replaces the server. The library itself tells the user of one that fails. */
  follow(daemon: Daemon | undefined): void {
    void this.stop();
    this.enqueue(() => this.start(daemon));
  }

  stop(): Promise<void> {
    this.enqueue(async () => {
      const { client } = this;
      this.client = undefined;
      await client?.dispose();
    });
    return this.queue;
  }

  private enqueue(step: () => Promise<void>): void {
    this.queue = this.queue.then(step).catch((error) => this.log.appendLine(String(error)));
  }

  private async start(daemon: Daemon | undefined): Promise<void> {
    if (!daemon && !hasReport()) return;
    const [command, ...args] = [...(daemon?.command ?? wickCommand()), 'lsp'];
    this.client = new LanguageClient(
      'wick',
      'Wick',
      { command, args },
      {
        documentSelector: LANGUAGES.map((language) => ({ scheme: 'file', language })),
        outputChannel: this.log,
        initializationOptions: {
          ...(daemon && { url: await daemon.url }),
          ...(daemon && setting('types') && { types: true }),
          clock: setting('clock'),
          pathMappings: pathMappings(),
        },
      },
    );
    await this.client.start();
  }
}
