// From the stream's stacks to the call paths that a view shows.

import { Column } from './column';
import { BUILT_IN_FRAMES, type Frame, LIBRARY_FRAME } from './frames';
import { PairTable } from './pair-table';
import { Paths, ROOT } from './paths';
import type { Recording } from './recording';

export interface Shape {
  foldRecursion?: boolean;
  hideLibraries?: boolean;
  byLine?: boolean;
}

/** Grows call paths of one shape. Two recordings that are compared share one. */
export class Shaper {
  readonly paths: Paths;
  private readonly lines = new PairTable();
  private readonly lineFrames = [...BUILT_IN_FRAMES];

  constructor(
    private readonly shape: Shape,
    readonly functions: readonly Frame[],
  ) {
    this.paths = new Paths(shape.byLine ? this.lineFrames : functions);
  }

  /** The path of a call that `caller` makes. A hidden function's time goes to its caller. */
  call(caller: number, callee: number, line: number): number {
    const { paths, shape } = this;
    let parent = caller;
    if (shape.hideLibraries) {
      const { category } = this.functions[callee];
      if (category === 'library' || category === 'stdlib') {
        return caller === ROOT ? paths.child(ROOT, LIBRARY_FRAME) : caller;
      }
      if (paths.frame(caller) === LIBRARY_FRAME) parent = ROOT;
    }
    if (shape.foldRecursion) parent = this.callerOfOpenCall(parent, callee);
    return paths.child(parent, shape.byLine ? this.lineFrame(callee, line) : callee);
  }

  /** A call of a function that is on the path already, at any distance, rejoins that call. */
  private callerOfOpenCall(caller: number, callee: number): number {
    for (let at = caller; at !== ROOT; at = this.paths.parent(at)) {
      if (this.paths.frameAt(at).id === callee) return this.paths.parent(at);
    }
    return caller;
  }

  private lineFrame(callee: number, line: number): number {
    const frame = this.lines.intern(callee, line) + BUILT_IN_FRAMES.length;
    this.lineFrames[frame] ??= { ...this.functions[callee], line };
    return frame;
  }
}

/** The path of each stack of one recording. */
export class StackPaths {
  private readonly column = new Column(Uint32Array);

  /** `functionIds` turns the recording's frames into the shaper's functions, if they differ. */
  constructor(
    readonly recording: Recording,
    readonly shaper: Shaper,
    private readonly functionIds?: Uint32Array,
  ) {
    this.column.push(ROOT);
  }

  functionOf(stack: number): number {
    const frame = this.recording.stacks.frame.cells[stack];
    return this.functionIds ? this.functionIds[frame] : frame;
  }

  /** By stack, up to date with the recording. */
  get cells(): Uint32Array {
    const { column, shaper } = this;
    const { stacks, frames } = this.recording;
    for (let stack = column.length; stack < stacks.length; stack++) {
      const callee = this.functionOf(stack);
      const line = stacks.line.cells[stack];
      // A function that has moved takes its lines along.
      const moved =
        this.functionIds && line
          ? shaper.functions[callee].line - frames[stacks.frame.cells[stack]].line
          : 0;
      column.push(
        shaper.call(column.cells[stacks.parent.cells[stack]], callee, Math.max(0, line + moved)),
      );
    }
    return column.cells;
  }
}

export function stackPaths(recording: Recording, shape: Shape = {}): StackPaths {
  return new StackPaths(recording, new Shaper(shape, recording.frames));
}
