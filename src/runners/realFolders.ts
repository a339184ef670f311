import { realpathSync } from 'node:fs';
import { resolve } from 'node:path';
import { HarnessError } from '../events/HarnessError';
import { isFolder } from '../process/paths';

/** Validates `addDirs`, and returns their real paths. Agent programs would ignore a mistyped folder. */
export function realFolders(folders: readonly string[], cwd: string): string[] {
  const real = folders.map((folder) => {
    const path = resolve(cwd, folder);
    if (!isFolder(path)) throw invalidFolder(`There is no folder ${path}. Make it, or correct the path`);
    return realpathSync(path);
  });
  if (real.some((path) => path.includes('\n')))
    throw invalidFolder("A folder's name holds a line break. Give another");
  return [...new Set(real)];
}

function invalidFolder(problem: string): HarnessError {
  return new HarnessError('INVALID_USAGE', `${problem} in --add-dir (the option addDirs).`);
}
