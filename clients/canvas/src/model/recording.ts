import { type Batch, damaged, type Process, type Stats, type Thread } from '../decode/batch';
import { Column } from './column';
import {
  BUILT_IN_FRAMES,
  type Frame,
  frameOfStreamId,
  RUNNING,
  STATE_COUNT,
  STREAM_CATEGORIES,
} from './frames';
import { Paths, ROOT } from './paths';
import { TypeTable } from './types';
import { type Times, Weights } from './weights';

/**
 * A thread's id, or the threads of one process or of all. A task's time is its thread's too, so
 * these cover tasks only in a process of which a filter has left no thread.
 */
export type ThreadChoice = number | Process | 'all';

function checkId(id: number, limit: number, what: string): number {
  if (id >= limit) throw damaged(`it refers to ${what} ${id}, which it does not define`);
  return id;
}

/** The sum of a stream's batches. After `append` has thrown, it is not to be shown. */
export class Recording {
  readonly processes: Process[] = [];
  readonly threads: Thread[] = [];
  readonly threadTimes: Times[] = [];
  readonly frames: Frame[] = [...BUILT_IN_FRAMES];
  readonly paths = new Paths();
  readonly weights = new Weights();
  readonly types = new TypeTable();
  readonly notices = new Set<string>();
  readonly stats: Stats = { ticks: 0, lateTicks: 0, sampledNs: 0, samplerCpuNs: 0 };
  dropped = 0;
  truncated = 0;
  /** Changes with every batch, for those who cache what they derive. */
  revision = 0;

  private readonly pathOfStack = new Column(Uint32Array);
  private readonly threadSamples: number[] = [];
  private readonly processesWithThreads = new Set<number>();
  private startNs = Number.POSITIVE_INFINITY;
  private endNs = Number.NEGATIVE_INFINITY;

  constructor() {
    this.pathOfStack.push(ROOT);
  }

  /** Totals have no place in time, but a recording lasts at least as long as any thread in it. */
  get durationNs(): number {
    const spanNs = Math.max(0, this.endNs - this.startNs);
    return this.threadTimes.reduce((longest, times) => Math.max(longest, times.wall), spanNs);
  }

  get sampleCount(): number {
    return this.threadSamples.reduce(
      (sum, count, thread) => (this.includes('all', thread) ? sum + count : sum),
      0,
    );
  }

  /** Whether there was a target, and none is left. */
  get ended(): boolean {
    return this.processes.length > 0 && this.processes.every((each) => each.endNs !== undefined);
  }

  /** The job that Wick started, whose children may have been sampled before it; else the first. */
  get mainProcess(): Process | undefined {
    return this.processes.find((each) => each.exitStatus !== undefined) ?? this.processes[0];
  }

  includes(choice: ThreadChoice, thread: number): boolean {
    if (typeof choice === 'number') return thread === choice;
    const { kind, process } = this.threads[thread];
    if (kind === 'task' && this.processesWithThreads.has(process)) return false;
    return choice === 'all' || process === choice.id;
  }

  times(choice: ThreadChoice): Times {
    const sum = { cpu: 0, wall: 0 };
    this.threadTimes.forEach((times, thread) => {
      if (!this.includes(choice, thread)) return;
      sum.cpu += times.cpu;
      sum.wall += times.wall;
    });
    return sum;
  }

  frameAt(path: number): Frame {
    return this.frames[this.paths.frame(path)];
  }

  append(batch: Batch): void {
    this.revision++;
    this.addProcessesAndThreads(batch);
    this.addFrames(batch);
    this.addStacks(batch);
    this.addSamples(batch);
    this.addTotals(batch);
    this.types.append(batch, (id) => this.frameOf(id));
    this.addDiagnostics(batch);
  }

  private addProcessesAndThreads({ processes, threads }: Batch): void {
    for (const process of processes) {
      this.processes[checkId(process.id, this.processes.length + 1, 'process')] = process;
    }
    for (const thread of threads) {
      checkId(thread.process, this.processes.length, 'process');
      this.threads[checkId(thread.id, this.threads.length + 1, 'thread')] = thread;
      this.threadTimes[thread.id] ??= { cpu: 0, wall: 0 };
      this.threadSamples[thread.id] ??= 0;
      if (thread.kind !== 'task') this.processesWithThreads.add(thread.process);
    }
  }

  private addFrames({ frames }: Batch): void {
    frames.name.forEach((name, i) => {
      const category = checkId(frames.category[i], STREAM_CATEGORIES.length, 'category');
      this.frames.push({
        name,
        file: frames.file[i],
        line: frames.line[i],
        category: STREAM_CATEGORIES[category],
      });
    });
  }

  private addStacks({ stacks }: Batch): void {
    for (let i = 0; i < stacks.parent.length; i++) {
      const frame = this.frameOf(stacks.frame[i]);
      this.pathOfStack.push(this.paths.child(this.pathOf(stacks.parent[i]), frame));
    }
  }

  private addSamples({ samples, sampleUnitNs }: Batch): void {
    const { thread, stack, state, skip, wall, cpu, count } = samples;
    const threadEndNs = new Float64Array(this.threads.length);
    for (let i = 0; i < thread.length; i++) {
      const wallNs = wall[i] * sampleUnitNs;
      this.addWeight(thread[i], stack[i], state[i], wallNs, cpu[i] * sampleUnitNs, 0);
      this.threadSamples[thread[i]] += count[i];
      const startNs = threadEndNs[thread[i]] + skip[i] * sampleUnitNs;
      threadEndNs[thread[i]] = startNs + wallNs;
      this.startNs = Math.min(this.startNs, startNs);
      this.endNs = Math.max(this.endNs, startNs + wallNs);
    }
  }

  private addTotals({ totals }: Batch): void {
    const { thread, stack, state, wallNs, cpuNs, count, calls } = totals;
    for (let i = 0; i < thread.length; i++) {
      this.addWeight(thread[i], stack[i], state[i], wallNs[i], cpuNs[i], calls[i]);
      this.threadSamples[thread[i]] += count[i];
    }
  }

  private addWeight(
    thread: number,
    stack: number,
    state: number,
    wallNs: number,
    cpuNs: number,
    calls: number,
  ): void {
    const times = this.threadTimes[checkId(thread, this.threads.length, 'thread')];
    times.wall += wallNs;
    times.cpu += cpuNs;
    const path = this.pathOf(stack);
    if (state === RUNNING) {
      this.weights.add(thread, path, wallNs, cpuNs, calls);
      return;
    }
    const leaf = this.paths.child(path, checkId(state, STATE_COUNT, 'state'));
    this.weights.add(thread, leaf, wallNs, 0, 0);
    if (cpuNs || calls) this.weights.add(thread, path, 0, cpuNs, calls);
  }

  private addDiagnostics({ gaps, stats, notices }: Batch): void {
    gaps.cause.forEach((cause, i) => {
      if (checkId(cause, 2, 'gap cause') === 0) this.dropped += gaps.count[i];
      else this.truncated += gaps.count[i];
    });
    this.stats.ticks += stats.ticks;
    this.stats.lateTicks += stats.lateTicks;
    this.stats.sampledNs += stats.sampledNs;
    this.stats.samplerCpuNs += stats.samplerCpuNs;
    for (const notice of notices) this.notices.add(notice);
  }

  private frameOf(streamId: number): number {
    return frameOfStreamId(checkId(streamId, this.frames.length - STATE_COUNT + 1, 'frame'));
  }

  private pathOf(stack: number): number {
    return this.pathOfStack.cells[checkId(stack, this.pathOfStack.length, 'stack')];
  }
}
