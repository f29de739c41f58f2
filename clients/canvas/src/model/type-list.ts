// The rows of the Types view.

import type { FlameTree } from './flame-tree';
import type { Frame } from './frames';
import { functionTimes } from './functions';
import type { Recording } from './recording';
import { frameMatcher } from './search';
import { isMixed, slotsOf, type TypedFunction } from './types';

export type TypeOrder = 'selfNs' | 'totalNs' | 'calls';

export interface TypeRow extends Record<TypeOrder, number> {
  typed: TypedFunction;
  frame: Frame;
  /** Some argument or result has had several types. */
  mixed: boolean;
}

const TYPE_PREFIX = /^\s*type:/i;

export function listTypes(
  { types, frames }: Recording,
  tree: FlameTree,
  order: TypeOrder,
): TypeRow[] {
  const { selfNs, totalNs } = functionTimes(tree);
  const rows = [...types.byFrame].flatMap(([frame, functions]) =>
    [...functions].map((typed) => ({
      typed,
      frame: frames[frame],
      selfNs: selfNs[frame],
      totalNs: totalNs[frame],
      calls: typed.calls,
      mixed: slotsOf(typed).some(([, slot]) => isMixed(slot)),
    })),
  );
  return rows.sort((a, b) => b[order] - a[order] || b.totalNs - a.totalNs || b.calls - a.calls);
}

/** The search of the flame graph, and after "type:" part of a type. */
export function filterTypes(rows: TypeRow[], query: string, onlyMixed: boolean): TypeRow[] {
  const kept = onlyMixed ? rows.filter((row) => row.mixed) : rows;
  if (!TYPE_PREFIX.test(query)) {
    const isMatch = frameMatcher(query);
    return isMatch ? kept.filter((row) => isMatch(row.frame)) : kept;
  }
  const part = query.replace(TYPE_PREFIX, '').trim().toLowerCase();
  const hasPart = (type: string): boolean => type.toLowerCase().includes(part);
  return kept.filter(({ typed }) =>
    slotsOf(typed).some(([, slot]) => [...slot.keys()].some(hasPart)),
  );
}
