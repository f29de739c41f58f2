// Puts the page together, and decides what each frame draws.

import { DARK, LIGHT, type Palette } from '../draw/palette';
import { abridge } from '../model/format';
import type { ViewName } from '../state/choices';
import { CodeViews } from '../state/code-views';
import { memo } from '../state/memo';
import { type Message, stageMessage } from '../state/message';
import { Scene, sceneCache } from '../state/scene';
import type { Session } from '../state/session';
import { Sources } from '../state/sources';
import type { Store } from '../state/store';
import { Bars } from './bars';
import { renderBenchmarks } from './benchmarks';
import { CodeView } from './code/view';
import { listCommands, showsSummary } from './commands';
import { byId, setText } from './dom';
import { mountFiles } from './files';
import { followFunctionLinks } from './function-link';
import { GraphView } from './graph-view';
import { mountCommands } from './keyboard';
import { renderFooter } from './legend';
import { renderMasthead } from './masthead';
import { Popup } from './popup';
import { saveReport } from './save';
import { SourceView } from './source-view';
import { StartPage } from './start-page';
import { renderSummary } from './summary';
import { TableView } from './table-view';
import { ThreadPicker } from './thread-picker';
import { Timeline } from './timeline';
import { renderTooltip, type Tip } from './tooltip';
import { TypesView } from './types-view';

/** One way to show a scene on the stage. */
export interface View {
  readonly root: HTMLElement;
  render(scene: Scene, palette: Palette): Tip | undefined;
  /** It is drawn again when the pointer moves, and not only when the state changes. */
  readonly followsPointer?: boolean;
  hide?(): void;
}

function show(id: string, isShown: boolean): void {
  byId(id).toggleAttribute('hidden', !isShown);
}

function renderMessage(store: Store, message: Message | undefined): void {
  show('message', message !== undefined);
  if (!message) return;
  byId('message').classList.toggle('failure', message === store.state.failure);
  setText(byId('message-title'), message.title);
  setText(byId('message-text'), message.text);
  const button = byId('message-action');
  button.hidden = !message.action;
  button.onclick = () => store.update(message.action?.changes ?? {});
  setText(button, message.action?.label ?? '');
}

function renderRemark({ state: { remark } }: Scene): void {
  show('remark', remark !== undefined);
  byId('remark').classList.toggle('failure', remark?.failed ?? false);
  setText(byId('remark-text'), abridge(remark?.text ?? '', 1000));
}

function viewOnStage({ showsStartPage, showsCode, state }: Scene): ViewName {
  if (showsStartPage) return 'start';
  if (showsCode) return 'code';
  return state.view === 'start' ? 'flame' : state.view;
}

function followScreen(store: Store): void {
  for (const [name, text] of [
    ['dark', '(prefers-color-scheme: dark)'],
    ['wide', '(min-width: 1100px)'],
  ]) {
    const query = matchMedia(text);
    query.addEventListener('change', () => store.update({ [name]: query.matches }));
    store.update({ [name]: query.matches });
  }
  // A move to another screen changes the ratio without changing any size.
  const watchPixelRatio = (): void => {
    matchMedia(`(resolution: ${devicePixelRatio}dppx)`).addEventListener(
      'change',
      watchPixelRatio,
      { once: true },
    );
    store.redraw();
  };
  watchPixelRatio();
}

export function mountShell(store: Store, session: Session | undefined, blank: HTMLElement): void {
  const cache = sceneCache();
  const sceneNow = (): Scene => new Scene(store.state, cache);
  const graph = new GraphView(store, sceneNow);
  const code = new CodeView(store, new CodeViews(store, session), sceneNow);
  const views: Record<ViewName, View> = {
    flame: graph,
    chart: graph,
    inverted: graph,
    functions: new TableView(store, sceneNow),
    source: new SourceView(store, new Sources(store, session)),
    types: new TypesView(store),
    code,
    start: session ? new StartPage(store, session) : graph,
  };
  const picker = new ThreadPicker(store, sceneNow);
  const timeline = new Timeline(store, sceneNow);
  const bars = new Bars(store, sceneNow);
  const fail = (error: Error): void => store.remark(error.message, true);
  const commands = listCommands({
    graph,
    code,
    popups: { picker: picker.popup, shape: new Popup('shape'), compare: new Popup('compare') },
    pickFile: mountFiles(store, session),
    save: () =>
      void saveReport(sceneNow(), blank, code.views).then(
        (name) => store.remark(`Saved as ${name}`),
        fail,
      ),
    togglePause: () => void session?.togglePause().catch(fail),
  });
  const renderButtons = mountCommands(commands, store, sceneNow);
  const summaryOf = memo(renderSummary);
  followFunctionLinks(store);
  followScreen(store);

  /** All but the canvases, which also follow the pointer. Returns the view on the stage. */
  const renderPage = memo(
    (_state: unknown, _revision: number, palette: Palette): View | undefined => {
      const scene = sceneNow();
      const { recording, document, showsStartPage, showsCode } = scene;
      const message = stageMessage(scene);
      const hasBars =
        !showsStartPage &&
        document.source !== 'failed' &&
        recording.threads.length + recording.types.byFrame.size > 0;
      // A code view counts all threads and all time, so it goes without the means to select.
      const hasSelection = hasBars && !showsCode;
      const view = message ? undefined : views[viewOnStage(scene)];
      const hasSummary =
        hasSelection &&
        showsSummary(scene) &&
        !scene.isComparing &&
        scene.sums.wallNs + scene.sums.cpuNs > 0;
      if (document.source !== 'loading') renderMasthead(scene);
      renderButtons(scene);
      renderRemark(scene);
      renderBenchmarks(scene, document.source !== 'failed' && !showsCode && !showsStartPage);
      renderMessage(store, message);
      show('toolbar', hasBars);
      for (const id of ['selection', 'shape', 'compare', 'finder']) show(id, hasSelection);
      show('comparison', hasSelection && scene.hasBaseline);
      show('footer', hasSelection && !message);
      show('summary', hasSummary);
      for (const each of new Set(Object.values(views))) {
        each.root.toggleAttribute('hidden', each !== view);
        if (each !== view) each.hide?.();
      }
      if (hasSelection) {
        picker.render(scene);
        bars.render(scene, palette);
      }
      if (hasSummary) summaryOf(scene.sums, palette);
      if (hasSelection && !message) renderFooter(scene, palette);
      return view;
    },
  );

  let drawn: unknown[] = [];
  store.subscribe(() => {
    const scene = sceneNow();
    const { state, recording } = scene;
    const palette = state.dark ? DARK : LIGHT;
    const view = renderPage(state, recording.revision, palette);
    const overTimeline = timeline.render(
      scene,
      palette,
      state.timeline && !byId('selection').hidden,
    );
    // The view is last, as it measures the room that the others leave.
    const isStale = view?.followsPointer || state !== drawn[0] || recording.revision !== drawn[1];
    drawn = [state, recording.revision];
    const overView = isStale ? view?.render(scene, palette) : undefined;
    renderTooltip(overTimeline ?? overView);
  });
}
