import { homedir } from 'node:os';
import { join } from 'node:path';
import { parse } from 'jsonc-parser';
import { foldersDownTo, readOrEmpty } from '../../process/paths';
import { asMessage, type Message } from '../decoders/Message';

const FILES = ['opencode.json', 'opencode.jsonc'];

export function parseSettings(text = ''): Message {
  return asMessage(parse(text));
}

/** The user's and the project's rules for a permission, as pairs of a pattern and an action. Later ones win. */
export function readOwnRules(
  cwd: string,
  env: NodeJS.ProcessEnv,
): (permission: string) => [string, unknown][] {
  const inEach = (folders: string[]): string[] =>
    folders.flatMap((folder) => FILES.map((file) => join(folder, file)));
  const project = foldersDownTo(cwd);
  const paths = [
    ...inEach([join(env.XDG_CONFIG_HOME || join(env.HOME || homedir(), '.config'), 'opencode')]),
    env.OPENCODE_CONFIG ?? '',
    ...inEach([...project, ...project.map((folder) => join(folder, '.opencode'))]),
    ...inEach(env.OPENCODE_CONFIG_DIR ? [env.OPENCODE_CONFIG_DIR] : []),
  ];
  const tables = [...paths.map(readOrEmpty), env.OPENCODE_CONFIG_CONTENT]
    .map((text) => parseSettings(text).permission)
    .concat(parseSettings(env.OPENCODE_PERMISSION));
  return (permission) =>
    tables
      .flatMap(toEntries)
      .filter(([name]) => name === permission || name === '*')
      .flatMap(([, rules]) => toEntries(rules));
}

/** A bare action stands for `{ '*': action }`. */
function toEntries(rules: unknown): [string, unknown][] {
  return typeof rules === 'string' ? [['*', rules]] : Object.entries(asMessage(rules));
}
