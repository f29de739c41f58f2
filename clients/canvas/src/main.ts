import { load } from './state/load';
import { Store } from './state/store';
import { FlameView } from './ui/flame-view';
import { mountMasthead } from './ui/masthead';
import { mountShell } from './ui/shell';

const store = new Store((render) => requestAnimationFrame(render));
mountMasthead(store);
mountShell(store, new FlameView(store));
void load(store);
