import type { Batch, Header, Process, Stats, Thread } from '../decode/batch';
import { damaged } from '../decode/check';
import type { WickClock } from '../protocol.generated';
import { type Benchmark, decodeBenchmark } from './benchmarks';
import { Column } from './column';
import {
  BUILT_IN_FRAMES,
  type Frame,
  frameOfStreamId,
  STATE_COUNT,
  STREAM_CATEGORIES,
} from './frames';
import { type KeptCode, keptCodeOf } from './kept-code';
import type { Range } from './range';
import { Totals } from './totals';
import { Track } from './track';
import { TypeTable } from './types';

export type Clock = WickClock;

/** A thread's whole weight, and its counts of samples. */
export interface Tally extends Record<Clock, number> {
  samples: number;
  dropped: number;
  truncated: number;
}

/** The part of a full window that is kept, so that making room is rare. */
const KEPT_SHARE = 0.9;

function checkId(id: number, limit: number, what: string): number {
  if (id >= limit) throw damaged(`it refers to ${what} ${id}, which it does not define`);
  return id;
}

/** The stream's stacks, under the stream's ids. */
export class Stacks {
  readonly parent = new Column(Uint32Array);
  readonly frame = new Column(Uint32Array);
  readonly line = new Column(Uint32Array);

  get length(): number {
    return this.parent.length;
  }

  push(parent: number, frame: number, line: number): void {
    this.parent.push(parent);
    this.frame.push(frame);
    this.line.push(line);
  }
}

export type Attachment = Record<'kind' | 'name' | 'text', string>;

/** The sum of a stream's batches. After `append` has thrown, it is not to be shown. */
export class Recording {
  readonly processes: Process[] = [];
  readonly threads: Thread[] = [];
  /** These two are by thread. */
  readonly tallies: Tally[] = [];
  readonly tracks: Track[] = [];
  readonly totals = new Totals();
  readonly frames: Frame[] = [...BUILT_IN_FRAMES];
  readonly stacks = new Stacks();
  readonly types = new TypeTable();
  /** Text by path, if it was made with --sources. */
  readonly sources = new Map<string, string>();
  readonly disputedSources = new Set<string>();
  readonly otherAttachments: Attachment[] = [];
  /** The rows that name code views, by id. Their parts are among the other attachments. */
  readonly codeRows = new Map<string, Omit<KeptCode, 'frame'>>();
  readonly benchmarks: Benchmark[] = [];
  readonly notices = new Set<string>();
  readonly stats: Stats = { ticks: 0, lateTicks: 0, sampledNs: 0, samplerCpuNs: 0 };
  /** From the first sample that is held to the last. Input without a timeline has none. */
  span: Range | undefined;
  /** Its input had counts and no times: each microsecond of weight is one sample. */
  untimed = false;
  /** A bit for each state that has weight. */
  seenStates = 0;
  complete = false;
  /** Changes with every batch, for those who cache what they derive. */
  revision = 0;

  private held = 0;
  /** Samples that ended by then have become totals. */
  private foldedNs = 0;
  private firstNs = Number.POSITIVE_INFINITY;

  /** It holds `window` samples in time order, and older ones become totals. */
  constructor(
    readonly header: Header = { originUnixUs: 0 },
    private readonly window = Number.POSITIVE_INFINITY,
  ) {
    this.stacks.push(0, 0, 0);
  }

  /** Totals have no place in time, but a recording lasts at least as long as any thread in it. */
  get durationNs(): number {
    const spanNs = this.span ? this.span[1] - this.firstNs : 0;
    return this.tallies.reduce((longest, tally) => Math.max(longest, tally.wall), spanNs);
  }

  /** What the timeline calls zero. A daemon may have started long before its first target. */
  get zeroNs(): number {
    return this.span ? this.firstNs : 0;
  }

  /** An imported trace has no CPU time. Its reader copies elapsed time there, and says so. */
  get isElapsedOnly(): boolean {
    const saysSo = [...this.notices].some((notice) => notice.includes('has only elapsed time'));
    return saysSo && this.stats.sampledNs === 0;
  }

