// Registers `wick dap`.

import { DebugAdapterExecutable, type Disposable, debug } from 'vscode';
import type { Daemon } from './daemon';
import { hasPrefix, pathMappings, wickCommand, workspaceRoot } from './settings';

export const ATTACH = { type: 'wick', request: 'attach', name: 'Wick: attach' };

/** `attached` gives a daemon that has a target, unless the user declines to pick one. */
export function registerDebugger(attached: () => Promise<Daemon | undefined>): Disposable[] {
  const commandOfUrl = new Map<string, string[]>();
  return [
    debug.registerDebugConfigurationProvider('wick', {
      // Without a launch.json, the configuration is empty.
      resolveDebugConfiguration: (_, given) => (given.request ? given : { ...ATTACH }),
      resolveDebugConfigurationWithSubstitutedVariables: async (folder, given) => {
        const configuration = { pathMappings: pathMappings(), ...given };
        if (given.request === 'launch')
          return { ...(!hasPrefix() && { cwd: folder?.uri.fsPath }), ...configuration };
        if (given.pid !== undefined || given.url !== undefined) return configuration;
        const daemon = await attached();
        if (!daemon) return undefined;
        const url = await daemon.url;
        commandOfUrl.set(url, daemon.command);
        return { ...configuration, url };
      },
    }),
    debug.registerDebugAdapterDescriptorFactory('wick', {
      createDebugAdapterDescriptor: ({ configuration }) => {
        const [program, ...words] = commandOfUrl.get(configuration.url) ?? wickCommand();
        return new DebugAdapterExecutable(program, [...words, 'dap'], { cwd: workspaceRoot() });
      },
    }),
  ];
}
