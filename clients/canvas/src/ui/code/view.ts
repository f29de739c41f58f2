// One function as source, a compiler phase and instructions. A pick in one pane marks all three.

import { type Code, type CodeNode, EDGE_KINDS, type Phase } from '../../decode/code';
import { EDGE_STYLES } from '../../draw/node-painter';
import type { Palette } from '../../draw/palette';
import { findNodes, nodeTitle, PhaseGraph } from '../../model/code-graph';
import { Heat } from '../../model/code-heat';
import { marksOf, NO_PHASE } from '../../model/code-links';
import { abridge, formatCount, formatPlural } from '../../model/format';
import { textMatcher } from '../../model/pattern';
import type { Clock } from '../../model/recording';
import type { CodeViews, Wanted } from '../../state/code-views';
import { memo } from '../../state/memo';
import type { Scene } from '../../state/scene';
import type { Store } from '../../state/store';
import { byId, element, setChildren, setText } from '../dom';
import { NAME_LIMIT } from '../names';
import type { View } from '../shell';
import type { Tip } from '../tooltip';
import { GraphPane } from './graph-pane';
import { renderHeading, setOptions } from './heading';
import { InstructionPane } from './instruction-pane';
import { mountSplitters, renderPanes } from './panes';
import { linesOf, PhaseList } from './phase-list';
import { pickNodes, type Shown } from './shown';
import { SourcePane } from './source-pane';

const KIND_NAMES: Record<string, string> = { graph: 'node', schedule: 'node', cfg: 'block' };

export function isDrawn({ kind }: Phase): boolean {
  return kind === 'graph' || kind === 'cfg';
}

function hasNodes({ kind }: Phase): boolean {
  return Object.hasOwn(KIND_NAMES, kind);
}

function search(code: Code, phase: Phase, query: string): Set<number> | undefined {
  const textsOf = (node: CodeNode): string[] => [
    nodeTitle(node),
    node.label,
    ...code.instructions.slice(...(node.instructions ?? [0, 0])).map(({ text }) => text),
  ];
  const isMatch = textMatcher(query);
  if (!isMatch) return undefined;
  return new Set(
    hasNodes(phase)
      ? findNodes(phase.nodes, query, textsOf)
      : linesOf(phase).flatMap((line, i) => (isMatch(line) ? i : [])),
  );
}

function renderPhaseControls({ phases }: Code, phase: Phase): void {
  const options = phases.map((each, i): [string, string] => [
    String(i),
    `${abridge(each.name, NAME_LIMIT)} (${hasNodes(each) ? formatCount(each.nodes.length) : 'text'})`,
  ]);
  setOptions(byId('phase'), options, String(phases.indexOf(phase)));
  const kinds = new Set(isDrawn(phase) ? phase.edges.map(({ kind }) => kind) : []);
  if (isDrawn(phase) && phase.blocks.length) kinds.add('control');
  const keys = EDGE_KINDS.filter((kind) => kinds.has(kind)).map((kind) => {
    const { colour, width, dashes } = EDGE_STYLES[kind];
    const sample = element('span', 'edge');
    sample.style.borderTop = `${Math.ceil(width)}px ${dashes.length ? (dashes[0] < 2 ? 'dotted' : 'dashed') : 'solid'} var(${colour})`;
    return element('li', '', sample, kind.replace('-', ' '));
  });
  setChildren(byId('edge-key'), keys);
}

export class CodeView implements View {
  readonly root = byId('code-view');
  readonly followsPointer = true;
  readonly graphPane: GraphPane;
  private readonly sourcePane: SourcePane;
  private readonly phaseList: PhaseList;
  private readonly instructionPane: InstructionPane;
  private readonly searchField = byId<HTMLInputElement>('code-search');
  private readonly graphOf = memo((phase: Phase) => new PhaseGraph(phase));
  private readonly heatOf = memo((code: Code, clock: Clock) => new Heat(code, clock));
  private readonly marksOf = memo(marksOf);
  private readonly search = memo(search);
  private readonly renderPhaseControls = memo(renderPhaseControls);
  private headed: unknown[] = [];

