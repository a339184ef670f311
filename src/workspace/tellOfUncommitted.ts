import { join } from 'node:path';
import { scopeOf } from '../events/scopeOf';
import { status } from '../events/status';
import { callSettings } from '../runners/CallSettings';
import { git } from './git';
import { nameSome, readable, splitRecords } from './gitPaths';
import { isOwnOutput } from './isOwnOutput';
import { Project } from './Project';

/** Names what the commits left out. It can be the work of an earlier run, on which a task has passed. */
export async function tellOfUncommitted(): Promise<void> {
  const { ownFiles } = callSettings(scopeOf().run);
  const { top } = (await Project.current().open()).repository;
  const listing = await git(top, ['status', '--porcelain', '-z', '--no-renames', '-unormal'], {
    env: { GIT_OPTIONAL_LOCKS: '0' },
  });
  const paths = splitRecords(listing)
    .map((record) => record.slice(3))
    .filter((path) => {
      const file = join(top, readable(path));
      return !ownFiles.includes(file) && !isOwnOutput(file);
    });
  if (paths.length === 0) return;
  status(`Still uncommitted, as no task of this run made the change: ${nameSome(paths)}`, {
    importance: 'critical',
  });
}
