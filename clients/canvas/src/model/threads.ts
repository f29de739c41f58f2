// Which threads a view covers.

import type { Thread } from '../decode/batch';
import { textMatcher } from './pattern';
import type { Recording, Tally } from './recording';

/**
 * "all", "p2" for a process, "t3,4" for threads, or "g2:worker-*" for a pool in a process. It is
 * text so that it can be compared and put in a URL.
 */
export type ThreadChoice = string;

export const ALL_THREADS = 'all';

export function processChoice(process: number): ThreadChoice {
  return `p${process}`;
}

export function threadsChoice(threads: readonly number[]): ThreadChoice {
  return threads.length ? `t${threads.join(',')}` : ALL_THREADS;
}

/** Threads of a pool differ only in their last number: `pool-1-thread-7` is of `pool-1-thread-*`. */
export function poolName({ name }: Thread): string {
  const last = [...name.matchAll(/\d+/g)].at(-1);
  if (last?.index === undefined) return name;
  return `${name.slice(0, last.index)}*${name.slice(last.index + last[0].length)}`;
}

export function poolChoice(thread: Thread): ThreadChoice {
  return `${thread.kind === 'task' ? 'k' : 'g'}${thread.process}:${poolName(thread)}`;
}

function chooser(choice: ThreadChoice): (thread: Thread) => boolean {
  if (choice === ALL_THREADS) return () => true;
  if (choice[0] === 'p') return (thread) => processChoice(thread.process) === choice;
  if (choice[0] !== 't') return (thread) => poolChoice(thread) === choice;
  const ids = new Set(choice.slice(1).split(',').map(Number));
  return (thread) => ids.has(thread.id);
}

export function threadsNamed({ threads }: Recording, filter: string): Thread[] {
  const isMatch = textMatcher(filter);
  return isMatch ? threads.filter(({ name }) => isMatch(name)) : threads;
}

/** A task's time is its thread's too, so it counts only where no thread of its process does. */
export function withoutDoubles(threads: Thread[]): number[] {
  const covered = new Set(
    threads.filter(({ kind }) => kind !== 'task').map((each) => each.process),
  );
  return threads
    .filter((each) => each.kind !== 'task' || !covered.has(each.process))
    .map(({ id }) => id);
}

export function chosenThreads(recording: Recording, choice: ThreadChoice, filter = ''): number[] {
  return withoutDoubles(threadsNamed(recording, filter).filter(chooser(choice)));
}

/**
 * Another recording's threads have other ids, so a choice carries over by name: to processes of the
 * same name if there are any, and for a whole process with the threads that only `baseline` has.
 */
export function likeThreads(
  baseline: Recording,
  recording: Recording,
  choice: ThreadChoice,
  filter: string,
): number[] {
  if (choice === ALL_THREADS || baseline === recording)
    return chosenThreads(baseline, choice, filter);
  const chosen = chosenThreads(recording, choice, filter).map((id) => recording.threads[id]);
  const programs = new Set(chosen.map(({ process }) => recording.processes[process].name));
  const all = threadsNamed(baseline, filter);
  const namesakes = all.filter(({ process }) => programs.has(baseline.processes[process].name));
  if (choice[0] === 'p' && namesakes.length) return withoutDoubles(namesakes);
  const nameOf = choice[0] === 't' ? ({ name }: Thread) => name : poolName;
  const names = new Set(chosen.map(nameOf));
  const alike = (namesakes.length ? namesakes : all).filter((each) => names.has(nameOf(each)));
  if (choice[0] !== 'p') return withoutDoubles(alike);
  const processes = new Set(alike.map(({ process }) => process));
  return withoutDoubles(all.filter(({ process }) => processes.has(process)));
}

export function tallyOf(
  recording: Recording,
  threads = chosenThreads(recording, ALL_THREADS),
): Tally {
  const sum: Tally = { cpu: 0, wall: 0, samples: 0, dropped: 0, truncated: 0 };
  const figures = Object.keys(sum) as (keyof Tally)[];
  for (const thread of threads) {
    for (const figure of figures) sum[figure] += recording.tallies[thread][figure];
  }
  return sum;
}

/** A line of the timeline or the picker: a process's heading, a thread, or a pool. */
export interface Lane {
  kind: 'process' | 'thread' | 'pool';
  choice: ThreadChoice;
  process: number;
  threads: number[];
  cpu: number;
}

function lanesOf(recording: Recording, threads: Thread[], mergePools: boolean): Lane[] {
  const groups = new Map<string, number[]>();
  for (const thread of threads) {
    const key = mergePools ? poolChoice(thread) : threadsChoice([thread.id]);
    groups.get(key)?.push(thread.id) ?? groups.set(key, [thread.id]);
  }
  return [...groups].map(([key, ids]) => ({
    kind: ids.length > 1 ? 'pool' : 'thread',
    choice: ids.length > 1 ? key : threadsChoice(ids),
    process: recording.threads[ids[0]].process,
    threads: ids,
    cpu: ids.reduce((sum, id) => sum + recording.tallies[id].cpu, 0),
  }));
}

/**
 * Each process, then its threads. The busiest come first, but only by order of magnitude, so that
 * the lines of a live job seldom change places.
 */
export function listLanes(recording: Recording, filter: string, mergePools: boolean): Lane[] {
  const members = recording.processes.map((): Thread[] => []);
  for (const thread of threadsNamed(recording, filter)) members[thread.process].push(thread);
  const wholeCpu = tallyOf(recording).cpu || 1;
  const rank = ({ cpu }: Lane): number =>
    Math.min(3, Math.floor(-Math.log10(cpu / wholeCpu / 1.001)));
  const isTask = ({ threads }: Lane): number =>
    Number(recording.threads[threads[0]].kind === 'task');
  const headings = members.flatMap((each, process): Lane[] => {
    const threads = withoutDoubles(each);
    const { cpu } = tallyOf(recording, threads);
    return each.length
      ? [{ kind: 'process', choice: processChoice(process), process, threads, cpu }]
      : [];
  });
  return headings
    .sort((a, b) => rank(a) - rank(b))
    .flatMap((heading) => [
      heading,
      ...lanesOf(recording, members[heading.process], mergePools).sort(
        (a, b) => isTask(a) - isTask(b) || rank(a) - rank(b),
      ),
    ]);
}
