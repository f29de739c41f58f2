// Ties commands to their keys and buttons, and lists them in the help.

import type { Scene } from '../state/scene';
import type { State, Store } from '../state/store';
import { byId, definition, element } from './dom';

type Test = (scene: Scene) => boolean;

export interface Command {
  /** Such as "F", "?", "Shift+N" or "Ctrl+S". One without keys only opens a list of others. */
  keys: string[];
  label: string;
  /** It may return changes to the state. */
  run: ((scene: Scene) => Partial<State> | undefined) | (() => void);
  /** Of its button. */
  id?: string;
  shown?: Test;
  enabled?: Test;
  pressed?: Test;
  /** Something behind the button is in force. */
  marked?: Test;
}

export type CommandGroups = Record<string, Command[]>;

const KEY_NAMES: Record<string, string> = {
  ArrowUp: '↑',
  ArrowDown: '↓',
  ArrowLeft: '←',
  ArrowRight: '→',
  Escape: 'Esc',
  ' ': 'Space',
};

function keyName(key: string): string {
  return key.replace(/Arrow\w+|Escape| /, (name) => KEY_NAMES[name]);
}

/** Shift is part of a sign such as "?", and a modifier of anything else. */
function keyOf({ key, ctrlKey, metaKey, shiftKey, altKey }: KeyboardEvent): string {
  const isSign = key.length === 1 && key.toLowerCase() === key.toUpperCase();
  // Some layouts type brackets with AltGr or Option.
  if (altKey) return isSign && !/\d/.test(key) ? key : '';
  return `${ctrlKey || metaKey ? 'Ctrl+' : ''}${shiftKey && !isSign ? 'Shift+' : ''}${key.length === 1 ? key.toUpperCase() : key}`;
}

/** Whether the key is the focused element's own. */
function belongsTo(target: Element, key: string): boolean {
  if (target.closest('dialog')) return true;
  if (key === 'Escape' || key.startsWith('Ctrl+')) return false;
  if (target.matches('input, select')) return true;
  if (key.startsWith('Arrow')) return target.closest('.popup, #code') !== null;
  // A button that was merely clicked should not take Enter and Space from the graph.
  return (
    (key === 'Enter' || key === ' ') &&
    target.matches('button') &&
    !target.hasAttribute('data-clicked')
  );
}

function helpSection([title, commands]: [string, Command[]]): HTMLElement {
  const keyed = commands.filter(({ keys }) => keys.length > 0);
  const rows = keyed.map(({ label, keys }) =>
    definition(label, ...keys.map((key) => element('kbd', '', keyName(key)))),
  );
  return element('section', '', element('h3', '', title), element('dl', '', ...rows));
}

/** Returns what brings the buttons up to date. */
export function mountCommands(
  groups: CommandGroups,
  store: Store,
  sceneNow: () => Scene,
): (scene: Scene) => void {
  const commands = Object.values(groups).flat();
  const isReady = (command: Command, scene: Scene): boolean =>
    (command.shown?.(scene) ?? true) && (command.enabled?.(scene) ?? true);
  const run = (command: Command): void => store.update(command.run(sceneNow()) ?? {});

  document.addEventListener('keydown', (event) => {
    const key = keyOf(event);
    if (event.defaultPrevented || event.isComposing || belongsTo(event.target as Element, key))
      return;
    const command = commands.find((each) => each.keys.includes(key) && isReady(each, sceneNow()));
    if (!command) return;
    event.preventDefault();
    run(command);
  });
  document.addEventListener('pointerdown', ({ target }) =>
    (target as Element).closest('button')?.setAttribute('data-clicked', ''),
  );
  document.addEventListener('focusout', ({ target }) =>
    (target as Element).removeAttribute('data-clicked'),
  );
  byId('help-keys').append(...Object.entries(groups).map(helpSection));
  byId('help').addEventListener('click', ({ target }) => {
    if (target === byId('help') || target === byId('close-help'))
      byId<HTMLDialogElement>('help').close();
  });

  const buttons = commands.flatMap((command) =>
    command.id ? [{ command, button: byId<HTMLButtonElement>(command.id) }] : [],
  );
  for (const { command, button } of buttons) {
    const key = command.keys.at(-1);
    button.addEventListener('click', () => run(command));
    button.title = key ? `${command.label} (${keyName(key)})` : '';
    if (!button.textContent?.trim()) button.setAttribute('aria-label', command.label);
    if (key && button.matches('.item')) button.append(element('kbd', '', keyName(key)));
  }
  return (scene) => {
    for (const { command, button } of buttons) {
      const hidden = !(command.shown?.(scene) ?? true);
      if (button.hidden !== hidden) button.hidden = hidden;
      button.toggleAttribute('disabled', !isReady(command, scene));
      button.classList.toggle('marked', command.marked?.(scene) ?? false);
      const pressed = command.pressed && String(command.pressed(scene));
      if (pressed && button.getAttribute('aria-pressed') !== pressed)
        button.setAttribute('aria-pressed', pressed);
    }
  };
}
