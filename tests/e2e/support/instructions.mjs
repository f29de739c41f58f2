// What the tests of views of machine code and bytecode share.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { codeViews } from './code-views.mjs';
import { untilSpent } from './javas.mjs';
import { startWick, tempDir, until, wickJson } from './processes.mjs';

/** The frames of a live flame tree, each once, when `name` is among them. */
export async function framesWith(client, name) {
  const nodes = await until(async () => {
    const tree = await client.send('Wick.getFlameTree', { clock: 'wall' });
    return tree.nodes.some((node) => node.name === name) && tree.nodes;
  });
  const frames = nodes.map(({ name, file, line }) => ({ function: name, file, line }));
  return [...new Map(frames.map((frame) => [JSON.stringify(frame), frame])).values()];
}

export async function viewsOf(client, frame) {
  return (await client.send('Wick.getCode', frame)).views;
}

export const lineAt = (view, { place }) => view.places[place]?.line ?? null;

/** For each instruction, the addresses that edges of one kind lead to from its block. */
export function edgesFrom(view, kind) {
  const { nodes, edges } = graphOf(view);
  return nodes.flatMap(({ instructions: [first, end] }, block) => {
    const targets = edges
      .filter((edge) => edge.from === block && edge.kind === kind)
      .map(({ to }) => view.instructions[nodes[to].instructions[0]].address);
    return Array(end - first).fill(targets.sort((a, b) => a - b));
  });
}

export const graphOf = (view) => view.phases.find((phase) => phase.kind === 'cfg').graph;

export const cpuOf = (rows, kind = 'heat') =>
  rows.reduce((sum, row) => sum + (row[kind]?.cpuNs ?? 0), 0);

/** The part of a view's own CPU time that the chosen instructions have. */
export const shareOf = (view, isChosen) =>
  cpuOf(view.instructions.filter(isChosen)) / view.heat.cpuNs;

/** Why a frame has no view. */
export async function reasonFor(client, frame) {
  const { message } = await client.refusal('Wick.getCode', frame);
  const opening = `the code of ${frame.function} is not available, because `;
  assert.ok(message.startsWith(opening), message);
  return message.slice(opening.length);
}

/**
 * Records a job until each function of `goals` has so many seconds of CPU time, or without goals to
 * its end. The views are made when it is gone: {file, views, view(name)}.
 */
export async function recordCode(t, pattern, command, goals, options = []) {
  const file = join(tempDir(t), 'code.wick');
  const wick = startWick(t, [
    'record',
    '--code',
    pattern,
    ...options,
    '-o',
    file,
    '--',
    ...command,
  ]);
  for (const [name, seconds] of Object.entries(goals ?? {})) await untilSpent(file, name, seconds);
  const { stderr } = await (goals ? wick.stop() : wick.wait());
  assert.match(stderr, /wrote /);
  const views = await codeViews(file);
  const view = (name) => {
    const found = views.find((each) => each.function === name);
    assert.ok(found, `no ${name} among ${views.map((each) => each.function)}`);
    return found;
  };
  return { file, views, view };
}

/**
 * On both clocks, the views of each function have its time in the profile, and their instructions
 * and blocks have all of that which no notice accounts for.
 */
export async function assertAddsUp({ file, views }) {
  const unsampled = new Set(views);
  for (const clock of ['cpu', 'wall']) {
    const { functions } = await wickJson(['report', file, '--json', '--clock', clock]);
    const sum = (rows, kind) =>
      rows.reduce((all, row) => all + (row[kind]?.[`${clock}Ns`] ?? 0), 0);
    for (const { name, file, line, self, total } of functions) {
      const own = views.filter((v) => v.function === name && v.file === file && v.line === line);
      if (!own.length) continue;
      for (const view of own) unsampled.delete(view);
      if (/the hottest \d+ have views/.test(own[0].notices)) continue;
      const what = `${clock} time of ${name}`;
      assert.equal(sum(own, 'heat') + sum(own, 'calleeHeat'), total * 1000, what);
      // Machine code that is inlined into a function is among its instructions.
      if (own.every(({ sources }) => sources.length === 1) && !/inlined/.test(own[0].title))
        assert.equal(sum(own, 'heat'), self * 1000, what);
      const placed = sum(
        own.flatMap((view) => view.instructions),
        'heat',
      );
      assert.equal(
        sum(
          own.flatMap((view) => graphOf(view).nodes),
          'heat',
        ),
        placed,
        what,
      );
      const isTold = /the instruction is not known/.test(own.flatMap((view) => view.notices));
      assert.ok(placed <= sum(own, 'heat'), what);
      assert.ok(isTold || sum(own, 'heat') - placed <= total * 10, what);
    }
  }
  assert.deepEqual(
    [...unsampled].map((view) => view.function),
    [],
  );
  assert.doesNotMatch(
    String(views.filter((v) => v.language === 'python').map((v) => v.notices)),
    /out of reach/,
  );
}

/**
 * Asks for every frame at once, while thread `tid` waits for input. Each gets views or a reason, and the
 * thread is neither stopped nor woken, since that would count as a context switch.
 */
export async function assertAskingIsHarmless(client, frames, tid) {
  const switches = () => readFileSync(`/proc/${tid}/status`, 'utf8').match(/^.*ctxt_switches.*/gm);
  await until(() => readFileSync(`/proc/${tid}/syscall`, 'utf8').startsWith('0 0x0 '));
  const before = switches();
  const ask = (frame) =>
    viewsOf(client, frame).then(
      (views) => assert.ok(views.length && views.every((view) => view.instructions.length)),
      () => reasonFor(client, frame),
    );
  await Promise.all(frames.filter((frame) => !/^\((root|waiting)/.test(frame.function)).map(ask));
  assert.deepEqual(switches(), before);
}
