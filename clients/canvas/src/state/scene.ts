// All that follows from a recording and the user's choices. Each part is worked out when a view asks
// for it, and again only when its own inputs change: a zoom builds no tree.

import { Chart } from '../layout/chart-layout';
import { FlameGraph, layOut } from '../layout/flame-layout';
import type { Graph } from '../layout/viewport';
import { type Comparison, compare, sharedPaths } from '../model/compare';
import { buildFlameTree, categoryTimes, type FlameTree, nearestInTree } from '../model/flame-tree';
import {
  type FunctionOrder,
  type FunctionRow,
  listFunctions,
  sortFunctions,
} from '../model/functions';
import { Inverter } from '../model/invert';
import { type KeptCode, listKeptCode } from '../model/kept-code';
import { type Paths, ROOT } from '../model/paths';
import { confined, type Range } from '../model/range';
import type { Clock, Recording } from '../model/recording';
import { frameMatcher, type Matches, search } from '../model/search';
import { type Shape, stackPaths } from '../model/shape';
import { Sums } from '../model/sums';
import { chosenThreads, type Lane, likeThreads, listLanes, tallyOf } from '../model/threads';
import { filterTypes, listTypes, type TypeRow } from '../model/type-list';
import { memo } from './memo';
import { type Document, type State, shown } from './store';

type Flags = [foldRecursion: boolean, hideLibraries: boolean, byLine: boolean];

function shapeOf(...[foldRecursion, hideLibraries, byLine]: Flags): Shape {
  return { foldRecursion, hideLibraries, byLine };
}

/** The steps from samples to a tree, for one side of a comparison. */
function side() {
  return {
    sums: memo(
      (recording: Recording, threads: number[], hiddenStates: number, range?: Range) =>
        new Sums(recording, { threads, hiddenStates, range }),
    ),
    tree: memo(buildFlameTree),
    inverse: memo((inverter: Inverter, tree: FlameTree) => inverter.invert(tree)),
  };
}

export function sceneCache() {
  return {
    threads: memo((recording: Recording, choice: string, filter: string, _revision: number) =>
      chosenThreads(recording, choice, filter),
    ),
    baseThreads: memo(likeThreads),
    lanes: memo((recording: Recording, filter: string, merge: boolean, _revision: number) =>
      listLanes(recording, filter, merge),
    ),
    inLaneOrder: memo((lanes: Lane[], threads: number[]) => {
      const chosen = new Set(threads);
      return lanes.flatMap((lane) =>
        lane.kind === 'process' ? [] : lane.threads.filter((id) => chosen.has(id)),
      );
    }),
    tally: memo((recording: Recording, _revision: number) => tallyOf(recording)),
    range: memo((from: number, to: number): Range => [from, to]),
    after: side(),
    before: side(),
    paths: memo((recording: Recording, ...flags: Flags) =>
      stackPaths(recording, shapeOf(...flags)),
    ),
    sharedPaths: memo((before: Recording, after: Recording, _frames: number, ...flags: Flags) =>
      sharedPaths(before, after, shapeOf(...flags)),
    ),
    linePaths: memo((recording: Recording) => stackPaths(recording, { byLine: true })),
    lineTree: memo(buildFlameTree),
    inverter: memo((paths: Paths) => new Inverter(paths)),
    comparison: memo(compare),
    layout: memo(layOut),
    flame: memo((...args: ConstructorParameters<typeof FlameGraph>) => new FlameGraph(...args)),
    chart: memo((...args: ConstructorParameters<typeof Chart>) => new Chart(...args)),
    matches: memo(search),
    categoryTimes: memo(categoryTimes),
    functions: memo(listFunctions),
    sortedFunctions: memo(sortFunctions),
    foundFunctions: memo((rows: FunctionRow[], query: string) => {
      const isMatch = frameMatcher(query);
      return isMatch ? rows.filter(({ frame }) => isMatch(frame)) : rows;
    }),
    types: memo(listTypes),
    foundTypes: memo(filterTypes),
    keptCode: memo((recording: Recording, _views: number, _frames: number) =>
      listKeptCode(recording),
    ),
  };
}

