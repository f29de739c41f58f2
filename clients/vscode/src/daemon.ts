// A daemon behind `wick relay`. It ends with its standard input, so it cannot outlive the editor.

import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { EventEmitter, type OutputChannel } from 'vscode';
import { StreamMessageReader, StreamMessageWriter } from 'vscode-languageclient/node';
import type { Commands } from '../../canvas/src/protocol.generated';
import { setting, wickCommand, workspaceRoot } from './settings';

export interface Message {
  id?: number;
  method?: string;
  params?: unknown;
  result?: unknown;
  error?: { message: string };
}

const KEPT_LOG = 2000;

export class Daemon {
  /** What started it. Its URL means something only behind the same prefix. */
  readonly command = wickCommand();
  /** The control URL. */
  readonly url: Promise<string>;
  /** Gives the reason, unless `stop` was the reason. */
  readonly ended: Promise<string | undefined>;
  private readonly events = new EventEmitter<Message>();
  readonly onEvent = this.events.event;
  private readonly child: ChildProcessWithoutNullStreams;
  private readonly writer: StreamMessageWriter;
  private readonly pending = new Map<number, (reply: Message) => void>();
  private lastId = 0;
  private isStopped = false;
  private failure: string | undefined;

  constructor(log: OutputChannel) {
    const [program, ...words] = [...this.command, 'relay', '--', ...setting('options')];
    this.child = spawn(program, words, { cwd: workspaceRoot() });
    this.writer = new StreamMessageWriter(this.child.stdin);
    this.ended = this.watch(log);
    this.url = new Promise((resolve, reject) => {
      const reader = new StreamMessageReader(this.child.stdout);
      reader.onError((error) => {
        this.failure ??= `${program} printed something that is not Wick's protocol: ${error.message}`;
        this.child.kill();
      });
      reader.listen((received) => {
        const message = received as Message;
        if (message.method === 'Relay.ready') resolve((message.params as { url: string }).url);
        else if (message.id === undefined) this.events.fire(message);
        else this.settle(message.id, message);
      });
      void this.ended.then(() => reject(new Error(this.failure)));
    });
  }

  /** `onReply` runs before any later event is passed on. */
  request({ method, params }: Message, onReply: (reply: Message) => void): void {
    const message = { jsonrpc: '2.0', id: ++this.lastId, method, params };
    this.pending.set(message.id, onReply);
    this.writer.write(message).catch(() => this.ended.then(() => this.fail(message.id)));
  }

  send<Method extends keyof Commands>(
    method: Method,
    params: Commands[Method]['params'],
  ): Promise<Commands[Method]['result']> {
    return new Promise((resolve, reject) =>
      this.request({ method, params }, ({ result, error }) =>
        error ? reject(new Error(error.message)) : resolve(result as Commands[Method]['result']),
      ),
    );
  }

  /** A signal would reach only the prefix; one that is still connecting reads no input. */
  stop(): void {
    this.isStopped = true;
    this.child.stdin.end();
    if (this.lastId === 0) this.child.kill();
  }

  private watch(log: OutputChannel): Promise<string | undefined> {
    let said = '';
    this.child.stderr.setEncoding('utf8').on('data', (text: string) => {
      log.append(text);
      said = (said + text).slice(-KEPT_LOG);
    });
    this.child.on('error', ({ message }) => {
      this.failure ??= `cannot start Wick (${message}); check the settings wick.path and wick.commandPrefix`;
    });
    return new Promise((resolve) => {
      this.child.on('close', (status, signal) => {
        this.failure ??=
          said
            .trim()
            .split('\n')
            .at(-1)
            ?.replace(/^wick: /, '') ||
          `${this.command[0]} ended with ${signal ?? `status ${status}`}`;
        for (const id of this.pending.keys()) this.fail(id);
        resolve(this.isStopped ? undefined : this.failure);
      });
    });
  }

  private fail(id: number): void {
    this.settle(id, { error: { message: this.failure ?? '' } });
  }

  private settle(id: number, reply: Message): void {
    const onReply = this.pending.get(id);
    this.pending.delete(id);
    onReply?.(reply);
  }
}
