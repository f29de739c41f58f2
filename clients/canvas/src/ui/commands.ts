// Everything that can be done, with its keys. The buttons, the keyboard and the help all read this.

import { fromFragment, type ViewName } from '../state/choices';
import {
  isZoomed,
  NOT_COMPARING,
  panBy,
  scaleRange,
  selectRange,
  shiftRange,
  stepBack,
  stepInList,
  stepThreads,
  stepToMatch,
  toggleFollow,
  zoomTo,
} from '../state/navigation';
import type { Scene } from '../state/scene';
import { GRAPH_VIEWS, type State, UNZOOMED } from '../state/store';
import { codeCommands } from './code/commands';
import type { CodeView } from './code/view';
import { byId } from './dom';
import type { GraphView } from './graph-view';
import type { Command, CommandGroups } from './keyboard';
import { Popup } from './popup';

/** What commands do besides changing the state. */
export interface Actions {
  graph: GraphView;
  code: CodeView;
  popups: Record<'picker' | 'shape' | 'compare', Popup>;
  pickFile(role: 'opened' | 'baseline'): void;
  save(): void;
  togglePause(): void;
}

type Flag =
  | 'foldRecursion'
  | 'hideLibraries'
  | 'byLine'
  | 'flipped'
  | 'heaviestFirst'
  | 'onlyMixed'
  | 'timeline'
  | 'swapped'
  | 'absolute';

const hasData = ({ recording, document }: Scene): boolean =>
  document.source !== 'failed' &&
  (recording.threads.length > 0 || recording.types.byFrame.size > 0);
const inView =
  (...views: ViewName[]) =>
  (scene: Scene): boolean =>
    hasData(scene) && !scene.showsStartPage && views.includes(scene.state.view);
const inGraph = inView(...GRAPH_VIEWS);
const inList = inView('functions', 'source');
const hasTimeline = (scene: Scene): boolean => hasData(scene) && scene.recording.span !== undefined;
const isServedLive = ({ document }: Scene): boolean => document.source === 'live';

export function showsSummary({ state }: Scene): boolean {
  return state.summary ?? (state.wide && state.view !== 'source');
}

/** Unless it says otherwise, a command needs a recording. */
function command(
  keys: string[],
  label: string,
  run: Command['run'],
  more: Partial<Command> = {},
): Command {
  return { keys, label, run, enabled: hasData, ...more };
}

function toggle(
  id: string,
  key: string,
  label: string,
  flag: Flag,
  more: Partial<Command> = {},
): Command {
  return command([key], label, ({ state }) => ({ [flag]: !state[flag] }), {
    id,
    pressed: ({ state }) => state[flag],
    ...more,
  });
}

function viewCommands({ graph }: Actions): Command[] {
  const views: [ViewName, string, string][] = [
    ['flame', 'F', 'Flame graph'],
    ['chart', 'O', 'Chart, in time order'],
    ['inverted', 'I', 'Inverted graph'],
    ['functions', 'U', 'Functions, callers and callees'],
    ['source', 'S', 'Source'],
    ['types', 'Y', 'Types'],
    ['code', 'Shift+C', 'Code: source, phases, instructions'],
  ];
  return [
    ...views.map(([view, key, label], i) =>
      command([String(i + 1), key], label, () => ({ ...graph.pointedAt(), view }), {
        id: `view-${view}`,
        pressed: ({ state }) => state.view === view,
      }),
    ),
    command(['E'], 'Why is it slow?', (scene) => ({ summary: !showsSummary(scene) }), {
      id: 'toggle-summary',
      pressed: showsSummary,
      shown: (scene) => !scene.showsCode,
      enabled: (scene) => hasData(scene) && !scene.isComparing,
    }),
    toggle('toggle-timeline', 'A', 'Timeline', 'timeline', {
      shown: (scene) => hasTimeline(scene) && !scene.showsCode,
    }),
    command(
      ['P'],
      'Processes',
      ({ state }) => ({ view: state.view === 'start' ? 'flame' : 'start' }),
      {
        id: 'view-start',
        shown: (scene) => isServedLive(scene) && scene.recording.processes.length > 0,
        enabled: undefined,
        pressed: (scene) => scene.showsStartPage,
      },
    ),
  ];
}

