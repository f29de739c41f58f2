// Works out the type of an expression that the job is about to evaluate, from its variables as they
// are. It runs on the job's thread, and is sent there as text. It reads only descriptors and calls
// nothing of the job's, so what only a call could tell is `Any`.

/**
 * @typedef {object} Outcome
 * @property {string} type
 * @property {string} [callee] the end of the text of a function of the job's, whose result it is
 * @property {boolean} [isAwaited]
 * @property {boolean} [isMade] by `new`, so a constructor may yet return something else
 */

/**
 * @param {(value: unknown, depth?: number) => string} nameOf
 * @param {(object: object) => boolean} isOpaque whether a look at it could run code
 * @param {object[]} globals where a free name is found
 * @returns {(plan: any[], locals: (() => unknown)[]) => Outcome}
 */
export function makeForesight(nameOf, isOpaque, globals) {
  const TEXT_LENGTH = 200;
  const LONGEST_CHAIN = 16;
  const ANY = { type: 'Any' };
  const NUMERIC = ['number', 'boolean', 'null', 'undefined'];
  const PRIMITIVE = [...NUMERIC, 'string', 'bigint'];
  const textOf = (value) => Function.prototype.toString.call(value);
  const isObject = (value) => Object(value) === value;
  const known = (value) => ({ value, isKnown: true });
  const typeOf = (each, depth) => (each.isKnown ? nameOf(each.value, depth) : each.type);
  const isPrimitive = (each) => each.isKnown && !isObject(each.value);
  const isNullish = (each) => each.value === null || each.value === undefined;
  const either = (a, b) => (typeOf(a) === typeOf(b) ? { type: typeOf(a) } : ANY);
  // A value to look methods up on, where only the type is known.
  const EXAMPLES = { __proto__: null, string: '', number: 0, boolean: true, bigint: 0n, list: [] };

  // By the name of one of V8's own functions. Those that differ by class are in `callBuiltin`.
  const RESULTS = {
    string: `String toString toFixed toPrecision toExponential toLocaleString toISOString join trim
      trimStart trimEnd toUpperCase toLowerCase padStart padEnd repeat replace replaceAll substring
      substr charAt normalize fromCharCode fromCodePoint encodeURI encodeURIComponent decodeURI
      decodeURIComponent`,
    number: `Number parseInt parseFloat now getTime indexOf lastIndexOf findIndex findLastIndex push
      unshift charCodeAt localeCompare search`,
    boolean: `Boolean isArray isNaN isFinite isInteger isSafeInteger is has hasOwn hasOwnProperty
      includes startsWith endsWith some every test delete`,
    bigint: 'BigInt',
    symbol: 'Symbol',
    undefined: 'forEach clear',
    Promise: 'then catch finally resolve reject all allSettled race',
    Object: 'fromEntries',
    Function: 'bind',
    'list[string]': 'split getOwnPropertyNames',
  };
  const RESULT_OF = new Map(
    Object.entries(RESULTS).flatMap(([type, names]) =>
      names.split(/\s+/).map((name) => [name, type]),
    ),
  );

  const descriptorOf = (object, key) => {
    let link = object;
    // Node 20 formats a stack when its descriptor is read.
    for (let i = 0; link && key !== 'stack' && !isOpaque(link) && i < LONGEST_CHAIN; i++) {
      const found = Object.getOwnPropertyDescriptor(link, key);
      if (found) return { __proto__: null, ...found };
      link = Object.getPrototypeOf(link);
    }
    return link ? undefined : { __proto__: null, isAbsent: true };
  };

  const callBuiltin = (name, owner, first) => {
    const ownerType = typeOf(owner).replace(/\[.*/s, '');
    const value = owner.value;
    if (/^get (size|length|byteLength)$/.test(name) || value === Math) return { type: 'number' };
    if (ownerType === 'string' && /^(slice|concat)$/.test(name)) return { type: 'string' };
    if (ownerType === 'list' && /^(sort|reverse|toSorted|toReversed)$/.test(name))
      return { type: typeOf(owner) };
    if (ownerType === 'list' && /^(map|filter|slice|concat|flat|flatMap|splice)$/.test(name))
      return { type: 'list' };
    if (ownerType === 'list' && owner.isKnown && /^(pop|shift)$/.test(name))
      return member(owner, known(name === 'pop' ? value.length - 1 : 0));
    if (ownerType === 'Map' && name === 'get' && owner.isKnown && first.isKnown)
      return known(Map.prototype.get.call(value, first.value));
    if (value === Object && name === 'keys') return { type: 'list[string]' };
    if (
      (value === Object && /^(values|entries)$/.test(name)) ||
      (value === Array && name === 'from')
    )
      return { type: 'list' };
    if (value === Object && /^(assign|freeze|seal)$/.test(name)) return { type: typeOf(first) };
    if (name === 'stringify' && !/^(Any|undefined|Function|symbol)$/.test(typeOf(first)))
      return { type: 'string' };
    return { type: RESULT_OF.get(name) ?? 'Any' };
  };

  // A value may change once some of the job's code has run, so no branch is chosen by it then.
  let hasRunCode = false;
  let locals = [];

  const call = ({ value, owner = ANY }, first) => {
    const text = typeof value === 'function' && !isOpaque(value) ? textOf(value) : '';
    const builtin = /^function ([\w ]+)\(\) \{ \[native code\] \}$/.exec(text)?.[1];
    hasRunCode ||= typeof first.value === 'function';
    if (builtin) return callBuiltin(builtin, owner, first);
    hasRunCode = true;
    if (!text) return ANY;
    const kind = descriptorOf(Object.getPrototypeOf(value), Symbol.toStringTag)?.value;
    if (kind === 'GeneratorFunction') return { type: 'Generator' };
    if (kind === 'AsyncGeneratorFunction') return { type: 'AsyncGenerator' };
    return { type: kind === 'AsyncFunction' ? 'Promise' : 'Any', callee: text.slice(-TEXT_LENGTH) };
  };

  const member = (owner, key, isOptional) => {
    if (owner.isKnown && isNullish(owner))
      return isOptional || owner.isSkipped ? { ...known(undefined), isSkipped: true } : ANY;
    const example = owner.isKnown ? owner.value : EXAMPLES[owner.type.replace(/\[.*/s, '')];
    if (example === undefined || !isPrimitive(key)) return ANY;
    const found = descriptorOf(Object(example), key.value);
    if (found?.get) return call({ value: found.get, owner }, ANY);
    if (found && (owner.isKnown || typeof found.value === 'function'))
      return { ...known(found.value), owner };
    return key.value === 'length' && found?.value === 0 ? { type: 'number' } : ANY;
  };

  const COMPARISONS = {
    '===': (a, b) => a === b,
    '!==': (a, b) => a !== b,
    '<': (a, b) => a < b,
    '<=': (a, b) => a <= b,
    '>': (a, b) => a > b,
    '>=': (a, b) => a >= b,
  };
  const SUMS = {
    '+': (a, b) => a + b,
    '-': (a, b) => a - b,
    '*': (a, b) => a * b,
    '%': (a, b) => a % b,
  };

  const compare = (operator, a, b) => {
    const isExact = a.isKnown && b.isKnown && operator.length === 3;
    if (Object.hasOwn(COMPARISONS, operator) && (isExact || (isPrimitive(a) && isPrimitive(b))))
      return known(COMPARISONS[operator](a.value, b.value));
    if (/^[=!]=$/.test(operator) && a.isKnown && b.isKnown && (isNullish(a) || isNullish(b)))
      return known((isNullish(a) && isNullish(b)) === (operator === '=='));
    return { type: 'boolean' };
  };

  const calculate = (operator, a, b) => {
    const types = [typeOf(a, 0), typeOf(b, 0)];
    if (typeof a.value === 'number' && typeof b.value === 'number' && SUMS[operator])
      return known(SUMS[operator](a.value, b.value));
    if (operator === '+' && types.includes('string')) return { type: 'string' };
    if (operator === '+' && !types.every((type) => PRIMITIVE.includes(type))) return ANY;
    if (types.includes('bigint')) return { type: 'bigint' };
    return operator === '>>>' || types.some((type) => PRIMITIVE.includes(type))
      ? { type: 'number' }
      : ANY;
  };

  /** Whether it passes an operator's test, if that can be told. */
  const passes = (operator, each) => {
    if (each.isKnown)
      return hasRunCode ? undefined : operator === '??' ? !isNullish(each) : Boolean(each.value);
    if (each.type === 'Any' || each.type === 'undefined') return undefined;
    return operator === '??' || !PRIMITIVE.includes(each.type) ? true : undefined;
  };

  const STEPS = {
    type: (type) => ({ type }),
    value: known,
    local: (index) => known(locals[index]()),
    global(name) {
      const holder = globals.find((each) => !descriptorOf(each, name)?.isAbsent);
      const found = holder && descriptorOf(holder, name);
      return found && !found.get ? known(found.value) : ANY;
    },
    array(...elements) {
      const types = new Set(elements.map((each) => typeOf(run(each), 1).replace(/\[.*\[.*/s, '')));
      return {
        type: types.has('Any') ? 'list' : `list[${[...types].sort().join(' | ') || 'Never'}]`,
      };
    },
    member: (object, key, isOptional) => member(run(object), run(key), isOptional),
    unary(operator, operand) {
      const each = run(operand);
      if (operator === 'void') return known(undefined);
      if (operator === 'typeof')
        return each.isKnown ? known(typeof each.value) : { type: 'string' };
      if (operator === '!' && each.isKnown) return known(!each.value);
      if (operator === '!' || operator === 'delete') return { type: 'boolean' };
      return operator === '+' ? { type: 'number' } : calculate('-', each, ANY);
    },
    binary(operator, a, b) {
      const isTest = /^([=!]==?|[<>]=?|in|instanceof)$/.test(operator);
      return (isTest ? compare : calculate)(operator, run(a), run(b));
    },
    logical(operator, a, b) {
      const left = run(a);
      const verdict = passes(operator, left);
      if (verdict === undefined) return either(left, run(b));
      return verdict === (operator === '&&') ? run(b) : left;
    },
    choice(test, a, b) {
      const verdict = passes('||', run(test));
      return verdict === undefined ? either(run(a), run(b)) : run(verdict ? a : b);
    },
    assigned(operand) {
      const outcome = run(operand);
      hasRunCode = true;
      return outcome;
    },
    await(operand) {
      const each = run(operand);
      hasRunCode = true;
      return {
        ...(typeOf(each, 0) === 'Promise' ? { ...ANY, callee: each.callee } : each),
        isAwaited: true,
      };
    },
    new(maker) {
      const { value } = run(maker);
      const prototype = typeof value === 'function' && descriptorOf(value, 'prototype')?.value;
      hasRunCode = true;
      if (value === Proxy) return { type: 'Proxy' };
      return isObject(prototype)
        ? { type: nameOf(Object.create(prototype)).replace(/^Array$/, 'list'), isMade: true }
        : ANY;
    },
    call(callee, first, ...earlier) {
      const [target, argument] = [run(callee), run(first)];
      for (const each of earlier) run(each);
      // Code that runs for the arguments may call the same function first.
      const isNext = !hasRunCode;
      const outcome = call(target, argument);
      return isNext ? outcome : { ...outcome, callee: undefined };
    },
  };

  const run = ([step, ...operands]) => STEPS[step](...operands);

  return (plan, readers) => {
    [hasRunCode, locals] = [false, readers];
    try {
      const outcome = run(plan);
      const { callee, isAwaited, isMade } = outcome;
      return { type: typeOf(outcome), callee, isAwaited, isMade };
    } catch {
      // A variable was read before its declaration, or V8 has optimised it away.
      return ANY;
    } finally {
      locals = [];
    }
  };
}
