import { resolve } from 'node:path';
import { Observable } from 'rxjs';
import { codeOf, HarnessError } from '../events/HarnessError';
import type { Snapshots } from '../git/Snapshots';
import { isWithin } from '../process/paths';
import { status } from '../scope/publish';
import type { Run } from '../scope/Run';
import type { Scope } from '../scope/Scope';
import { type Changes, isChanges } from '../steps/files';
import { ChangeChain, type TrackedStep } from './ChangeChain';
import { openRunSnapshots } from './Project';
import { Worktree } from './Worktree';

/** The directory that a step's patch covers: the top of its worktree, the run's directory, or else its own. */
export function patchRoot(scope: Scope, cwd = scope.cwd): string {
  const roots = [Worktree.of(scope)?.top ?? [], resolve(scope.run.cwd)].flat();
  const dir = resolve(scope.run.cwd, cwd);
  return roots.find((root) => isWithin(root, dir)) ?? dir;
}

/** The key of a run's chain for each directory. They close with the run. */
function chainsByFolder(run: Run): Map<string, ChangeChain> {
  const chains = new Map<string, ChangeChain>();
  run.onClose(() => chains.forEach((chain) => run.hold(chain.close())));
  return chains;
}

const shownWarnings = (): Set<string> => new Set();

function findChain(scope: Scope): ChangeChain {
  const { run } = scope;
  const dir = patchRoot(scope);
  const worktree = Worktree.of(scope);
  const warnOnce = (message: string): void => {
    if (!run.get(shownWarnings).has(message)) run.root.enter(() => status(message));
    run.get(shownWarnings).add(message);
  };
  // A worktree has snapshots already, and closes them itself.
  if (worktree?.top === dir)
    return (worktree.chain ??= new ChangeChain(
      dir,
      async () => worktree.snapshots as Snapshots,
      warnOnce,
      worktree.start,
    ));

  const chains = run.get(chainsByFolder);
  if (!chains.has(dir))
    chains.set(dir, new ChangeChain(dir, async () => (await openRunSnapshots(run, dir)).snapshots, warnOnce));
  return chains.get(dir) as ChangeChain;
}

/** Makes a step of a recorded run emit its changes just before it ends or fails. Paths are relative to `patchRoot`. */
export function captureChanges<T>(scope: Scope, work$: Observable<T | Changes>): Observable<T | Changes> {
  return new Observable((subscriber) => {
    const chain = findChain(scope);
    // A resume rebuilds a worktree from its patches, so a step there must not finish without one.
    const failIfUncaptured = (): void => {
      const cause = Worktree.of(scope) && chain.failure;
      if (!cause) return;
      const message = `The changes in a worktree cannot be recorded: ${cause.message}. Check the temporary folder and its disk, then resume.`;
      const code = codeOf(cause);
      subscriber.error(
        code === 'SNAPSHOT_MISMATCH' || code === 'CHANGES_TOO_LARGE'
          ? new HarnessError(code, cause.message, { cause })
          : new HarnessError('GIT_FAILED', message, { cause }),
      );
    };

    const watch = (step: TrackedStep): void => {
      const endAfterPatch = (end: () => void): void =>
        chain.finish(step, (patches) => {
          failIfUncaptured();
          for (const patch of patches) subscriber.next({ kind: 'changes', patch });
          end();
        });
      subscriber.add(() => chain.abandon(step));
      subscriber.add(
        work$.subscribe({
          next: (value) => (isChanges(value) ? step.reported.push(value.patch) : subscriber.next(value)),
          error: (error: unknown) => endAfterPatch(() => subscriber.error(error)),
          complete: () => endAfterPatch(() => subscriber.complete()),
        }),
      );
    };

    chain.begin(
      () => subscriber.closed,
      (step) =>
        scope.enter(() => {
          if (step) return watch(step);
          failIfUncaptured();
          if (!subscriber.closed) work$.subscribe(subscriber);
        }),
    );
  });
}
