function compile(source: string): RegExp | undefined {
  try {
    return new RegExp(source, 'i');
  } catch {
    return undefined;
  }
}

/**
 * Finds a regular expression in any case. Names are full of its signs, as in `operator[]` or
 * `(waiting: io`, so the same characters as plain text are found too. Blank text gives no matcher.
 */
export function textMatcher(pattern: string): ((text: string) => boolean) | undefined {
  const source = pattern.trim();
  if (!source) return undefined;
  const escaped = source.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
  const either = compile(compile(source) && escaped !== source ? `${source}|${escaped}` : escaped);
  return (text) => either?.test(text) ?? false;
}
