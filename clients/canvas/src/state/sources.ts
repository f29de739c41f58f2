import type { Recording } from '../model/recording';
import type { Session } from './session';
import type { Store } from './store';

/** With neither member, it is on its way. */
export interface SourceText {
  text?: string;
  absence?: string;
}

const NOT_IN_FILE =
  'This recording does not hold this source. Make it with --sources, or run: wick view --source-root DIRECTORY FILE';

/** Source text from the recording, or else from the daemon that serves it. */
export class Sources {
  private readonly known = new WeakMap<Recording, Map<string, SourceText>>();

  constructor(
    private readonly store: Store,
    private readonly session: Session | undefined,
  ) {}

  of(recording: Recording, file: string): SourceText {
    if (!file) return { absence: 'The recording names no file for this function.' };
    const text = recording.sources.get(file);
    if (text !== undefined) return { text };
    if (recording.disputedSources.has(file))
      return {
        absence: 'The merged recordings hold different texts of this file. Open one alone.',
      };
    if (!this.session || recording !== this.store.state.home.recording)
      return { absence: NOT_IN_FILE };
    const files = this.known.get(recording) ?? new Map<string, SourceText>();
    this.known.set(recording, files);
    if (!files.has(file)) {
      files.set(file, {});
      this.session
        .send('Wick.getSource', { file })
        .then(
          (reply) => files.set(file, reply),
          (error: Error) => files.set(file, { absence: error.message }),
        )
        .then(() => this.store.update({}));
    }
    return files.get(file) ?? {};
  }
}
