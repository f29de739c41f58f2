// A recording as a .wick file again, so that a report can hold exactly what is on screen.

import { gzip } from '../decode/file';
import { BUILT_IN_FRAMES, STREAM_CATEGORIES, streamIdOfFrame } from './frames';
import { isCodeAttachment } from './kept-code';
import type { Attachment, Recording } from './recording';

type Row = Record<string, unknown>;

/** In characters. A reader takes lines of up to 8 MiB, and escapes can make text six times longer. */
const BATCH_SIZE = 200_000;

function* chunks(count: number, rowAt: (index: number, opens: boolean) => Row): Generator<Row[]> {
  for (let index = 0; index < count; ) {
    const rows: Row[] = [];
    for (let size = 0; index < count && size < BATCH_SIZE; index++) {
      const row = rowAt(index, rows.length === 0);
      rows.push(row);
      for (const cell of Object.values(row))
        size += typeof cell === 'number' ? 2 : JSON.stringify(cell).length;
    }
    yield rows;
  }
}

function* table(
  member: string,
  count: number,
  rowAt: (index: number, opens: boolean) => Row,
): Generator<Row> {
  for (const rows of chunks(count, rowAt)) {
    const columns = Object.keys(rows[0]).map((name) => [name, rows.map((row) => row[name])]);
    yield {
      [member]: { ...Object.fromEntries(columns), ...(member === 'samples' && { unitNs: 1 }) },
    };
  }
}

function tableOf(member: string, rows: Row[]): Generator<Row> {
  return table(member, rows.length, (i) => rows[i]);
}

function* objects(member: string, all: object[]): Generator<Row> {
  for (const rows of chunks(all.length, (i) => ({ ...all[i] }))) yield { [member]: rows };
}

function* weight({ tracks, totals, tallies }: Recording): Generator<Row> {
  for (const [thread, track] of tracks.entries()) {
    yield* table('samples', track.length, (i, opens) => ({
      thread,
      skip: Math.max(0, track.start.cells[i] - (opens ? 0 : track.end(i - 1))),
      wall: track.wall.cells[i],
      cpu: track.cpu.cells[i],
      count: track.count.cells[i],
      stack: track.stack.cells[i],
      state: track.state.cells[i],
    }));
  }
  yield* table('totals', totals.length, (row) => ({
    thread: totals.thread(row),
    stack: totals.stack(row),
    state: totals.state(row),
    wallNs: totals.wall.cells[row],
    cpuNs: totals.cpu.cells[row],
    count: totals.count.cells[row],
    calls: totals.calls.cells[row],
  }));
  const gaps = tallies.flatMap(({ dropped, truncated }, thread) =>
    [dropped, truncated].map((count, cause) => ({ thread, timeNs: 0, cause, count })),
  );
  yield* tableOf(
    'gaps',
    gaps.filter(({ count }) => count),
  );
}

interface Contents {
  complete: boolean;
  withSources: boolean;
  /** Beyond those of the recording. */
  attachments?: Attachment[];
}

function* documents(
  recording: Recording,
  { complete, withSources, attachments = [] }: Contents,
): Generator<Row> {
  const { header, stacks, types, stats } = recording;
  yield { format: 'wick', version: 1, originUnixUs: header.originUnixUs };
  yield* objects('processes', recording.processes);
  yield* objects('threads', recording.threads);
  const frames = recording.frames
    .slice(BUILT_IN_FRAMES.length)
    .map(({ name, file, line, language, category }) => ({
      name,
      file,
      line,
      language,
      category: (STREAM_CATEGORIES as readonly string[]).indexOf(category),
    }));
  yield* tableOf('frames', frames);
  yield* table('stacks', stacks.length - 1, (i) => ({
    parent: stacks.parent.cells[i + 1],
    frame: streamIdOfFrame(stacks.frame.cells[i + 1]),
    line: stacks.line.cells[i + 1],
  }));
  yield* weight(recording);
  yield* objects('functions', types.functionRows);
  yield* tableOf('types', [...types.typeRows.values()]);
  yield* tableOf(
    'attachments',
    [...(withSources ? recording.sources : [])].map(([name, text]) => ({
      kind: 'source',
      name,
      text,
    })),
  );
  // A code view holds source text too.
  yield* tableOf(
    'attachments',
    recording.otherAttachments.filter((each) => withSources || !isCodeAttachment(each)),
  );
  yield* tableOf('attachments', attachments);
  yield { stats, notices: [...recording.notices], untimed: recording.untimed, complete };
}

/** It takes what the recording holds at the call, whatever arrives while it compresses. */
export function encodeFile(recording: Recording, contents: Contents): Promise<Uint8Array> {
  const lines = Array.from(documents(recording, contents), (each) => `${JSON.stringify(each)}\n`);
  return gzip(lines);
}
