import { stripVTControlCharacters } from 'node:util';

/** Text from a user or an agent, with nothing left in it that a terminal would obey. */
export function printable(text: string): string {
  return stripVTControlCharacters(text)
    .replace(/\r\n?/g, '\n')
    .replace(/\t/g, '  ')
    .replace(/[^\P{Cc}\n]|[\u202a-\u202e\u2066-\u2069]/gu, '');
}

/** The start of such text, on one line. */
export function excerpt(text: string, length: number): string {
  const characters = [
    ...printable(text.slice(0, length * 4))
      .replace(/\s+/g, ' ')
      .trim(),
  ];
  return characters.length > length ? `${characters.slice(0, length - 1).join('')}…` : characters.join('');
}
