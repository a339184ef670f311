import { WRAPPERS } from '../explainDenials';

/** A word in which the shell runs nothing, and expands only file names. */
const WORD = /(?:[\p{L}\p{N}_@%+=:,./*?~^[\]-]|'[^']*'|"[^"$`\\]*")+/u;
const SEPARATOR = /&&|\|\||[;|\n]/;
/** The only redirections that write no file. */
const DISCARD = /(?:[12]?>&[12]|[12]?> ?\/dev\/null)(?=[ \t\n;|]|&&|$)/;
const TOKEN = new RegExp(`[ \\t]+|${DISCARD.source}|(${SEPARATOR.source})|(${WORD.source})|([^])`, 'gu');
const MAX_LENGTH = 100_000;

/**
 * Whether each command in a line of shell fits one of the `patterns`, such as `npm test *`. A line with any syntax
 * but words, quotes, pipes and lists fits none. It may start with a `cd` to a folder that `mayEnter` accepts.
 */
export function allowsCommand(
  line: string,
  patterns: string[],
  mayEnter: (folder: string) => boolean,
): boolean {
  const commands = line.length > MAX_LENGTH ? [] : splitCommands(line);
  const fits = (command: string): boolean => patterns.some((pattern) => toRegExp(pattern).test(command));
  const [, bare, , quoted] = /^cd (?:([\w./][\w./-]*)|(['"])([\w./][^'"]*)\2)$/.exec(commands[0] ?? '') ?? [];
  const folder = bare ?? quoted;
  const rest = folder !== undefined && mayEnter(folder) ? commands.slice(1) : commands;
  return rest.length > 0 && rest.every((command) => fits(command) || fits(command.replace(WRAPPERS, '')));
}

/** Each command, with one space between its words. A line that cannot be read has none. */
function splitCommands(line: string): string[] {
  const commands: string[][] = [[]];
  for (const [, separator, word, other] of line.matchAll(TOKEN)) {
    if (other) return [];
    if (separator) commands.push([]);
    if (word) commands.at(-1)?.push(word);
  }
  return commands.map((words) => words.join(' ')).filter(Boolean);
}

/** A final ` *` or `:*` stands for any arguments, or none. Any other `*` stands for any text. */
function toRegExp(pattern: string): RegExp {
  const stem = pattern.trim().replace(/[ :]\*$/, '');
  const source = stem.replace(/[\\^$.+?()[\]{}|]/g, '\\$&').replaceAll('*', '.*');
  return new RegExp(`^${source}${stem === pattern.trim() ? '' : '( .*)?'}$`, 's');
}
