// The page's side of the worker.

import script from 'layout-worker';
import { fromBase64, gunzip } from '../decode/file';
import type { LayoutRequest, NodeLayout } from '../layout/node-layout';

let address: Promise<string> | undefined;
let idle: Worker | undefined;

async function takeWorker(): Promise<Worker> {
  address ??= gunzip(fromBase64(script)).then((text) =>
    URL.createObjectURL(new Blob([text], { type: 'text/javascript' })),
  );
  const url = await address;
  const worker = idle ?? new Worker(url);
  idle = undefined;
  return worker;
}

/** After `signal` has aborted, the work stops and the promise never settles. */
export async function layOutInWorker(
  request: LayoutRequest,
  signal: AbortSignal,
  onProgress: (share: number) => void,
): Promise<NodeLayout> {
  const worker = await takeWorker();
  return new Promise((resolve, reject) => {
    const stop = (): void => {
      worker.onmessage = null;
      worker.terminate();
    };
    if (signal.aborted) return stop();
    signal.addEventListener('abort', stop);
    worker.onerror = (event) => {
      event.preventDefault();
      stop();
      reject(new Error(event.message || 'this browser did not start its worker'));
    };
    worker.onmessage = ({ data }: MessageEvent<number | NodeLayout>) => {
      if (typeof data === 'number') return onProgress(data);
      signal.removeEventListener('abort', stop);
      idle = worker;
      resolve(data);
    };
    worker.postMessage(request);
  });
}
