// Requests that are made from the schema, so that a new method is tested as soon as it is there.
import { SCHEMA } from '../../e2e/support/cdp.mjs';

/** A member with its reference replaced by the type that it names, at every depth. */
function resolved(member, domain, depth = 0) {
  const [owner, id] = member.$ref?.includes('.') ? member.$ref.split('.') : [domain, member.$ref];
  const named = SCHEMA.domains
    .find((each) => each.domain === owner)
    .types?.find((x) => x.id === id);
  const type = { ...named, ...member };
  const inner = (each) => resolved(each, owner, depth + 1);
  if (depth > 3) return type;
  return {
    ...type,
    items: type.items && inner(type.items),
    properties: type.properties?.map(inner),
  };
}

/** Each is {method, access, parameters}. */
export const METHODS = SCHEMA.domains.flatMap(({ domain, commands = [] }) =>
  commands.map(({ name, access, parameters = [] }) => ({
    method: `${domain}.${name}`,
    access,
    parameters: parameters.map((member) => resolved(member, domain)),
  })),
);

const PLAIN = { string: 'x', integer: 1, number: 0.5, boolean: true, array: [], object: {} };

/** Values for the required members, and for those that `known` has by name. */
export function plainMembers(members = [], known = {}) {
  const wanted = members.filter(({ name, optional }) => !optional || name in known);
  const plain = ({ name, type, properties, enum: choices }) =>
    known[name] ?? choices?.[0] ?? (properties ? plainMembers(properties, known) : PLAIN[type]);
  return Object.fromEntries(wanted.map((member) => [member.name, plain(member)]));
}

/** Sets of parameters, each with one member, at any depth, replaced by one of `valuesOf(it)`. */
export function variants(members, known, valuesOf) {
  const values = (member) => [
    ...valuesOf(member),
    ...(member.items ? values(member.items).map((item) => [item ?? null]) : []),
    ...(member.properties ? variants(member.properties, known, valuesOf) : []),
  ];
  const plain = plainMembers(members, known);
  return members.flatMap((each) => values(each).map((value) => ({ ...plain, [each.name]: value })));
}

/** Values that the schema forbids. `undefined` leaves the member out. */
export function wrongValues({ type, optional, enum: choices }) {
  const fits = (kind) =>
    type === 'any' || kind === type || (type === 'number' && kind === 'integer');
  return [
    ...Object.entries({ ...PLAIN, null: null }).flatMap(([kind, x]) => (fits(kind) ? [] : [x])),
    ...(choices ? ['no such choice'] : []),
    ...(optional || type === 'any' ? [] : [undefined]),
  ];
}

// No integer here is a process id, whole or cut to 32 bits, so none reaches a stranger's process.
const INTEGERS = [
  0,
  -1,
  -(2 ** 31),
  2 ** 31 - 1,
  2 ** 31,
  2 ** 32 - 1,
  2 ** 32,
  2 ** 53,
  -(2 ** 53),
];
const STRINGS = [
  ...['', ' ', '\n', '-1', '4294967295', '4294967296', '99999999999999999999', ':', '999999:-1'],
  ...['%s%n%999999d', '\u001b[2J', '"\'`\\', '(', '(a*)*b', '😀'.repeat(5000), '('.repeat(20_000)],
  ...['file://', 'file:///%00', 'file:///%ff', '1/0', `1${'+1'.repeat(20_000)}`],
];

/** Values that the schema allows and no client would send. */
export function oddValues({ type, enum: choices }) {
  if (choices) return choices;
  const any = [null, [[[]]], { a: {} }, 1e308, '\n'];
  return { integer: INTEGERS, string: STRINGS, boolean: [true, false], any }[type] ?? [];
}
