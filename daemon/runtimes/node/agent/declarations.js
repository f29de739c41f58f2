// Finds the functions of a script, with the parser that Node carries for its own use.
import { namesDeclaredBy, planOf } from './plans.js';

/**
 * A statement that returns or yields, or the end of a function.
 * @typedef {object} Site
 * @property {{lineNumber: number, columnNumber: number}} start
 * @property {{lineNumber: number, columnNumber: number}} end
 * @property {number} slot
 * @property {string} plan as text, followed by the functions that read its variables
 */

/**
 * @typedef {object} Declaration
 * @property {{lineNumber: number, columnNumber: number}} start
 * @property {{lineNumber: number, columnNumber: number}} body a position just before it
 * @property {{lineNumber: number, columnNumber: number}} entry from where each call runs first
 * @property {{lineNumber: number, columnNumber: number}} end
 * @property {string} name as V8 would infer it, in the usual cases
 * @property {number} kind a wk_function_kind
 * @property {{name: string, isRest: boolean, expression?: string}[]} parameters
 * @property {string} text the end of what Function.prototype.toString gives
 * @property {Site[]} sites
 * @property {Site} [ending] unless another return could pass through there
 * @property {boolean} hasLoop
 * @property {boolean} [returnsValue]
 * @property {boolean} startsWithLoop so that its first breakpoint can be hit again within a call
 */

export const [CALL, YIELD, RETURN] = [-4, -2, -1];
const TEXT_LENGTH = 200;
const NODES_IN_ONE_GO = 20_000;
const LOOPS = new Set(
  ['For', 'ForIn', 'ForOf', 'While', 'DoWhile'].map((name) => `${name}Statement`),
);
// Any name within `with` may be a getter's.
const PASSED_OVER = new Set(['Identifier', 'Literal', 'WithStatement']);
const FUNCTIONS = new Set(['FunctionDeclaration', 'FunctionExpression', 'ArrowFunctionExpression']);

/** @param {string} source */
function parse(source) {
  const acorn = require('internal/deps/acorn/acorn/dist/acorn');
  const options = { ecmaVersion: 'latest', locations: true, allowReturnOutsideFunction: true };
  try {
    return acorn.parse(source, options);
  } catch {
    return acorn.parse(source, { ...options, sourceType: 'module' });
  }
}

/** Throws if it is none. @param {string} text */
export function checkExpression(text) {
  const acorn = require('internal/deps/acorn/acorn/dist/acorn');
  const lenient = { checkPrivateFields: false, allowSuperOutsideMethod: true };
  try {
    acorn.parse(`(${text}\n)`, { ecmaVersion: 'latest', ...lenient });
  } catch (error) {
    throw new Error(`SyntaxError: ${error.message.replace(/ \(\d+:\d+\)$/, '')}`);
  }
}

/** @param {{line: number, column: number}} position @param {number} [shift] */
function location({ line, column }, shift = 0) {
  return { lineNumber: line - 1, columnNumber: Math.max(column + shift, 0) };
}

/** @param {any} node of a parameter @param {number} index @param {boolean} hasArguments */
function parameterOf(node, index, hasArguments) {
  const isRest = node.type === 'RestElement';
  const target = node.left ?? node.argument ?? node;
  if (target.type === 'Identifier') return { name: target.name, isRest, expression: target.name };
  const name = target.type === 'ArrayPattern' ? '[…]' : '{…}';
  return { name, isRest, expression: hasArguments && !isRest ? `arguments[${index}]` : undefined };
}

/** @param {any} node of a function @param {any} parent @param {string} className */
function nameOf(node, parent, className) {
  if (node.id) return node.id.name;
  if (parent.kind === 'constructor') return className;
  const key = parent.computed ? undefined : (parent.key ?? parent.id ?? parent.left);
  const name = key?.type === 'PrivateIdentifier' ? `#${key.name}` : (key?.name ?? key?.value ?? '');
  return parent.kind === 'get' || parent.kind === 'set' ? `${parent.kind} ${name}` : String(name);
}

/** @param {any} node @param {number} slot @param {any} value @param {Scope} scope @returns {Site} */
function siteOf(node, slot, value, scope) {
  const { start, end } = node.loc;
  return { start: location(start), end: location(end, 1), slot, plan: planOf(value, scope) };
}

