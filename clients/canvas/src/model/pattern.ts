function compile(source: string): RegExp | undefined {
  try {
    return new RegExp(source, 'i');
  } catch {
    return undefined;
  }
}

/**
 * Whether it repeats a group that has a repeat or a choice inside, as `(\w+)*` does. That can take
 * years on one ordinary name, and a page cannot interrupt a match.
 */
function canRunAway(source: string): boolean {
  const signs = source.replace(/\\.|\[(?:\\.|[^\\\]])*\]/gs, '_').replaceAll('(?', '(');
  /** For each open group: whether it can match in several ways. */
  const groups = [false];
  for (const [sign] of signs.matchAll(/\)[*+{]?|[(*+?{|]/g)) {
    if (sign === '(') {
      groups.push(false);
      continue;
    }
    const isAmbiguous = sign[0] !== ')' || groups.pop() === true;
    if (isAmbiguous && sign.length > 1) return true;
    groups[groups.length - 1] ||= isAmbiguous || sign.length > 1;
  }
  return false;
}

/** Why a pattern is found only as plain text, if it is. */
export function patternFault(pattern: string): string | undefined {
  if (!compile(pattern.trim())) return 'not a regular expression';
  return canRunAway(pattern) ? 'that repeated group could freeze the page' : undefined;
}

/**
 * Finds a regular expression in any case. Names are full of its signs, as in `operator[]` or
 * `(waiting: io`, so the same characters as plain text are found too. Blank text gives no matcher.
 */
export function textMatcher(pattern: string): ((text: string) => boolean) | undefined {
  const source = pattern.trim();
  if (!source) return undefined;
  const escaped = source.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
  const isPlain = escaped === source || patternFault(source) !== undefined;
  // A leading `.*` changes no answer, and would multiply the work by the length of the name.
  const either = compile(isPlain ? escaped : `${source.replace(/^(\.\*\??)+/, '')}|${escaped}`);
  return (text) => either?.test(text) ?? false;
}
