import { hasChanged } from '../model/digest';
import type { Recording } from '../model/recording';
import type { Session } from './session';
import type { Store } from './store';

/** With neither member, it is on its way. */
export interface SourceText {
  text?: string;
  /** Why there is no text, or why it may mislead. */
  caveat?: string;
}

const NO_FILE = 'The recording names no file for this function.';
const NOT_IN_FILE =
  'This recording does not hold this source. Make it with --sources, or run: wick view --source-root DIRECTORY FILE';
const DISPUTED = 'The merged recordings hold different texts of this file. Open one alone.';
const CHANGED =
  'This file has changed since the job started, so times may stand beside the wrong lines.';

/** Source text from the recording, or else from the daemon that serves it. */
export class Sources {
  private readonly known = new WeakMap<Recording, Map<string, SourceText>>();

  constructor(
    private readonly store: Store,
    private readonly session: Session | undefined,
  ) {}

  of(recording: Recording, file: string): SourceText {
    const files = this.known.get(recording) ?? new Map<string, SourceText>();
    this.known.set(recording, files);
    if (!files.has(file)) {
      files.set(file, { text: recording.sources.get(file) });
      void this.read(recording, file)
        .catch((error: Error) => ({ caveat: error.message }))
        .then((source) => {
          files.set(file, source);
          this.store.update({});
        });
    }
    return files.get(file) ?? {};
  }

  private async read(recording: Recording, file: string): Promise<SourceText> {
    if (!file) return { caveat: NO_FILE };
    if (recording.disputedSources.has(file)) return { caveat: DISPUTED };
    const server = recording === this.store.state.home.recording ? this.session : undefined;
    const text =
      recording.sources.get(file) ?? (await server?.send('Wick.getSource', { file }))?.text;
    if (text === undefined) return { caveat: NOT_IN_FILE };
    return { text, caveat: (await hasChanged(recording, file, text)) ? CHANGED : undefined };
  }
}
