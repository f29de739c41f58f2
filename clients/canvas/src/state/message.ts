import type { Recording } from '../model/recording';
import type { State } from './store';

export interface Message {
  title: string;
  text: string;
  action?: { label: string; changes: Partial<State> };
}

function noWeight(recording: Recording, { source, threads }: State): Message {
  if (threads !== 'all') {
    return {
      title: 'No samples of this thread',
      text: 'No tick has caught it.',
      action: { label: 'Show all threads', changes: { threads: 'all' } },
    };
  }
  if (source === 'live' && recording.processes.length === 0) {
    return {
      title: 'No target yet',
      text: 'Wick is not attached to a process. Call Wick.attach on the control URL, and its flame graph will appear here. Or stop Wick and run: wick attach PID',
    };
  }
  if (source === 'live' && !recording.ended) {
    return { title: 'Waiting for samples…', text: 'The graph appears with the first of them.' };
  }
  return { title: 'No samples', text: 'The recording ended before anything was sampled.' };
}

function noCpuTime({ source, threads }: State): Message {
  const who = typeof threads === 'number' ? 'This thread' : 'Every thread';
  return {
    title: 'No CPU time',
    text: `${who} ${source === 'live' ? 'is' : 'was'} waiting. The wall clock shows where, and for what.`,
    action: { label: 'Switch to wall clock', changes: { clock: 'wall' } },
  };
}

function noTypes(recording: Recording, { source }: State): Message {
  const library = 'If its code is an installed package, add --include PACKAGE.';
  const isLive = source === 'live' && !recording.ended;
  const reason = [...recording.notices].find((notice) =>
    /^(no types were seen|sampling without types: )/.test(notice),
  );
  const afterwards = reason
    ? `It was made with --types, and says: ${reason}.`
    : `To see each function's argument and return types, record the job with: wick record --types -p PID. ${library}`;
  return {
    title: isLive ? 'No types yet' : 'No types in this recording',
    text: isLive
      ? `They appear as the job calls its functions, if Wick was started with --types or a client has called Wick.startTypes on the control URL. ${library}`
      : afterwards,
    action: { label: 'Show the flame graph', changes: { view: 'flame' } },
  };
}

/** What to say in place of a view, if there is nothing to draw. */
export function stageMessage(recording: Recording, state: State): Message | undefined {
  if (state.failure) return state.failure;
  if (state.source === 'loading') return { title: 'Opening the recording…', text: '' };
  if (state.source === 'connecting') return { title: 'Connecting to Wick…', text: '' };
  if (state.view === 'types') {
    return recording.types.byFrame.size ? undefined : noTypes(recording, state);
  }
  const times = recording.times(state.threads);
  if (times[state.clock] > 0) return undefined;
  if (times.wall > 0) return noCpuTime(state);
  if (times.cpu === 0) return noWeight(recording, state);
  return {
    title: 'No wall-clock time',
    text: 'This recording holds CPU time only.',
    action: { label: 'Switch to CPU time', changes: { clock: 'cpu' } },
  };
}
