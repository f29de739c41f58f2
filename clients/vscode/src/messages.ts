// What the panel's page and the extension say to each other.

export type FromPage =
  | { kind: 'connect' }
  | { kind: 'send'; text: string }
  | { kind: 'reveal'; file: string; line: number };

export type ToPage = { kind: 'opened' } | { kind: 'closed' } | { kind: 'message'; text: string };
