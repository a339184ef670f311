import { basename } from 'node:path';

/**
 * How `/bin/sh` starts a complaint: dash with `1: `, and bash with `line 1: ` or nothing. The rest, and the word for
 * "line", depend on the locale. A script that the command runs complains under its own name.
 */
const COMPLAINT = /\/bin\/sh: (?:[^:\n]*\d[^:\n]*: )??(?:(?:exec|eval): )?/.source;
/** A word of shell with its quotes, or a character after which a new command starts. */
const TOKEN = /(?:"(?:\\.|[^"\\])*"|'[^']*'|\\.|[^\s;&|()<>`"'\\])+|[;&|()`\n]/g;
/** What a program's name can follow. */
const LEAD_IN = /^(?:[;&|()`\n{!]|if|then|elif|else|while|until|do|time|exec|command|eval)$/;

/**
 * The program, of those that a line of shell starts itself, that `output` says the shell could not find. Tools such as
 * yarn and make run `/bin/sh` too, so its complaint alone proves nothing.
 */
export function findMissingProgram(command: string, output: string): string | undefined {
  for (const program of listPrograms(command)) {
    // The shell names a path such as `$HOME/bin/lint` as it is once expanded.
    const name = /^~|\$.*\//.test(program) ? `[^:\\n]*/${literal(basename(program))}` : literal(program);
    if (new RegExp(`${COMPLAINT}${name} ?: `).test(output)) return program;
  }
  return undefined;
}

function listPrograms(command: string): string[] {
  const tokens = (command.replaceAll('\\\n', '').match(TOKEN) ?? []).filter((token) => !/^\w+=/.test(token));
  return tokens
    .filter((token, at) => !LEAD_IN.test(token) && LEAD_IN.test(tokens[at - 1] ?? ';'))
    .map((word) => word.replace(/"([^"]*)"|'([^']*)'|\\(.)/g, '$1$2$3'));
}

function literal(text: string): string {
  return text.replace(/[^\w\s]/g, '\\$&');
}
