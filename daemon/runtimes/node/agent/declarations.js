// Finds the functions of a script, with the parser that Node carries for its own use.

/**
 * @typedef {object} Declaration
 * @property {{lineNumber: number, columnNumber: number}} start
 * @property {{lineNumber: number, columnNumber: number}} body a position just before it
 * @property {{lineNumber: number, columnNumber: number}} end
 * @property {string} name as V8 would infer it, in the usual cases
 * @property {number} kind a wk_function_kind
 * @property {{name: string, isRest: boolean, expression?: string}[]} parameters
 * @property {boolean} hasLoop among its outermost statements
 * @property {boolean} startsWithLoop so that its first breakpoint can be hit again within a call
 */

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

/** @param {any} node of a function @param {string} name @returns {Declaration} */
function declarationOf(node, name) {
  const statements = node.body.type === 'BlockStatement' ? node.body.body : [];
  const first = statements.find(({ directive, type }) => !directive && !FUNCTIONS.has(type));
  const hasArguments = node.type !== 'ArrowFunctionExpression';
  return {
    start: location(node.loc.start),
    body: location(node.body.loc.start, node.expression ? -1 : 0),
    end: location(node.loc.end, 1),
    name,
    hasLoop: statements.some(({ type }) => /^(For|While|DoWhile|Labeled)/.test(type)),
    kind: Number(node.generator) + 2 * Number(node.async),
    parameters: node.params.map((each, index) => parameterOf(each, index, hasArguments)),
    startsWithLoop:
      /While|Labeled/.test(first?.type) || (first?.type === 'ForStatement' && !first.init),
  };
}

/** @param {string} source @returns {Declaration[]} */
export function declarationsOf(source) {
  const found = [];
  const pending = [{ node: parse(source), parent: {}, className: '' }];
  for (const { node, parent, className } of pending) {
    if (FUNCTIONS.has(node.type)) found.push(declarationOf(node, nameOf(node, parent, className)));
    const inner = /^Class[DE]/.test(node.type) ? ((node.id ?? parent.id)?.name ?? '') : className;
    for (const child of Object.values(node).flat())
      if (typeof child?.type === 'string')
        pending.push({ node: child, parent: node, className: inner });
  }
  return found;
}
