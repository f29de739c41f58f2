// Keeps a picture of the nodes that are to be on show, and says how laying them out is going.

import type { Code } from '../../decode/code';
import { nodeSize } from '../../draw/node-painter';
import { planBlocks } from '../../layout/block-picture';
import type { NodeLayout } from '../../layout/node-layout';
import { type NodePicture, planNodes } from '../../layout/node-picture';
import type { PhaseGraph } from '../../model/code-graph';
import { formatPlural } from '../../model/format';
import type { Store } from '../../state/store';
import { layOutInWorker } from '../../worker/layouts';
import { byId, setText } from '../dom';

export class GraphLayouts {
  private asked: { graph: PhaseGraph; nodes: number[]; start(): void } | undefined;
  private done:
    | { graph: PhaseGraph; picture: NodePicture; request: string; layout: NodeLayout }
    | undefined;
  private work: AbortController | undefined;
  private status = '';

  constructor(private readonly store: Store) {
    byId('layout-action').addEventListener('click', () => {
      if (!this.cancel()) this.asked?.start();
    });
  }

  get isBusy(): boolean {
    return this.work !== undefined;
  }

  /** Until the new picture is ready, it gives the last one of the same phase. */
  pictureOf(code: Code, graph: PhaseGraph, nodes: number[]): NodePicture | undefined {
    if (this.asked?.graph !== graph || this.asked.nodes !== nodes) {
      this.asked = { graph, nodes, start: () => this.start(code, graph, nodes) };
      this.asked.start();
    }
    byId('layout-status').hidden = !this.status;
    byId('layout-status').classList.toggle('working', this.isBusy);
    setText(byId('layout-text'), this.status);
    setText(byId('layout-action'), this.isBusy ? 'Cancel' : 'Lay out');
    return this.done?.graph === graph ? this.done.picture : undefined;
  }

  /** Returns whether there was work to cancel. */
  cancel(): boolean {
    const { work } = this;
    work?.abort();
    if (work) this.settle('The layout was cancelled.');
    return work !== undefined;
  }

  /** For a graph that has left the screen: it starts over if it comes back unfinished. */
  drop(): void {
    if (this.cancel()) this.asked = undefined;
  }

  private settle(status: string): void {
    this.work = undefined;
    this.report(status);
  }

  private report(status: string): void {
    this.status = status;
    this.store.redraw();
  }

  private start(code: Code, graph: PhaseGraph, nodes: number[]): void {
    this.work?.abort();
    const plan = graph.phase.blocks.length ? planBlocks : planNodes;
    const { request, picture } = plan(graph, nodes, (node) => nodeSize(code, node));
    const text = JSON.stringify(request);
    const finish = (layout: NodeLayout): void => {
      this.done = { graph, picture: picture(layout), request: text, layout };
      this.settle('');
    };
    // Fresh samples, or a phase that changed nothing, need no new layout.
    if (text === this.done?.request) {
      finish(this.done.layout);
      return;
    }
    const progress = (share: number): void =>
      this.report(`Laying out ${formatPlural(nodes.length, 'node')}… ${Math.floor(100 * share)}%`);
    this.work = new AbortController();
    progress(0);
    layOutInWorker(request, this.work.signal, progress).then(finish, (error: Error) =>
      this.settle(`The graph could not be laid out: ${error.message}.`),
    );
  }
}
