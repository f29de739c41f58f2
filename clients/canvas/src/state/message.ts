import { lengthOf } from '../model/range';
import { ALL_THREADS } from '../model/threads';
import type { Scene } from './scene';
import type { State } from './store';

export interface Message {
  title: string;
  text: string;
  action?: { label: string; changes: Partial<State> };
}

const WHOLE_TIME = { range: undefined, followNs: 0 };

function noWeight(scene: Scene): Message {
  const { range, state, tally } = scene;
  if (range && lengthOf(range) === 0) {
    return {
      title: 'This range is not on the timeline',
      text: 'A live view keeps the order of its latest samples only. Older ones still count in the whole.',
      action: { label: 'Show the whole recording', changes: WHOLE_TIME },
    };
  }
  if (tally.wall || tally.cpu) {
    const everything = { ...WHOLE_TIME, threads: ALL_THREADS, threadFilter: '', hiddenStates: 0 };
    return {
      title: 'No samples in this selection',
      text: `No tick has caught these threads${state.hiddenStates ? ' in these states' : ''}${range ? ' in this range' : ''}.`,
      action: { label: 'Show everything', changes: everything },
    };
  }
  return scene.isLive
    ? { title: 'Waiting for samples…', text: 'The graph appears with the first of them.' }
    : { title: 'No samples', text: 'The recording ended before anything was sampled.' };
}

function noCpuTime({ threads, isLive, tally }: Scene): Message {
  const who = threads.length === 1 ? 'This thread' : 'Every thread';
  const waiting = `${who} ${isLive ? 'is' : 'was'} waiting. The wall clock shows where, and for what.`;
  return {
    title: 'No CPU time',
    text: tally.cpu || tally.samples ? waiting : 'This recording holds wall-clock time only.',
    action: { label: 'Switch to wall clock', changes: { clock: 'wall' } },
  };
}

function noTypes({ recording, isLive }: Scene): Message {
  const library =
    'If its code is an installed Python or Node package, or in a JDK package, add --include PACKAGE.';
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

const NO_TIMELINE: Message = {
  title: 'No timeline in this recording',
  text: 'It says how much each stack weighs, and not when it was seen.',
  action: { label: 'Show the flame graph', changes: { view: 'flame' } },
};

const NO_WALL_TIME: Message = {
  title: 'No wall-clock time',
  text: 'This recording holds CPU time only.',
  action: { label: 'Switch to CPU time', changes: { clock: 'cpu' } },
};

/** What to say in place of a view, if there is nothing to draw. */
export function stageMessage(scene: Scene): Message | undefined {
  const { state, recording, document } = scene;
  if (document.source === 'failed') return state.failure;
  if (document.source === 'loading') return { title: 'Opening the recording…', text: '' };
  if (document.source === 'connecting') return { title: 'Connecting to Wick…', text: '' };
  if (scene.showsStartPage || scene.showsCode) return undefined;
  if (state.view === 'types') return recording.types.byFrame.size ? undefined : noTypes(scene);
  const { cpuNs, wallNs } = scene.sums;
  if (cpuNs + wallNs === 0) return noWeight(scene);
  if (state.view === 'chart' && !recording.span) return NO_TIMELINE;
  if (scene.clock === 'cpu') return cpuNs ? undefined : noCpuTime(scene);
  return wallNs ? undefined : NO_WALL_TIME;
}
