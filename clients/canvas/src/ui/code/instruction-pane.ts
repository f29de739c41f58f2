// Machine code or bytecode, under the names of its basic blocks.

import type { Code, CodeNode } from '../../decode/code';
import type { Heat } from '../../model/code-heat';
import { parsePick, pickText } from '../../model/code-links';
import { abridge, formatCount, formatPlural, formatShare } from '../../model/format';
import { memo } from '../../state/memo';
import type { Store } from '../../state/store';
import { byId, element, setText, withAttributes } from '../dom';
import { NAME_LIMIT } from '../names';
import { type Content, headingRow, heatCell, Rows } from './rows';
import type { Shown } from './shown';

const TEXT_LIMIT = 300;

/** The index of an instruction, or the block that the next one begins. */
type Row = number | CodeNode;

function rowsOf({ phases, instructions }: Code): Row[] {
  const blocks = phases.find(({ kind }) => kind === 'cfg')?.nodes ?? [];
  const byStart = new Map(blocks.map((block) => [block.instructions?.[0], block]));
  return instructions.flatMap((_, i) => [byStart.get(i) ?? [], i].flat());
}

function contentOf(rows: Row[], heat: Heat): Content {
  const { instructions, addressRadix } = heat.code;
  const hasHeat = heat.hottest(instructions) >= 0;
  const addressOf = (index: number): string => instructions[index].address.toString(addressRadix);
  const digits = instructions.length ? addressOf(instructions.length - 1).length : 0;
  const build = (index: number): HTMLElement => {
    const row = rows[index];
    if (typeof row !== 'number') {
      const ns = heat.totalNs(row);
      return headingRow(
        abridge(row.label, NAME_LIMIT),
        element('span', 'where', ns ? formatShare(ns, heat.wholeNs) : ''),
      );
    }
    const { text, note, targets = [] } = instructions[row];
    const [mnemonic] = text.split(' ', 1);
    const jumps = targets.slice(0, 8).map((target) =>
      withAttributes(element('span', 'jump', `${target > row ? '↓' : '↑'} ${addressOf(target)}`), {
        'data-target': target,
        title: 'Go there',
      }),
    );
    const cells = [
      ...(hasHeat ? [heatCell(heat, instructions[row])] : []),
      element('span', 'address', addressOf(row).padStart(digits)),
    ];
    const parts = [
      element('span', 'keyword', abridge(mnemonic, TEXT_LIMIT)),
      abridge(text.slice(mnemonic.length), TEXT_LIMIT),
      ...jumps,
      note ? element('span', 'comment', `  ${abridge(note, TEXT_LIMIT)}`) : '',
    ];
    return element(
      'div',
      'line compiled',
      element('span', 'gutter', ...cells),
      element('code', '', ...parts),
    );
  };
  return { count: rows.length, build };
}

export class InstructionPane {
  private readonly list: Rows;
  private readonly rowsOf = memo(rowsOf);
  private readonly contentOf = memo(contentOf);
  private shown: Shown | undefined;

  constructor(private readonly store: Store) {
    this.list = new Rows('instruction-rows', store, {
      click: (index, event) => this.click(index, event),
      step: (by, { shiftKey }) => this.step(by, shiftKey),
    });
  }

  render(shown: Shown): void {
    this.shown = shown;
    const { code, marks, heat, state } = shown;
    const rows = this.rowsOf(code);
    const content = this.contentOf(rows, heat);
    const { size } = marks.instructions;
    const whole = code.instructions.length
      ? formatPlural(code.instructions.length, 'instruction')
      : 'No instructions';
    setText(byId('instruction-set'), abridge(code.instructionSet, NAME_LIMIT) || 'Instructions');
    setText(
      byId('instruction-count'),
      state.pick && content.count ? `${formatCount(size)} of ${whole}` : whole,
    );
    const isMarked = (row: Row): boolean => typeof row === 'number' && marks.instructions.has(row);
    this.list.reveal(content, `${shown.identity} ${state.pick}`, () => {
      const moving = this.stretch?.[1];
      if (moving !== undefined) return [rows.indexOf(moving)];
      if (state.pick) return rows.flatMap((row, i) => (isMarked(row) ? i : []));
      return [Math.max(0, rows.indexOf(heat.hottest(code.instructions)))];
    });
    this.list.render(content, (line, index) =>
      line.classList.toggle('picked', isMarked(rows[index])),
    );
  }

  /** Where the picked instructions were begun and ended. */
  private get stretch(): number[] | undefined {
    const picked = parsePick(this.store.state.pick);
    return picked?.kind === 'instruction' ? picked.items : undefined;
  }

  private pick(index: number, extend: boolean): void {
    const from = extend ? (this.stretch?.[0] ?? index) : index;
    this.store.update({ pick: pickText('instruction', [from, index]) });
  }

  private click(index: number, { target, shiftKey }: MouseEvent): void {
    const row = this.shown && this.rowsOf(this.shown.code)[index];
    const jump = (target as HTMLElement).dataset.target;
    if (shiftKey) getSelection()?.removeAllRanges();
    if (typeof row === 'number') this.pick(jump ? Number(jump) : row, shiftKey);
    else if (row?.instructions) {
      const [first, end] = row.instructions;
      this.store.update({ pick: pickText('instruction', [end - 1, first]) });
    }
  }

  private step(by: number, extend: boolean): void {
    if (!this.shown) return;
    const { code, marks } = this.shown;
    const from = this.stretch?.[1];
    const inSight = this.rowsOf(code)
      .slice(this.list.firstInSight)
      .find((row) => typeof row === 'number');
    const next = from === undefined ? ([...marks.instructions][0] ?? inSight) : from + by;
    if (code.instructions[next]) this.pick(next, extend);
  }
}
