// Frames, scopes and values as the model takes them, and the handles that name them.

/** @typedef {import('../sessions.js').Thread} Thread */
/** @typedef {import('node:inspector').Runtime.RemoteObject} Remote */
/**
 * @typedef {object} Entry
 * @property {Thread} thread
 * @property {import('node:inspector').Debugger.CallFrame} [frame] that it is or was reached from
 * @property {Remote} [remote]
 * @property {number} [scopeNumber] unless it is an ordinary object, as the global scope is
 */

const GROUP = 'wick-debugger';
const MOST_FRAMES = 500;
const LONGEST_TEXT = 1000;
const LONGEST_STRING = 1 << 16;
const SCOPE_KINDS = { local: 'local', eval: 'local', closure: 'closure', global: 'global' };
const NAMESPACES = ['module', 'script'];
const SHOWN_INTERNALS = /^\[\[(Entries|Target|Handler|Promise\w+|PrimitiveValue)\]\]$/;

// These run on the job's threads, as text.
function slice(start, count) {
  const part = { __proto__: null };
  for (let i = start; i < start + count; i++) {
    const element = Object.getOwnPropertyDescriptor(this, i) ?? { value: undefined };
    Object.defineProperty(part, `[${i}]`, element);
  }
  return part;
}

function assign(name, value) {
  if (!Reflect.set(this, name, value)) throw new TypeError(`${name} cannot be changed`);
}

/** @param {Remote} remote */
function lengthOf({ subtype, description }) {
  if (subtype === 'array' || subtype === 'typedarray')
    return Number(/\((\d+)\)$/.exec(description)?.[1] ?? 0);
}

/** @param {string} text @param {number} [length] */
function cut(text, length = LONGEST_TEXT) {
  return (text.length > length ? `${text.slice(0, length)}…` : text)
    .toWellFormed()
    .replaceAll('\0', '␀');
}

/** @param {Remote} remote */
function describe(remote) {
  const { type, subtype, className, value, description = String(value) } = remote;
  if (type === 'string')
    return {
      kind: 'string',
      type,
      text: cut(JSON.stringify(cut(value))),
      exact: cut(value, LONGEST_STRING),
    };
  if (type === 'number') {
    const kind = Number.isSafeInteger(value) ? 'integer' : 'float';
    return { kind, type, text: description };
  }
  if (type === 'bigint')
    return { kind: 'integer', type, text: cut(description), exact: cut(description.slice(0, -1)) };
  if (type === 'boolean') return { kind: 'boolean', type, text: description };
  if (subtype === 'null') return { kind: 'null', type: 'null', text: 'null' };
  if (type === 'undefined' || type === 'symbol')
    return { kind: 'other', type, text: cut(description) };
  const kind = type === 'function' ? type : lengthOf(remote) >= 0 ? 'array' : 'structure';
  const text = subtype === 'error' ? description.replace(/\n\s+at .*/s, '') : description;
  return { kind, type: cut(className ?? type), text: cut(text) };
}

/** @param {{result: Remote, exceptionDetails?: object}} reply */
function resultOf({ result, exceptionDetails }) {
  if (exceptionDetails) throw new Error(describe(result).text);
  return result;
}

export class Values {
  /** @type {Map<number, Entry>} */
  #entries = new Map();
  #lastHandle = 0;
  /** V8's scopes are copies, made at the pause. */
  #areScopesStale = false;

