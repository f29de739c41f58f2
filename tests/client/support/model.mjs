import { decodeBatch } from '../../../clients/canvas/src/decode/batch';
import { Recording } from '../../../clients/canvas/src/model/recording';
import { fromFragment } from '../../../clients/canvas/src/state/choices';
import { openingOf } from '../../../clients/canvas/src/state/documents';
import { Scene } from '../../../clients/canvas/src/state/scene';
import { batchOf, MS } from './stream.mjs';

export function recordingOf(...batches) {
  const recording = new Recording();
  for (const batch of batches) recording.append(decodeBatch(batch));
  return recording;
}

/** Of a recording, or of the rows of one batch. */
export function documentOf(input, source = 'saved') {
  const recording = Array.isArray(input) ? recordingOf(batchOf(input)) : input;
  return { recording, source, opening: openingOf(recording, 'cpu') };
}

export function sceneOf(input, choices = {}, source = 'saved') {
  return new Scene({ ...fromFragment(''), home: documentOf(input, source), ...choices });
}

export function treeOf(rows, threads = 'all', clock = 'cpu') {
  return sceneOf(rows, { threads, clock }).tree;
}

/** Such as "main;parse". The root is "". */
export function nameOfPath(paths, path) {
  return paths
    .framesTo(path)
    .map((frame) => paths.frames[frame].name)
    .join(';');
}

export function pathNamed({ paths, totalNs }, name) {
  return [...totalNs.keys()].find((path) => nameOfPath(paths, path) === name);
}

/** The tree as {name of path: [total, self]}, in milliseconds. */
export function dump({ paths, totalNs, selfNs }) {
  const present = [...totalNs.keys()].filter((path) => totalNs[path] > 0);
  return Object.fromEntries(
    present.map((path) => [nameOfPath(paths, path), [totalNs[path] / MS, selfNs[path] / MS]]),
  );
}
