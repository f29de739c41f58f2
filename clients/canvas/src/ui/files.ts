// Files that the user picks or drops, to show or to compare with.

import { openFile } from '../state/load';
import type { Session } from '../state/session';
import { type Store, shown } from '../state/store';
import { byId } from './dom';

type Role = 'opened' | 'baseline';

/** Returns what opens the browser's file chooser. */
export function mountFiles(store: Store, session: Session | undefined): (role: Role) => void {
  const chooser = byId<HTMLInputElement>('file');
  const zones = byId('drop');
  let wanted: Role = 'opened';
  const take = (files: FileList | null | undefined, role: Role): void => {
    if (files?.length === 1) void openFile(store, session, files[0], role);
    else if (files?.length)
      store.remark('Drop one file at a time. To merge several, run: wick view FILE...', true);
  };
  chooser.addEventListener('change', () => {
    take(chooser.files, wanted);
    chooser.value = '';
  });
  const roleAt = ({ target }: DragEvent): Role =>
    byId('drop-baseline').contains(target as Node) ? 'baseline' : 'opened';
  addEventListener('dragover', (event) => {
    if (!event.dataTransfer?.types.includes('Files')) return;
    event.preventDefault();
    byId('drop-baseline').hidden = shown(store.state).recording.threads.length === 0;
    zones.hidden = false;
    zones.dataset.role = roleAt(event);
  });
  zones.addEventListener('dragleave', ({ relatedTarget }) => {
    if (!zones.contains(relatedTarget as Node | null)) zones.hidden = true;
  });
  addEventListener('drop', (event) => {
    if (!event.dataTransfer?.files.length) return;
    event.preventDefault();
    zones.hidden = true;
    take(event.dataTransfer.files, roleAt(event));
  });
  return (role) => {
    wanted = role;
    chooser.click();
  };
}
