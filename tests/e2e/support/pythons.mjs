// Finds the CPython interpreters on this machine that Wick supports.
import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { CACHE, PATH_DIRECTORIES } from './programs.mjs';

export const VERSIONS = ['3.9', '3.10', '3.11', '3.12', '3.13', '3.14', '3.15'];
const BUILDS = [...VERSIONS, '3.14t', '3.15t'];

// The traits come from the running process, since sysconfig describes how the library was
// configured, and Debian and conda-forge link their executables otherwise.
const DESCRIBE = `
import json, platform, sys, sysconfig
print(json.dumps({
    "implementation": sys.implementation.name,
    "version": "%d.%d" % sys.version_info[:2],
    "minor": sys.version_info[1],
    "release": platform.python_version(),
    "shared": "/libpython3" in open("/proc/self/maps").read(),
    "stripped": b"\\0.symtab\\0" not in open("/proc/self/exe", "rb").read(),
    "freeThreaded": bool(sysconfig.get_config_var("Py_GIL_DISABLED")),
}))`;

function subdirectories(parent) {
  return existsSync(parent) ? readdirSync(parent).map((name) => join(parent, name)) : [];
}

/** A map from each candidate's real path to where it came from. */
function candidates() {
  const pyenv = process.env.PYENV_ROOT || join(homedir(), '.pyenv');
  const directories = [
    ...BUILDS.map((version) => ['conda-forge', join(CACHE, `python${version}`, 'bin')]),
    ['system', '/usr/bin'],
    ...subdirectories(join(pyenv, 'versions')).map((prefix) => ['pyenv', join(prefix, 'bin')]),
    // A shim is a script that runs one of the interpreters above.
    ...PATH_DIRECTORIES.filter((dir) => !/\/shims\/?$/.test(dir)).map((dir) => ['PATH', dir]),
  ];
  const found = new Map();
  for (const [origin, directory] of directories) {
    const paths = BUILDS.map((version) => join(directory, `python${version}`));
    for (const path of paths.filter(existsSync).map((link) => realpathSync(link))) {
      if (!found.has(path)) found.set(path, origin);
    }
  }
  return found;
}

function describe([path, origin]) {
  const { status, stdout } = spawnSync(path, ['-I', '-c', DESCRIBE], { encoding: 'utf8' });
  if (status !== 0) return [];
  const { implementation, ...traits } = JSON.parse(stdout);
  if (implementation !== 'cpython' || (traits.freeThreaded && traits.minor < 14)) return [];
  const name = `${traits.release}${traits.freeThreaded ? 't' : ''} (${origin})`;
  return [{ path, origin, name, ...traits }];
}

let all;

function everyBuild() {
  all ??= [...candidates()].flatMap(describe).sort((a, b) => a.minor - b.minor);
  return all;
}

/**
 * Every interpreter with a GIL, oldest version first, as {path, name, version: '3.13', minor: 13, release,
 * origin, shared, stripped}. `shared` says that the interpreter lives in a libpython.
 */
export function pythons() {
  return everyBuild().filter((python) => !python.freeThreaded);
}

export function freeThreadedPythons() {
  // An installation has its executable under two names.
  const builds = everyBuild().filter((python) => python.freeThreaded);
  return [...new Map(builds.map((python) => [python.name, python])).values()];
}

/** One interpreter of a version such as '3.13', or undefined. */
export function pythonOfVersion(version) {
  return pythons().find((python) => python.version === version);
}

let chosen;

/** The interpreter for tests that need any one: the system's, which `make test` installs. */
export function defaultPython() {
  chosen ??= [...candidates()].filter(([, origin]) => origin === 'system').flatMap(describe)[0];
  chosen ??= pythons().at(-1);
  if (!chosen) throw new Error(`no CPython ${VERSIONS[0]} to ${VERSIONS.at(-1)}; install python3`);
  return chosen;
}
