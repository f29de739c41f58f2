// Writes a report in the browser, since only the page knows what is on screen while it is paused.

import { toBase64 } from '../decode/file';
import { encodeFile } from '../model/encode';
import type { Attachment } from '../model/recording';
import { toFragment } from '../state/choices';
import type { CodeViews } from '../state/code-views';
import { BASELINE_ID, RECORDING_ID } from '../state/load';
import type { Scene } from '../state/scene';
import type { Document } from '../state/store';

/** The page as it was served, less any recording. Take it before anything has been drawn. */
export function blankPage(): HTMLElement {
  const page = document.documentElement.cloneNode(true) as HTMLElement;
  for (const id of [RECORDING_ID, BASELINE_ID]) page.querySelector(`#${id}`)?.remove();
  return page;
}

async function carrier(
  id: string,
  { recording, source }: Document,
  data: DOMStringMap,
  attachments: Attachment[] = [],
): Promise<HTMLElement> {
  const element = Object.assign(document.createElement('script'), {
    id,
    type: 'application/octet-stream',
  });
  Object.assign(element.dataset, data);
  // No view shows the other side's source, so nobody would know that the report gave it away.
  const contents = {
    complete: source !== 'cut-off',
    withSources: id === RECORDING_ID,
    attachments,
  };
  element.textContent = toBase64(await encodeFile(recording, contents));
  return element;
}

/** Resolves to the file's name. */
export async function saveReport(
  scene: Scene,
  blank: HTMLElement,
  codeViews: CodeViews,
): Promise<string> {
  const { state, clock, range, mergePools } = scene;
  const code = await codeViews.attachmentsFor(scene);
  const view = toFragment({
    ...state,
    view: state.view === 'start' ? 'flame' : state.view,
    clock,
    range,
    mergePools,
    followNs: 0,
    codeView: code.length ? scene.keptCode.length + 1 : state.codeView,
  });
  const carriers = [carrier(RECORDING_ID, scene.document, { clock, view }, code)];
  if (state.baseline)
    carriers.push(carrier(BASELINE_ID, state.baseline, { name: state.baseline.name }));
  const page = blank.cloneNode(true) as HTMLElement;
  page.querySelector('body > script')?.before(...(await Promise.all(carriers)));

  const link = document.createElement('a');
  link.href = URL.createObjectURL(
    new Blob(['<!doctype html>\n', page.outerHTML], { type: 'text/html' }),
  );
  const pid = scene.recording.mainProcess?.pid;
  link.download = pid ? `wick-${pid}.html` : 'wick.html';
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  return link.download;
}
