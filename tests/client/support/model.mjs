import { decodeBatch } from '../../../clients/canvas/src/decode/batch';
import { buildFlameTree } from '../../../clients/canvas/src/model/flame-tree';
import { Recording } from '../../../clients/canvas/src/model/recording';
import { batchOf, MS } from './stream.mjs';

export function recordingOf(...batches) {
  const recording = new Recording();
  for (const batch of batches) recording.append(decodeBatch(batch));
  return recording;
}

export function treeOf(rows, threads = 'all', clock = 'cpu') {
  return buildFlameTree(recordingOf(batchOf(rows)), threads, clock);
}

/** Such as "main;parse". The root is "". */
export function nameOfPath(recording, path) {
  const names = [];
  for (let at = path; at; at = recording.paths.parent(at)) names.push(recording.frameAt(at).name);
  return names.reverse().join(';');
}

export function pathNamed({ recording, totalNs }, name) {
  return [...totalNs.keys()].find((path) => nameOfPath(recording, path) === name);
}

/** The tree as {name of path: [total, self]}, in milliseconds. */
export function dump({ recording, totalNs, selfNs }) {
  const paths = [...totalNs.keys()].filter((path) => totalNs[path] > 0);
  return Object.fromEntries(
    paths.map((path) => [nameOfPath(recording, path), [totalNs[path] / MS, selfNs[path] / MS]]),
  );
}
