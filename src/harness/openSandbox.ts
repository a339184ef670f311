import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { defer, ignoreElements, type Observable } from 'rxjs';
import { listSettingFiles } from '../git/listSettingFiles';
import { findRepository } from '../git/repository';
import { confineRun } from '../process/confinement';
import { Sandbox } from '../process/sandbox/Sandbox';
import type { Run } from '../scope/Run';
import { recordingFiles } from '../steps/Recording';
import type { RunOptions } from './HarnessOptions';

/** Confines all that a run starts from now on. What it returns completes once the sandbox is known to work. */
export function openSandbox(run: Run, options: RunOptions, addDirs: readonly string[]): Observable<never> {
  const { sandbox: given, workflowFile } = options;
  const allowHosts = (typeof given === 'object' && given.allowHosts) || [];
  const sandbox = new Sandbox({ cwd: run.cwd, addDirs, allowHosts });
  confineRun(run, sandbox);

  const prepare = async (): Promise<void> => {
    const ownFiles = [...recordingFiles(run), ...(workflowFile ? [resolve(workflowFile)] : [])];
    const repository = await findRepository(run.cwd).catch(() => undefined);
    const gitFiles = repository ? await listSettingFiles(repository) : [];
    sandbox.protect([...ownFiles.filter((path) => existsSync(path)), ...gitFiles], repository?.top);
    await sandbox.test();
  };
  return defer(() => run.root.enter(prepare)).pipe(ignoreElements());
}
