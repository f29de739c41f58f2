// `wick code` on files that Node writes while the test runs.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { gzipSync } from 'node:zlib';
import { connect } from './support/cdp.mjs';
import { assertRefused } from './support/cli.mjs';
import { codeViews, textAt } from './support/code-views.mjs';
import { ANY_NODE, NODES } from './support/nodes.mjs';
import { run, runWickOk, serveWick, tempDir, workloadPath } from './support/processes.mjs';

const EXPECTED = /expected a turbo-NAME\.json file from `node --trace-turbo`/;

async function traceMix(t, node) {
  const cwd = tempDir(t);
  const flags = ['--allow-natives-syntax', '--trace-turbo', '--trace-turbo-filter=mix'];
  const job = await run(node.path, [...flags, workloadPath('node/compiled.js'), 'once'], { cwd });
  assert.equal(job.status, 0, job.stderr);
  const [name] = readdirSync(cwd).filter((each) => each.endsWith('.json'));
  return join(cwd, name);
}

function write(t, name, content) {
  const path = join(tempDir(t), name);
  writeFileSync(path, content);
  return path;
}

const outline = (view) => view.phases.map(({ name, kind, nodes }) => [name, kind, nodes]);

function find(view, mnemonic) {
  const found = view.instructions.find(({ text }) => mnemonic.test(text));
  assert.ok(found, `no instruction is ${mnemonic}`);
  return found;
}

/** The labels of the nodes of a phase that an instruction was made from. */
function madeFrom(view, instruction, phase) {
  const keys = new Set();
  for (let key = instruction.key; key >= 0; key = view.origins[key]) keys.add(key);
  return phase.graph.nodes.filter(({ key }) => keys.has(key)).map(({ label }) => label);
}

for (const node of NODES) {
  test(`a file from ${node.name}`, { skip: node.skip }, async (t) => {
    const file = await traceMix(t, node);
    const given = JSON.parse(readFileSync(file, 'utf8'));
    const [view] = await codeViews(file);

    await t.test('has every graph, with its nodes and edges', () => {
      assert.deepEqual([view.function, view.notices], ['mix', []]);
      assert.deepEqual(
        view.phases
          .filter(({ kind }) => kind === 'graph')
          .map(({ name, nodes, graph }) => [name, nodes, graph.edges.length]),
        given.phases
          .filter(({ type }) => /graph$/.test(type))
          .map(({ name, data }) => [name, data.nodes.length, data.edges.length]),
      );
      const kinds = new Set(view.phases[0].graph.edges.map(({ kind }) => kind));
      for (const kind of ['value', 'effect', 'control']) assert.ok(kinds.has(kind), kind);
    });

    await t.test('has the blocks and nodes of its schedule', () => {
      const { data } = given.phases.find(({ name }) => name === 'schedule');
      const { graph } = view.phases.find(({ name }) => name === 'schedule');
      assert.equal(graph.blocks.length, data.match(/--- BLOCK/g).length);
      assert.deepEqual(
        graph.nodes.map(({ id }) => id).filter((id) => id >= 0),
        [...data.matchAll(/^ +(\d+): /gm)].map(([, id]) => Number(id)),
      );
    });

    await t.test('has the instructions of its disassembly', () => {
      const { data } = given.phases.find(({ type }) => type === 'disassembly');
      const [listing] = data.split('Source positions:');
      assert.deepEqual(
        view.instructions.map(({ address }) => address),
        [...listing.matchAll(/^0x\w+ +(\w+) /gm)].map(([, offset]) => Number.parseInt(offset, 16)),
      );
      assert.ok(view.instructions.some(({ targets }, at) => targets?.[0] < at));
    });

    await t.test('leads from an instruction to its expression and its first node', () => {
      const root = find(view, /sqrtsd/);
      assert.equal(textAt(view, root.place), 'sqrt');
      const first = view.phases[0];
      assert.match(madeFrom(view, root, first).join(), /^JSCall/);
      const xors = view.instructions.filter(
        ({ text, place }) => text.startsWith('xorl') && textAt(view, place) === '^',
      );
      assert.ok(xors.length);
      for (const xor of xors) assert.match(madeFrom(view, xor, first).join(), /BitwiseXor/);
    });

    await t.test('gives an inlined function its own source', () => {
      const { place } = find(view, /^imull/);
      const { source, caller } = view.places[place];
      assert.equal(view.sources[source].function, 'square');
      assert.match(view.sources[source].text, /Math\.imul\(side, side\); \/\/ é😀/);
      assert.deepEqual([textAt(view, place), textAt(view, caller)], ['imul', 'square']);
    });

    await t.test('keeps its whole phases when it is cut off', async (t) => {
      const bytes = readFileSync(file);
      const third = bytes.indexOf(`{"name":"${view.phases[2].name}"`);
      for (const [end, count] of [
        [third, 2],
        [third + 2000, 2],
        [bytes.indexOf('"type":"disassembly"'), view.phases.length - 1],
      ]) {
        const [cut] = await codeViews(write(t, 'cut.json', bytes.subarray(0, end)));
        assert.deepEqual(outline(cut), outline(view).slice(0, count));
        assert.match(cut.notices.join(), /cut off/);
        assert.ok(cut.phases[0].graph.nodes.some(({ place }) => textAt(cut, place) === '^'));
      }
      const stub = write(t, 'stub.json', bytes.subarray(0, 200));
      await assertRefused(['code', '--json', stub], /cut off before its first phase/);
    });
  });
}

