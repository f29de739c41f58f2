// The page around a view: the toolbar, the legend, and the message that stands in for the view.

import { DARK, LIGHT, type Palette } from '../draw/palette';
import { type Message, stageMessage } from '../state/message';
import { type Scene, sceneSelector } from '../state/scene';
import type { Store, ViewName } from '../state/store';
import { byId, setText } from './dom';
import { renderFooter } from './legend';
import { Toolbar } from './toolbar';

/** One way to show a scene on the stage. */
export interface View {
  render(scene: Scene, palette: Palette): void;
  hide(): void;
}

function renderMessage(store: Store, message: Message | undefined): void {
  const box = byId('message');
  box.hidden = !message;
  if (!message) return;
  box.classList.toggle('failure', message === store.state.failure);
  setText(byId('message-title'), message.title);
  setText(byId('message-text'), message.text);
  const button = byId('message-action');
  button.hidden = !message.action;
  button.onclick = () => store.update(message.action?.changes);
  setText(button, message.action?.label ?? '');
}

function followColourScheme(store: Store): void {
  const dark = matchMedia('(prefers-color-scheme: dark)');
  const apply = (): void => store.update({ dark: dark.matches });
  dark.addEventListener('change', apply);
  apply();
}

export function mountShell(store: Store, views: Record<ViewName, View>): void {
  const toolbar = new Toolbar(store);
  const sceneOf = sceneSelector(store.recording);
  followColourScheme(store);
  store.subscribe(() => {
    const { state, recording } = store;
    const hasData = recording.threads.length > 0 || recording.types.byFrame.size > 0;
    const usable = !state.failure && state.source !== 'loading' && hasData;
    const scene = usable ? sceneOf(state) : undefined;
    const message = stageMessage(recording, state);
    toolbar.render(scene);
    renderMessage(store, message);
    byId('footer').hidden = message !== undefined;
    const view = message ? undefined : views[state.view];
    for (const other of Object.values(views)) if (other !== view) other.hide();
    if (!view || !scene) return;
    const palette = state.dark ? DARK : LIGHT;
    renderFooter(scene, state.clock, palette);
    view.render(scene, palette); // Last, as it measures the room that the others leave.
  });
}
