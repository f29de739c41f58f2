import { type QuickPickItem, window } from 'vscode';
import type { Daemon } from './daemon';

/** A process chooses its name, and the editor would draw `$(name)` in it as an icon. */
function plain(text: string): string {
  return text.replaceAll('$(', '\\$(');
}

async function listProcesses(daemon: Daemon): Promise<(QuickPickItem & { pid: number })[]> {
  await daemon.url;
  const { processes } = await daemon.send('Wick.listProcesses', {});
  return processes
    .sort((a, b) => b.cpuPercent - a.cpuPercent)
    .map(({ pid, name, runtime, cpuPercent, attached }) => ({
      pid,
      label: plain(name),
      description: plain(
        `pid ${pid} · ${runtime} · ${Math.round(cpuPercent)}% CPU${attached ? ' · attached' : ''}`,
      ),
    }));
}

/** Gives a pid, unless the user declines. */
export async function pickProcess(daemon: Daemon): Promise<number | undefined> {
  const picked = await window.showQuickPick(listProcesses(daemon), {
    placeHolder: 'Process to attach to, by name, pid or runtime',
    matchOnDescription: true,
    ignoreFocusOut: true,
  });
  return picked?.pid;
}
