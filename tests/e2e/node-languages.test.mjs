// One recording of a script that runs every runtime.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { compileJava, JAVAS } from './support/javas.mjs';
import { compile } from './support/native.mjs';
import { ANY_NODE } from './support/nodes.mjs';
import { runWickOk, tempDir, wickJson, workloadPath } from './support/processes.mjs';
import { defaultPython } from './support/pythons.mjs';

const skip = ANY_NODE.skip || (JAVAS.length === 0 && 'no JDK is installed');

test('a shell script shows its Python, Node, Java and C', { skip }, async (t) => {
  const [classes, program] = await Promise.all([compileJava(t, 'Split'), compile(t, 'split.c')]);
  const file = join(tempDir(t), 'all.wick');
  const script = '"$1" "$2" 3 & "$3" "$4" 3 & "$5" -cp "$6" Split 3 & "$7" 3; wait';
  const python = defaultPython();
  const words = [
    python.path ?? python,
    workloadPath('split.py'),
    ANY_NODE.path,
    workloadPath('split.js'),
    JAVAS[0].java,
    classes,
    program,
  ];
  await runWickOk(['record', '-o', file, '--', 'sh', '-c', script, 'sh', ...words]);
  const { functions } = await wickJson(['report', file, '--json']);
  const files = functions.filter(({ name }) => name.includes('hot_sixty')).map((row) => row.file);
  assert.deepEqual(files.map((path) => path.split('.').at(-1)).sort(), ['c', 'java', 'js', 'py']);
});
