// The types that were seen in each function. They belong to no thread.

import type { Batch } from '../decode/batch';
import { damaged } from '../decode/check';
import type { Frame } from './frames';

const FUNCTION_KINDS = ['plain', 'generator', 'coroutine', 'async-generator', 'declared'] as const;
const PARAMETER_KINDS = ['positional', 'ordinary', 'variadic', 'keyword', 'keywords'] as const;
const [CALL, RAISE, YIELD, RETURN] = [-4, -3, -2, -1];
const EMPTY_CONTAINER = /^(\w+\[)Never(, Never)?\]$/;

/** How often each type was seen. */
export type Slot = Map<string, number>;

export interface Parameter {
  name: string;
  kind: (typeof PARAMETER_KINDS)[number];
  types: Slot;
}

export interface TypedFunction {
  frame: number;
  language: string;
  kind: (typeof FUNCTION_KINDS)[number];
  parameters: Parameter[];
  returns: Slot;
  yields: Slot;
  calls: number;
  raises: number;
  sampled: boolean;
}

function pick<Item>(items: readonly Item[], id: number, what: string): Item {
  if (id < 0 || id >= items.length) {
    throw damaged(`it refers to ${what} ${id}, which it does not define`);
  }
  return items[id];
}

type TypeRow = { [Column in keyof Batch['types']]: Batch['types'][Column][number] };

export class TypeTable {
  /** Those that have been seen, by frame. Lambdas on one line share theirs. */
  readonly byFrame = new Map<number, Set<TypedFunction>>();
  /** The stream's rows, those of types summed, for writing them again. */
  readonly functionRows: Batch['functions'] = [];
  readonly typeRows = new Map<string, TypeRow>();
  private readonly byId: TypedFunction[] = [];
  /** One definition has several ids if it ran under several module names. */
  private readonly byDefinition = new Map<string, TypedFunction>();

  append({ functions, types }: Batch, frameOf: (streamId: number) => Frame): void {
    for (const row of functions) {
      this.byId.push(this.intern(row, frameOf(row.frame)));
      this.functionRows.push(row);
    }
    types.function.forEach((id, i) => {
      const typed = pick(this.byId, id, 'function');
      const nests = typed.kind !== 'declared';
      const type = nests ? types.type[i].replaceAll('::', '.') : types.type[i];
      this.keep({
        function: id,
        slot: types.slot[i],
        type: types.type[i],
        count: types.count[i],
        sampled: types.sampled[i],
      });
      addCount(typed, types.slot[i], type, types.count[i]);
      typed.sampled ||= types.sampled[i] !== 0;
      this.byFrame.set(typed.frame, (this.byFrame.get(typed.frame) ?? new Set()).add(typed));
    });
  }

  private keep(row: TypeRow): void {
    const key = `${row.function} ${row.slot} ${row.type}`;
    const { count = 0, sampled = 0 } = this.typeRows.get(key) ?? {};
    this.typeRows.set(key, { ...row, count: count + row.count, sampled: sampled || row.sampled });
  }

  private intern(
    { kind, parameters }: Batch['functions'][number],
    { id: frame, language }: Frame,
  ): TypedFunction {
    const key = JSON.stringify([frame, kind, parameters]);
    const typed = this.byDefinition.get(key) ?? {
      frame,
      language,
      kind: pick(FUNCTION_KINDS, kind, 'function kind'),
      parameters: parameters.name.map((name, i) => ({
        name,
        kind: pick(PARAMETER_KINDS, parameters.kind[i], 'parameter kind'),
        types: new Map(),
      })),
      returns: new Map(),
      yields: new Map(),
      calls: 0,
      raises: 0,
      sampled: false,
    };
    this.byDefinition.set(key, typed);
    return typed;
  }
}

function slotAt(typed: TypedFunction, slot: number): Slot {
  if (slot === RETURN) return typed.returns;
  return slot === YIELD ? typed.yields : pick(typed.parameters, slot, 'slot').types;
}

function addCount(typed: TypedFunction, slot: number, type: string, count: number): void {
  if (slot === CALL) typed.calls += count;
  else if (slot === RAISE) typed.raises += count;
  else {
    const types = slotAt(typed, slot);
    types.set(type, (types.get(type) ?? 0) + count);
  }
}

export function byFrequency(slot: Slot): [type: string, count: number][] {
  return [...slot].sort((left, right) => right[1] - left[1] || (left[0] < right[0] ? -1 : 1));
}

/** Most frequent first. An empty container adds nothing where a filled one was seen too. */
export function unionOf(slot: Slot): string[] {
  const types = byFrequency(slot).map(([type]) => type);
  return types.filter((type) => {
    const head = EMPTY_CONTAINER.exec(type)?.[1];
    return !head || !types.some((other) => other !== type && other.startsWith(head));
  });
}

export function slotsOf({ parameters, yields, returns }: TypedFunction): [string, Slot][] {
  const named = parameters.map(({ name, types }): [string, Slot] => [name, types]);
  return [...named, ['yield', yields], ['return', returns]];
}

export function isMixed(slot: Slot): boolean {
  return slot.size > 1 && unionOf(slot).length > 1;
}
