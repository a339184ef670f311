import { resolve } from 'node:path';
import { defer, Observable } from 'rxjs';
import { codeOf, HarnessError } from '../events/HarnessError';
import type { Snapshots } from '../git/Snapshots';
import { isWithin } from '../process/paths';
import { status } from '../scope/publish';
import type { Run } from '../scope/Run';
import type { Scope } from '../scope/Scope';
import { type Capture, type Changes, isChanges } from '../steps/files';
import { ChangeChain, type Link } from './ChangeChain';
import { openRunSnapshots } from './Project';
import { Worktree } from './Worktree';

/**
 * The capture of a recorded run: each step that may change files reports what it did, just before it ends or fails.
 * Paths in a patch are relative to `patchRoot`.
 */
export const captureChanges: Capture = (scope, work$) => defer(() => captured(work$, chainOf(scope), scope));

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

const messagesSaid = (): Set<string> => new Set();

function chainOf(scope: Scope): ChangeChain {
  const [{ run }, dir, worktree] = [scope, patchRoot(scope), Worktree.of(scope)];
  const sayOnce = (message: string): void => {
    if (!run.get(messagesSaid).has(message)) run.root.enter(() => status(message));
    run.get(messagesSaid).add(message);
  };
  // A worktree has snapshots already, and closes them itself.
  if (worktree?.top === dir)
    return (worktree.chain ??= new ChangeChain(dir, async () => worktree.snapshots as Snapshots, sayOnce));

  const chains = run.get(chainsByFolder);
  if (!chains.has(dir))
    chains.set(dir, new ChangeChain(dir, async () => (await openRunSnapshots(run, dir)).snapshots, sayOnce));
  return chains.get(dir) as ChangeChain;
}

function captured<T>(
  work$: Observable<T | Changes>,
  chain: ChangeChain,
  scope: Scope,
): Observable<T | Changes> {
  return new Observable((subscriber) => {
    // A resume rebuilds a worktree from its patches, so there a step without one must not count as finished.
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

    const watch = (link: Link): void => {
      const endAfterPatch = (end: () => void): void =>
        chain.finish(link, (patches) => {
          failIfUncaptured();
          for (const patch of patches) subscriber.next({ kind: 'changes', patch });
          end();
        });
      subscriber.add(() => chain.leave(link));
      subscriber.add(
        work$.subscribe({
          next: (value) => (isChanges(value) ? link.reported.push(value.patch) : subscriber.next(value)),
          error: (error: unknown) => endAfterPatch(() => subscriber.error(error)),
          complete: () => endAfterPatch(() => subscriber.complete()),
        }),
      );
    };

    chain.join(
      () => subscriber.closed,
      (link) =>
        scope.enter(() => {
          if (link) return watch(link);
          failIfUncaptured();
          if (!subscriber.closed) work$.subscribe(subscriber);
        }),
    );
  });
}
