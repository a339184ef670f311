import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { GIT_ENV } from './gitUnderTest';

const made: string[] = [];
afterAll(() => made.splice(0).forEach((dir) => rmSync(dir, { recursive: true, force: true })));

export function write(dir, files: Record<string, string | Buffer>) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), content);
  }
}

/** A temporary folder with these files, removed when the spec file ends. */
export function folder(files: Record<string, string | Buffer> = {}) {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), 'harness-spec-')));
  made.push(dir);
  write(dir, files);
  return dir;
}

export function git(dir, ...args) {
  return execFileSync('git', args, { cwd: dir, env: GIT_ENV, encoding: 'utf8', stdio: 'pipe' });
}

/** A temporary git repository with these files committed. */
export function repository(files: Record<string, string | Buffer> = {}) {
  const dir = folder(files);
  git(dir, 'init', '-q', '-b', 'main');
  git(dir, 'config', 'user.name', 'Spec');
  git(dir, 'config', 'user.email', 'spec@example.invalid');
  // Newer gits would go on working in .git after a commit has returned.
  git(dir, 'config', 'maintenance.auto', 'false');
  git(dir, 'add', '-A');
  git(dir, 'commit', '-q', '--allow-empty', '-m', 'Start');
  return dir;
}
