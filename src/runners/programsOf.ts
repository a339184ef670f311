import { accessSync, constants, readFileSync, statSync } from 'node:fs';
import { delimiter, resolve } from 'node:path';

const LOOKED_FOR = /\bcommand -v ([\w./-]+)/g;
/** A command that follows `exec`, that the prompt is piped into, or that is given the prompt. */
const STARTED =
  /\bexec +([\w./-]+)(?= |$)|KO_PROMPT\S* *\| *([\w./-]+)|^\s*([\w./-]+) [^|\n]*KO_PROMPT[^|\n]*$/gm;
const SHELL_WORDS =
  /^(if|elif|then|else|do|while|for|case|test|set|export|local|eval|exec|echo|printf|env|-.*)$/;

/**
 * The programs of which an agent harness needs one: those that it looks for with `command -v`, or else
 * the one that it seems to start. It is read and never run, since running it could cost money.
 */
export function programsOf(script: string): string[] {
  const source = readFileSync(script, 'latin1');
  if (source.includes('\0') || /^#!(?!.*sh\b)/.test(source)) return [];
  const code = source.replace(/^[ \t]*#.*/gm, '').replaceAll('\\\n', ' ');
  const namesBy = (pattern: RegExp): string[] =>
    [...code.matchAll(pattern)]
      .map((match) => match.slice(1).join(''))
      .filter((name) => !SHELL_WORDS.test(name));
  const lookedFor = [...new Set(namesBy(LOOKED_FOR))];
  return lookedFor.length > 0 ? lookedFor : namesBy(STARTED).slice(-1);
}

/** Where a shell in `cwd` would find a program. */
export function which(program: string, cwd: string, env = process.env): string | undefined {
  const folders = program.includes('/') ? ['.'] : (env.PATH ?? '').split(delimiter);
  return folders.map((folder) => resolve(cwd, folder, program)).find(isExecutable);
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
