import { load, RECORDING_ID } from './state/load';
import { Session } from './state/session';
import { Store } from './state/store';
import { mountHistory } from './ui/history';
import { blankPage } from './ui/save';
import { mountShell } from './ui/shell';

const blank = blankPage();
const store = new Store((render) => requestAnimationFrame(render));
const isServed = location.protocol !== 'file:' && !document.getElementById(RECORDING_ID);
const controlToken = new URLSearchParams(location.hash.slice(1)).get('control');
const session = isServed ? new Session(store, controlToken) : undefined;
mountHistory(store);
mountShell(store, session, blank);
void load(store, session);
