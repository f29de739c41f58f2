// Recordings that come as files: the page's own, and those that the user opens.

import { DataError } from '../decode/check';
import { fromBase64, readFile } from '../decode/file';
import { type Clock, Recording } from '../model/recording';
import { mostlyWaits } from '../model/summary';
import { Sums } from '../model/sums';
import { ALL_THREADS, chosenThreads, tallyOf } from '../model/threads';
import type { Document, Opening } from './store';

/** More threads than the timeline shows at once. */
const CROWD = 12;
const GZIP_SIGNATURE = 'H4sI';

export function openingOf(recording: Recording, asked: Clock): Opening {
  const threads = chosenThreads(recording, ALL_THREADS);
  const { cpu, wall } = tallyOf(recording, threads);
  const mayWait = cpu < recording.durationNs / 2;
  const waits =
    mayWait && (cpu === 0 || mostlyWaits(new Sums(recording, { threads, hiddenStates: 0 })));
  const clock = wall > 0 && (asked === 'wall' || waits || recording.isElapsedOnly) ? 'wall' : 'cpu';
  return { clock, mergePools: recording.threads.length > CROWD };
}

export async function readDocument(
  bytes: Uint8Array,
  asked: Clock,
  name?: string,
): Promise<Document> {
  const recording = await readFile(bytes, (header) => new Recording(header));
  return {
    recording,
    name,
    source: recording.complete ? 'saved' : 'cut-off',
    opening: openingOf(recording, asked),
  };
}

/** With no daemon at hand, a page reads what it holds itself: a .wick file, bare or in a report. */
export async function ownFormatBytes(file: File): Promise<Uint8Array> {
  if (file.name.endsWith('.wick')) return new Uint8Array(await file.arrayBuffer());
  const page = /\.html?$/.test(file.name) ? await file.text() : '';
  const tag = new RegExp(`id="wick-recording"[^<>]*>\\s*(?=${GZIP_SIGNATURE})`).exec(page);
  if (!tag) {
    throw new DataError(
      'a report opens only .wick files and other reports; for any other profile, run: wick view FILE, and for a turbo-*.json from node --trace-turbo: wick code FILE',
    );
  }
  const start = tag.index + tag[0].length;
  return fromBase64(page.slice(start, page.indexOf('<', start)));
}
