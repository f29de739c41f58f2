// The manual's links, and its coverage of the pages and commands that exist.
import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { ROOT, runWickOk } from './support/processes.mjs';

const PAGES = readdirSync(join(ROOT, 'docs'))
  .filter((name) => name.endsWith('.md'))
  .map((name) => `docs/${name}`);

const prose = (page) => readFileSync(join(ROOT, page), 'utf8').replace(/^```.*?^```/gms, '');

function anchorsOf(page) {
  const headings = prose(page).match(/(?<=^#+ ).*/gm);
  return headings.map((text) =>
    text
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );
}

test('every link leads to a file and a heading', () => {
  const broken = [];
  for (const page of ['README.md', ...PAGES]) {
    for (const [link, path, anchor] of prose(page).matchAll(/\]\(([\w./-]*)(?:#([\w-]+))?\)/g)) {
      const target = path ? join(dirname(page), path) : page;
      const holds =
        existsSync(join(ROOT, target)) && (!anchor || anchorsOf(target).includes(anchor));
      if (!holds) broken.push(`${page}: ${link}`);
    }
  }
  assert.deepEqual(broken, []);
});

test('the README lists every page, and commands.md every command', async () => {
  assert.deepEqual(
    PAGES.filter((page) => !prose('README.md').includes(`(${page})`)),
    [],
  );
  const commands = (await runWickOk(['--help'])).stdout.split('\n\n')[2].match(/(?<=^ {2})\w+/gm);
  assert.deepEqual(
    commands.filter((name) => !prose('docs/commands.md').includes(`[\`wick ${name}`)),
    [],
  );
});
