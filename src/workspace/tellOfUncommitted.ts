import { join } from 'node:path';
import { git } from '../git/git';
import { nameSome, readable, splitRecords } from '../git/gitPaths';
import { isOwnOutput } from '../git/isOwnOutput';
import { requireScope } from '../scope/findScope';
import { status } from '../scope/publish';
import { recordingFiles } from '../steps/Recording';
import { Project } from './Project';

/** Names what the commits left out. It can be the work of an earlier run, on which a task has passed. */
export async function tellOfUncommitted(): Promise<void> {
  const ownFiles = recordingFiles(requireScope().run);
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
