// The file carrier: gzip of a header line and then one batch a line.

import { type Batch, decodeBatch, decodeHeader, type Header } from './batch';
import { damaged } from './check';

/** Inflating in slices keeps a large file's text from being in memory all at once. */
const SLICE_BYTES = 1 << 16;

export function fromBase64(text: string): Uint8Array {
  let binary: string;
  try {
    binary = atob(text);
  } catch {
    throw damaged('its text is not base64');
  }
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  return bytes;
}

export function toBase64(bytes: Uint8Array): string {
  const pieces: string[] = [];
  for (let at = 0; at < bytes.length; at += 8192) {
    pieces.push(String.fromCharCode.apply(null, bytes.subarray(at, at + 8192) as never));
  }
  return btoa(pieces.join(''));
}

/** Resolves to false if the bytes are corrupt. Bytes that merely stop early are not. */
async function feed(stream: WritableStream<BufferSource>, bytes: Uint8Array): Promise<boolean> {
  const writer = stream.getWriter();
  try {
    for (let at = 0; at < bytes.length; at += SLICE_BYTES) {
      await writer.write(bytes.slice(at, at + SLICE_BYTES));
    }
    // Closing a cut-off stream fails it, which discards unread output. This write waits until
    // all earlier output has been read.
    await writer.write(new Uint8Array(0));
  } catch {
    return false;
  }
  writer.close().catch(() => {});
  return true;
}

/** Yields whole lines, and returns what follows the last of them. */
async function* inflateLines(bytes: Uint8Array): AsyncGenerator<string, string> {
  const gunzip = new DecompressionStream('gzip');
  const intact = feed(gunzip.writable, bytes);
  const reader = gunzip.readable.getReader();
  const utf8 = new TextDecoder();
  let partial = '';
  for (;;) {
    const chunk = await reader.read().catch(() => undefined);
    if (!chunk || chunk.done) break;
    const lines = utf8.decode(chunk.value, { stream: true }).split('\n');
    lines[0] = partial + lines[0];
    partial = lines.pop() ?? '';
    yield* lines;
  }
  if (!(await intact)) throw damaged('its compressed data is corrupt');
  return partial;
}

export function parseJson(line: string): unknown {
  try {
    return JSON.parse(line);
  } catch {
    return undefined;
  }
}

async function* jsonValues(bytes: Uint8Array): AsyncGenerator<unknown> {
  const lines = inflateLines(bytes);
  for (let number = 1; ; number++) {
    const { value: line, done } = await lines.next();
    const value = parseJson(line);
    if (value !== undefined) yield value;
    if (done) return; // An unfinished last line is where the file was cut off.
    if (value === undefined && line.trim()) throw damaged(`line ${number} is not JSON`);
  }
}

/** Gives every whole batch to what `open` makes of the header, and returns that. */
export async function readFile<Reader extends { append(batch: Batch): void }>(
  bytes: Uint8Array,
  open: (header: Header) => Reader,
): Promise<Reader> {
  const values = jsonValues(bytes);
  const reader = open(decodeHeader((await values.next()).value));
  for await (const value of values) reader.append(decodeBatch(value));
  return reader;
}

export async function gzip(texts: string[]): Promise<Uint8Array> {
  const stream = new Blob(texts).stream().pipeThrough(new CompressionStream('gzip'));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

export function gunzip(bytes: Uint8Array): Promise<string> {
  const stream = new Blob([bytes as BlobPart])
    .stream()
    .pipeThrough(new DecompressionStream('gzip'));
  return new Response(stream).text().catch(() => {
    throw damaged('its compressed data is corrupt');
  });
}
