function compile(source: string): RegExp | undefined {
  try {
    return new RegExp(source, 'i');
  } catch {
    return undefined;
  }
}

/** One character of a set, and any repeat of it. */
const STEP = /(\\.|\[(?:\\.|[^\\\]])*\]|.)([*+?]\??)?/gs;
/** Past any escape or set: a group that holds no other. */
const INNERMOST_GROUP =
  /\\.|\[(?:\\.|[^\\\]])*\]|\((?:\?:)?((?:\\.|\[(?:\\.|[^\\\]])*\]|[^\\[()])*)\)/gs;

function literalOf(step: string): string | undefined {
  return /^(?:\\([^\w])|([^\\[.^$]))$/s.exec(step)?.slice(1).join('').toLowerCase();
}

/**
 * Whether text splits into repeats of this in only one way: it is words with different first
 * letters, as `get|put`, or has one repeat and a sign that the repeat cannot match, as `\w+::`.
 */
function isUnambiguous(body: string): boolean {
  // A lookaround, a count or a reference is more than this understands.
  if (/^\?|\{|\\[^\WdDsSwW]/.test(body)) return false;
  const choices: RegExpMatchArray[][] = [[]];
  for (const step of body.matchAll(STEP)) {
    if (step[1] === '|') choices.push([]);
    else choices[choices.length - 1].push(step);
  }
  const repeats = choices.flat().filter((step) => step[2]);
  if (repeats.length === 0) {
    const firsts = choices.map(([first]) => first && literalOf(first[1]));
    return firsts.every(Boolean) && new Set(firsts).size === firsts.length;
  }
  const repeated = choices.length === 1 && repeats.length === 1 && compile(repeats[0][1]);
  const signs = choices[0].flatMap((step) => (step[2] ? [] : (literalOf(step[1]) ?? [])));
  const areAllSigns = signs.length === choices[0].length - 1;
  return repeated ? areAllSigns && signs.some((sign) => !repeated.test(sign)) : false;
}

/**
 * Whether it repeats a group that has a repeat or a choice inside, as `(\w+)*` does. That can take
 * years on one ordinary name, and a page cannot interrupt a match.
 */
function canRunAway(source: string): boolean {
  const signs = source
    .replace(INNERMOST_GROUP, (whole, body?: string, at = 0) => {
      const isRepeated = /[*+{]/.test(source.charAt(at + whole.length));
      return body && isRepeated && isUnambiguous(body) ? '_' : whole;
    })
    .replace(/\\.|\[(?:\\.|[^\\\]])*\]/gs, '_')
    .replaceAll('(?', '(');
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
