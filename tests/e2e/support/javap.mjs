// What javap prints of classes, in the shape of a code view's instructions.
import assert from 'node:assert/strict';
import { run } from './processes.mjs';

function parseMethod(text, className) {
  const declared = /([\w$.]+)\(/.exec(text.split('\n')[0])?.[1] ?? '<clinit>';
  const lines = [...text.matchAll(/^ +line (\d+): (\d+)$/gm)].map(([, line, at]) => [+at, +line]);
  const joined = text.replace(/\{ \/\/ .*\n([^}]*)\}/g, (_, cases) => {
    return `{ ${cases.trim().split(/\n +/).join(', ')} }`;
  });
  const rows = [...joined.matchAll(/^ +(\d+): (.*?)(?: +\/\/ (.*))?$/gm)];
  return {
    name: `${className}.${declared === className ? '<init>' : declared}`,
    rows: rows.map(([, address, words, note]) => ({
      address: Number(address),
      text: words.replace(/ +/g, ' '),
      note,
      line:
        lines
          .filter(([at]) => at <= Number(address))
          .sort((a, b) => a[0] - b[0])
          .at(-1)?.[1] ?? null,
    })),
    handlers: [...text.matchAll(/^ +(\d+) +(\d+) +(\d+) +(?:Class |any)/gm)].map((row) =>
      row.slice(1).map(Number),
    ),
  };
}

/** Every method of the classes, as {name, rows: [{address, text, note, line}], handlers}. */
export async function javap(jdk, classPath, names) {
  const quick = ['-J-XX:TieredStopAtLevel=1', '-J-XX:+UseSerialGC'];
  const utf8 = ['-J-Dfile.encoding=UTF-8', '-J-Dstdout.encoding=UTF-8'];
  const options = [...quick, ...utf8, '-c', '-l', '-p', '-cp', classPath];
  const { status, stdout, stderr } = await run(jdk.tool('javap'), [...options, ...names]);
  assert.equal(status, 0, stderr);
  const classes = stdout.matchAll(/^(?:\w+ )*(?:class|interface) ([\w$.]+).*\n([\s\S]*?)^\}$/gm);
  return [...classes].flatMap(([, name, body]) =>
    body.split(/^ {2}(?=\S)/m).map((method) => parseMethod(method, name)),
  );
}
