import { mkdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

/** Makes a folder under a project's `.harness/runs`, which ignores itself in git. */
export function runsFolder(cwd: string, name: string): string {
  const runs = join(cwd, '.harness', 'runs');
  mkdirSync(join(runs, name), { recursive: true });
  const ignore = join(runs, '.gitignore');
  if (!statSync(ignore, { throwIfNoEntry: false })?.size) writeFileSync(ignore, '*\n');
  return join(runs, name);
}
