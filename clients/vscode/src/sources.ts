// Finds the document for a file that a frame names.

import { readFile, stat } from 'node:fs/promises';
import { posix } from 'node:path';
import {
  Range,
  type TextDocumentContentProvider,
  Uri,
  type ViewColumn,
  window,
  workspace,
} from 'vscode';
import type { Daemon } from './daemon';
import { pathMappings } from './settings';

export const SOURCE_SCHEME = 'wick-source';

/** As in the bridges, the longest root that holds the path applies. */
function mapped(file: string): Uri | undefined {
  const [best] = pathMappings()
    .map(({ localRoot, remoteRoot }) => ({ localRoot, rest: posix.relative(remoteRoot, file) }))
    .filter(({ rest }) => rest.split('/')[0] !== '..')
    .sort((a, b) => a.rest.length - b.rest.length);
  return best && Uri.joinPath(Uri.file(best.localRoot), best.rest);
}

/** A target chooses its frames' names, and could name a pipe or a device. */
async function sizeOfRegular({ fsPath }: Uri): Promise<number | undefined> {
  const found = await stat(fsPath).catch(() => undefined);
  return found?.isFile() ? found.size : undefined;
}

async function inWorkspace(file: string): Promise<Uri | undefined> {
  if (posix.isAbsolute(file)) {
    const uri = mapped(file) ?? Uri.file(posix.normalize(file));
    const isOurs = mapped(file) ?? workspace.getWorkspaceFolder(uri);
    return isOurs && (await sizeOfRegular(uri)) !== undefined ? uri : undefined;
  }
  // A relative path, as Java's are, matches the end of a file's path.
  const pattern = posix.normalize(file).replace(/[*?{}[\]]/g, '?');
  const found = await workspace.findFiles(`**/${pattern}`, undefined, 2);
  return found.length === 1 ? found[0] : undefined;
}

/** Outside the workspace, a path here and in the job may be two files, so the job's text decides. */
export class Sources implements TextDocumentContentProvider {
  private readonly copies: string[] = [];

  provideTextDocumentContent({ query }: Uri): string {
    return this.copies[Number(query)];
  }

  async reveal(
    daemon: Daemon | undefined,
    file: string,
    line: number,
    viewColumn: ViewColumn,
  ): Promise<void> {
    const uri = (await inWorkspace(file)) ?? (await this.fromJob(daemon, file));
    const row = Math.max(line - 1, 0);
    const selection = new Range(row, 0, row, 0);
    await window.showTextDocument(uri, { viewColumn, selection, preserveFocus: true });
  }

  private async fromJob(daemon: Daemon | undefined, file: string): Promise<Uri> {
    if (!daemon) throw new Error(`${file} is not in the workspace; set wick.pathMappings`);
    const { text } = await daemon.send('Wick.getSource', { file });
    const local = Uri.file(file);
    const isSame =
      (await sizeOfRegular(local)) === Buffer.byteLength(text) &&
      (await readFile(local.fsPath, 'utf8').catch(() => undefined)) === text;
    if (isSame) return local;
    if (!this.copies.includes(text)) this.copies.push(text);
    return local.with({ scheme: SOURCE_SCHEME, query: String(this.copies.indexOf(text)) });
  }
}
