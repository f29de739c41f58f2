const COUNTS = new Intl.NumberFormat('en-US', { maximumFractionDigits: 0 });

export function formatCount(count: number): string {
  return COUNTS.format(count);
}

export function formatPlural(count: number, one: string, many = `${one}s`): string {
  return `${formatCount(count)} ${count === 1 ? one : many}`;
}

/** Three significant digits, and whole seconds from 1,000 up. */
export function formatTime(ns: number): string {
  if (ns === 0) return '0 s';
  if (ns < 1000) return `${Math.round(ns)} ns`;
  let value = ns;
  for (const unit of ['µs', 'ms', 's']) {
    value /= 1000;
    if (value < 999.5) return `${value.toPrecision(3)} ${unit}`;
  }
  return `${formatCount(value)} s`;
}

/** Never rounds something to nothing, nor a part to the whole. */
export function formatShare(part: number, whole: number): string {
  if (part === 0) return '0%';
  if (part === whole) return '100%';
  const percent = (100 * part) / whole;
  if (percent < 0.05) return '<0.1%';
  return percent >= 99.95 ? '>99.9%' : `${percent.toFixed(1)}%`;
}

/** Keeps both ends of a text that is too long to show. */
export function abridge(text: string, limit: number): string {
  if (text.length <= limit) return text;
  const head = text.slice(0, limit / 2).replace(/[\ud800-\udbff]$/, '');
  const tail = text.slice(-limit / 2).replace(/^[\udc00-\udfff]/, '');
  return `${head}…${tail}`;
}

export function signed(value: number, format: (size: number) => string): string {
  return `${value < 0 ? '−' : value > 0 ? '+' : ''}${format(Math.abs(value))}`;
}

/** Input without times has a microsecond of weight for each sample. */
export function formatWeight({ untimed }: { untimed: boolean }, ns: number): string {
  return untimed ? formatPlural(Math.round(ns / 1000), 'sample') : formatTime(ns);
}
