import { defer } from 'rxjs';
import { requireScope } from '../scope/findScope';
import { status } from '../scope/publish';
import { isChanges, withChanges } from '../steps/files';
import { memo } from '../steps/Memo';
import { unlessReplaying } from '../steps/step';
import type { CheckResult } from '../workspace/runShell';
import { setUpProject } from '../workspace/setUpProject';
import type { CodingSettings } from './CodingInput';

/** What the setup installs in the user's own folder. A merge brings a task's new packages no further than their list. */
export class Install {
  /** A merge has come or gone since the setup last ran here. */
  private isStale = false;
  /** The setup last ran on a merge that was then undone. */
  private isForUndoneMerge = false;

  constructor(private readonly settings: Pick<CodingSettings, 'setup' | 'copy' | 'timeoutMs'>) {}

  afterMerge(): void {
    this.isStale = true;
  }

  afterUndo(): void {
    this.isForUndoneMerge ||= !this.isStale;
    this.isStale = true;
  }

  /** For a check that has failed in the user's folder. Runs the setup if a merge may be why, and returns its result. */
  async renew(isRepeat: boolean): Promise<CheckResult | undefined> {
    const { setup } = this.settings;
    // The recorded run went on from this failure without a setup, so a resume must too.
    const isPast = isRepeat || memo('undo').action === 'reuse' || memo('attempts').action === 'reuse';
    const result = await memo<CheckResult | undefined>('set up again').run((attachPatch) =>
      setup && this.isStale && !isPast ? unlessReplaying(() => this.setUp(setup, attachPatch)) : undefined,
    );
    if (result) this.isStale = this.isForUndoneMerge = false;
    return result;
  }

  reportIfWrong(): void {
    const message = `The setup last ran in your folder on a merge that was then undone. Run it again: ${this.settings.setup}`;
    if (this.isForUndoneMerge) status(message, { importance: 'critical' });
  }

  private async setUp(setup: string, attachPatch: (patch: string) => void): Promise<CheckResult | undefined> {
    status(`A check failed after a merge, so the setup runs in your folder, and the checks again: ${setup}`);
    let result: CheckResult | undefined;
    const setUp$ = defer(() => setUpProject(setup, this.settings));
    await withChanges(requireScope(), setUp$).forEach((part) => {
      if (isChanges(part)) attachPatch(part.patch);
      else result = part;
    });
    return result;
  }
}
