// The order of modules that docs/architecture.md describes, from the sources and their objects.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import test from 'node:test';
import { ROOT, run, WICK } from './support/processes.mjs';

const LAYERS = ['daemon', 'protocol', 'clients'];

function moduleOf(file) {
  const folders = dirname(file).split('/');
  const depth = folders[0] === 'protocol' ? 1 : folders[1] === 'runtimes' ? 3 : 2;
  return folders.slice(0, depth).join('/');
}

const layerOf = (module) => LAYERS.indexOf(module.split('/')[0]);

async function linesOf(command, args) {
  const { status, stdout, stderr } = await run(command, args, { cwd: ROOT });
  assert.equal(status, 0, stderr);
  return stdout.trimEnd().split('\n');
}

/** By module, the modules whose symbols it uses, each with one of those symbols. */
async function readUses() {
  const objects = readFileSync(join(dirname(WICK), 'objects'), 'utf8').match(/\S+/g);
  const symbols = (await linesOf('nm', ['-APg', ...objects])).map((line) => {
    const [, file, name, kind] = line.match(/.*\/((?:daemon|protocol|clients)\/\S+): (\S+) (\S)/);
    return { module: moduleOf(file), name, isUse: kind === 'U' };
  });
  const homes = new Map(symbols.filter((s) => !s.isUse).map((s) => [s.name, s.module]));
  const uses = new Map(symbols.map(({ module }) => [module, new Map()]));
  for (const { module, name, isUse } of symbols) {
    const home = homes.get(name) ?? module;
    if (isUse && home !== module) uses.get(module).set(home, name);
  }
  return uses;
}

test('modules depend downward, and none on itself through others', async () => {
  const uses = await readUses();
  assert.ok(uses.get('protocol').has('daemon/recording'));
  const cleared = new Set();
  const follow = (module, path) => {
    if (cleared.has(module)) return;
    for (const [used, symbol] of uses.get(module)) {
      assert.ok(layerOf(used) <= layerOf(module), `${module} uses ${symbol} of ${used}`);
      assert.ok(!path.includes(used), `a cycle: ${[...path, used].join(' -> ')} (${symbol})`);
      follow(used, [...path, used]);
    }
    cleared.add(module);
  };
  for (const module of uses.keys()) follow(module, [module]);
});

test("no module includes another's own headers, except one client another's", async () => {
  const args = ['-ro', '--include=*.[ch]', '--exclude-dir=node_modules', '^#include "[^"]*'];
  const includes = await linesOf('grep', [...args, 'include', ...LAYERS]);
  const strays = includes.filter((line) => {
    const [file, header] = line.split(':#include "');
    const [from, to] = [file, join(dirname(file), header)].map(moduleOf);
    const isTable = from === 'daemon/runtimes' && to.startsWith(from);
    const isOfClients = [from, to].every((module) => module.startsWith('clients/'));
    return !header.startsWith('wick/') && from !== to && !isTable && !isOfClients;
  });
  assert.deepEqual(strays, []);
});

test("the canvas client's folders import only from those before them", async () => {
  const order = ['decode', 'model', 'layout', 'state', 'draw', 'worker', 'ui'];
  const source = 'clients/canvas/src';
  const imports = await linesOf('grep', ['-ro', "from '\\.[^']*", source]);
  const folderOf = (file) => order.indexOf(file.slice(source.length).split('/')[1]);
  const strays = imports.filter((line) => {
    const [file, module] = line.split(":from '");
    return folderOf(file) >= 0 && folderOf(join(dirname(file), module)) > folderOf(file);
  });
  assert.ok(imports.length > order.length);
  assert.deepEqual(strays, []);
});
