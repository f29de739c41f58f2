import { load } from './state/load';
import { Store } from './state/store';
import { FlameView } from './ui/flame-view';
import { mountMasthead } from './ui/masthead';
import { mountShell } from './ui/shell';
import { TypesView } from './ui/types-view';

const store = new Store((render) => requestAnimationFrame(render));
mountMasthead(store);
mountShell(store, { flame: new FlameView(store), types: new TypesView(store) });
void load(store);
