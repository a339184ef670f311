import { readdirSync, realpathSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { tryRead } from '../process/tryRead';
import { outputOrEmpty } from './git';
import type { Repository } from './repository';

/** The absolute paths from which git takes settings and hooks, wherever the user's settings have put them. */
export async function listSettingFiles({ git, top, commonDir }: Repository): Promise<string[]> {
  /** The file and the value of each matching setting. */
  const find = async (pattern: string, ...flags: string[]): Promise<[string, string][]> => {
    const found = await outputOrEmpty(
      git(['config', '-z', '--show-origin', ...flags, '--get-regexp', pattern]),
    );
    const settings = [...found.matchAll(/(?<=^|\0)file:([^\0]*)\0[^\n\0]*\n?([^\0]*)/g)];
    return settings.map(([, file = '', value = '']) => [resolve(top, file), value]);
  };
  const [all, includes, hooksPaths] = await Promise.all([
    find('.'),
    find('^include(if\\..*)?\\.path$', '--path'),
    find('^core\\.hookspath$', '--path'),
  ]);
  const hooks = resolve(top, hooksPaths.at(-1)?.[1] || join(commonDir, 'hooks'));
  // A hook is often a link to a script in the project.
  const linked = (tryRead(() => readdirSync(hooks, { withFileTypes: true })) ?? [])
    .filter((entry) => entry.isSymbolicLink())
    .flatMap(({ name }) => tryRead(() => realpathSync(join(hooks, name))) ?? []);
  // A file that is included need not exist yet.
  const included = includes.map(([file, path]) => resolve(dirname(file), path));
  return [...new Set([...all.map(([file]) => file), ...included, hooks, ...linked])];
}
