import { refuse } from '../../options/validate';

const WORD = /(?:[^\s'"]|'[^']*'|"[^"]*")+/g;

/** A program and its arguments. */
export type Words = readonly [string, ...string[]];

/** Splits a line at the white space outside quotes. A list is taken as it is. */
export function parseCommand(command: string | readonly string[]): Words {
  const words: unknown = typeof command === 'string' ? splitLine(command) : command;
  const isWord = (word: unknown): word is string => typeof word === 'string' && !word.includes('\0');
  if (Array.isArray(words) && words.every(isWord) && words[0]) return [words[0], ...words.slice(1)];
  return refuse('command', command, "a program and its arguments, with each quote closed, as in 'goose acp'");
}

function splitLine(line: string): string[] | undefined {
  const hasOpenQuote = line.replace(WORD, '').trim() !== '';
  return hasOpenQuote
    ? undefined
    : line.match(WORD)?.map((word) => word.replace(/'([^']*)'|"([^"]*)"/g, '$1$2'));
}
