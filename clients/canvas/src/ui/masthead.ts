// What was recorded and how well, so that a reader knows how far to trust the graph.

import { Recording } from '../model/recording';
import { memo } from '../state/memo';
import type { Source, Store } from '../state/store';
import { byId, definition, element, setChildren, setText } from './dom';
import { abridge, formatCount, formatPlural, formatShare, formatTime } from './format';
import { processName } from './names';

type Status = [text: string, tone: 'plain' | 'good' | 'warning'];

const STATUSES: Record<Source, Status> = {
  loading: ['', 'plain'],
  saved: ['', 'plain'],
  failed: ['', 'plain'],
  'cut-off': ['Cut off', 'warning'],
  connecting: ['Connecting', 'plain'],
  live: ['Live', 'good'],
  disconnected: ['Disconnected', 'warning'],
};

const SOURCE_NOTICES: Partial<Record<Source, string>> = {
  'cut-off': 'This recording was cut off before its end. The graph shows all that it holds.',
  disconnected: 'The connection to Wick has closed. The graph shows what had arrived by then.',
};

function status(recording: Recording, source: Source): Status {
  const followed = source === 'live' || source === 'disconnected';
  if (followed && recording.ended) return ['Target ended', 'plain'];
  if (source === 'live' && recording.processes.length === 0) return ['Connected', 'good'];
  return STATUSES[source];
}

function identity({ processes, threads }: Recording): string[] {
  if (processes.length === 0) return [];
  const [{ pid, host, exitStatus }] = processes;
  const runtimes = new Set(processes.map((process) => process.runtime).filter(Boolean));
  const tasks = threads.filter(({ kind }) => kind === 'task').length;
  const alone = processes.length === 1;
  return [
    [...runtimes].join(', '),
    alone ? (pid > 0 ? `pid ${pid}` : '') : formatPlural(processes.length, 'process', 'processes'),
    processes.every((process) => process.host === host) ? host : '',
    tasks === 0 || tasks < threads.length ? formatPlural(threads.length - tasks, 'thread') : '',
    tasks > 0 ? formatPlural(tasks, 'task') : '',
    alone && exitStatus !== undefined ? `exit status ${exitStatus}` : '',
  ].filter(Boolean);
}

function fact(term: string, value: string, explanation: string, worrying = false): HTMLElement {
  const item = definition(term, value);
  item.title = explanation;
  if (worrying) item.className = 'worrying';
  return item;
}

function samplingFacts({ stats, sampleCount, dropped, truncated }: Recording): HTMLElement[] {
  const loss = (term: string, count: number, meaning: string): HTMLElement =>
    fact(term, formatCount(count), meaning, count > sampleCount / 100);
  const facts = [fact('Samples', formatCount(sampleCount), 'One for each thread in each tick')];
  if (stats.sampledNs > 0) {
    const rate = `${formatCount((stats.ticks * 1e9) / stats.sampledNs)} Hz`;
    const late = formatShare(stats.lateTicks, stats.ticks);
    const cost = formatShare(stats.samplerCpuNs, stats.sampledNs);
    facts.push(
      fact('Rate', rate, `Achieved. ${late} of ticks were late; Wick used ${cost} of a core`),
    );
  }
  return [
    ...facts,
    loss('Dropped', dropped, 'Samples whose stack was unreadable: see (unreadable stack)'),
    loss('Truncated', truncated, 'Samples whose stack was too deep: see (truncated)'),
  ];
}

function facts(recording: Recording): HTMLElement[] {
  if (recording.threads.length === 0) return [];
  const sampled = recording.sampleCount + recording.dropped + recording.truncated > 0;
  return [
    fact('Duration', formatTime(recording.durationNs), 'From the first sample to the last'),
    fact('CPU time', formatTime(recording.times('all').cpu), 'Of all threads together'),
    ...(sampled ? samplingFacts(recording) : []),
  ];
}

function show(recording: Recording, source: Source): void {
  const [text, tone] = status(recording, source);
  setText(byId('status'), text);
  byId('status').dataset.tone = tone;

  const title = recording.mainProcess ? abridge(processName(recording.mainProcess), 200) : '';
  setText(byId('title'), title || 'Wick');
  document.title = title ? `${title} · Wick` : 'Wick';
  setChildren(
    byId('subtitle'),
    identity(recording).map((part) => element('bdi', '', part)),
  );
  setChildren(byId('facts'), facts(recording));

  const notices = [SOURCE_NOTICES[source] ?? '', ...recording.notices].filter(Boolean);
  byId('notices').hidden = notices.length === 0;
  setChildren(
    byId('notices'),
    notices.map((notice) => element('li', '', notice)),
  );
}

export function mountMasthead(store: Store): void {
  const render = memo((source: Source, _revision: number) => show(store.recording, source));
  store.subscribe(() => {
    const { source } = store.state;
    // Numbers from half a file, or from a damaged one, would mislead.
    if (source === 'failed') show(new Recording(), source);
    else if (source !== 'loading') render(source, store.recording.revision);
  });
}
