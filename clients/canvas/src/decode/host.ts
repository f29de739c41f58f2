// An editor that shows the page in a panel defines `wickHost` before the page's script runs.

/** The part of a WebSocket that the page uses. */
export interface Carrier {
  readonly readyState: number;
  onopen: ((event: Event) => void) | null;
  onmessage: ((event: MessageEvent<string>) => void) | null;
  onclose: ((event: CloseEvent) => void) | null;
  send(text: string): void;
  close(): void;
}

export interface Host {
  /** A connection with control, to the editor's daemon. */
  connect(): Carrier;
  /** The user has clicked a frame. `file` is as recorded, and `line` counts from 1. */
  reveal(file: string, line: number): void;
}

export const host = (globalThis as { wickHost?: Host }).wickHost;
