// Turns an expression of the job's into a plan for foresight.js: nested arrays, each a step's name
// and its operands.

/** @typedef {{names: Set<string>, fields?: Set<string>, outer?: Scope}} Scope */

const DEEPEST_PLAN = 10;
const BRIEF_PLAN = 3;
const MOST_OPERANDS = 16;
const MOST_ARGUMENT_NODES = 100;
const MOST_INNER_CALLS = 4;
const LONGEST_LITERAL = 200;
const SCOPES = /Function|^(Program|BlockStatement|StaticBlock|For|SwitchStatement|CatchClause)/;
const ANY = ['type', 'Any'];

/** @param {any[]} patterns @returns {string[]} */
function namesIn(patterns) {
  const pending = [...patterns];
  for (const each of pending) {
    const inner = each?.elements ??
      each?.properties ?? [each?.value ?? each?.left ?? each?.argument];
    pending.push(...inner.filter(Boolean));
  }
  return pending.filter((each) => each?.type === 'Identifier').map(({ name }) => name);
}

/** @param {any} node @returns {string[]} the names that it adds to its block */
function declaredByStatement(node) {
  const { declarations, id, specifiers, type } = node?.declaration ?? node ?? {};
  if (type === 'ImportDeclaration') return specifiers.map(({ local }) => local.name);
  return /Declaration$/.test(type) ? namesIn(declarations?.map((each) => each.id) ?? [id]) : [];
}

/**
 * The scope within a node. It may lack a `var` from an inner block, but never has too much: any
 * other name could be a getter of the global object.
 * @param {any} node @param {Scope | undefined} outer @returns {Scope}
 */
export function namesDeclaredBy(node, outer) {
  if (node.type === 'ClassBody') {
    const fields = node.body.filter(
      ({ type, key }) => type === 'PropertyDefinition' && key.type === 'PrivateIdentifier',
    );
    return { names: new Set(), fields: new Set(fields.map(({ key }) => key.name)), outer };
  }
  if (!SCOPES.test(node.type)) return outer;
  const statements = [node.init, node.left, node.body, node.cases?.map((each) => each.consequent)];
  const bound = namesIn([node.id, node.param, ...(node.params ?? [])]);
  return { names: new Set([...bound, ...statements.flat(2).flatMap(declaredByStatement)]), outer };
}

/** @param {string} name @param {Scope} scope */
function isDeclared(name, scope) {
  for (let each = scope; each; each = each.outer) if (each.names.has(name)) return true;
  return false;
}

/** Whether it reads a private field of `this`, which no accessor or proxy can stand for. @param {any} node @param {Scope} scope */
function isOwnField({ object, property }, scope) {
  if (object?.type !== 'ThisExpression' || property?.type !== 'PrivateIdentifier') return false;
  let inner = scope;
  while (inner && !inner.fields) inner = inner.outer;
  return Boolean(inner?.fields.has(property.name));
}

/** @param {any[]} nodes @returns {any[] | undefined} nothing if there is too much to look at */
function callsIn(nodes) {
  const pending = [...nodes];
  for (const each of pending) {
    if (pending.length > MOST_ARGUMENT_NODES) return;
    for (const child of Object.values(each).flat()) if (child?.type) pending.push(child);
  }
  const calls = pending.filter(({ type }) => /^(Call|New|Tagged|Await|Yield)/.test(type));
  return calls.length <= MOST_INNER_CALLS ? calls : undefined;
}

/** @type {Record<string, (node: any, plan: (node: any, isBrief?: boolean) => any[]) => any[]>} */
const STEPS = {
  Literal({ value, regex, bigint }) {
    if (regex || bigint) return ['type', regex ? 'RegExp' : 'bigint'];
    const isPlain = value !== Infinity && String(value).length <= LONGEST_LITERAL;
    return isPlain ? ['value', value] : ['type', typeof value];
  },
  TemplateLiteral: () => ['type', 'string'],
  ObjectExpression: () => ['type', 'Object'],
  FunctionExpression: () => ['type', 'Function'],
  ArrowFunctionExpression: () => ['type', 'Function'],
  ClassExpression: () => ['type', 'Function'],
  SpreadElement: () => ANY,
  ImportExpression: () => ['type', 'Promise'],
  ArrayExpression: ({ elements }, plan) => ['array', ...elements.slice(0, MOST_OPERANDS).map(plan)],
  ChainExpression: ({ expression }, plan) => plan(expression),
  MemberExpression({ object, property, computed, optional }, plan) {
    if (property.type === 'PrivateIdentifier') return ANY;
    return ['member', plan(object), computed ? plan(property) : ['value', property.name], optional];
  },
  UnaryExpression: ({ operator, argument }, plan) => ['unary', operator, plan(argument)],
  UpdateExpression: ({ argument }, plan) => ['assigned', ['binary', '-', plan(argument), ANY]],
  BinaryExpression: (node, plan) => ['binary', node.operator, plan(node.left), plan(node.right)],
  LogicalExpression: (node, plan) => ['logical', node.operator, plan(node.left), plan(node.right)],
  AssignmentExpression({ operator, left, right }, plan) {
    const step = /^(&&|\|\||\?\?)/.test(operator) ? 'logical' : 'binary';
    if (operator === '=') return ['assigned', plan(right)];
    return ['assigned', [step, operator.slice(0, -1), plan(left), plan(right)]];
  },
  // Compilers write `(0, module.name)()`.
  SequenceExpression: ({ expressions: [first, second, ...rest] }, plan) =>
    first.type === 'Literal' && !rest.length ? plan(second) : ['assigned', ANY],
  ConditionalExpression: (node, plan) => [
    'choice',
    ...[node.test, node.consequent, node.alternate].map(plan),
  ],
  AwaitExpression: ({ argument }, plan) => ['await', plan(argument)],
  NewExpression: ({ callee }, plan) => ['new', plan(callee)],
  CallExpression({ callee, arguments: given }, plan) {
    const earlier = callsIn(given)?.map((each) => plan(each, true)) ?? [['assigned', ANY]];
    return ['call', plan(callee), plan(given[0]), ...earlier];
  },
};

/**
 * @param {any} expression or null for `undefined`
 * @param {Scope} scope
 * @returns {string} arguments for a call: the plan, and a function to read each of its variables
 */
export function planOf(expression, scope) {
  const locals = [];
  const local = (text) => ['local', locals.push(`() => ${text}`) - 1];
  const plan = (node, depth) => {
    if (!node || node.name === 'undefined') return ['value'];
    if (node.type === 'ThisExpression') return local('this');
    if (node.type === 'Identifier')
      return isDeclared(node.name, scope) ? local(node.name) : ['global', node.name];
    if (isOwnField(node, scope)) return local(`this.#${node.property.name}`);
    const step = depth < DEEPEST_PLAN && STEPS[node.type];
    const deeper = (inner, isBrief) =>
      plan(inner, Math.max(depth + 1, isBrief ? DEEPEST_PLAN - BRIEF_PLAN : 0));
    return step ? step(node, deeper) : ['assigned', ANY];
  };
  return [JSON.stringify(plan(expression, 0)), ...locals].join(', ');
}
