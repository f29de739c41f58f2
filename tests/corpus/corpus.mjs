// The folder of other tools' files, which `make test-corpus CORPUS=FOLDER` names.
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';

const FOLDER = process.env.WICK_CORPUS ?? '';

export const skip =
  !existsSync(join(FOLDER, 'speedscope')) && `there is no corpus in "${FOLDER}"; set CORPUS`;

export function corpusFile(name) {
  return join(FOLDER, name);
}

function filesUnder(name) {
  return readdirSync(corpusFile(name), { withFileTypes: true }).flatMap((entry) =>
    entry.isDirectory() ? filesUnder(join(name, entry.name)) : [join(name, entry.name)],
  );
}

/** The name of every profile in it. */
export function corpusProfiles() {
  return ['speedscope', 'msinsight'].flatMap(filesUnder).filter((name) => !/LICENSE$/.test(name));
}
