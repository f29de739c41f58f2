import type { Spot } from '../layout/viewport';
import { type Clock, Recording } from '../model/recording';
import { type Choices, fromFragment, type ViewName } from './choices';

/** Where a recording comes from, and how that is going. */
export type Source =
  'loading' | 'saved' | 'cut-off' | 'connecting' | 'live' | 'disconnected' | 'failed';

export interface Failure {
  title: string;
  text: string;
}

/** The choices that a recording suggests. They are made once, so that a live view holds still. */
export interface Opening {
  clock: Clock;
  mergePools: boolean;
}

/** A recording, with how it came. Only one that the user opened has a name. */
export interface Document {
  recording: Recording;
  source: Source;
  opening: Opening;
  name?: string;
}

export interface State extends Choices {
  /** The page's own: what it holds, or what Wick serves. */
  home: Document;
  /** Shown in its place. */
  opened?: Document;
  /** What the shown one is compared with. */
  baseline?: Document;
  /** What an earlier Wick at this address had sent. */
  earlier?: Document;
  failure?: Failure;
  paused: boolean;
  /** The box that keys and searches have led to. */
  cursor?: Spot;
  /** A gesture is under way, so its steps are not places to go back to. */
  dragging: boolean;
  /** A line about what the user last asked for. */
  remark?: { text: string; failed: boolean };
  dark: boolean;
  wide: boolean;
}

export const GRAPH_VIEWS: readonly ViewName[] = ['flame', 'chart', 'inverted'];

export const UNZOOMED = { zoom: [], window: undefined, cursor: undefined } as const;

/** A change of any of these gives paths other meanings. */
const RESHAPING = ['foldRecursion', 'hideLibraries', 'byLine', 'opened', 'baseline'] as const;

/** These are choices within one function's code view. */
const NO_CODE_CHOICES = { codeView: 0, phase: 0, pick: '', codeQuery: '', allNodes: undefined };

export function shown(state: State): Document {
  return state.opened ?? state.home;
}

/** Holds the state, and has the page drawn at most once per frame. */
export class Store {
  state: Readonly<State> = {
    ...fromFragment(''),
    home: {
      recording: new Recording(),
      source: 'loading',
      opening: { clock: 'cpu', mergePools: false },
    },
    paused: false,
    dragging: false,
    dark: false,
    wide: true,
  };
  /** The view in which the zoom was made. It outlasts a look at a table. */
  private graphView: ViewName = 'flame';
  private readonly renderers: (() => void)[] = [];
  private scheduled = false;

  constructor(private readonly onNextFrame: (render: () => void) => void) {}

  subscribe(render: () => void): void {
    this.renderers.push(render);
  }

  /** Even with no changes it has the whole page drawn again. */
  update(asked: Partial<State>): void {
    // Back can bring a range to compare with while a file is the other side. It is not that file's.
    const { baseRange } = { ...this.state, ...asked };
    const changes = baseRange ? { ...asked, baseline: undefined } : asked;
    const isOtherCode = (['selected', 'codeView'] as const).some(
      (name) => name in changes && changes[name] !== this.state[name],
    );
    const next = { ...this.state, ...(isOtherCode && NO_CODE_CHOICES), ...changes };
    const graphView = GRAPH_VIEWS.includes(next.view) ? next.view : this.graphView;
    const reshaped =
      graphView !== this.graphView || RESHAPING.some((name) => next[name] !== this.state[name]);
    this.graphView = graphView;
    this.state = reshaped ? { ...next, ...UNZOOMED, ...changes } : next;
    this.redraw();
  }

  updateHome(changes: Partial<Document>): void {
    this.update({ home: { ...this.state.home, ...changes } });
  }

  remark(text: string, failed = false): void {
    this.update({ remark: { text, failed } });
  }

  /** For what is not in the state: a recording has grown, or a canvas's pointer or size has changed. */
  redraw(): void {
    if (this.scheduled) return;
    this.scheduled = true;
    this.onNextFrame(() => {
      this.scheduled = false;
      for (const render of this.renderers) render();
    });
  }
}
