// The code views that a recording holds as attachments; see docs/code.md.

import { damaged, isCount, row } from '../decode/check';
import { type Code, type CodeName, decodeCode, NAME_CHECKS } from '../decode/code';
import { fromBase64, gunzip, parseJson } from '../decode/file';
import type { Frame } from './frames';
import type { Recording } from './recording';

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
