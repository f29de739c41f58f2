// Writes streams as docs/file-format.md defines them, with none of the product's code.
import { gzipSync } from 'node:zlib';

export const MS = 1e6;
export const HEADER = { format: 'wick', version: 1, originUnixUs: 1_700_000_000_000_000 };

const CATEGORIES = ['unknown', 'own', 'library', 'stdlib', 'native', 'accelerator'];
const STATES = ['running', 'runnable', 'stopped', 'gil', 'lock', 'io', 'sleep', 'other'];

function addRow(batch, table, row) {
  batch[table] ??= {};
  for (const [column, cell] of Object.entries(row)) {
    batch[table][column] ??= [];
    batch[table][column].push(cell);
  }
}

/** Makes the batches of one stream, each defining only what the earlier ones did not. */
export class StreamWriter {
  #frames = new Map();
  #stacks = new Map();
  #threads = new Map();
  #functions = new Map();
  /** By thread: where its samples have reached, in microseconds. */
  #ends = [];

  /**
   * A row is {stack, ms, cpuMs, skipMs, thread, kind, state, calls}. A stack lists frames from the outermost,
   * each a name or {name, file, line, category, language, at}, where `at` is the line being executed.
   * A row with `calls` becomes a total, and any other a sample.
   */
  batch(rows) {
    const batch = { threads: [] };
    if (this.#threads.size === 0) {
      batch.processes = [
        { id: 0, pid: 40, host: 'box', name: 'job.py', runtime: 'CPython 3.13.1' },
      ];
    }
    for (const row of rows) this.#addWeight(batch, row);
    if (batch.samples) batch.samples.unitNs = 1000;
    return batch;
  }

  /**
   * A batch of types. A function is a frame with {module, kind, lastLine, sampled, calls, raises,
   * parameters, returns, yields}. A parameter is {name, kind, types}, and types are {type: count}.
   */
  types(functions) {
    const batch = { functions: [] };
    for (const each of functions) {
      const { parameters = [], calls = 1, raises, returns, yields, sampled } = each;
      const id = this.#function(batch, each);
      const slots = [{ '': calls }, raises && { '': raises }, yields, returns];
      [...slots, ...parameters.map(({ types }) => types)].forEach((types, i) => {
        for (const [type, count] of Object.entries(types ?? {})) {
          addRow(batch, 'types', { function: id, slot: i - 4, type, count, sampled: +!!sampled });
        }
      });
    }
    return batch;
  }

  #function(batch, { module = 'job', kind = 0, lastLine = 0, parameters = [], ...frame }) {
    const columns = {
      name: parameters.map(({ name }) => name),
      kind: parameters.map((parameter) => parameter.kind ?? 1),
    };
    const row = { frame: this.#frame(batch, frame), module, kind, lastLine, parameters: columns };
    const key = JSON.stringify(row);
    if (!this.#functions.has(key)) {
      this.#functions.set(key, this.#functions.size);
      batch.functions.push(row);
    }
    return this.#functions.get(key);
  }

  #addWeight(batch, { stack, ms, state = 'running', calls, ...row }) {
    const { thread = 'main', kind = 'thread', cpuMs = state === 'running' ? ms : 0 } = row;
    const common = {
      thread: this.#thread(batch, thread, kind),
      stack: stack.reduce((parent, frame) => this.#stack(batch, parent, frame), 0),
      state: STATES.indexOf(state),
      count: ms,
    };
    if (calls) addRow(batch, 'totals', { ...common, wallNs: ms * MS, cpuNs: cpuMs * MS, calls });
    else
      this.#addSample(
        batch,
        { ...common, wall: ms * 1000, cpu: cpuMs * 1000 },
        (row.skipMs ?? 0) * 1000,
      );
  }

  #addSample(batch, sample, pause) {
    const end = this.#ends[sample.thread] ?? 0;
    const continues = batch.samples?.thread.includes(sample.thread);
    addRow(batch, 'samples', { ...sample, skip: continues ? pause : end + pause });
    this.#ends[sample.thread] = end + pause + sample.wall;
  }

  #thread(batch, name, kind) {
    if (!this.#threads.has(name)) {
      const id = this.#threads.size;
      this.#threads.set(name, id);
      batch.threads.push({ id, process: 0, tid: 40 + id, name, kind, startNs: 0 });
    }
    return this.#threads.get(name);
  }

  #frame(batch, { name, file = '/app/job.py', line = 1, category = 'own', language = 'python' }) {
    const row = { name, file, line, language, category: CATEGORIES.indexOf(category) };
    return this.#intern(batch, 'frames', this.#frames, row);
  }

  #stack(batch, parent, description) {
    const frame = typeof description === 'string' ? { name: description } : description;
    const row = { parent, frame: this.#frame(batch, frame), line: frame.at ?? frame.line ?? 1 };
    return this.#intern(batch, 'stacks', this.#stacks, row);
  }

  #intern(batch, table, ids, row) {
    const key = JSON.stringify(row);
    if (!ids.has(key)) {
      ids.set(key, ids.size + 1);
      addRow(batch, table, row);
    }
    return ids.get(key);
  }
}

export function batchOf(rows) {
  return new StreamWriter().batch(rows);
}

export function jsonLines(values) {
  return values.map((value) => `${JSON.stringify(value)}\n`).join('');
}

/** A finished .wick file. */
export function wickFile(...batches) {
  return gzipSync(jsonLines([HEADER, ...batches, { complete: true }]));
}