  /** Whether there was a target, and none is left. */
  get ended(): boolean {
    return this.processes.length > 0 && this.processes.every((each) => each.endNs !== undefined);
  }

  /** The job that Wick started, whose children may have been sampled before it; else the first. */
  get mainProcess(): Process | undefined {
    return this.processes.find((each) => each.exitStatus !== undefined) ?? this.processes[0];
  }

  append(batch: Batch): void {
    this.revision++;
    this.addProcessesAndThreads(batch);
    this.addFrames(batch);
    this.addStacks(batch);
    this.addSamples(batch);
    this.addTotals(batch);
    this.types.append(batch, (id) => this.frames[this.frameOf(id)]);
    this.addDiagnostics(batch);
    this.addAttachments(batch);
    this.untimed ||= batch.untimed;
    this.complete = batch.complete;
    if (this.held > this.window) this.foldOldest();
  }

  private addProcessesAndThreads({ processes, threads }: Batch): void {
    for (const process of processes) {
      this.processes[checkId(process.id, this.processes.length + 1, 'process')] = process;
    }
    for (const thread of threads) {
      checkId(thread.process, this.processes.length, 'process');
      this.threads[checkId(thread.id, this.threads.length + 1, 'thread')] = thread;
      this.tallies[thread.id] ??= { cpu: 0, wall: 0, samples: 0, dropped: 0, truncated: 0 };
      this.tracks[thread.id] ??= new Track();
    }
  }

  private addFrames({ frames }: Batch): void {
    frames.name.forEach((name, i) => {
      const category = checkId(frames.category[i], STREAM_CATEGORIES.length, 'category');
      this.frames.push({
        id: this.frames.length,
        name,
        file: frames.file[i],
        line: frames.line[i],
        language: frames.language[i],
        category: STREAM_CATEGORIES[category],
      });
    });
  }

  private addStacks({ stacks: { parent, frame, line } }: Batch): void {
    for (let i = 0; i < parent.length; i++) {
      this.stacks.push(
        checkId(parent[i], this.stacks.length, 'stack'),
        this.frameOf(frame[i]),
        line[i],
      );
    }
  }

  /** Makes room in each track for its samples, and returns where they go. */
  private reserve(threads: number[]): Uint32Array {
    const counts = new Uint32Array(this.threads.length);
    for (let i = 0; i < threads.length; i++) counts[checkId(threads[i], counts.length, 'thread')]++;
    return counts.map((count, thread) => {
      const { length, columns } = this.tracks[thread];
      if (count) for (const column of columns) column.extend(count);
      return length;
    });
  }

  private addSamples({ samples, sampleUnitNs }: Batch): void {
    const { thread, stack, state, skip, wall, cpu, count } = samples;
    if (thread.length === 0) return;
    const next = this.reserve(thread);
    const threadEndNs = new Float64Array(this.threads.length);
    const stackCount = this.stacks.length;
    let fromNs = this.span?.[0] ?? Number.POSITIVE_INFINITY;
    let toNs = this.span?.[1] ?? 0;
    for (let i = 0; i < thread.length; i++) {
      const track = this.tracks[thread[i]];
      const tally = this.tallies[thread[i]];
      const at = next[thread[i]]++;
      const startNs = threadEndNs[thread[i]] + skip[i] * sampleUnitNs;
      const wallNs = wall[i] * sampleUnitNs;
      threadEndNs[thread[i]] = startNs + wallNs;
      track.start.cells[at] = startNs;
      track.wall.cells[at] = wallNs;
      track.cpu.cells[at] = cpu[i] * sampleUnitNs;
      track.count.cells[at] = count[i];
      track.stack.cells[at] = checkId(stack[i], stackCount, 'stack');
      track.state.cells[at] = checkId(state[i], STATE_COUNT, 'state');
      this.seenStates |= 1 << state[i];
      tally.wall += wallNs;
      tally.cpu += cpu[i] * sampleUnitNs;
      tally.samples += count[i];
      if (startNs < fromNs) fromNs = startNs;
      if (startNs + wallNs > toNs) toNs = startNs + wallNs;
    }
    this.held += thread.length;
    this.span = [Math.max(this.foldedNs, fromNs), toNs];
    this.firstNs = Math.min(this.firstNs, fromNs);
  }

