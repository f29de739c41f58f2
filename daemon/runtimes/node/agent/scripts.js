// Says where a function of V8's is in the source that its author wrote.
import { closeSync, constants, fstatSync, openSync, readFileSync } from 'node:fs';
import { SourceMap } from 'node:module';
import { fileURLToPath, pathToFileURL } from 'node:url';

/** @typedef {[name: string, file: string, line: number, category: string, language: string]} Frame */
/** @typedef {import('node:inspector').Runtime.CallFrame} CallFrame */

const LARGEST_FILE_BYTES = 64 << 20;
const LONGEST_NAME = 1000;
const MAP_COMMENT = '//# sourceMappingURL=';
const END_OF_LINE = 2 ** 30;
// A longer line is minified, and V8 gives samples no column.
const LONGEST_WRITTEN_LINE = 500;
const MAP_PATIENCE_MS = 200;

/** @type {Map<string, {map: SourceMap, base: URL, lines?: ReturnType<linesBySource>} | undefined>} by the script's address */
const maps = new Map();

/** A path where the address is a file's. @param {string} url */
export function fileOf(url) {
  if (url.startsWith('data:')) return 'data:';
  try {
    return url.startsWith('file:') ? fileURLToPath(url) : url;
  } catch {
    return url;
  }
}

/** @param {string} file */
export function categoryOf(file) {
  if (file.startsWith('node:')) return 'stdlib';
  if (file.includes('/node_modules/')) return 'library';
  return file ? 'own' : 'native';
}

/** Never waits on a pipe or a device. @param {string | URL} path */
function readRegularFile(path) {
  const file = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOCTTY);
  try {
    const status = fstatSync(file);
    return status.isFile() && status.size <= LARGEST_FILE_BYTES ? readFileSync(file) : Buffer.of();
  } finally {
    closeSync(file);
  }
}

/** @param {string} file */
function mapOnDisk(file) {
  const script = readRegularFile(file);
  const at = script.lastIndexOf(MAP_COMMENT);
  const named =
    at >= 0 && /^(\S+)\s*(\/\/.*\s*)*$/.exec(script.toString('utf8', at + MAP_COMMENT.length));
  if (!named) return;
  const url = new URL(named[1], pathToFileURL(file));
  const isInline = url.protocol === 'data:';
  const bytes = isInline
    ? Buffer.from(named[1].slice(named[1].indexOf(',') + 1), 'base64')
    : readRegularFile(url);
  const payload = JSON.parse(new TextDecoder().decode(bytes));
  const root = payload.sourceRoot ? payload.sourceRoot.replace(/\/?$/, '/') : '';
  payload.sources = payload.sources?.map((source) => root + source);
  return { map: new SourceMap(payload), base: isInline ? pathToFileURL(file) : url };
}

/** A loader that compiles in memory leaves its maps with Node. @param {string} file @param {import('./sessions.js').Thread} thread */
async function mapInMemory(file, thread) {
  if (/\.[cm]?js$/.test(file)) return;
  const patience = new Promise((resolve) => setTimeout(resolve, MAP_PATIENCE_MS));
  const payload = await Promise.race([thread.call('sourceMap', file), patience]);
  return payload && { map: new SourceMap(payload), base: pathToFileURL(file) };
}

/** Finds the source maps that the functions below use. @param {Iterable<string>} urls @param {import('./sessions.js').Thread} thread */
export async function learnScripts(urls, thread) {
  for (const url of urls) {
    const file = fileOf(url);
    if (maps.has(url) || !file.startsWith('/')) continue;
    try {
      maps.set(url, mapOnDisk(file) ?? (await mapInMemory(file, thread)));
    } catch {
      // Without a map that can be read, the script's own lines are still true.
      maps.set(url, undefined);
    }
  }
}

/** @param {string} url @param {number} line @param {number} column both from 0 */
function originOf(url, line, column) {
  const found = maps.get(url);
  const entry = found?.map.findEntry(line, column);
  if (!entry?.originalSource || entry.generatedLine !== line) return;
  const { originalSource } = entry;
  const isRelative = URL.canParse(originalSource, found.base);
  return {
    ...entry,
    file: fileOf(isRelative ? new URL(originalSource, found.base).href : originalSource),
  };
}

/** @param {string} url @param {number} line @param {number} column both from 0 @returns {{file: string, line: number}} from 1 */
export function positionOf(url, line, column) {
  const origin = originOf(url, line, column) ?? originOf(url, line, END_OF_LINE);
  return {
    file: (origin?.file ?? fileOf(url)).toWellFormed(),
    line: (origin?.originalLine ?? line) + 1,
  };
}

/** The line of a script for a line of a source, or for the next with code. Both count from 1. @param {string} url @param {string} file @param {number} line */
export function generatedLineOf(url, file, line) {
  const found = maps.get(url);
  if (!found) return;
  found.lines ??= linesBySource(url, found.map);
  const later = found.lines.get(file)?.filter(([original]) => original >= line - 1) ?? [];
  return later.length
    ? later.reduce((best, each) => (each[0] < best[0] ? each : best))[1] + 1
    : undefined;
}

/** @param {string} url @param {SourceMap} map @returns {Map<string, [original: number, generated: number][]>} */
function linesBySource(url, map) {
  const bySource = new Map();
  const { generatedLine = -1 } = map.findEntry(END_OF_LINE, 0);
  for (let line = 0; line <= generatedLine; line++) {
    const origin = originOf(url, line, END_OF_LINE);
    if (origin && !bySource.has(origin.file)) bySource.set(origin.file, []);
    if (origin) bySource.get(origin.file).push([origin.originalLine, line]);
  }
  return bySource;
}

/** @param {CallFrame} callFrame */
function definitionOf({ url, lineNumber, columnNumber }) {
  return originOf(url, lineNumber, columnNumber) ?? originOf(url, lineNumber, END_OF_LINE);
}

/** @param {CallFrame} callFrame @returns {Frame} */
export function frameOf(callFrame) {
  const { url, functionName, lineNumber, columnNumber } = callFrame;
  const name = functionName.slice(0, LONGEST_NAME).toWellFormed() || '(anonymous)';
  if (url.startsWith('wasm:')) return [name, url, 0, 'own', 'webassembly'];
  if (!url && lineNumber < 0) return [name, '', 0, name[0] === '(' ? 'unknown' : 'native', ''];
  const origin = definitionOf(callFrame);
  // A function's position is its parenthesis, so a minified name ends there.
  const nameColumn = columnNumber - functionName.length;
  const token = functionName && origin && originOf(url, lineNumber, nameColumn);
  const written = token?.generatedColumn === nameColumn && token.name;
  const file = (origin?.file ?? fileOf(url)).toWellFormed();
  const line = (origin?.originalLine ?? lineNumber) + 1;
  const isLibrary = categoryOf(url) === 'library';
  return [written || name, file, line, isLibrary ? 'library' : categoryOf(file), 'javascript'];
}

/** The line of a frame's file for a line of its script, both from 1; 0 if unknown. @param {CallFrame} callFrame @param {number} line */
export function sourceLine(callFrame, line) {
  if (callFrame.url.startsWith('wasm:')) return 0;
  const definition = definitionOf(callFrame);
  if (!definition) return line;
  const origin = originOf(callFrame.url, line - 1, END_OF_LINE);
  const isKnown = origin?.file === definition.file && origin.generatedColumn < LONGEST_WRITTEN_LINE;
  return isKnown ? origin.originalLine + 1 : 0;
}
