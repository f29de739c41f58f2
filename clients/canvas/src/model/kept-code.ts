// The code views that a recording holds as attachments; see docs/code.md.

import { damaged, isCount, row } from '../decode/check';
import { type Code, type CodeName, decodeCode, NAME_CHECKS } from '../decode/code';
import { fromBase64, gunzip, gzip, parseJson, toBase64 } from '../decode/file';
import type { Frame } from './frames';
import type { Attachment, Recording } from './recording';

const PART_LENGTH = 1 << 19;

export interface KeptCode extends CodeName {
  id: string;
  parts: number;
  /** The id of its function, or 0 if the recording has no such frame. */
  frame: number;
}

export function isCodeAttachment({ kind }: { kind: string }): boolean {
  return kind === 'code' || kind === 'code-part';
}

function isViewOf(view: CodeName, { name, file, line, language }: Frame): boolean {
  return (
    view.function === name && view.file === file && view.line === line && view.language === language
  );
}

/** Throws if the row that names a view is damaged. */
export function keptCodeOf(id: string, text: string): Omit<KeptCode, 'frame'> {
  const checks = { ...NAME_CHECKS, parts: isCount };
  return { ...row<CodeName & { parts: number }>(parseJson(text), 'code', checks), id };
}

export function listKeptCode({ codeRows, frames }: Recording): KeptCode[] {
  const names = new Set([...codeRows.values()].map((view) => view.function));
  const candidates = frames.filter(({ name }) => names.has(name));
  return [...codeRows.values()].map((view) => ({
    ...view,
    frame: candidates.find((frame) => isViewOf(view, frame))?.id ?? 0,
  }));
}

export async function readKeptCode(recording: Recording, { id, parts }: KeptCode): Promise<Code> {
  const texts = new Map(
    recording.otherAttachments
      .filter(({ kind }) => kind === 'code-part')
      .map(({ name, text }) => [name, text]),
  );
  let joined = '';
  for (let part = 0; part < parts; part++) {
    const text = texts.get(`${id}/${part}`);
    if (text === undefined) throw damaged('a part of this code view is missing');
    joined += text;
  }
  return decodeCode(parseJson(await gunzip(fromBase64(joined))));
}

/** A view as Wick sent it, less its source text, which enters a file only when that is asked for. */
export async function codeAttachments(
  view: CodeName & Pick<Code, 'sources'>,
): Promise<Attachment[]> {
  const sources = view.sources.map((source) => ({ ...source, text: undefined }));
  const packed = toBase64(await gzip([JSON.stringify({ ...view, sources })]));
  // It must differ from the id of a view in any recording that this one is merged with.
  const id = crypto.getRandomValues(new BigUint64Array(1))[0].toString(16);
  const parts = Array.from({ length: Math.ceil(packed.length / PART_LENGTH) }, (_, i) => ({
    kind: 'code-part',
    name: `${id}/${i}`,
    text: packed.slice(i * PART_LENGTH, (i + 1) * PART_LENGTH),
  }));
  const { function: name, file, line, language, title } = view;
  const entry = { function: name, file, line, language, title, parts: parts.length };
  return [...parts, { kind: 'code', name: id, text: JSON.stringify(entry) }];
}
