import { join } from 'node:path';
import { Disk } from './Disk';
import { git, type Git } from './git';
import { splitRecords } from './gitPaths';

export const GITMODULES = '.gitmodules';

/** The latin1 paths that the `.gitmodules` of a work tree names. */
export async function declaredSubmodules(top: string): Promise<string[]> {
  if (!new Disk(top).file(GITMODULES)) return [];
  return submodulesIn((args, options) => git('/', args, options), `--file=${join(top, GITMODULES)}`);
}

/** The same for the `--file` or `--blob` of `git config`. One that git cannot read names none. */
export async function submodulesIn(run: Git, source: string): Promise<string[]> {
  const ask = ['config', source, '-z', '--get-regexp', '^submodule\\..*\\.path$'];
  const records = await run(ask).then(splitRecords, () => []);
  return records.map((record) => record.slice(record.indexOf('\n') + 1).replace(/\/$/, ''));
}
