import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';

/** Where `make pythons` and `make bench` keep what they take from conda-forge. */
export const CACHE = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'wick');

export const PATH_DIRECTORIES = (process.env.PATH ?? '').split(delimiter).filter(Boolean);

/** The path of the first of `names` that is on PATH, or undefined. */
export function findProgram(...names) {
  return names.flatMap((name) => PATH_DIRECTORIES.map((dir) => join(dir, name))).find(existsSync);
}
