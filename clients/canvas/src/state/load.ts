// Fills the store from the page's own recording, or else from the daemon that served the page.

import { DataError } from '../decode/check';
import { fromBase64 } from '../decode/file';
import { ConnectionError } from '../decode/live';
import { fromFragment } from './choices';
import { ownFormatBytes, readDocument } from './documents';
import type { Session } from './session';
import type { Document, Store } from './store';

export const RECORDING_ID = 'wick-recording';
export const BASELINE_ID = 'wick-baseline';

// The element stays, or a page that the browser saves again would have lost its recording.
function readElement(element: HTMLElement, name?: string): Promise<Document> {
  const bytes = fromBase64(element.textContent ?? '');
  return readDocument(bytes, element.dataset.clock === 'wall' ? 'wall' : 'cpu', name);
}

async function loadReport(store: Store): Promise<void> {
  const [embedded, other] = [RECORDING_ID, BASELINE_ID].map((id) => document.getElementById(id));
  if (!embedded)
    throw new DataError('This page holds no recording. Make a report with: wick record -p PID');
  const home = await readElement(embedded);
  const baseline = other
    ? await readElement(other, other.dataset.name ?? 'the old recording')
    : undefined;
  // A job that has begun or ceased to wait differs on the wall clock.
  if (baseline?.opening.clock === 'wall') home.opening.clock = 'wall';
  const { zoom, window } = store.state;
  store.update({ home, baseline, zoom, window });
}

export async function load(store: Store, session: Session | undefined): Promise<void> {
  try {
    await (session ? session.run() : loadReport(store));
  } catch (error) {
    const title =
      error instanceof ConnectionError ? 'Cannot reach Wick' : 'Cannot show this recording';
    store.update({ failure: { title, text: (error as Error).message } });
    store.updateHome({ source: 'failed' });
  }
}

/** Shows a file, or compares with it. If it cannot be read, what is on screen stays. */
export async function openFile(
  store: Store,
  session: Session | undefined,
  file: File,
  role: 'opened' | 'baseline',
): Promise<void> {
  store.remark(`Reading ${file.name}…`);
  try {
    const bytes = await (session ? session.convert(file) : ownFormatBytes(file));
    const document = await readDocument(bytes, 'cpu', file.name);
    const view = store.state.view === 'functions' ? 'functions' : 'flame';
    store.update({
      remark: undefined,
      ...(role === 'opened'
        ? { ...fromFragment(''), opened: document, baseline: undefined }
        : { view, baseline: document, baseRange: undefined }),
    });
  } catch (error) {
    const { message } = error as Error;
    store.remark(message.includes(file.name) ? message : `${file.name}: ${message}`, true);
  }
}
