import { byId } from './dom';

/** A panel under a button: `NAME-popup` and `NAME-button`, both inside `NAME`. */
export class Popup {
  private static current: Popup | undefined;
  private readonly button: HTMLElement;
  private readonly panel: HTMLElement;

  /** Returns whether one was open. */
  static closeAny(): boolean {
    const { current } = Popup;
    current?.close();
    return current !== undefined;
  }

  constructor(
    name: string,
    private readonly onOpen: () => void = () => {},
  ) {
    this.button = byId(`${name}-button`);
    this.panel = byId(`${name}-popup`);
    const dismiss = (event: Event): void => {
      if (this.isOpen && !byId(name).contains(event.target as Node)) this.setOpen(false);
    };
    document.addEventListener('pointerdown', dismiss);
    document.addEventListener('focusin', dismiss);
  }

  get isOpen(): boolean {
    return !this.panel.hidden;
  }

  toggle(): void {
    if (this.isOpen) {
      this.close();
      return;
    }
    Popup.current?.setOpen(false);
    this.setOpen(true);
    this.onOpen();
  }

  close(): void {
    this.setOpen(false);
    this.button.focus();
  }

  private setOpen(open: boolean): void {
    Popup.current = open ? this : undefined;
    this.panel.hidden = !open;
    this.button.setAttribute('aria-expanded', String(open));
  }
}
