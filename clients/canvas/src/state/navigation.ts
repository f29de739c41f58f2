// What moving about in a scene changes. Each gives the changes, and makes none.

import type { Spot } from '../layout/viewport';
import { isWaitingFrame } from '../model/frames';
import { ROOT } from '../model/paths';
import { confined, lengthOf, pointAt, type Range, scaled, shifted } from '../model/range';
import { ALL_THREADS, type ThreadChoice, threadsChoice } from '../model/threads';
import type { Scene } from './scene';
import { GRAPH_VIEWS, type State, UNZOOMED } from './store';

type Changes = Partial<State>;

/** A match that is narrower than this share of the width is enlarged to it. */
const READABLE_SHARE = 0.04;
const FOLLOWED_NS = 10e9;

function windowOf({ graph }: Scene, visible: Range): Changes {
  return { window: lengthOf(visible) < lengthOf(graph.bounds) ? visible : undefined };
}

export function zoomBy(scene: Scene, factor: number, anchor: number): Changes {
  return windowOf(scene, scaled(scene.visible, factor, anchor, scene.graph.bounds));
}

export function panBy(scene: Scene, widths: number): Changes {
  return windowOf(scene, shifted(scene.visible, widths, scene.graph.bounds));
}

/** Picks a box's function for the table and the source. Waiting stands for the function that waits. */
export function select({ graph: { paths }, state }: Scene, { path }: Spot): Changes {
  const isLeaf = isWaitingFrame(paths.frame(path)) && state.view !== 'inverted';
  const frame = paths.frameAt(isLeaf ? paths.parent(path) : path);
  return { selected: frame.id, line: state.byLine ? frame.line : 0 };
}

export function zoomTo(scene: Scene, spot: Spot): Changes {
  const { graph, state } = scene;
  if (state.view !== 'chart') {
    return { ...select(scene, spot), zoom: graph.paths.framesTo(spot.path), window: undefined };
  }
  const place = graph.placeOf(spot);
  return place ? { ...select(scene, spot), ...windowOf(scene, place.range) } : {};
}

function stepInGraph(scene: Scene, step: 1 | -1): Changes {
  const whole = scene.with({ zoom: [] });
  const { graph, matches, state } = whole;
  const cursor = matches && graph.stepToMatch(matches.frames, state.cursor, step);
  const place = cursor && graph.placeOf(cursor);
  if (!place) return {};
  const length = lengthOf(place.range) / READABLE_SHARE;
  const middle = pointAt(place.range, 0.5);
  const around = confined([middle - length / 2, middle + length / 2], graph.bounds);
  return { ...select(whole, cursor), ...windowOf(whole, around), zoom: [], cursor };
}

/** Moves among the listed functions. It stops at the ends, unless it is to go `round`. */
export function stepInList(scene: Scene, step: number, round = false): Changes {
  const { found } = scene.functions;
  const at = found.indexOf(scene.selectedRow ?? found[0]);
  const wanted = at < 0 ? 0 : at + step;
  const row =
    found[
      round
        ? (wanted + found.length) % found.length
        : Math.max(0, Math.min(found.length - 1, wanted))
    ];
  return row
    ? {
        selected: row.frame.id,
        line: scene.state.byLine && scene.state.view === 'functions' ? row.frame.line : 0,
      }
    : {};
}

export function stepToMatch(scene: Scene, step: 1 | -1): Changes {
  const { view } = scene.state;
  if (GRAPH_VIEWS.includes(view)) return stepInGraph(scene, step);
  return view === 'types' ? {} : stepInList(scene, step, true);
}

export function selectRange({ state }: Scene, range: Range | undefined): Changes {
  const rounded = range && ([Math.floor(range[0]), Math.ceil(range[1])] as const);
  return { range: rounded, followNs: 0, ...(state.view === 'chart' && UNZOOMED) };
}

/** With no range yet, it starts from a fifth of the timeline, at the end that it moves away from. */
export function shiftRange(scene: Scene, lengths: number): Changes {
  const { span } = scene.recording;
  if (!span) return {};
  const { range } = scene;
  return selectRange(
    scene,
    range ? shifted(range, lengths, span) : scaled(span, 0.2, lengths > 0 ? 0 : 1, span),
  );
}

export function scaleRange(scene: Scene, factor: number): Changes {
  const { span } = scene.recording;
  if (!span) return {};
  const range = scaled(scene.range ?? span, factor, 0.5, span);
  return selectRange(scene, range === span ? undefined : range);
}

/** It follows with the length of the selection, if there is one, and leaves that selected when it stops. */
export function toggleFollow(scene: Scene): Changes {
  const { range, state } = scene;
  if (state.followNs) return { followNs: 0, range: state.range && range };
  return { followNs: Math.round(range && lengthOf(range) ? lengthOf(range) : FOLLOWED_NS) };
}

export function chooseThreads(threads: ThreadChoice): Changes {
  return { threads, ...UNZOOMED };
}

/** Adds threads to a choice, or takes them out if it has them all. */
export function toggleThreads(scene: Scene, threads: number[]): Changes {
  const chosen = new Set(scene.state.threads === ALL_THREADS ? [] : scene.threads);
  const had = threads.every((thread) => chosen.has(thread));
  for (const thread of threads) had ? chosen.delete(thread) : chosen.add(thread);
  return chooseThreads(threadsChoice([...chosen]));
}

export function stepThreads({ lanes, state }: Scene, step: 1 | -1): Changes {
  const choices = [
    ALL_THREADS,
    ...lanes.filter(({ kind }) => kind !== 'process').map(({ choice }) => choice),
  ];
  const at = Math.max(0, choices.indexOf(state.threads));
  return chooseThreads(choices[(at + step + choices.length) % choices.length]);
}

export function isZoomed(scene: Scene): boolean {
  return (
    GRAPH_VIEWS.includes(scene.state.view) &&
    (scene.focus !== ROOT || scene.state.window !== undefined)
  );
}

export const NOT_COMPARING: Changes = { baseline: undefined, baseRange: undefined, swapped: false };

/** Undoes one thing at a time: the search, the zoom, the range, then the choice of threads. */
export function stepBack(scene: Scene): Changes {
  const { state } = scene;
  if (state.query) return { query: '', cursor: undefined };
  if (isZoomed(scene) || state.cursor) return UNZOOMED;
  if (scene.range) return selectRange(scene, undefined);
  return { threads: ALL_THREADS, threadFilter: '' };
}
