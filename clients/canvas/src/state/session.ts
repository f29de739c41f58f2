// The page's tie to the daemon that served it. It outlasts connections.

import { decodeHeader } from '../decode/batch';
import { DataError } from '../decode/check';
import { fromBase64, toBase64 } from '../decode/file';
import { host } from '../decode/host';
import { Connection, ConnectionError, discoverToken } from '../decode/live';
import { Recording } from '../model/recording';
import type { Commands } from '../protocol.generated';
import { fromFragment } from './choices';
import { openingOf } from './documents';
import type { Store } from './store';

/** Samples kept in time order: as many as the daemon keeps. */
const LIVE_WINDOW = 500_000;
/** Less than this of a live job says too little about whether it waits. */
const TELLING_NS = 0.5e9;
const RETRY_MS = 1000;
/** In base64 it stays below the daemon's limit on a message. */
const PIECE_BYTES = 600_000;
const CONTROL_KEY = 'wick-control';

const NO_TOKEN =
  'This address has no token, and Wick did not offer one. Open the client URL that Wick printed.';
const STALE_TOKEN =
  'Wick has stopped, or the token is from an earlier run. Open the client URL that Wick printed last.';

export class Session {
  viewToken = new URLSearchParams(location.search).get('token') || undefined;
  hasControl = false;
  private connection: Connection | undefined;
  private subscriptions = 0;
  private hasSettled = false;

  /** The control token lives in this tab alone, so that no link or bookmark carries it. */
  constructor(
    private readonly store: Store,
    controlToken: string | null,
  ) {
    if (controlToken) sessionStorage.setItem(CONTROL_KEY, controlToken);
  }

  send<Method extends keyof Commands>(
    method: Method,
    params: Commands[Method]['params'],
  ): Promise<Commands[Method]['result']> {
    return (
      this.connection?.send(method, params) ??
      Promise.reject(new ConnectionError('Wick is not connected.'))
    );
  }

  /** Ends only by failing: at the first attempt, or on data that cannot be read. */
  async run(): Promise<never> {
    this.store.updateHome({ source: 'connecting' });
    this.viewToken ??= await discoverToken();
    this.connection = await this.connect();
    if (!this.connection) throw new ConnectionError(this.viewToken ? STALE_TOKEN : NO_TOKEN);
    for (;;) {
      await Promise.all([this.connection.closed, this.store.state.paused || this.subscribe()]);
      const { source } = this.store.state.home;
      this.store.updateHome({ source: 'disconnected' });
      this.connection = await this.reconnect();
      if (this.store.state.paused) this.store.updateHome({ source });
    }
  }

  /** Takes the ws:// URL that Wick printed. */
  async takeControl(url: string): Promise<void> {
    const token = url.trim().split(/[/=]/).at(-1) ?? '';
    const trial = await Connection.open(token);
    if (!trial)
      throw new DataError(
        'This Wick does not know that token. Copy the whole ws:// URL that it printed last.',
      );
    await trial.send('Wick.listProcesses', {}).finally(() => trial.close());
    sessionStorage.setItem(CONTROL_KEY, token);
    this.connection?.close();
  }

  /** A paused page takes in nothing, and later starts over from what the daemon holds. */
  async togglePause(): Promise<void> {
    const paused = !this.store.state.paused;
    this.store.update({ paused });
    if (!paused) return this.subscribe();
    this.subscriptions++;
    if (this.connection) this.connection.onBatch = () => {};
    await this.send('Wick.unsubscribe', {}).catch(() => {});
  }

  /** Has the daemon read a profile of any format, and gives it as a .wick file. */
  async convert(file: File): Promise<Uint8Array> {
    for (let offset = 0; offset === 0 || offset < file.size; offset += PIECE_BYTES) {
      const piece = new Uint8Array(await file.slice(offset, offset + PIECE_BYTES).arrayBuffer());
      await this.send('Wick.uploadFile', { size: file.size, offset, data: toBase64(piece) });
    }
    return fromBase64((await this.send('Wick.readUpload', { name: file.name })).data);
  }

  private async connect(): Promise<Connection | undefined> {
    const controlToken = host ? 'unused' : sessionStorage.getItem(CONTROL_KEY);
    const controlling = controlToken ? await Connection.open(controlToken) : undefined;
    this.hasControl = controlling !== undefined;
    const connection =
      controlling ?? (this.viewToken ? await Connection.open(this.viewToken) : undefined);
    if (connection && !controlling) sessionStorage.removeItem(CONTROL_KEY);
    return connection;
  }

  /** A Wick that has started again at this address has a new token. */
  private async reconnect(): Promise<Connection> {
    for (;;) {
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
      const offered = await discoverToken();
      if (offered && offered !== this.viewToken) {
        this.viewToken = offered;
        history.replaceState(null, '', `?token=${encodeURIComponent(offered)}${location.hash}`);
      }
      const connection = await this.connect();
      if (connection) return connection;
    }
  }

  private async subscribe(): Promise<void> {
    try {
      await this.takeStream();
    } catch (error) {
      if (!(error instanceof ConnectionError)) throw error;
    }
  }

  private async takeStream(): Promise<void> {
    const { store, connection } = this;
    const mine = ++this.subscriptions;
    const { header, clock, live } = await this.send('Wick.subscribe', {});
    if (!connection || mine !== this.subscriptions) return;
    const recording = new Recording(decodeHeader(header), live ? LIVE_WINDOW : undefined);
    const settle = (): void => {
      if (this.hasSettled || store.state.home.recording !== recording) return;
      this.hasSettled = !live || recording.ended || recording.durationNs >= TELLING_NS;
      store.updateHome({
        opening: this.hasSettled ? openingOf(recording, clock) : { clock, mergePools: false },
      });
    };
    connection.onBatch = (batch) => {
      recording.append(batch);
      settle();
      store.redraw();
    };
    // Wick answers in order, so once this has its reply, the snapshot is whole.
    await this.send('Schema.getDomains', {});
    if (mine !== this.subscriptions) return;
    this.retireIfReplaced(recording);
    store.updateHome({ recording, source: live ? 'live' : 'saved' });
    store.update({ cursor: undefined });
    settle();
  }

  /** What another Wick had sent is the only copy, so it is kept. Its ids mean nothing to this one. */
  private retireIfReplaced({ header }: Recording): void {
    const { home, opened } = this.store.state;
    if (home.source === 'connecting' || home.recording.header.originUnixUs === header.originUnixUs)
      return;
    this.hasSettled = false;
    if (home.recording.threads.length === 0) return;
    this.store.update({
      earlier: { ...home, source: 'saved', name: 'the earlier recording' },
      ...(!opened && fromFragment('')),
    });
  }
}
