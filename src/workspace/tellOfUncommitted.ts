import { join } from 'node:path';
import { scopeOf } from '../events/scopeOf';
import { status } from '../events/status';
import { callSettings } from '../runners/CallSettings';
import { git } from './git';
import { isOwnOutput } from './isOwnOutput';
import { Project } from './Project';

const SHOWN = 5;

/** Names what the commits left out. It can be the work of an earlier run, on which a task has passed. */
export async function tellOfUncommitted(): Promise<void> {
  const { ownFiles } = callSettings(scopeOf().run);
  const { top } = (await Project.current().open()).repository;
  const listing = await git(top, ['status', '--porcelain', '-z', '--no-renames', '-unormal'], {
    env: { GIT_OPTIONAL_LOCKS: '0' },
  });
  const paths = [...String(listing).matchAll(/.. ([^\0]+)\0/g)]
    .map(([, path = '']) => path)
    .filter((path) => !ownFiles.includes(join(top, path)) && !isOwnOutput(Buffer.from(join(top, path))));
  if (paths.length === 0) return;
  const more = paths.length > SHOWN ? ` and ${paths.length - SHOWN} more` : '';
  status(
    `Still uncommitted, as no task of this run made the change: ${paths.slice(0, SHOWN).join(', ')}${more}`,
    {
      importance: 'critical',
    },
  );
}