function selectionCommands({ popups }: Actions): Command[] {
  const timed = { enabled: hasTimeline };
  const clock = (name: 'cpu' | 'wall', key: string, label: string): Command =>
    command([key], label, () => ({ clock: name }), {
      id: `clock-${name}`,
      pressed: (scene) => scene.clock === name,
      enabled: (scene) =>
        hasData(scene) && scene.state.view !== 'chart' && !scene.recording.untimed,
    });
  return [
    clock('cpu', 'C', 'CPU time'),
    clock('wall', 'W', 'Wall-clock time, waiting included'),
    command(['T'], 'Choose threads, or filter by name', () => popups.picker.toggle(), {
      id: 'picker-button',
    }),
    command(['J'], 'Next thread', (scene) => stepThreads(scene, 1)),
    command(['K'], 'Previous thread', (scene) => stepThreads(scene, -1)),
    command(['Q'], 'Filter by state', () => byId('states').querySelector('button')?.focus()),
    command([']'], 'Move the range later', (scene) => shiftRange(scene, 0.5), timed),
    command(['['], 'Move the range earlier', (scene) => shiftRange(scene, -0.5), timed),
    command(['}'], 'Widen the range', (scene) => scaleRange(scene, 2), timed),
    command(['{'], 'Narrow the range', (scene) => scaleRange(scene, 0.5), timed),
    command(['\\'], 'Clear the range', (scene) => selectRange(scene, undefined), {
      id: 'clear-range',
      marked: () => true,
      shown: (scene) => scene.range !== undefined,
    }),
  ];
}

function movingCommands({ graph }: Actions): Command[] {
  const here = { enabled: inGraph };
  const vertical = (key: string, label: string, arrow: 'up' | 'down'): Command =>
    command(
      [key],
      label,
      (scene) =>
        inList(scene) ? stepInList(scene, arrow === 'up' ? -1 : 1) : graph.moveCursor(arrow),
      {
        enabled: (scene) => inGraph(scene) || inList(scene),
      },
    );
  const find = (): void => {
    byId<HTMLInputElement>('search').focus();
    byId<HTMLInputElement>('search').select();
  };
  const searching = {
    shown: ({ state }: Scene) => state.query.trim() !== '' && state.view !== 'types',
  };
  return [
    vertical('ArrowUp', 'The box or row above', 'up'),
    vertical('ArrowDown', 'The box or row below', 'down'),
    command(['ArrowLeft'], 'The box to the left', () => graph.moveCursor('left'), here),
    command(['ArrowRight'], 'The box to the right', () => graph.moveCursor('right'), here),
    command(
      ['Enter'],
      'Zoom to the marked box',
      (scene) => scene.state.cursor && zoomTo(scene, scene.state.cursor),
      here,
    ),
    command(['+', '='], 'Zoom in', () => graph.zoomByKey(0.5), here),
    command(['-'], 'Zoom out', () => graph.zoomByKey(2), here),
    command(['Shift+ArrowLeft'], 'Pan left', (scene) => panBy(scene, -0.25), here),
    command(['Shift+ArrowRight'], 'Pan right', (scene) => panBy(scene, 0.25), here),
    command(['0'], 'Reset the zoom', () => UNZOOMED, {
      id: 'reset',
      shown: inGraph,
      enabled: isZoomed,
    }),
    // The browser's own search cannot see into a canvas.
    command(['/', 'Ctrl+F'], 'Search', find),
    command(['N'], 'Next match', (scene) => stepToMatch(scene, 1), {
      id: 'next-match',
      ...searching,
    }),
    command(['Shift+N'], 'Previous match', (scene) => stepToMatch(scene, -1), {
      id: 'previous-match',
      ...searching,
    }),
    command(
      ['Escape'],
      'Clear the search, zoom, range, threads',
      (scene) => {
        if (Popup.closeAny()) return undefined;
        byId('search').blur();
        return scene.state.remark
          ? { remark: undefined }
          : hasData(scene)
            ? stepBack(scene)
            : undefined;
      },
      { enabled: undefined },
    ),
  ];
}