export class Scene {
  readonly document: Document;
  readonly recording: Recording;

  constructor(
    readonly state: State,
    private readonly cache = sceneCache(),
  ) {
    this.document = shown(state);
    this.recording = this.document.recording;
  }

  with(changes: Partial<State>): Scene {
    return new Scene({ ...this.state, ...changes }, this.cache);
  }

  /** Whether samples are still to come. */
  get isLive(): boolean {
    return this.document.source === 'live' && !this.recording.ended;
  }

  get showsStartPage(): boolean {
    const isServed = this.document.source === 'live' || this.document.source === 'disconnected';
    return isServed && (this.state.view === 'start' || this.recording.processes.length === 0);
  }

  get keptCode(): KeptCode[] {
    const { recording } = this;
    return this.cache.keptCode(recording, recording.codeRows.size, recording.frames.length);
  }

  /** It was made from compiler output, and has no profile. */
  get isOnlyCode(): boolean {
    return this.recording.threads.length === 0 && this.keptCode.length > 0;
  }

  get showsCode(): boolean {
    return !this.showsStartPage && (this.state.view === 'code' || this.isOnlyCode);
  }

  get tally() {
    return this.cache.tally(this.recording, this.recording.revision);
  }

  /** The chart's axis is elapsed time, whatever the choice. */
  get clock(): Clock {
    if (this.state.view === 'chart' && this.tally.wall) return 'wall';
    return this.state.clock ?? this.document.opening.clock;
  }

  get mergePools(): boolean {
    return this.state.mergePools ?? this.document.opening.mergePools;
  }

  get threads(): number[] {
    const { recording, state } = this;
    return this.cache.threads(recording, state.threads, state.threadFilter, recording.revision);
  }

  get lanes(): Lane[] {
    const { recording, state } = this;
    return this.cache.lanes(recording, state.threadFilter, this.mergePools, recording.revision);
  }

  /** Within the timeline. It is empty once it has left a live window. */
  get range(): Range | undefined {
    const { span } = this.recording;
    const { range, followNs } = this.state;
    const wanted = span && followNs ? [span[1] - followNs, span[1]] : range;
    if (!span || !wanted) return undefined;
    const [from, to] = wanted.map((ns) => Math.min(span[1], Math.max(span[0], ns)));
    return this.cache.range(from, to);
  }

  get sums(): Sums {
    return this.cache.after.sums(this.recording, this.threads, this.state.hiddenStates, this.range);
  }

  get hasBaseline(): boolean {
    return Boolean(this.state.baseline ?? this.state.baseRange);
  }

  get isComparing(): boolean {
    return this.hasBaseline && ['flame', 'inverted', 'functions'].includes(this.state.view);
  }

  /** Samples on one side and time on the other have only their shares in common. */
  get sharesUnit(): boolean {
    const [before, after] = this.sides;
    return before.untimed === after.untimed;
  }

  get absolute(): boolean {
    return this.state.absolute && this.sharesUnit;
  }

  /** Folding moves time between functions, so it stays out of the views that add them up. */
  private get flags(): Flags {
    const { view, foldRecursion, hideLibraries, byLine } = this.state;
    if (view === 'source' || view === 'types' || view === 'code') return [false, false, false];
    return [foldRecursion && view !== 'functions', hideLibraries, byLine];
  }

  private get stackPaths() {
    const { recording, cache, flags } = this;
    const baseline = this.isComparing && this.state.baseline?.recording;
    if (baseline) return cache.sharedPaths(baseline, recording, recording.frames.length, ...flags);
    const paths = cache.paths(recording, ...flags);
    return [paths, paths];
  }

  /** The selection from the root down, whatever the view. */
  get tree(): FlameTree {
    return this.cache.after.tree(this.sums, this.stackPaths[1], this.clock);
  }

  get lineTree(): FlameTree {
    return this.cache.lineTree(this.sums, this.cache.linePaths(this.recording), this.clock);
  }

