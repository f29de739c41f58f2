// Speaks the Language Server Protocol to `wick lsp`, for what a real editor cannot be made to send.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { startWick, until } from './processes.mjs';

const LINE_BREAK = /(?<=\n|\r(?!\n))/;
const EVERYWHERE = { start: { line: 0, character: 0 }, end: { line: 1e6, character: 0 } };

export function framed(body) {
  return `Content-Length: ${Buffer.byteLength(body)}\r\n\r\n${body}`;
}

/** Applies a list of TextEdit that only insert. */
function inserted(text, edits) {
  const lines = text.split(LINE_BREAK);
  for (const { range, newText } of [...edits].reverse()) {
    assert.deepEqual(range.start, range.end);
    const { line, character } = range.start;
    lines[line] = lines[line].slice(0, character) + newText + lines[line].slice(character);
  }
  return lines.join('');
}

class Document {
  version = 1;

  constructor(server, path, text) {
    Object.assign(this, { server, text, uri: pathToFileURL(path).href });
    server.notify('textDocument/didOpen', { textDocument: { uri: this.uri, version: 1, text } });
  }

  change(text) {
    this.text = text;
    const textDocument = { uri: this.uri, version: ++this.version };
    this.server.notify('textDocument/didChange', { textDocument, contentChanges: [{ text }] });
  }

  ask(feature, params) {
    const textDocument = { uri: this.uri };
    return this.server.call(`textDocument/${feature}`, { textDocument, ...params });
  }

  #lineAt(line) {
    return this.text.split(LINE_BREAK)[line].trim();
  }

  #positionOf(part) {
    const line = this.text.split(LINE_BREAK).findIndex((each) => each.includes(part));
    assert.notEqual(line, -1, part);
    return { line, character: 0 };
  }

  /** The lines that have type hints, as an editor shows them but with each hint in «». */
  async typedLines() {
    const hints = (await this.ask('inlayHint', { range: EVERYWHERE })).filter(({ kind }) => kind);
    const edits = hints.map(({ position, label }) => ({
      range: { start: position, end: position },
      newText: `«${label}»`,
    }));
    const lines = inserted(this.text, edits).split(LINE_BREAK);
    return lines.filter((line) => line.includes('«')).map((line) => line.trim());
  }

  /** Each is {line, text, percent}, where `text` is the line's own. */
  async hotLines() {
    const hints = await this.ask('inlayHint', { range: EVERYWHERE });
    return hints
      .filter(({ kind }) => !kind)
      .map(({ position: { line }, label }) => ({
        line,
        text: this.#lineAt(line),
        percent: Number.parseFloat(label.replace('>', '')),
      }));
  }

  /** From the text of each line with a lens to its title. */
  async lenses() {
    const lenses = await this.ask('codeLens');
    return Object.fromEntries(
      lenses.map(({ range, command }) => [this.#lineAt(range.start.line), command.title]),
    );
  }

  async hover(part) {
    return (await this.ask('hover', { position: this.#positionOf(part) }))?.contents.value;
  }

  /** Applies the action for the function at `part`, or for the file. Returns whether there was one. */
  async annotate(part) {
    const start = part ? this.#positionOf(part) : EVERYWHERE.start;
    const context = { diagnostics: [], only: [part ? 'refactor' : 'source'] };
    const actions = await this.ask('codeAction', { range: { start, end: start }, context });
    assert.ok(actions.length <= 1);
    if (actions.length) this.change(inserted(this.text, actions[0].edit.changes[this.uri]));
    return actions.length > 0;
  }
}

class Server {
  /** All that it has sent. */
  messages = [];
  #unread = Buffer.alloc(0);
  #lastId = 0;

  constructor(child) {
    this.child = child;
    child.process.stdout.on('data', (chunk) => this.#read(chunk));
  }

  #read(chunk) {
    this.#unread = Buffer.concat([this.#unread, chunk]);
    for (;;) {
      const header = /^Content-Length: (\d+)\r\n\r\n/.exec(this.#unread.toString('latin1', 0, 40));
      const end = header && header[0].length + Number(header[1]);
      if (!header || end > this.#unread.length) return;
      const message = JSON.parse(this.#unread.subarray(header[0].length, end));
      this.#unread = this.#unread.subarray(end);
      this.messages.push(message);
      if (message.method && message.id) this.send({ id: message.id, result: null });
    }
  }

  write(bytes) {
    this.child.process.stdin.write(bytes);
  }

  send(message) {
    this.write(framed(JSON.stringify({ jsonrpc: '2.0', ...message })));
  }

  notify(method, params) {
    this.send({ method, params });
  }

  /** Gives the whole response. */
  request(method, params) {
    const id = ++this.#lastId;
    this.send({ id, method, params });
    return until(() => {
      const response = this.messages.find((each) => each.id === id);
      assert.ok(response || !this.child.ended, `it ended at ${method}: ${this.child.stderr}`);
      return response;
    });
  }

  async call(method, params) {
    const { result, error } = await this.request(method, params);
    assert.equal(error, undefined);
    return result;
  }

  /** The texts of window/showMessage so far. */
  get shown() {
    const shown = this.messages.filter(({ method }) => method === 'window/showMessage');
    return shown.map(({ params }) => params.message);
  }

  open(path, text = readFileSync(path, 'utf8')) {
    return new Document(this, path, text);
  }

  /** Opens a file once the server has something to say about it. */
  async openKnown(path, text) {
    const document = this.open(path, text);
    await until(async () => (await document.ask('codeLens')).length, { what: `lenses in ${path}` });
    return document;
  }
}

export function startBareServer(t, args, options) {
  return new Server(startWick(t, ['lsp', ...args], options));
}

/** Starts `wick lsp` and initializes it. Other options are those of `start`. */
export async function startServer(t, args, { root, settings, ...options } = {}) {
  const server = startBareServer(t, args, options);
  const refresh = { refreshSupport: true };
  await server.call('initialize', {
    rootUri: root ? pathToFileURL(root).href : null,
    capabilities: { workspace: { inlayHint: refresh, codeLens: refresh } },
    initializationOptions: settings,
  });
  server.notify('initialized', {});
  return server;
}
