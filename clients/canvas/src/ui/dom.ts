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

export function withAttributes<Kind extends HTMLElement>(
  target: Kind,
  attributes: Record<string, string | number | boolean>,
): Kind {
  for (const [name, value] of Object.entries(attributes)) target.setAttribute(name, String(value));
  return target;
}

export function button(className: string, ...children: (Node | string)[]): HTMLElement {
  return withAttributes(element('button', className, ...children), { type: 'button' });
}

/** Rows come and go as samples arrive, so their clicks are heard by what holds them. */
export function onClickOf(
  holder: HTMLElement,
  selector: string,
  act: (data: DOMStringMap, event: MouseEvent) => void,
): void {
  holder.addEventListener('click', (event) => {
    const found = (event.target as Element).closest<HTMLElement>(selector);
    if (found) act(found.dataset, event);
  });
}

/** Cell by cell, so that live figures take away neither the focus nor a selection in a name. */
export function setRows(body: HTMLTableSectionElement, rows: HTMLElement[][]): void {
  rows.forEach((cells, i) => {
    setChildren(body.rows[i] ?? body.insertRow(), cells);
  });
  while (body.rows.length > rows.length) body.deleteRow(-1);
}

/** The rows of a scrolling list that are in sight or nearly so, which are all that it gets. */
export function rowsInSight(
  scroller: HTMLElement,
  list: HTMLElement,
  count: number,
  rowHeight: number,
): [first: number, end: number] {
  list.style.height = `${count * rowHeight}px`;
  const first = Math.max(0, Math.floor(scroller.scrollTop / rowHeight) - 4);
  list.style.paddingTop = `${first * rowHeight}px`;
  return [first, Math.min(count, first + Math.ceil(scroller.clientHeight / rowHeight) + 9)];
}

/** A bar behind a figure. */
export function withBar(target: HTMLElement, share: number): HTMLElement {
  target.classList.add('bar');
  target.style.setProperty('--share', `${(100 * Math.min(1, share || 0)).toFixed(1)}%`);
  return target;
}
