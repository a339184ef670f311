import { execFileSync } from 'node:child_process';
import { cpSync, mkdtempSync, realpathSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** A temporary copy of the sample project. It is a git repository, so that changes can be recorded. */
export function copyOfSample(): string {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), 'fair-share-')));
  cpSync(join(__dirname, 'sample'), dir, { recursive: true });
  execFileSync('git', ['init', '--quiet'], { cwd: dir, stdio: 'ignore' });
  return dir;
}
