// A function's signature in the notation of its language, in parts that a view can style.

import { type Parameter, type Slot, type TypedFunction, unionOf } from './types';

export interface Part {
  role: 'name' | 'type' | 'plain';
  text: string;
  /** For a type, how often it was seen. */
  count?: number;
}

type Notation = (typed: TypedFunction, name: Part) => Part[];

const STARS: Partial<Record<Parameter['kind'], string>> = { variadic: '*', keywords: '**' };

const TYPESCRIPT_WORDS: Record<string, string> = { list: 'Array', Never: 'never', Any: 'unknown' };

function plain(text: string): Part {
  return { role: 'plain', text };
}

/** The stream has JavaScript's arrays in Python's notation. */
export function typeText({ language }: TypedFunction, type: string): string {
  if (language !== 'javascript') return type;
  return type
    .replace(/(?<=^|[[ ])(list|Never|Any)(?=$|[[\] ])/g, (word) => TYPESCRIPT_WORDS[word])
    .replaceAll('[', '<')
    .replaceAll(']', '>');
}

/** Nothing at all for a slot in which no type was seen. */
function union(typed: TypedFunction, slot: Slot, prefix: string, suffix = ''): Part[] {
  const parts = unionOf(slot).flatMap((type, i): Part[] => [
    plain(i ? ' | ' : prefix),
    {
      role: 'type',
      text: typeText(typed, type),
      count: typed.kind === 'declared' ? undefined : slot.get(type),
    },
  ]);
  return parts.length ? [...parts, plain(suffix)] : [];
}

function parameterList(
  { parameters }: TypedFunction,
  partsOf: (each: Parameter, i: number) => Part[],
): Part[] {
  const parts = parameters.flatMap((each, i) => [plain(i ? ', ' : ''), ...partsOf(each, i)]);
  return [plain('('), ...parts, plain(')')];
}

/** What is sent into a generator is not observed. */
function pythonResult(typed: TypedFunction): Part[] {
  const { kind, yields, returns } = typed;
  const orAny = (prefix: string, slot: Slot): Part[] =>
    slot.size ? union(typed, slot, prefix) : [plain(`${prefix}Any`)];
  if (kind === 'async-generator') return [...orAny(' -> AsyncGenerator[', yields), plain(', Any]')];
  if (kind !== 'generator') return union(typed, returns, ' -> ');
  return [...orAny(' -> Generator[', yields), ...orAny(', Any, ', returns), plain(']')];
}

const python: Notation = (typed, name) => [
  plain(typed.kind === 'coroutine' || typed.kind === 'async-generator' ? 'async ' : ''),
  name,
  ...parameterList(typed, ({ name, kind, types }, i) => {
    const before = typed.parameters[i - 1]?.kind;
    const opensKeywords = kind === 'keyword' && before !== 'keyword' && before !== 'variadic';
    const endsPositionals = kind === 'positional' && typed.parameters[i + 1]?.kind !== kind;
    return [
      plain(`${opensKeywords ? '*, ' : ''}${STARS[kind] ?? ''}${name}`),
      ...union(typed, types, ': '),
      plain(endsPositionals ? ', /' : ''),
    ];
  }),
  ...pythonResult(typed),
];

const typescript: Notation = (typed, name) => {
  const isAsync = typed.kind === 'coroutine' || typed.kind === 'async-generator';
  return [
    plain(`${isAsync ? 'async ' : ''}function${typed.kind.endsWith('generator') ? '*' : ''} `),
    name,
    ...parameterList(typed, ({ name, kind, types }) =>
      kind === 'variadic'
        ? [plain(`...${name}`), ...union(typed, types, ': Array<', '>')]
        : [plain(name), ...union(typed, types, ': ')],
    ),
    ...(typed.kind === 'coroutine'
      ? union(typed, typed.returns, ': Promise<', '>')
      : union(typed, typed.returns, ': ')),
  ];
};

const java: Notation = (typed, name) => {
  const typeOf = (slot: Slot): Part[] => (slot.size ? union(typed, slot, '', ' ') : [plain('? ')]);
  return [
    ...(name.text.endsWith('<init>') ? [] : typeOf(typed.returns)),
    name,
    ...parameterList(typed, ({ name, types }) => [...typeOf(types), plain(name)]),
  ];
};

/** C and C++ put a type before its name, and a pointer's star against the name. */
const c: Notation = (typed, name) => {
  const before = (slot: Slot, next: string): Part[] =>
    union(typed, slot, '', !next || /[*&]$/.test(unionOf(slot)[0] ?? '') ? '' : ' ');
  return [
    ...before(typed.returns, name.text),
    name,
    ...parameterList(typed, ({ name, types }) => [...before(types, name), plain(name)]),
  ];
};

const declared: Notation = (typed, name) => [
  name,
  ...parameterList(typed, ({ name, types }) => [
    plain(name),
    ...union(typed, types, name ? ': ' : ''),
  ]),
  ...union(typed, typed.returns, ' -> '),
];

const NOTATIONS = new Map([
  ['python', python],
  ['javascript', typescript],
  ['java', java],
  ['c', c],
  ['c++', c],
]);

export function signatureParts(typed: TypedFunction, name: string): Part[] {
  const notation = NOTATIONS.get(typed.language) ?? declared;
  return notation(typed, { role: 'name', text: name }).filter((part) => part.text);
}
