// Fills the store from the page's own recording, or else from the daemon that served the page.

import { DataError } from '../decode/batch';
import { fromBase64, readFile } from '../decode/file';
import { ConnectionError, follow } from '../decode/live';
import type { Failure, Source, Store } from './store';

async function loadReport(store: Store, embedded: HTMLElement): Promise<void> {
  store.update({ clock: embedded.dataset.clock === 'wall' ? 'wall' : 'cpu' });
  const bytes = fromBase64(embedded.textContent ?? '');
  const complete = await readFile(bytes, (batch) => store.recording.append(batch));
  store.update({ source: complete ? 'saved' : 'cut-off' });
}

async function loadLive(store: Store): Promise<void> {
  if (location.protocol === 'file:') {
    throw new DataError('This page holds no recording. Make a report with: wick record -p PID');
  }
  store.update({ source: 'connecting' });
  let source: Source;
  await follow(location, {
    subscribed({ clock, live }) {
      source = live ? 'live' : 'saved';
      store.update({ clock });
    },
    // Until the snapshot has begun, an empty recording would look like one without a target.
    batch(batch) {
      store.recording.append(batch);
      store.update({ source });
    },
  });
  store.update({ source: 'disconnected' });
}

function describe(error: unknown): Failure {
  return {
    title: error instanceof ConnectionError ? 'Cannot reach Wick' : 'Cannot show this recording',
    text: error instanceof Error ? error.message : String(error),
  };
}

export async function load(store: Store): Promise<void> {
  const embedded = document.getElementById('wick-recording');
  try {
    await (embedded ? loadReport(store, embedded) : loadLive(store));
  } catch (error) {
    store.update({ source: 'failed', failure: describe(error) });
  }
}
