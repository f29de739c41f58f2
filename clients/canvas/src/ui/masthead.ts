// What was recorded and how well, so that a reader knows how far to trust the graph.

import { abridge, formatCount, formatPlural, formatShare, formatTime } from '../model/format';
import type { Recording, Tally } from '../model/recording';
import type { Scene } from '../state/scene';
import type { Source } from '../state/store';
import { byId, definition, element, setChildren, setText } from './dom';
import { NAME_LIMIT, processName } from './names';

type Status = [text: string, tone: 'plain' | 'good' | 'warning'];

const STATUSES: Record<Source, Status> = {
  loading: ['', 'plain'],
  saved: ['', 'plain'],
  failed: ['', 'plain'],
  'cut-off': ['Cut off', 'warning'],
  connecting: ['Connecting', 'plain'],
  live: ['Live', 'good'],
  disconnected: ['Reconnecting', 'warning'],
};

const SOURCE_NOTICES: Partial<Record<Source, string>> = {
  'cut-off': 'This recording was cut off before its end. The graph shows all that it holds.',
  disconnected:
    'The connection to Wick has closed. This page keeps what had arrived, and keeps trying to connect.',
};

function status({ recording, document: { source }, state }: Scene): Status {
  const followed = source === 'live' || source === 'disconnected';
  if (followed && recording.ended) return ['Target ended', 'plain'];
  if (source === 'live' && state.paused) return ['Paused', 'warning'];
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

function samplingFacts(
  { stats }: Recording,
  { samples: sampleCount, dropped, truncated }: Tally,
): HTMLElement[] {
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

function facts({ recording, tally }: Scene): HTMLElement[] {
  if (recording.threads.length === 0) return [];
  if (recording.untimed)
    return [
      fact('Samples', formatCount(tally.wall / 1000), 'This recording has counts, and no times'),
    ];
  const sampled = tally.samples + tally.dropped + tally.truncated > 0;
  return [
    fact('Duration', formatTime(recording.durationNs), 'From the first sample to the last'),
    ...((tally.cpu || sampled) && !recording.isElapsedOnly
      ? [fact('CPU time', formatTime(tally.cpu), 'Of all threads together')]
      : []),
    ...(sampled ? samplingFacts(recording, tally) : []),
  ];
}

export function renderMasthead(scene: Scene): void {
  const {
    recording,
    document: { source, name },
  } = scene;
  // Numbers from half a file, or from a damaged one, would mislead.
  const isSound = source !== 'failed';
  const [text, tone] = status(scene);
  setText(byId('status'), text);
  byId('status').dataset.tone = tone;

  const subject = recording.mainProcess
    ? processName(recording.mainProcess)
    : abridge(scene.keptCode[0]?.function ?? '', NAME_LIMIT);
  const title = isSound ? subject : '';
  setText(byId('title'), title || 'Wick');
  document.title = title ? `${title} · Wick` : 'Wick';
  const parts = isSound ? [...(name && name !== title ? [name] : []), ...identity(recording)] : [];
  setChildren(
    byId('subtitle'),
    parts.map((part) => element('bdi', '', abridge(part, NAME_LIMIT))),
  );
  setChildren(byId('facts'), isSound ? facts(scene) : []);

  const notices = isSound
    ? [SOURCE_NOTICES[source] ?? '', ...recording.notices].filter(Boolean)
    : [];
  byId('notices').hidden = notices.length === 0;
  setChildren(
    byId('notices'),
    notices.map((notice) => element('li', '', notice)),
  );
}
