import { appendFileSync, existsSync, mkdirSync, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { findRepository } from '../git/repository';
import { runsPath } from '../process/paths';

const PATTERN = '**/.harness/runs/';

/**
 * Keeps `git clean -fdx` out of a project's `.harness/runs`. Git cleans no nested repository, so that folder
 * gets a `.git` file that points to an empty one. Git would then list the folder despite its own `.gitignore`,
 * so it is excluded too. Both depend on the project's `.git`, so a copy without it has neither.
 */
export async function protectJournals(cwd: string): Promise<void> {
  try {
    const { gitDir, commonDir } = await findRepository(cwd);
    const [exclude, empty] = [join(commonDir, 'info/exclude'), join(gitDir, 'harness/empty.git')];
    for (const folder of [join(commonDir, 'info'), join(empty, 'objects'), join(empty, 'refs')])
      mkdirSync(folder, { recursive: true });
    if (!existsSync(exclude) || !readFileSync(exclude, 'utf8').split(/\r?\n/).includes(PATTERN))
      appendFileSync(exclude, `\n# The journals of Open Harness\n${PATTERN}\n`);
    writeFileSync(join(empty, 'HEAD'), 'ref: refs/heads/main\n');
    const runs = realpathSync(runsPath(cwd));
    writeFileSync(join(runs, '.git'), `gitdir: ${relative(runs, empty)}\n`);
  } catch {
    // Outside git nothing cleans. Where `.git` cannot be written, a live run still puts its journal back.
  }
}
