// Prints a benchmark's rows as they are measured, and judges them against their targets.

export const tally = { met: 0, missed: 0, inconclusive: 0 };

/** 'met' or 'missed' when the whole of an estimate lies inside or outside [least, most]. */
export function within({ low, high }, least, most) {
  if (low >= least && high <= most) return 'met';
  return high < least || low > most ? 'missed' : 'inconclusive';
}

export function atMost(estimate, most) {
  return within(estimate, -Infinity, most);
}

export function atLeast(estimate, least) {
  return within(estimate, least, Infinity);
}

/** The verdict on several conditions that must all hold. */
export function allOf(...verdicts) {
  return ['missed', 'inconclusive'].find((verdict) => verdicts.includes(verdict)) ?? 'met';
}

export function percent(share, digits = 1) {
  return `${(100 * share).toFixed(digits)}%`;
}

export function signed(value, digits) {
  return `${value < 0 ? '' : '+'}${value.toFixed(digits)}`;
}

export class Table {
  #widths;

  /** `columns` maps each heading to its width. */
  constructor(title, columns) {
    this.#widths = Object.values(columns);
    console.log(`\n${title}`);
    this.row(Object.keys(columns));
  }

  /** Cells past the last column, such as a remark, follow at their own width. */
  row(cells) {
    const padded = cells.map((cell, index) => String(cell).padEnd(this.#widths[index] ?? 0));
    console.log(`  ${padded.join('  ')}`.trimEnd());
  }

  /** A row with a target. A `doubt` is a reason why the run cannot settle it either way. */
  judged(cells, { target, verdict, doubt }) {
    const outcome = doubt ? 'inconclusive' : verdict;
    tally[outcome]++;
    const blanks = Array(Math.max(0, this.#widths.length - cells.length)).fill('');
    this.row([...cells, ...blanks, `${target}: ${outcome}${doubt ? ` (${doubt})` : ''}`]);
  }
}