function shapeCommands({ popups }: Actions): Command[] {
  const reshaped = ({ state }: Scene): boolean =>
    state.foldRecursion || state.hideLibraries || state.byLine;
  return [
    command([], 'Shape', () => popups.shape.toggle(), { id: 'shape-button', marked: reshaped }),
    toggle('fold-recursion', 'R', 'Fold recursion', 'foldRecursion'),
    toggle('hide-libraries', 'L', 'Hide library frames', 'hideLibraries'),
    toggle('by-line', 'G', 'Group by line', 'byLine'),
    command(['M'], 'Merge the threads of a pool', (scene) => ({ mergePools: !scene.mergePools }), {
      id: 'merge-pools',
      pressed: (scene) => scene.mergePools,
    }),
    toggle('flip', 'V', 'Root at the bottom', 'flipped'),
    toggle('heaviest-first', 'H', 'Heaviest first', 'heaviestFirst'),
    toggle('mixed', 'Z', 'Only functions with several types', 'onlyMixed', {
      shown: inView('types'),
    }),
  ];
}

function compareCommands({ popups, pickFile }: Actions): Command[] {
  const comparing = { shown: (scene: Scene) => scene.hasBaseline };
  const useRange = (scene: Scene): Partial<State> => {
    Popup.closeAny();
    const view = inView('inverted', 'functions')(scene) ? scene.state.view : 'flame';
    return { ...selectRange(scene, undefined), view, baseRange: scene.range, baseline: undefined };
  };
  const useFile = (): void => {
    Popup.closeAny();
    pickFile('baseline');
  };
  return [
    command([], 'Compare', () => popups.compare.toggle(), {
      id: 'compare-button',
      marked: comparing.shown,
    }),
    command(['B'], 'Compare with the selected range', useRange, {
      id: 'compare-range',
      enabled: (scene) => scene.range !== undefined,
    }),
    command(['D'], 'Compare with a file', useFile, { id: 'compare-file' }),
    toggle('absolute', '%', 'Compare times, not shares', 'absolute', {
      ...comparing,
      enabled: (scene) => scene.sharesUnit,
      pressed: (scene) => scene.absolute,
    }),
    toggle('swap', 'X', 'Swap before and after', 'swapped', { ...comparing, pressed: undefined }),
    command(['Shift+X'], 'Stop comparing', () => NOT_COMPARING, {
      id: 'stop-comparing',
      ...comparing,
    }),
  ];
}

function fileCommands({ pickFile, save, togglePause }: Actions): Command[] {
  const show = (opened: State['opened']): Partial<State> => ({
    ...fromFragment(''),
    opened,
    baseline: undefined,
  });
  return [
    command([' '], 'Pause or resume', togglePause, {
      id: 'pause',
      shown: (scene) => scene.isLive || (isServedLive(scene) && scene.state.paused),
      pressed: ({ state }) => state.paused,
    }),
    command(['.'], 'Follow the latest seconds', toggleFollow, {
      id: 'follow',
      shown: (scene) => scene.isLive,
      pressed: ({ state }) => state.followNs > 0,
    }),
    command(['Ctrl+S'], 'Save what is on screen as a report', save, {
      id: 'save',
      enabled: (scene) => hasData(scene) || scene.isOnlyCode,
    }),
    command(['Ctrl+O'], 'Open a profile', () => pickFile('opened'), {
      id: 'open',
      enabled: undefined,
    }),
    command(['Shift+O'], 'Close the opened profile', () => show(undefined), {
      id: 'close-file',
      enabled: undefined,
      shown: ({ state }) => state.opened !== undefined,
    }),
    command(['Shift+E'], 'Show what an earlier Wick sent', ({ state }) => show(state.earlier), {
      id: 'show-earlier',
      enabled: undefined,
      shown: ({ state }) => state.earlier !== undefined && state.opened !== state.earlier,
    }),
    command(['?'], 'List the keys', () => byId<HTMLDialogElement>('help').showModal(), {
      id: 'show-help',
      enabled: undefined,
    }),
  ];
}

/** The code view has uses of its own for their keys. */
function outsideCode(commands: Command[]): Command[] {
  return commands.map((each) => ({
    ...each,
    enabled: (scene) => !scene.showsCode && (each.enabled?.(scene) ?? true),
  }));
}

export function listCommands(actions: Actions): CommandGroups {
  return {
    Views: viewCommands(actions),
    'Threads and time': outsideCode(selectionCommands(actions)),
    'Moving about': outsideCode(movingCommands(actions)),
    Shape: outsideCode(shapeCommands(actions)),
    Compare: outsideCode(compareCommands(actions)),
    'In the code view': codeCommands(actions.code),
    'Live, and files': fileCommands(actions),
  };
}