  constructor(
    private readonly store: Store,
    readonly views: CodeViews,
    private readonly sceneNow: () => Scene,
  ) {
    this.sourcePane = new SourcePane(store);
    this.graphPane = new GraphPane(store);
    this.phaseList = new PhaseList(store);
    this.instructionPane = new InstructionPane(store);
    mountSplitters(store);
    const [functions, phases] = ['code-function', 'phase'].map((id) => byId<HTMLSelectElement>(id));
    functions.addEventListener('change', () => {
      const [selected, codeView] = functions.value.split(',').map(Number);
      store.update({ selected, codeView });
    });
    phases.addEventListener('change', () => store.update({ phase: Number(phases.value) }));
    this.searchField.addEventListener('input', () =>
      store.update({ codeQuery: this.searchField.value }),
    );
    this.searchField.addEventListener('keydown', ({ key, shiftKey, isComposing }) => {
      if (key === 'Enter' && !isComposing) this.stepToMatch(shiftKey ? -1 : 1);
    });
  }

  /** Undefined if there is no view on the stage, or none yet. */
  shownIn(scene: Scene): Shown | undefined {
    return scene.showsCode ? this.shownOf(scene, this.views.wanted(scene)) : undefined;
  }

  render(scene: Scene, palette: Palette): Tip | undefined {
    const { state, recording } = scene;
    const wanted = this.views.wanted(scene);
    const shown = this.shownOf(scene, wanted);
    if (state !== this.headed[0] || recording.revision !== this.headed[1])
      renderHeading(scene, wanted, shown?.heat);
    this.headed = [state, recording.revision];
    byId('panes').hidden = !shown;
    const isGraph = shown !== undefined && isDrawn(shown.graph.phase);
    if (!isGraph) this.graphPane.hide();
    if (!shown) return undefined;
    renderPanes(state);
    this.renderPhaseControls(shown.code, shown.graph.phase);
    byId('phase-graph').hidden = !isGraph;
    byId('phase-rows').hidden = isGraph;
    this.sourcePane.render(shown);
    this.instructionPane.render(shown);
    const tip = isGraph ? this.graphPane.render(shown, palette) : undefined;
    if (!isGraph) this.phaseList.render(shown);
    this.renderCounts(shown);
    return tip;
  }

  hide(): void {
    this.graphPane.hide();
    this.views.leave();
  }

  startSearch(): void {
    this.searchField.focus();
    this.searchField.select();
  }

  stepToMatch(by: 1 | -1): void {
    const shown = this.shownIn(this.sceneNow());
    const matches = [...(shown?.matches ?? [])];
    if (!shown || matches.length === 0) return;
    const isText = !hasNodes(shown.graph.phase);
    const marked = isText ? [this.phaseList.foundLine] : [...shown.marks.nodes];
    const at = marked.length === 1 ? matches.indexOf(marked[0]) : -1;
    const next = matches.at(at < 0 ? Math.min(0, by) : (at + by) % matches.length) ?? 0;
    if (isText) this.phaseList.foundLine = next;
    this.store.update(isText ? {} : pickNodes(shown, [next]));
  }

  private shownOf(
    { state, clock, recording }: Scene,
    { code, kept, frame, views }: Wanted,
  ): Shown | undefined {
    if (!code) return undefined;
    const phaseIndex = state.phase < code.phases.length ? state.phase : 0;
    const phase = code.phases[phaseIndex] ?? NO_PHASE;
    return {
      state,
      code,
      phaseIndex,
      graph: this.graphOf(phase),
      marks: this.marksOf(code, phase, state.pick),
      heat: this.heatOf(code, clock),
      matches: this.search(code, phase, state.codeQuery),
      identity: kept?.id ?? `${recording.header.originUnixUs} ${frame?.id} ${views?.indexOf(code)}`,
    };
  }

  private renderCounts({ graph: { phase }, marks, matches, state }: Shown): void {
    if (this.searchField.value !== state.codeQuery) this.searchField.value = state.codeQuery;
    setText(byId('code-matches'), matches ? formatCount(matches.size) : '');
    const { length } = phase.nodes;
    const hidden = isDrawn(phase) ? length - this.graphPane.count : 0;
    const parts = [
      formatPlural(length, KIND_NAMES[phase.kind]),
      hidden ? `${formatCount(hidden)} hidden` : '',
      state.pick ? `${formatCount(marks.nodes.size)} selected` : '',
    ];
    const other = phase === NO_PHASE ? 'This view has no phases' : '';
    setText(byId('phase-count'), hasNodes(phase) ? parts.filter(Boolean).join(' · ') : other);
  }
}