  private addTotals({ totals }: Batch): void {
    const { thread, stack, state, wallNs, cpuNs, count, calls } = totals;
    for (let i = 0; i < thread.length; i++) {
      const tally = this.tallies[checkId(thread[i], this.threads.length, 'thread')];
      this.seenStates |= 1 << state[i];
      tally.wall += wallNs[i];
      tally.cpu += cpuNs[i];
      tally.samples += count[i];
      this.totals.add(
        thread[i],
        checkId(stack[i], this.stacks.length, 'stack'),
        checkId(state[i], STATE_COUNT, 'state'),
        { wallNs: wallNs[i], cpuNs: cpuNs[i], count: count[i], calls: calls[i] },
      );
    }
  }

  /** Merged recordings may have different files under one path, and then neither is right for all. */
  private addAttachments({ attachments: { kind, name, text } }: Batch): void {
    name.forEach((file, i) => {
      if (kind[i] === 'code') this.codeRows.set(file, keptCodeOf(file, text[i]));
      if (kind[i] === 'bench') this.benchmarks.push(decodeBenchmark(text[i]));
      if (kind[i] !== 'source') {
        this.otherAttachments.push({ kind: kind[i], name: file, text: text[i] });
        return;
      }
      if ((this.sources.get(file) ?? text[i]) !== text[i]) this.disputedSources.add(file);
      if (this.disputedSources.has(file)) this.sources.delete(file);
      else this.sources.set(file, text[i]);
    });
  }

  private addDiagnostics({ gaps, stats, notices }: Batch): void {
    gaps.cause.forEach((cause, i) => {
      const tally = this.tallies[checkId(gaps.thread[i], this.threads.length, 'thread')];
      tally[checkId(cause, 2, 'gap cause') === 0 ? 'dropped' : 'truncated'] += gaps.count[i];
    });
    this.stats.ticks += stats.ticks;
    this.stats.lateTicks += stats.lateTicks;
    this.stats.sampledNs += stats.sampledNs;
    this.stats.samplerCpuNs += stats.samplerCpuNs;
    for (const notice of notices) this.notices.add(notice);
  }

  /** Every track is cut at the same moment, so that what is left of the timeline has no holes. */
  private foldOldest(): void {
    const [fromNs, toNs] = this.span as Range;
    const excess = this.held - this.window * KEPT_SHARE;
    const endedBy = (ns: number): number =>
      this.tracks.reduce((sum, track) => sum + track.firstEndingAfter(ns), 0);
    let [early, cutNs] = [fromNs, toNs];
    for (let step = 0; step < 24; step++) {
      const middle = Math.round((early + cutNs) / 2);
      if (endedBy(middle) < excess) early = middle;
      else cutNs = middle;
    }
    this.tracks.forEach((track, thread) => {
      const old = track.firstEndingAfter(cutNs);
      for (let i = 0; i < old; i++) {
        this.totals.add(thread, track.stack.cells[i], track.state.cells[i], {
          wallNs: track.wall.cells[i],
          cpuNs: track.cpu.cells[i],
          count: track.count.cells[i],
          calls: 0,
        });
      }
      if (old) for (const column of track.columns) column.dropFirst(old);
      this.held -= old;
    });
    this.foldedNs = cutNs;
    this.span = [cutNs, toNs];
  }

  private frameOf(streamId: number): number {
    const defined = this.frames.length - BUILT_IN_FRAMES.length + 1;
    return frameOfStreamId(checkId(streamId, defined, 'frame'));
  }
}
