import { cpSync, existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { exec, ROOT } from './exec';
import { folder, git, repository } from './folders';

export async function npm(cwd, ...args) {
  const { status, stdout, stderr } = await exec('npm', [...args, '--no-audit', '--no-fund'], {
    cwd,
    env: process.env,
  });
  if (status !== 0) throw new Error(`npm ${args.join(' ')} failed:\n${stdout}${stderr}`);
  return stdout;
}

/** The packed package, which lies in a project that has installed it. */
export function tarball() {
  if (process.env.INSTALLED_TARBALL) return process.env.INSTALLED_TARBALL;
  throw new Error('Nothing is installed yet. Run this spec with `npm run test:installed -- NAME`.');
}

/** A new project, outside the checkout, that has installed the packed package and these others. */
export async function installed(...others) {
  const dir = folder();
  cpSync(dirname(tarball()), dir, { recursive: true, verbatimSymlinks: true });
  if (others.length > 0) await npm(dir, 'install', '--prefer-offline', ...others);
  return dir;
}

/** The same from a git URL: that of a repository with the checkout's present files, and so no build. */
export async function installedFromGit() {
  const [source, dir] = [repository(), folder({ 'package.json': '{ "name": "user", "private": true }' })];
  const paths = git(ROOT, 'ls-files', '-z', '--cached', '--others', '--exclude-standard').split('\0');
  for (const path of paths.filter((path) => path && existsSync(join(ROOT, path))))
    cpSync(join(ROOT, path), join(source, path));
  git(source, 'add', '-A');
  git(source, 'commit', '-qm', 'Release');
  await npm(dir, 'install', '--prefer-offline', `git+${pathToFileURL(source)}`);
  return dir;
}
