import { stripVTControlCharacters } from 'node:util';

/** Strips control characters and escape codes, so that untrusted text is safe on a terminal. */
export function printable(text: string): string {
  return stripVTControlCharacters(text)
    .replace(/\r\n?/g, '\n')
    .replace(/\t/g, '  ')
    .replace(/[^\P{Cc}\n]|[\u202a-\u202e\u2066-\u2069]/gu, '');
}

/** The start of a text, printable and on one line. */
export function excerpt(text: string, length: number): string {
  const start = printable(text.slice(0, length * 4));
  const characters = [...start.replace(/\s+/g, ' ').trim()];
  return characters.length > length ? `${characters.slice(0, length - 1).join('')}…` : characters.join('');
}
