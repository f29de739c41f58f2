import { abridge, formatPlural } from '../model/format';
import { type Part, signatureParts } from '../model/signature';
import type { TypedFunction } from '../model/types';
import { element } from './dom';

const TEXT_LIMIT = 300;

function partNode({ role, text, count }: Part): Node | string {
  if (role === 'plain') return abridge(text, TEXT_LIMIT);
  const node = element('span', role, abridge(text, TEXT_LIMIT));
  if (count !== undefined) node.title = `Seen ${formatPlural(count, 'time')}`;
  return node;
}

/** It stops after about `limit` characters. */
export function signatureElement(typed: TypedFunction, name: string, limit: number): HTMLElement {
  const code = element('code', 'signature');
  let length = 0;
  for (const part of signatureParts(typed, name)) {
    code.append(length > limit ? ' …' : partNode(part));
    if (length > limit) break;
    length += part.text.length;
  }
  return code;
}
