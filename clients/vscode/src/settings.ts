// The settings. A workspace may choose the command that is run, which is why package.json keeps the
// extension off until the workspace is trusted.

import { resolve } from 'node:path';
import { workspace } from 'vscode';

export interface PathMapping {
  localRoot: string;
  remoteRoot: string;
}

interface Settings {
  path: string;
  commandPrefix: string[];
  options: string[];
  pathMappings: PathMapping[];
  types: boolean;
  clock: 'cpu' | 'wall';
}

export function setting<Name extends keyof Settings>(name: Name): Settings[Name] {
  return workspace.getConfiguration('wick').get(name) as Settings[Name];
}

export function workspaceRoot(): string | undefined {
  return workspace.workspaceFolders?.[0]?.uri.fsPath;
}

export function hasPrefix(): boolean {
  return setting('commandPrefix').length > 0;
}

/** The prefix and the program. Tokens and paths go by standard input, clear of `ps` and of shells. */
export function wickCommand(): string[] {
  return [...setting('commandPrefix'), setting('path')];
}

export function pathMappings(): PathMapping[] {
  return setting('pathMappings').map(({ localRoot, remoteRoot }) => ({
    localRoot: resolve(workspaceRoot() ?? '', localRoot),
    remoteRoot,
  }));
}
