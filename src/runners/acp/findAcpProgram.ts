import { basename, resolve } from 'node:path';
import which from 'which';
import { HarnessError } from '../../events/HarnessError';
import type { AcpProgram, Dialect } from './AcpProgram';
import { GEMINI } from './gemini';
import { findSdkProblem } from './loadSdk';
import { OPENCODE } from './opencode';
import type { Words } from './parseCommand';

/** By the name of the program, or of its package. */
const DIALECTS = new Map([
  ['gemini', GEMINI],
  ['gemini-cli', GEMINI],
  ['opencode', OPENCODE],
  ['opencode-ai', OPENCODE],
]);

/** Programs that start another, and their own words before its name. */
const LAUNCHERS = /^(npx|bunx|pnpx|npm|pnpm|yarn|env|nice)$/;
const LAUNCHER_WORD = /^(-|\w+=|(exec|dlx|\d+)$)/;

/** Throws, with the line that installs it, if the program or the protocol's SDK is missing. */
export function findAcpProgram([name, ...args]: Words, cwd: string, env = process.env): AcpProgram {
  const dialect = findDialect(name, args);
  const file = which.sync(name.includes('/') ? resolve(cwd, name) : name, { path: env.PATH, nothrow: true });
  const sdkMissing = findSdkProblem(dialect.name);
  if (!file) {
    const problem = name.includes('/')
      ? `${resolve(cwd, name)} is not a program`
      : `${name} is not on your PATH`;
    const remedy = dialect.howToInstall ?? 'Install it, or correct the command';
    const message = `${problem}. ${remedy}.${sdkMissing ? ` ${sdkMissing.message}` : ''}`;
    throw new HarnessError('AGENT_NOT_INSTALLED', message);
  }
  if (sdkMissing) throw sdkMissing;
  return { ...dialect, file: resolve(file), args };
}

/** Whether a program that calls itself this is one of the built-ins. */
export function isBuiltIn(name = ''): boolean {
  return DIALECTS.has(name.toLowerCase());
}

function findDialect(name: string, args: string[]): Dialect {
  const toProgram = (word: string): string => basename(word).replace(/@.*/, '');
  const words = LAUNCHERS.test(basename(name)) ? args.filter((arg) => !LAUNCHER_WORD.test(arg)) : [];
  const program = toProgram(words[0] ?? name);
  return DIALECTS.get(program) ?? { id: `acp:${program}`, name: `The ACP program "${program}"` };
}
