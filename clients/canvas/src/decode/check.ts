// Checks of the shape of JSON that came from a file or a daemon.

/** Data that cannot be shown. Its message is written for the user. */
export class DataError extends Error {}

export function damaged(detail: string): DataError {
  return new DataError(`The recording is damaged: ${detail}. Copy or record it again.`);
}

type Json = Record<string, unknown>;
export type Check = (value: unknown) => boolean;
type Checks<Shape> = Record<keyof Shape, Check>;

export const isText: Check = (value) => typeof value === 'string';
export const isCount: Check = (value) => Number.isInteger(value) && (value as number) >= 0;
export const isInteger: Check = Number.isInteger;

export function optional(check: Check): Check {
  return (value) => value === undefined || check(value);
}

export function isObject(value: unknown): value is Json {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function object(value: unknown, what: string): Json {
  if (!isObject(value)) throw damaged(`${what} is not an object`);
  return value;
}

/** A loop of its own is several times faster than `every`, and nearly all cells are counts. */
function areCounts(values: unknown[]): boolean {
  for (let i = 0; i < values.length; i++) {
    if (!Number.isInteger(values[i]) || (values[i] as number) < 0) return false;
  }
  return true;
}

export function list(value: unknown, what: string, check: Check): unknown[] {
  if (!Array.isArray(value)) throw damaged(`${what} is not a list`);
  const valid = check === isCount ? areCounts(value) : value.every(check);
  if (!valid) throw damaged(`${what} holds an invalid value`);
  return value;
}

function invalid(what: string, name: string): DataError {
  return damaged(`${what}.${name} is missing or invalid`);
}

export function row<Row>(value: unknown, what: string, checks: Checks<Row>): Row {
  const members = object(value, what);
  for (const [name, check] of Object.entries<Check>(checks)) {
    if (!check(members[name])) throw invalid(what, name);
  }
  return members as Row;
}

export function rows<Row>(value: unknown, what: string, checks: Checks<Row>): Row[] {
  const all = list(value ?? [], what, isObject) as Json[];
  for (const [name, check] of Object.entries<Check>(checks)) {
    if (!all.every((each) => check(each[name]))) throw invalid(what, name);
  }
  return all as Row[];
}

export function table<Table>(value: unknown, what: string, checks: Checks<Table>): Table {
  const columns = Object.entries<Check>(checks).map(([name, check]) => {
    const cells = value === undefined ? [] : object(value, what)[name];
    return [name, list(cells, `${what}.${name}`, check)] as const;
  });
  if (columns.some(([, cells]) => cells.length !== columns[0][1].length)) {
    throw damaged(`the columns of ${what} differ in length`);
  }
  return Object.fromEntries(columns) as Table;
}
