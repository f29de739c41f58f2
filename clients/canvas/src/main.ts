import { load, RECORDING_ID } from './state/load';
import { Session } from './state/session';
import { Store } from './state/store';
import { mountHistory } from './ui/history';
import { blankPage } from './ui/save';
import { mountShell } from './ui/shell';

const blank = blankPage();
const store = new Store((render) => requestAnimationFrame(render));
const isServed = location.protocol !== 'file:' && !document.getElementById(RECORDING_ID);
const controlToken = (): string | null =>
  new URLSearchParams(location.hash.slice(1)).get('control');
const session = isServed ? new Session(store, controlToken()) : undefined;
// Pasted over the client's URL, the start page's differs only in its fragment, and loads nothing.
addEventListener('popstate', () => {
  const token = controlToken();
  if (token) session?.takeControl(token).catch((error: Error) => store.remark(error.message, true));
});
mountHistory(store);
mountShell(store, session, blank);
void load(store, session);
