import { execFileSync } from 'node:child_process';
import { lstatSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { openSnapshots } from '../../src/git/openSnapshots';
import { folder } from '../support/folders';
import { GIT_ENV } from '../support/gitUnderTest';

/** Every file and link under a folder, with its run bit and its bytes. */
export function contents(dir, prefix = '') {
  const found = {};
  const locate = (path) => Buffer.concat([Buffer.from(`${dir}/`), Buffer.from(path, 'latin1')]);
  for (const name of readdirSync(locate(prefix), 'latin1').filter((name) => name !== '.git')) {
    const path = prefix + name;
    const stats = lstatSync(locate(path));
    if (stats.isDirectory()) Object.assign(found, contents(dir, `${path}/`));
    else if (stats.isSymbolicLink()) found[path] = `link ${readlinkSync(locate(path), 'latin1')}`;
    else found[path] = `${stats.mode & 0o100 ? 'program' : 'file'} ${readFileSync(locate(path), 'latin1')}`;
  }
  return found;
}

/** The same files in a plain folder. */
export function copyOf(dir) {
  const copy = folder();
  execFileSync('cp', ['-RPp', `${dir}/.`, copy]);
  execFileSync('rm', ['-rf', `${copy}/.git`]);
  return copy;
}

/** The patch of what `edit` does, after a trip through a JSON file. */
export async function patchOf(dir, edit, options = {}) {
  const { snapshots } = await openSnapshots(dir, [], options);
  try {
    const before = await snapshots.take();
    edit();
    const patch = await snapshots.diff(before, await snapshots.take());
    return JSON.parse(Buffer.from(JSON.stringify(patch)).toString());
  } finally {
    await snapshots.close();
  }
}

export function pathsIn(patch) {
  return [...patch.matchAll(/^diff --git a\/(\S+)/gm)].map(([, path]) => path);
}

export function sh(dir, script) {
  return execFileSync('sh', ['-ec', script], { cwd: dir, env: GIT_ENV, encoding: 'utf8', stdio: 'pipe' });
}

export async function withEnv(values, work) {
  const original = process.env;
  process.env = { ...original, ...values };
  // Node's own modules do not see jest's `process.env`.
  const tmpdir = values.TMPDIR && jest.spyOn(require('node:os'), 'tmpdir').mockReturnValue(values.TMPDIR);
  try {
    return await work();
  } finally {
    process.env = original;
    tmpdir?.mockRestore();
  }
}