  release() {
    for (const thread of new Set([...this.#entries.values()].map((each) => each.thread)))
      thread.post('Runtime.releaseObjectGroup', { objectGroup: GROUP });
    this.#entries.clear();
    this.#areScopesStale = false;
  }

  /** @param {number} handle */
  entry(handle) {
    if (!this.#entries.has(handle)) throw new Error('that is gone, since the job has run on');
    return this.#entries.get(handle);
  }

  /** @param {Entry} entry */
  #keep(entry) {
    this.#entries.set(++this.#lastHandle, entry);
    return this.#lastHandle;
  }

  /** @param {Entry} origin @param {Remote} remote */
  value({ thread, frame }, remote) {
    const hasMembers = remote.objectId && remote.type !== 'symbol';
    return {
      ...describe(remote),
      handle: hasMembers ? this.#keep({ thread, frame, remote }) : undefined,
    };
  }

  /** @param {Thread} thread @param {any[]} callFrames @param {boolean} showsScripts that scope */
  thread(thread, callFrames, showsScripts) {
    const frames = callFrames.slice(0, MOST_FRAMES).map((frame) => ({
      handle: this.#keep({ thread, frame }),
      function: cut(frame.functionName) || '(anonymous)',
      ...thread.positionOf(frame.location),
      scopes: frame.scopeChain.flatMap(({ type, name, object }, number) => {
        if (type === 'script' && !showsScripts) return [];
        const scopeNumber = type === 'global' || type === 'with' ? undefined : number;
        return {
          handle: this.#keep({ thread, frame, remote: object, scopeNumber }),
          kind: SCOPE_KINDS[type] ?? (NAMESPACES.includes(type) ? 'namespace' : 'block'),
          name: cut(name ?? (NAMESPACES.includes(type) ? type : '')),
        };
      }),
    }));
    return { id: thread.tid, name: cut(thread.name), frames };
  }

  /** No getter runs. @param {{handle: number, start: number, count: number}} request */
  async members({ handle, start, count }) {
    const entry = this.entry(handle);
    const length = lengthOf(entry.remote);
    const range = [start, Math.min(count, length - start)].map((value) => ({ value }));
    const isList = length >= 0;
    const all = await this.#properties(
      entry.thread,
      isList ? await this.#call(entry, slice, range) : entry.remote,
    );
    const { frame, scopeNumber } = entry;
    if (frame?.scopeChain[scopeNumber]?.type === 'local' && frame.this.type !== 'undefined')
      all.unshift({ name: 'this', value: frame.this });
    const page = isList ? all : all.slice(start, start + count);
    if (scopeNumber >= 0 && this.#areScopesStale) await this.#refresh(entry, page);
    const members = page.map(({ name, value, get }) => ({
      name: cut(name),
      ...(value
        ? this.value(entry, value)
        : { kind: get ? 'other' : 'unavailable', type: '', text: get ? '(getter)' : '(not set)' }),
    }));
    return { members, total: length ?? all.length };
  }

  /** @param {Thread} thread @param {Remote} remote */
  async #properties(thread, { objectId }) {
    const reply = await thread.post('Runtime.getProperties', { objectId, ownProperties: true });
    const internals = reply.internalProperties?.filter(({ name }) => SHOWN_INTERNALS.test(name));
    return [...reply.result, ...(reply.privateProperties ?? []), ...(internals ?? [])];
  }

  /** Reads again the variables that no inner scope hides. @param {Entry} scope @param {any[]} variables */
  async #refresh({ thread, frame, scopeNumber }, variables) {
    const inner = frame.scopeChain.slice(0, scopeNumber);
    const hiding = await Promise.all(inner.map(({ object }) => this.#properties(thread, object)));
    const hidden = new Set(hiding.flat().map(({ name }) => name));
    const reads = variables.map(async (variable) => {
      if (hidden.has(variable.name)) return;
      const { result, exceptionDetails } = await this.#run({ thread, frame }, variable.name);
      if (!exceptionDetails) variable.value = result;
    });
    await Promise.all(reads);
  }

  /** @param {Entry} entry @param {Function} method @param {object[]} values */
  async #call({ thread, remote: { objectId } }, method, values) {
    const options = { objectGroup: GROUP, silent: true, arguments: values };
    return resultOf(await thread.callFunction(objectId, String(method), options));
  }

  /** @param {Entry} where @param {string} expression @param {number} [timeout] */
  #run({ thread, frame }, expression, timeout) {
    const options = { expression, timeout, objectGroup: GROUP, silent: true };
    if (frame)
      return thread.post('Debugger.evaluateOnCallFrame', {
        ...options,
        callFrameId: frame.callFrameId,
      });
    // For `require`. It is not safe in a worker (see Thread.install), and a pause that is due may
    // fall in the code that lends it (see Thread.#evaluate).
    const includeCommandLineAPI = thread.isMain && expression.includes('require');
    return thread.post('Runtime.evaluate', {
      ...options,
      includeCommandLineAPI,
      disableBreaks: true,
    });
  }

  /** @param {Entry} where @param {string} expression @param {number} timeoutMs */
  async evaluate(where, expression, timeoutMs) {
    this.#areScopesStale = true;
    const { result, exceptionDetails } = await this.#run(where, expression, timeoutMs);
    return { value: this.value(where, result), threw: exceptionDetails ? true : undefined };
  }

  /** @param {{handle: number, name: string, expression?: string, source?: number}} request @param {number} timeoutMs */
  async set({ handle, name, expression, source }, timeoutMs) {
    const entry = this.entry(handle);
    const { thread, frame, scopeNumber } = entry;
    const remote = source
      ? this.entry(source).remote
      : resultOf(await this.#run(entry, `(${expression}\n)`, timeoutMs));
    const { objectId, value, unserializableValue } = remote;
    const newValue = unserializableValue ? { unserializableValue } : { objectId, value };
    if (scopeNumber >= 0) {
      const { callFrameId } = frame;
      await thread.post('Debugger.setVariableValue', {
        callFrameId,
        scopeNumber,
        variableName: name,
        newValue,
      });
    }
    const key = lengthOf(entry.remote) >= 0 ? name.slice(1, -1) : name;
    if (name.startsWith('#'))
      throw new Error(`${name} is private; assign to it in its class's frame`);
    await this.#call(entry, assign, [{ value: key }, newValue]);
    this.#areScopesStale = true;
    return { value: this.value(entry, remote) };
  }
}
