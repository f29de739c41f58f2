// Whether a source is the text that ran, by the digests that include/wick/digest.h defines.

import type { Recording } from './recording';

async function digestOf(text: string): Promise<string> {
  const plain = text
    .replace(/\r\n?/g, '\n')
    .replace(/[\u0080-\uffff]/g, '')
    .split('\n');
  while (plain.at(-1) === '') plain.pop();
  const bytes = await crypto.subtle.digest('SHA-256', new TextEncoder().encode(plain.join('\n')));
  return Array.from(new Uint8Array(bytes), (byte) => byte.toString(16).padStart(2, '0')).join('');
}

/** False where nothing is known. A page that came by plain HTTP from another machine has no SHA-256. */
export async function hasChanged(
  { otherAttachments }: Recording,
  file: string,
  text: string,
): Promise<boolean> {
  const marks = otherAttachments
    .filter(({ kind, name }) => kind === 'digest' && name === file)
    .map((row) => row.text);
  if (marks.includes('unknown')) return true;
  const digests = marks.filter((mark) => /^[0-9a-f]{64}$/.test(mark));
  if (digests.length === 0 || !globalThis.crypto?.subtle) return false;
  const actual = await digestOf(text);
  return digests.some((digest) => digest !== actual);
}
