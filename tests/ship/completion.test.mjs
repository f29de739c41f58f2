// The installed completion, at the prompt of a real bash and a real zsh.
import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { start, tempDir, until } from '../e2e/support/processes.mjs';
import { commandsInHelp, install } from './support.mjs';

// In each, Ctrl-T prints the line as it stands, and empties it.
const SHELLS = {
  bash: {
    command: 'bash --noprofile --rcfile .bashrc -i',
    settings: (prefix) => `XDG_DATA_DIRS=${prefix}/share
      . /usr/share/bash-completion/bash_completion
      bind -x '"\\C-t": echo "<<$READLINE_LINE>>"; READLINE_LINE='`,
  },
  zsh: {
    command: 'zsh --no-globalrcs -i',
    settings: (prefix) => `fpath=(${prefix}/share/zsh/site-functions $fpath)
      autoload compinit && compinit -u -D
      show() { print -r "<<$BUFFER>>"; BUFFER=; zle reset-prompt }
      zle -N show; bindkey -e; bindkey '^T' show`,
  },
};

/** Gives a function that types a line and a tab, and returns what the line has become. */
async function startShell(t, name) {
  const cwd = tempDir(t);
  mkdirSync(join(cwd, 'source'));
  for (const file of ['solo.wick', 'two words.html']) writeFileSync(join(cwd, file), '');
  const settings = `${SHELLS[name].settings(await install(t))}\nPS1='ready> '\n`;
  writeFileSync(join(cwd, `.${name}rc`), settings);
  const env = { HOME: cwd, ZDOTDIR: cwd, TERM: 'vt100', INPUTRC: '/dev/null' };
  const shell = start(t, 'script', ['-qc', SHELLS[name].command, '/dev/null'], { cwd, env });
  await shell.waitFor('stdout', /ready> /);
  return async (line) => {
    const from = shell.stdout.length;
    shell.process.stdin.write(`${line}\t\x14`);
    // Keys that are typed before the prompt is back would go through the terminal's own editing.
    const shown = await until(() => shell.stdout.slice(from).match(/<<(.*?)>>.*ready> /s));
    return shown[1].trimEnd();
  };
}

// What a tab adds follows the bar.
const LINES = [
  'wick rec|ord',
  'wick --vers|ion',
  'wick help doc|tor',
  'wick record --clock w|all',
  'wick record --clock=w|all',
  'wick record --types=a|ll',
  'wick record --format spe|edscope',
  'wick record -o sol|o.wick',
  'wick record -d sol|',
  'wick report --rat|',
  'wick report two|\\ words.html',
  'wick types --stubs so|urce/',
  'wick serve sol|',
  'wick trace ch|eck',
  'wick trace check sol|o.wick',
  'wick trace check solo.wick -- dpkg-shlibd|eps',
  'wick record -- dpkg-shlibd|eps',
  'wick record --rate=5 --native -d 1 dpkg-shlibd|eps',
  'wick record cat sol|o.wick',
  'wick record cat --no-childre|',
  'wick code sol|o.wick',
  'wick bench --path sol|o.wick',
  'wick bench --metric max|-rss',
  'wick bench solo.wick --mode int|erpreter',
  'wick bench solo.wick -- --warmu|',
];

for (const name of Object.keys(SHELLS)) {
  test(`${name} completes commands, options, values and the job`, async (t) => {
    const complete = await startShell(t, name);
    for (const line of LINES) {
      assert.equal(await complete(line.split('|')[0]), line.replace('|', ''));
    }
    for (const [command, options] of await commandsInHelp()) {
      const before = `wick ${command} ${command === 'trace' ? 'record ' : ''}`;
      const option = options.reduce((a, b) => (b.length > a.length ? b : a));
      const completed = await complete(before + option.slice(0, -1));
      assert.equal(completed.replace(/=$/, ''), before + option);
    }
  });
}
