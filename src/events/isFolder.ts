import { existsSync } from 'node:fs';

/** Whether a path leads to a folder that can be entered. It never throws, whatever the path holds. */
export function isFolder(path: string): boolean {
  return existsSync(`${path}/.`);
}
