import { ROOT } from '../model/paths';
import { Recording, type ThreadChoice } from '../model/recording';
import type { TypeOrder } from '../model/type-list';
import type { Clock } from '../model/weights';

/** Where the recording comes from, and how that is going. */
export type Source =
  'loading' | 'saved' | 'cut-off' | 'connecting' | 'live' | 'disconnected' | 'failed';

export type ViewName = 'flame' | 'types';

export interface Failure {
  title: string;
  text: string;
}

export interface State {
  source: Source;
  failure?: Failure;
  view: ViewName;
  threads: ThreadChoice;
  clock: Clock;
  /** The path that was zoomed to. The tree on show may lack it. */
  zoom: number;
  query: string;
  typeOrder: TypeOrder;
  onlyMixed: boolean;
  dark: boolean;
}

/** Holds what the user has chosen, and has the page drawn at most once per frame. */
export class Store {
  readonly recording = new Recording();
  state: Readonly<State> = {
    source: 'loading',
    view: 'flame',
    threads: 'all',
    clock: 'cpu',
    zoom: ROOT,
    query: '',
    typeOrder: 'selfNs',
    onlyMixed: false,
    dark: false,
  };
  private readonly renderers: (() => void)[] = [];
  private scheduled = false;

  constructor(private readonly onNextFrame: (render: () => void) => void) {}

  subscribe(render: () => void): void {
    this.renderers.push(render);
  }

  update(changes: Partial<State> = {}): void {
    this.state = { ...this.state, ...changes };
    if (this.scheduled) return;
    this.scheduled = true;
    this.onNextFrame(() => {
      this.scheduled = false;
      for (const render of this.renderers) render();
    });
  }
}
