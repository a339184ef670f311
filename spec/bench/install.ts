import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';

/** Installs the peers that a folder's lockfile pins, on first use. None of their install scripts runs. */
export function install(cwd) {
  // npm writes this file last, so an interrupted install is made again.
  if (!existsSync(join(cwd, 'node_modules', '.package-lock.json')))
    execFileSync('npm', ['ci', '--ignore-scripts'], { cwd, stdio: ['ignore', 'ignore', 'inherit'] });
}