test('one file in several forms', { skip: ANY_NODE.skip }, async (t) => {
  const file = await traceMix(t, ANY_NODE);
  const text = readFileSync(file, 'utf8');
  const views = await codeViews(file);

  await t.test('the older layout has its positions in one table', async (t) => {
    const { function: own, phases } = JSON.parse(text);
    const { name, data } = phases[0];
    const older = {
      function: own.functionName,
      sourcePosition: own.startPosition,
      source: own.sourceText,
      phases: [
        {
          name,
          type: 'graph',
          data: { nodes: data.nodes.map(({ id, label }) => ({ id, label })), edges: data.edges },
        },
        { name: 'notes', type: 'unheard-of', data: 'as <b>text</b>' },
        {
          name: 'disassembly',
          type: 'disassembly',
          data: [
            `0x1000  0  33d1  xorl rdx,rcx  ;; debug: position ${own.startPosition + own.sourceText.indexOf('^')}`,
            '0x1002  2  75fc  jnz 0  (0x1000)',
          ].join('\n'),
        },
      ],
      nodePositions: Object.fromEntries(
        data.nodes.map(({ id, sourcePosition }) => [id, sourcePosition?.scriptOffset]),
      ),
    };
    const [view] = await codeViews(write(t, 'older.json', JSON.stringify(older)));
    const expressions = (each) =>
      each.phases[0].graph.nodes.map(({ place }) => textAt(each, place));
    assert.deepEqual(expressions(view), expressions(views[0]));
    assert.deepEqual(view.phases[1], {
      name: 'notes',
      kind: 'text',
      nodes: 0,
      text: 'as <b>text</b>',
    });
    const [xor, jump] = view.instructions;
    assert.deepEqual([textAt(view, xor.place), jump.text, jump.targets], ['^', 'jnz 0x0', [0]]);
  });

  await t.test('a byte order mark, UTF-16 and gzip change nothing', async (t) => {
    const marked = `\ufeff${text.replaceAll('\n', '\r\n')}`;
    for (const content of [marked, Buffer.from(marked, 'utf16le'), gzipSync(text)])
      assert.deepEqual(await codeViews(write(t, 'saved', content)), views);
  });

  await t.test('a page and a recording hold the same view', async (t) => {
    const [page, recording] = ['code.html', 'code.wick'].map((name) => join(tempDir(t), name));
    await runWickOk(['code', file, '-o', page]);
    await runWickOk(['convert', page, '-o', recording]);
    assert.deepEqual(await codeViews(page), views);
    assert.deepEqual(await codeViews(recording), views);
  });

  await t.test('it is served, and can be uploaded', async (t) => {
    const wick = await serveWick(t, ['code', file]);
    const client = await connect(t, wick.controlUrl);
    assert.deepEqual(await client.send('Wick.getCode', { function: 'mix' }), { views });
    assert.match((await client.refusal('Wick.getCode', { function: 'no' })).message, /--code/);

    const upload = (bytes) =>
      client.send('Wick.uploadFile', {
        size: bytes.length,
        offset: 0,
        data: bytes.toString('base64'),
      });
    await upload(gzipSync(text));
    const { data } = await client.send('Wick.readUpload', { name: 'turbo.json' });
    assert.deepEqual(await codeViews(write(t, 'up.wick', Buffer.from(data, 'base64'))), views);
    await upload(Buffer.from('{"name": "a package"}'));
    assert.match((await client.refusal('Wick.readUpload', { name: 'a' })).message, /trace-turbo/);
  });

  await t.test('what needs a profile points to wick code', async (t) => {
    await assertRefused(['report', file], /open it with `wick code`/);
    await assertRefused(['code', file, '-o', join(tempDir(t), 'a.svg')], /only \.html and \.wick/);
  });
});

test('a file that is not compiler output is told what was expected', async (t) => {
  const contents = ['', 'Dear reader', '{"name": "a package"}', '[1]', '{"a":', 'main;work 3\n'];
  for (const content of contents)
    await assertRefused(['code', '--json', write(t, 'turbo-a.json', content)], EXPECTED);
});
