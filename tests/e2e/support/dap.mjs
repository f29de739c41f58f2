// Drives `wick dap` with the client that VS Code's own adapters are tested with.
import assert from 'node:assert/strict';
import { DebugClient } from '@vscode/debugadapter-testsupport';
import { startWick, until } from './processes.mjs';
import { TIMEOUT_MS } from './until.mjs';

const EVENTS = 'initialized stopped continued breakpoint thread output exited terminated';

export class Editor extends DebugClient {
  /** Every message of the adapter, in order. */
  messages = [];
  #taken = Object.fromEntries(EVENTS.split(' ').map((name) => [name, 0]));

  /** The adapter is started here, so that it ends with the test and its status is known. */
  constructor(t, args = []) {
    super('wick', 'dap', 'wick');
    this.defaultTimeout = TIMEOUT_MS;
    this.wick = startWick(t, ['dap', ...args]);
    this.connect(this.wick.process.stdout, this.wick.process.stdin);
  }

  dispatch(text) {
    this.messages.push(JSON.parse(text));
    super.dispatch(text);
  }

  /** Gives the response's body. */
  async ask(command, args) {
    let settled = false;
    const response = this.send(command, args);
    response.catch(() => {}).then(() => (settled = true));
    await until(() => settled, { what: `the response to ${command}` });
    return (await response).body;
  }

  bodies(event) {
    return this.messages.filter((each) => each.event === event).map(({ body }) => body ?? {});
  }

  /** The body of the first such event that has not been taken. */
  async next(event) {
    const body = await until(() => this.bodies(event)[this.#taken[event]], { what: event }).catch(
      (error) => assert.fail(`${error.message}\n${JSON.stringify(this.messages.slice(-10))}`),
    );
    this.#taken[event]++;
    return body;
  }

  output(category) {
    const pieces = this.bodies('output').filter((each) => each.category === category);
    return pieces.map(({ output }) => output).join('');
  }

  /** Launches or attaches, and waits until breakpoints may be set. */
  async begin(command, args, initialization) {
    await this.initializeRequest(initialization);
    await this.ask(command, args);
    await this.next('initialized');
  }

  /** Each breakpoint is a line or a SourceBreakpoint. */
  async breakAt(path, ...list) {
    const breakpoints = list.map((each) => (typeof each === 'number' ? { line: each } : each));
    return (await this.ask('setBreakpoints', { source: { path }, breakpoints })).breakpoints;
  }

  /** Waits for a stop, which becomes `stop`, `frames` and `top`: [reason, function, line]. */
  async stopped() {
    this.event = await this.next('stopped');
    this.threadId = this.event.threadId;
    this.frames = (await this.ask('stackTrace', { threadId: this.threadId })).stackFrames;
    [this.top] = this.frames;
    return [this.event.reason, this.top.name, this.top.line];
  }

  async go(command) {
    await this.ask(command, { threadId: this.threadId });
    return this.stopped();
  }

  async scope(name, frame = this.top) {
    const { scopes } = await this.ask('scopes', { frameId: frame.id });
    return scopes.find((each) => each.name === name);
  }

  /** The variables of a scope or value by name, or those of the member that `path` leads to. */
  async members({ variablesReference }, ...path) {
    const { variables } = await this.ask('variables', { variablesReference });
    const members = Object.fromEntries(variables.map((each) => [each.name, each]));
    return path.length ? this.members(members[path[0]], ...path.slice(1)) : members;
  }

  async values(holder, ...path) {
    const members = Object.values(await this.members(holder, ...path));
    return Object.fromEntries(members.map(({ name, value }) => [name, value]));
  }

  async assign({ variablesReference }, name, value) {
    return (await this.ask('setVariable', { variablesReference, name, value })).value;
  }

  async evaluate(expression, frame = this.top) {
    return (await this.ask('evaluate', { expression, frameId: frame?.id, context: 'repl' })).result;
  }

  /** Lets a launched job finish, and gives its exit code. */
  async runToEnd() {
    await this.ask('continue', { threadId: this.threadId });
    await this.next('terminated');
    return (await this.next('exited')).exitCode;
  }

  async leave() {
    await this.ask('disconnect');
    const { status, stderr } = await this.wick.wait();
    assert.deepEqual({ status, stderr }, { status: 0, stderr: '' });
    assert.deepEqual(
      this.messages.map(({ seq }) => seq),
      this.messages.map((_, index) => index + 1),
    );
  }
}