/** @param {any} node of a function @param {any} parent @param {string} source */
function textOf(node, parent, source) {
  const isMethod = parent.value === node && (parent.method || (parent.kind ?? 'init') !== 'init');
  const whole = source.slice((isMethod ? parent : node).start, node.end);
  return (isMethod && parent.static ? whole.replace(/^static\s*/, '') : whole).slice(-TEXT_LENGTH);
}

/** @param {any} node of a function @param {Scope} scope its own */
function declarationOf(node, scope) {
  const statements = node.body.type === 'BlockStatement' ? node.body.body : [];
  const first = statements.find(({ directive, type }) => !directive && !FUNCTIONS.has(type));
  const hasArguments = node.type !== 'ArrowFunctionExpression';
  const mayFallOff = !node.expression && !/^(Return|Throw)/.test(statements.at(-1)?.type);
  const { end } = node.loc;
  const brace = { loc: { start: { ...end, column: end.column - 1 }, end } };
  return {
    start: location(node.loc.start),
    body: location(node.body.loc.start, node.expression ? -1 : 0),
    // The variable of `for (const item of items)` comes first in the text, but not in time.
    entry: location((/^For[IO]/.test(first?.type) ? first.right : node.body).loc.start),
    end: location(end, 1),
    sites: node.expression ? [siteOf(node.body, RETURN, node.body, scope)] : [],
    ending: mayFallOff ? siteOf(brace, RETURN, null, scope) : undefined,
    hasLoop: false,
    kind: Number(node.generator) + 2 * Number(node.async),
    parameters: node.params.map((each, index) => parameterOf(each, index, hasArguments)),
    startsWithLoop:
      /While|Labeled/.test(first?.type) || (first?.type === 'ForStatement' && !first.init),
  };
}

/** @typedef {import('./plans.js').Scope} Scope */
/** @typedef {{className: string, scope?: Scope, owner?: Declaration, defers: boolean}} Place */

/** Notes what a node means to the function that it is in. @param {any} node @param {Place} place */
function note(node, { scope, owner, defers }) {
  const { type, expression } = node;
  owner.hasLoop ||= LOOPS.has(type);
  if (
    type === 'ExpressionStatement' &&
    expression.type === 'YieldExpression' &&
    !expression.delegate
  )
    owner.sites.push(siteOf(node, YIELD, expression.argument, scope));
  if (type !== 'ReturnStatement') return;
  owner.sites.push(siteOf(node, RETURN, node.argument, scope));
  owner.returnsValue ||= Boolean(node.argument) && node.argument.type !== 'ThisExpression';
  // V8 finishes such a return at the function's closing brace.
  if (defers) owner.ending = undefined;
}

/** The place within a node. @param {any} node @param {any} parent @param {Place} outer @param {string} source @returns {Place} */
function enter(node, parent, outer, source) {
  const { type } = node;
  const scope = namesDeclaredBy(node, outer.scope);
  let { className, owner, defers } = outer;
  if (FUNCTIONS.has(type)) {
    owner = declarationOf(node, scope);
    owner.name = nameOf(node, parent, className);
    owner.text = textOf(node, parent, source);
    return { className, scope, owner, defers: false };
  }
  if (owner) note(node, outer);
  defers ||= type === 'ForOfStatement' || (type === 'TryStatement' && node.finalizer !== null);
  if (type === 'ClassDeclaration' || type === 'ClassExpression')
    className = (node.id ?? parent.id)?.name ?? '';
  return { className, scope, owner, defers };
}

/** Outer ones come first. Samples go on being sent meanwhile. @param {string} source @returns {Promise<Declaration[]>} */
export async function declarationsOf(source) {
  const found = [];
  const pending = [[parse(source), {}, { className: '', defers: false }]];
  for (let count = 1; pending.length; count++) {
    if (count % NODES_IN_ONE_GO === 0) await new Promise(setImmediate);
    const [node, parent, outer] = pending.pop();
    const place = enter(node, parent, outer, source);
    if (place.owner !== outer.owner) found.push(place.owner);
    const add = (child) => {
      if (child?.type && !PASSED_OVER.has(child.type)) pending.push([child, node, place]);
    };
    for (const value of Object.values(node).reverse())
      if (Array.isArray(value)) value.toReversed().forEach(add);
      else if (typeof value === 'object') add(value);
  }
  return found;
}
