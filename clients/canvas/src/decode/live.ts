// The WebSocket carrier: the header is the reply to Wick.subscribe, and each batch is an event.

import type { Commands, Events } from '../protocol.generated';
import { type Batch, checkHeader, DataError, damaged, decodeBatch } from './batch';

type Subscription = Commands['Wick.subscribe']['result'];

export interface LiveListener {
  subscribed(subscription: Subscription): void;
  batch(batch: Batch): void;
}

interface Message {
  id?: number;
  method?: string;
  result?: Subscription;
  error?: { message: string };
  params?: Events['Wick.batch'];
}

const SUBSCRIBE_ID = 1;

export class ConnectionError extends Error {}

/** The discovery page is asked only for the token: the page connects to no host but its own. */
async function discoverToken(): Promise<string> {
  try {
    const targets: { webSocketDebuggerUrl: string }[] = await (await fetch('/json/list')).json();
    return new URL(targets[0].webSocketDebuggerUrl).pathname.slice(1);
  } catch {
    throw new ConnectionError(
      'This address has no token, and Wick did not offer one. Open the client URL that Wick printed.',
    );
  }
}

async function socketUrl(page: Location): Promise<string> {
  const token = new URLSearchParams(page.search).get('token') || (await discoverToken());
  const scheme = page.protocol === 'https:' ? 'wss' : 'ws';
  return `${scheme}://${page.host}/${encodeURIComponent(token)}`;
}

function deliver(text: string, listener: LiveListener): void {
  let message: Message;
  try {
    message = JSON.parse(text);
  } catch {
    throw damaged('a message from Wick is not JSON');
  }
  if (message.error) throw new DataError(`Wick refused to send it: ${message.error.message}`);
  if (message.id === SUBSCRIBE_ID && message.result) {
    checkHeader(message.result.header);
    listener.subscribed(message.result);
  } else if (message.method === 'Wick.batch') {
    listener.batch(decodeBatch(message.params?.batch));
  }
}

/** Follows the daemon that served the page. Resolves when an open connection closes. */
export async function follow(page: Location, listener: LiveListener): Promise<void> {
  const socket = new WebSocket(await socketUrl(page));
  return new Promise((resolve, reject) => {
    socket.onclose = () => {
      const advice = 'Wick has stopped, or the token is from an earlier run. Open the client URL';
      reject(new ConnectionError(`${advice} that Wick printed last.`));
    };
    socket.onopen = () => {
      socket.onclose = () => resolve();
      socket.send(JSON.stringify({ id: SUBSCRIBE_ID, method: 'Wick.subscribe' }));
    };
    socket.onmessage = (event: MessageEvent<string>) => {
      try {
        deliver(event.data, listener);
      } catch (error) {
        socket.close();
        reject(error);
      }
    };
  });
}
