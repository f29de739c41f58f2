// The WebSocket carrier: commands with their replies, and the stream's batches as events.

import type { Commands, Events } from '../protocol.generated';
import { type Batch, decodeBatch } from './batch';
import { DataError, damaged } from './check';
import { type Carrier, host } from './host';

interface Message {
  id?: number;
  method?: string;
  result?: unknown;
  error?: { message: string };
  params?: Events['Wick.batch'];
}

export class ConnectionError extends Error {}

/** The discovery page is asked only for the token: the page connects to no host but its own. */
export async function discoverToken(): Promise<string | undefined> {
  if (host) return undefined;
  try {
    const targets: { webSocketDebuggerUrl: string }[] = await (await fetch('/json/list')).json();
    return new URL(targets[0].webSocketDebuggerUrl).pathname.slice(1);
  } catch {
    return undefined;
  }
}

/** A connection to the daemon that served the page. */
export class Connection {
  onBatch: (batch: Batch) => void = () => {};
  /** It fails if the daemon sends what cannot be read. */
  readonly closed: Promise<void>;
  private readonly pending = new Map<number, (reply: Message | undefined) => void>();
  private lastId = 0;

  /** Undefined if Wick is not there, or does not know the token. */
  static open(token: string): Promise<Connection | undefined> {
    const scheme = location.protocol === 'https:' ? 'wss' : 'ws';
    const socket: Carrier =
      host?.connect() ?? new WebSocket(`${scheme}://${location.host}/${encodeURIComponent(token)}`);
    return new Promise((resolve) => {
      socket.onclose = () => resolve(undefined);
      socket.onopen = () => resolve(new Connection(socket));
    });
  }

  private constructor(private readonly socket: Carrier) {
    this.closed = new Promise((resolve, reject) => {
      socket.onclose = () => {
        for (const settle of this.pending.values()) settle(undefined);
        resolve();
      };
      socket.onmessage = (event: MessageEvent<string>) => {
        try {
          this.deliver(event.data);
        } catch (error) {
          socket.close();
          reject(error);
        }
      };
    });
  }

  /** What awaits the reply runs before any later message is read. */
  send<Method extends keyof Commands>(
    method: Method,
    params: Commands[Method]['params'],
  ): Promise<Commands[Method]['result']> {
    return new Promise((resolve, reject) => {
      const settle = (reply: Message | undefined): void => {
        if (!reply) reject(new ConnectionError('The connection to Wick has closed.'));
        else if (reply.error) reject(new DataError(reply.error.message));
        else resolve(reply.result as Commands[Method]['result']);
      };
      if (this.socket.readyState !== WebSocket.OPEN) return settle(undefined);
      this.pending.set(++this.lastId, settle);
      this.socket.send(JSON.stringify({ id: this.lastId, method, params }));
    });
  }

  close(): void {
    this.socket.close();
  }

  private deliver(text: string): void {
    let message: Message;
    try {
      message = JSON.parse(text);
    } catch {
      throw damaged('a message from Wick is not JSON');
    }
    if (message.method === 'Wick.batch') this.onBatch(decodeBatch(message.params?.batch));
    if (message.id === undefined) return;
    this.pending.get(message.id)?.(message);
    this.pending.delete(message.id);
  }
}
