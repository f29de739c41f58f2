// Every string goes into the page as a text node, so no name can become markup.

export function byId<Kind extends HTMLElement = HTMLElement>(id: string): Kind {
  return document.getElementById(id) as Kind;
}

export function element(
  tag: string,
  className: string,
  ...children: (Node | string)[]
): HTMLElement {
  const created = document.createElement(tag);
  if (className) created.className = className;
  created.append(...children);
  return created;
}

/** Leaves equal text alone, which keeps the user's selection and a screen reader's silence. */
export function setText(target: HTMLElement, text: string): void {
  if (target.textContent !== text) target.textContent = text;
}

/** Like `setText`, for child elements: only those that differ are replaced. */
export function setChildren(target: HTMLElement, children: HTMLElement[]): void {
  children.forEach((child, i) => {
    const old = target.children[i];
    if (!old) target.append(child);
    else if (!old.isEqualNode(child)) old.replaceWith(child);
  });
  while (target.children.length > children.length) target.lastElementChild?.remove();
}

/** A term and its value, for a description list. */
export function definition(term: string, ...value: (Node | string)[]): HTMLElement {
  return element('div', '', element('dt', '', term), element('dd', '', ...value));
}
