// The stream of docs/file-format.md, checked for shape. Whether ids exist is the model's business.

import type {
  WickFrameTable,
  WickGapTable,
  WickProcess,
  WickSamplerStats,
  WickSampleTable,
  WickStackTable,
  WickThread,
  WickTotalTable,
  WickTypedFunction,
  WickTypeTable,
} from '../protocol.generated';

const STREAM_VERSION = 1;

/** Data that cannot be shown. Its message is written for the user. */
export class DataError extends Error {}

export function damaged(detail: string): DataError {
  return new DataError(`The recording is damaged: ${detail}. Copy or record it again.`);
}

export type Process = WickProcess;
export type Thread = WickThread;
export type Stats = WickSamplerStats;
type TypedFunction = WickTypedFunction;

export interface Header {
  originUnixUs: number;
}

interface Attachments {
  kind: string[];
  name: string[];
  text: string[];
}

/** A batch with every optional member filled in. */
export interface Batch {
  processes: Process[];
  threads: Thread[];
  frames: WickFrameTable;
  stacks: WickStackTable;
  samples: Omit<WickSampleTable, 'unitNs'>;
  sampleUnitNs: number;
  totals: WickTotalTable;
  gaps: WickGapTable;
  functions: TypedFunction[];
  types: WickTypeTable;
  attachments: Attachments;
  stats: Stats;
  notices: string[];
  untimed: boolean;
  complete: boolean;
}

type Json = Record<string, unknown>;
type Check = (value: unknown) => boolean;
type Checks<Shape> = Record<keyof Shape, Check>;

const isText: Check = (value) => typeof value === 'string';
const isCount: Check = (value) => Number.isInteger(value) && (value as number) >= 0;
const isInteger: Check = Number.isInteger;
const isOptionalInteger: Check = (value) => value === undefined || isInteger(value);

function isObject(value: unknown): value is Json {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

function object(value: unknown, what: string): Json {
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

function list(value: unknown, what: string, check: Check): unknown[] {
  if (!Array.isArray(value)) throw damaged(`${what} is not a list`);
  const valid = check === isCount ? areCounts(value) : value.every(check);
  if (!valid) throw damaged(`${what} holds an invalid value`);
  return value;
}

function row<Row>(value: unknown, what: string, checks: Checks<Row>): Row {
  const members = object(value, what);
  for (const [name, check] of Object.entries<Check>(checks)) {
    if (!check(members[name])) throw damaged(`${what}.${name} is missing or invalid`);
  }
  return members as Row;
}

function rows<Row>(value: unknown, what: string, checks: Checks<Row>): Row[] {
  return list(value ?? [], what, isObject).map((each) => row(each, what, checks));
}

function table<Table>(value: unknown, what: string, checks: Checks<Table>): Table {
  const columns = Object.entries<Check>(checks).map(([name, check]) => {
    const cells = value === undefined ? [] : object(value, what)[name];
    return [name, list(cells, `${what}.${name}`, check)] as const;
  });
  if (columns.some(([, cells]) => cells.length !== columns[0][1].length)) {
    throw damaged(`the columns of ${what} differ in length`);
  }
  return Object.fromEntries(columns) as Table;
}

/** Throws unless this client can read the stream that starts with `header`. */
export function decodeHeader(header: unknown): Header {
  if (!isObject(header) || header.format !== 'wick' || !isCount(header.version)) {
    throw damaged('it does not start with a Wick header');
  }
  if ((header.version as number) > STREAM_VERSION) {
    throw new DataError(
      `The recording has format version ${header.version}, and this page reads up to version ` +
        `${STREAM_VERSION}. Open it with a newer Wick.`,
    );
  }
  return {
    originUnixUs: Number(header.originUnixUs),
  };
}

function sampleUnit(samples: unknown): number {
  if (samples === undefined) return 1;
  const unitNs: Check = (value) => isCount(value) && value !== 0;
  return row<{ unitNs: number }>(samples, 'samples', { unitNs }).unitNs;
}

function decodeFunctions(value: unknown): TypedFunction[] {
  const checks = {
    frame: isCount,
    module: isText,
    kind: isCount,
    lastLine: isCount,
    parameters: isObject,
  };
  return rows<TypedFunction>(value, 'functions', checks).map((each) => ({
    ...each,
    parameters: table<TypedFunction['parameters']>(each.parameters, 'parameters', {
      name: isText,
      kind: isCount,
    }),
  }));
}

export function decodeBatch(value: unknown): Batch {
  const batch = object(value, 'a batch');
  const weight = { thread: isCount, stack: isCount, state: isCount, count: isCount };
  const noStats: Stats = { ticks: 0, lateTicks: 0, sampledNs: 0, samplerCpuNs: 0 };
  return {
    processes: rows<Process>(batch.processes, 'processes', {
      id: isCount,
      pid: isInteger,
      host: isText,
      name: isText,
      runtime: isText,
      endNs: isOptionalInteger,
      exitStatus: isOptionalInteger,
    }),
    threads: rows<Thread>(batch.threads, 'threads', {
      id: isCount,
      process: isCount,
      tid: isInteger,
      name: isText,
      kind: isText,
      startNs: isInteger,
      endNs: isOptionalInteger,
    }),
    frames: table<Batch['frames']>(batch.frames, 'frames', {
      name: isText,
      file: isText,
      line: isCount,
      language: isText,
      category: isCount,
    }),
    stacks: table<Batch['stacks']>(batch.stacks, 'stacks', {
      parent: isCount,
      frame: isCount,
      line: isCount,
    }),
    samples: table<Batch['samples']>(batch.samples, 'samples', {
      ...weight,
      skip: isCount,
      wall: isCount,
      cpu: isCount,
    }),
    sampleUnitNs: sampleUnit(batch.samples),
    totals: table<Batch['totals']>(batch.totals, 'totals', {
      ...weight,
      wallNs: isCount,
      cpuNs: isCount,
      calls: isCount,
    }),
    gaps: table<Batch['gaps']>(batch.gaps, 'gaps', {
      thread: isCount,
      timeNs: isCount,
      cause: isCount,
      count: isCount,
    }),
    functions: decodeFunctions(batch.functions),
    types: table<Batch['types']>(batch.types, 'types', {
      function: isCount,
      slot: isInteger,
      type: isText,
      count: isCount,
      sampled: isCount,
    }),
    attachments: table<Attachments>(batch.attachments, 'attachments', {
      kind: isText,
      name: isText,
      text: isText,
    }),
    stats: row<Stats>(batch.stats ?? noStats, 'stats', {
      ticks: isCount,
      lateTicks: isCount,
      sampledNs: isCount,
      samplerCpuNs: isCount,
    }),
    notices: list(batch.notices ?? [], 'notices', isText) as string[],
    untimed: batch.untimed === true,
    complete: batch.complete === true,
  };
}
