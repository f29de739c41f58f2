// Runs in the panel before the canvas client, and stands in for its WebSocket.

import type { Carrier, Host } from '../../canvas/src/decode/host';
import type { FromPage, ToPage } from './messages';

declare function acquireVsCodeApi(): { postMessage(message: FromPage): void };

const editor = acquireVsCodeApi();
let current: PanelCarrier | undefined;

class PanelCarrier implements Carrier {
  readyState: number = WebSocket.CONNECTING;
  onopen: Carrier['onopen'] = null;
  onmessage: Carrier['onmessage'] = null;
  onclose: Carrier['onclose'] = null;

  send(text: string): void {
    editor.postMessage({ kind: 'send', text });
  }

  close(): void {
    this.readyState = WebSocket.CLOSED;
    this.onclose?.(new CloseEvent('close'));
  }

  take(message: ToPage): void {
    if (this.readyState === WebSocket.CLOSED) return;
    if (message.kind === 'closed') this.close();
    else if (message.kind === 'message')
      this.onmessage?.(new MessageEvent('message', { data: message.text }));
    else if (message.kind === 'opened') {
      this.readyState = WebSocket.OPEN;
      this.onopen?.(new Event('open'));
    }
  }
}

const wickHost: Host = {
  connect: () => {
    current = new PanelCarrier();
    editor.postMessage({ kind: 'connect' });
    return current;
  },
  reveal: (file, line) => editor.postMessage({ kind: 'reveal', file, line }),
};
Object.assign(globalThis, { wickHost });
addEventListener('message', ({ data, origin }: MessageEvent<ToPage>) => {
  if (origin === location.origin) current?.take(data);
});

// The editor's styles would upset the page's, and a saved report must hold none of these.
for (const id of ['_defaultStyles', '_vscodeApiScript']) document.getElementById(id)?.remove();
document.currentScript?.remove();
