import { defer } from 'rxjs';
import { requireScope } from '../scope/findScope';
import { status } from '../scope/publish';
import { enclosingWorktreeKey, isChanges, withChanges } from '../steps/files';
import { memo } from '../steps/Memo';
import { unlessReplaying } from '../steps/step';
import type { CheckResult } from '../workspace/runShell';
import { setUpProject } from '../workspace/setUpProject';
import { Worktree } from '../workspace/Worktree';
import type { CodingSettings } from './CodingInput';

/** What the setup has installed. A merge brings a task's new packages no further than their list. */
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

  /** For a check that has failed. Runs the setup if a merge or a reused worktree may be why, and returns its result. */
  async renew(isRepeat: boolean): Promise<CheckResult | undefined> {
    const { setup } = this.settings;
    // The recorded run went on from this failure without a setup, so a resume must too.
    const isPast = isRepeat || memo('undo').action === 'reuse' || memo('attempts').action === 'reuse';
    const scope = requireScope();
    if (scope.get(enclosingWorktreeKey)) {
      const step = memo<CheckResult | undefined>('set up again', 'in a worktree');
      const setUp = (): Promise<CheckResult | undefined> | undefined => Worktree.of(scope)?.setUpAgain();
      // A resume has made the worktree anew, without the packages that the task added.
      if (step.action === 'reuse') await setUp();
      return step.run(() => (isPast ? undefined : setUp()));
    }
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
