import { type FlameLayout, layOut, rowCountUnder } from '../layout/flame-layout';
import { buildFlameTree, categoryTimes, type FlameTree, nearestInTree } from '../model/flame-tree';
import type { Category } from '../model/frames';
import type { Recording, ThreadChoice } from '../model/recording';
import { type Matches, search } from '../model/search';
import { filterTypes, listTypes, type TypeRow } from '../model/type-list';
import type { Clock } from '../model/weights';
import { memo } from './memo';
import type { State } from './store';

/** All that follows from a recording and the user's choices. */
export interface Scene {
  tree: FlameTree;
  layout: FlameLayout;
  focus: number;
  rows: number;
  matches: Matches | undefined;
  categoryTimes: Map<Category, number>;
  /** Worked out only for a view that asks. */
  types: () => { all: TypeRow[]; shown: TypeRow[] };
}

/** Each part is worked out again only when its own inputs change: a zoom builds no tree. */
export function sceneSelector(recording: Recording): (state: State) => Scene {
  const treeOf = memo((threads: ThreadChoice, clock: Clock, _revision: number) =>
    buildFlameTree(recording, threads, clock),
  );
  const layoutOf = memo(layOut);
  const rowsOf = memo(rowCountUnder);
  const matchesOf = memo(search);
  const categoryTimesOf = memo(categoryTimes);
  const typesOf = memo(listTypes);
  const shownTypesOf = memo(filterTypes);
  return (state) => {
    const tree = treeOf(state.threads, state.clock, recording.revision);
    const layout = layoutOf(tree);
    const focus = nearestInTree(tree, state.zoom);
    return {
      tree,
      layout,
      focus,
      rows: rowsOf(layout, focus),
      matches: matchesOf(tree, state.query),
      categoryTimes: categoryTimesOf(tree),
      types() {
        const all = typesOf(tree, state.typeOrder);
        return { all, shown: shownTypesOf(all, state.query, state.onlyMixed) };
      },
    };
  };
}
