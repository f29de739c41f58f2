// Which code view is wanted, and getting it: from the recording, or else from a live daemon.

import { type Code, decodeCode } from '../decode/code';
import { BUILT_IN_FRAMES, type Frame } from '../model/frames';
import { codeAttachments, type KeptCode, readKeptCode } from '../model/kept-code';
import type { Attachment, Recording } from '../model/recording';
import type { Scene } from './scene';
import type { Session } from './session';
import type { Store } from './store';

/** With neither views nor a failure, they are on their way. */
interface Loaded {
  views?: Code[];
  /** If they came from the daemon: the same views, in their JSON form. */
  sent?: unknown[];
  failure?: string;
}

export interface Wanted extends Loaded {
  /** Compiler output may be of a function that no sample caught. */
  frame?: Frame;
  kept?: KeptCode;
  code?: Code;
}

const NONE_KEPT =
  'To keep one in a report, record the job with: wick record --code FUNCTION. While Wick is attached to a job, this page can ask it for any function.';

export function isFunction({ id }: Frame): boolean {
  return id >= BUILT_IN_FRAMES.length;
}

/** With nothing selected, it is the function with the most time of its own that can have a view. */
function subjectOf(scene: Scene): Pick<Wanted, 'frame' | 'kept'> {
  const { keptCode, state, recording } = scene;
  const keptOf = ({ id }: Frame): KeptCode | undefined =>
    keptCode.find(({ frame }) => frame === id);
  const chosen = keptCode[state.codeView - 1];
  const selected = recording.frames[state.selected];
  if (selected && isFunction(selected))
    return { frame: selected, kept: chosen?.frame === selected.id ? chosen : keptOf(selected) };
  if (chosen) return { kept: chosen };
  const frame = scene.functions.all
    .map((row) => row.frame)
    .find((each) => isFunction(each) && (keptCode.length === 0 || keptOf(each)));
  return { frame, kept: frame ? keptOf(frame) : keptCode[0] };
}

/** A view can take tens of megabytes, so only the last is held. */
export class CodeViews {
  private last: { recording: Recording; name: string; loaded: Loaded } | undefined;
  private reload: ((isQuiet: boolean) => void) | undefined;
  private hasLeft = false;

  constructor(
    private readonly store: Store,
    private readonly session: Session | undefined,
  ) {}

  wanted(scene: Scene): Wanted {
    const { recording, state, document } = scene;
    const { frame, kept } = subjectOf(scene);
    const server =
      document === state.home && document.source !== 'saved' ? this.session : undefined;
    if (kept) {
      const read = async (): Promise<Loaded> => ({ views: [await readKeptCode(recording, kept)] });
      const loaded = this.load(recording, kept.id, read);
      return { frame, kept, ...loaded, code: loaded.views?.[0] };
    }
    if (!server) return { frame, failure: NONE_KEPT };
    if (!frame) return { failure: 'No function has been sampled yet.' };
    // Otherwise the view would go to whichever function is the hottest from moment to moment.
    if (state.selected !== frame.id) this.store.update({ selected: frame.id });
    const isNew = this.last?.name !== String(frame.id);
    const loaded = this.load(recording, String(frame.id), async () => {
      const { name, file, line } = frame;
      const { views } = await server.send('Wick.getCode', { function: name, file, line });
      return { views: views.map(decodeCode), sent: views };
    });
    if (this.hasLeft && !isNew && scene.isLive && !state.paused) this.reload?.(true);
    this.hasLeft = false;
    return { frame, ...loaded, code: loaded.views?.[state.codeView - 1] ?? loaded.views?.[0] };
  }

  /** What is on show stays until the new view has come, or if none does. */
  refresh(): void {
    this.reload?.(false);
  }

  /** A live job's view is read again when the user comes back to it. */
  leave(): void {
    this.hasLeft = true;
  }

  /** What a report needs in order to open on a view that came from the daemon. */
  async attachmentsFor(scene: Scene): Promise<Attachment[]> {
    const { sent, views, code } = scene.showsCode ? this.wanted(scene) : ({} as Wanted);
    const view = code && views && sent?.[views.indexOf(code)];
    return view ? codeAttachments(view as Code) : [];
  }

  private load(recording: Recording, name: string, read: () => Promise<Loaded>): Loaded {
    if (this.last?.recording === recording && this.last.name === name) return this.last.loaded;
    const entry = { recording, name, loaded: {} as Loaded };
    this.last = entry;
    this.reload = async (isQuiet) => {
      try {
        entry.loaded = await read();
      } catch (error) {
        const { message } = error as Error;
        if (!entry.loaded.views) entry.loaded = { failure: message };
        else if (!isQuiet) this.store.remark(message, true);
      }
      this.store.update({});
    };
    this.reload(false);
    return entry.loaded;
  }
}
