import { existsSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { defer, ignoreElements, type Observable } from 'rxjs';
import { HarnessError } from '../events/HarnessError';
import { formatPaths, fromLatin1 } from '../git/gitPaths';
import { listSettingFiles } from '../git/listSettingFiles';
import { findRepository, listUncommitted, type Repository } from '../git/repository';
import { confineRun } from '../process/confinement';
import { isWithin, toReal } from '../process/paths';
import { Sandbox } from '../process/sandbox/Sandbox';
import type { Run } from '../scope/Run';
import { recordingFiles } from '../steps/Recording';
import type { RunOptions } from './HarnessOptions';

/** Confines all that a run starts from now on. What it returns completes once the sandbox is known to work. */
export function openSandbox(run: Run, options: RunOptions, addDirs: readonly string[]): Observable<never> {
  const { sandbox: given, workflowFile, isWorker } = options;
  const allowHosts = (typeof given === 'object' && given.allowHosts) || [];
  // A worker's commands run in checkouts, and never in its own folder.
  const cwd = isWorker ? undefined : run.cwd;
  [...(cwd ? [toReal(cwd)] : []), ...addDirs].forEach(refuseIfHoldsTemp);
  const sandbox = new Sandbox({ cwd, addDirs, allowHosts });
  confineRun(run, sandbox);

  const prepare = async (): Promise<void> => {
    const ownFiles = [...recordingFiles(run), ...(workflowFile ? [resolve(workflowFile)] : [])];
    sandbox.protect(ownFiles.filter((path) => existsSync(path)));
    const repository = cwd && (await findRepository(cwd).catch(() => undefined));
    if (repository) {
      sandbox.protect(await listSettingFiles(repository), repository.top);
      await refuseUncommittedSettings(repository, sandbox);
    }
    await sandbox.test();
  };
  return defer(() => run.root.enter(prepare)).pipe(ignoreElements());
}

function refuseIfHoldsTemp(folder: string): void {
  if (!isWithin(folder, toReal(tmpdir()))) return;
  const message = `The sandbox cannot open ${folder}, since the run keeps its own files in ${tmpdir()}. Open a smaller folder, or set TMPDIR to another.`;
  throw new HarnessError('INVALID_USAGE', message);
}

/** Git would fail on such a file halfway through a stash or a reset, after it has taken out the other changes. */
async function refuseUncommittedSettings({ git, top }: Repository, sandbox: Sandbox): Promise<void> {
  const settings = sandbox.listProtected();
  const changed = (await listUncommitted(git, '-uno')).filter((path) =>
    settings.some((setting) => isWithin(setting, join(top, fromLatin1(path)))),
  );
  if (changed.length === 0) return;
  const message = `Commit or stash your changes to ${formatPaths(changed)} first. The sandbox protects such files, so a \`git stash\` by a hook or an agent would fail halfway, and take other work out of your folder.`;
  throw new HarnessError('INVALID_USAGE', message);
}
