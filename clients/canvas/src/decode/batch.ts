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
import {
  type Check,
  DataError,
  damaged,
  isCount,
  isInteger,
  isObject,
  isText,
  list,
  object,
  optional,
  row,
  rows,
  table,
} from './check';

const STREAM_VERSION = 1;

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
      endNs: optional(isInteger),
      exitStatus: optional(isInteger),
    }),
    threads: rows<Thread>(batch.threads, 'threads', {
      id: isCount,
      process: isCount,
      tid: isInteger,
      name: isText,
      kind: isText,
      startNs: isInteger,
      endNs: optional(isInteger),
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