  /** It is not summed again as batches come, so a range outlasts the live window. */
  private get baseTree(): FlameTree {
    const { state, cache } = this;
    const baseline = state.baseline?.recording ?? this.recording;
    const threads = cache.baseThreads(baseline, this.recording, state.threads, state.threadFilter);
    const sums = cache.before.sums(baseline, threads, state.hiddenStates, state.baseRange);
    return cache.before.tree(sums, this.stackPaths[0], this.clock);
  }

  private inverse(which: 'before' | 'after', tree: FlameTree): FlameTree {
    return this.cache[which].inverse(this.cache.inverter(tree.paths), tree);
  }

  /** Of the trees that the view draws. */
  get comparison(): Comparison | undefined {
    if (!this.isComparing) return undefined;
    const { view, swapped } = this.state;
    const { absolute } = this;
    let [before, after] = [this.baseTree, this.tree];
    if (view === 'inverted')
      [before, after] = [this.inverse('before', before), this.inverse('after', after)];
    return swapped
      ? this.cache.comparison(after, before, absolute)
      : this.cache.comparison(before, after, absolute);
  }

  /** What the two sides of the comparison are of. One may count samples and the other time. */
  get sides(): [before: Recording, after: Recording] {
    const baseline = this.state.baseline?.recording ?? this.recording;
    return this.state.swapped && this.isComparing
      ? [this.recording, baseline]
      : [baseline, this.recording];
  }

  /** The tree whose weights are the widths of the boxes. */
  get drawnTree(): FlameTree {
    const { comparison } = this;
    if (comparison) return comparison.both;
    return this.state.view === 'inverted' ? this.inverse('after', this.tree) : this.tree;
  }

  get focus(): number {
    const { zoom, view } = this.state;
    if (view === 'chart' || zoom.length === 0) return ROOT;
    const tree = this.drawnTree;
    return nearestInTree(tree, tree.paths.find(zoom));
  }

  get graph(): Graph {
    const { state, cache } = this;
    if (state.view === 'chart') {
      const bounds = this.range ?? this.recording.span ?? [0, 1];
      return cache.chart(
        this.stackPaths[1],
        cache.inLaneOrder(this.lanes, this.threads),
        state.hiddenStates,
        bounds,
      );
    }
    return cache.flame(
      cache.layout(this.drawnTree, state.heaviestFirst || state.view === 'inverted'),
      this.focus,
    );
  }

  get visible(): Range {
    const { bounds } = this.graph;
    return this.state.window ? confined(this.state.window, bounds) : bounds;
  }

  get matches(): Matches | undefined {
    return this.cache.matches(this.drawnTree, this.state.query);
  }

  get categoryTimes() {
    return this.cache.categoryTimes(this.tree);
  }

  get order(): FunctionOrder {
    const { order, view } = this.state;
    if (view !== 'functions') return 'selfNs';
    const natural = this.isComparing ? 'change' : 'selfNs';
    return order === undefined || order === 'change' ? natural : order;
  }

  get functions(): Record<'all' | 'found', FunctionRow[]> {
    const { cache, state, comparison } = this;
    const rows = cache.functions(comparison?.after ?? this.tree, comparison);
    const all = cache.sortedFunctions(
      rows,
      this.order,
      state.view === 'functions' && state.reversed,
    );
    return { all, found: cache.foundFunctions(all, state.query) };
  }

  /** The row of the function that was last pointed out, or else the first. */
  get selectedRow(): FunctionRow | undefined {
    const { all, found } = this.functions;
    const rows = all.filter(({ frame }) => frame.id === this.state.selected);
    return rows.find(({ frame }) => frame.line === this.state.line) ?? rows[0] ?? found[0];
  }

  get types(): Record<'all' | 'found', TypeRow[]> {
    const { cache, state } = this;
    const all = cache.types(this.recording, this.tree, state.typeOrder);
    return { all, found: cache.foundTypes(all, state.query, state.onlyMixed) };
  }
}
