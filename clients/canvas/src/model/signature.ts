// A function's observed signature in Python's notation, in parts that a view can style.

import { type Parameter, type Slot, type TypedFunction, unionOf } from './types';

export interface Part {
  role: 'name' | 'type' | 'plain';
  text: string;
  /** For a type, how often it was seen. */
  count?: number;
}

const STARS: Partial<Record<Parameter['kind'], string>> = { variadic: '*', keywords: '**' };

function plain(text: string): Part {
  return { role: 'plain', text };
}

function union(prefix: string, slot: Slot): Part[] {
  return unionOf(slot).flatMap((text, i) => [
    plain(i ? ' | ' : prefix),
    { role: 'type', text, count: slot.get(text) },
  ]);
}

function parameterParts({ name, kind, types }: Parameter, i: number, all: Parameter[]): Part[] {
  const before = all[i - 1]?.kind;
  const opensKeywords = kind === 'keyword' && before !== 'keyword' && before !== 'variadic';
  const endsPositionals = kind === 'positional' && all[i + 1]?.kind !== kind;
  return [
    plain(`${i ? ', ' : ''}${opensKeywords ? '*, ' : ''}${STARS[kind] ?? ''}${name}`),
    ...union(name ? ': ' : '', types),
    ...(endsPositionals ? [plain(', /')] : []),
  ];
}

/** What is sent into a generator is not observed. */
function resultParts({ kind, yields, returns }: TypedFunction): Part[] {
  const orAny = (prefix: string, slot: Slot): Part[] =>
    slot.size ? union(prefix, slot) : [plain(`${prefix}Any`)];
  if (kind === 'async-generator') return [...orAny(' -> AsyncGenerator[', yields), plain(', Any]')];
  if (kind !== 'generator') return union(' -> ', returns);
  return [...orAny(' -> Generator[', yields), ...orAny(', Any, ', returns), plain(']')];
}

export function signatureParts(typed: TypedFunction, name: string): Part[] {
  const isAsync = typed.kind === 'coroutine' || typed.kind === 'async-generator';
  return [
    ...(isAsync ? [plain('async ')] : []),
    { role: 'name', text: name },
    plain('('),
    ...typed.parameters.flatMap(parameterParts),
    plain(')'),
    ...resultParts(typed),
  ];
}
