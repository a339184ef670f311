import { resolve } from 'node:path';
import { defer, Observable } from 'rxjs';
import { codeOf, HarnessError } from '../events/HarnessError';
import { isWithin } from '../events/pathWithin';
import { perRun } from '../events/perRun';
import type { RunnerEvent, Usage } from '../events/RunnerEvent';
import type { Run, Scope } from '../events/Scope';
import { scopeOf } from '../events/scopeOf';
import { status } from '../events/status';
import { type AgentRequest, mayEdit, type Runner } from '../runners/Runner';
import { ChangeChain, type Link } from './ChangeChain';
import { openSnapshots } from './openSnapshots';
import type { Snapshots } from './Snapshots';
import { Worktree } from './Worktree';

export interface CaptureOptions {
  /** Absolute paths of files and folders that no patch may hold. */
  exclude?: readonly string[];
}

/**
 * Makes each call that may edit report what it did: a `changes` event, just before its end or its error.
 * Paths are relative to the run's directory, or else to the top of the call's worktree or to its own directory.
 */
export function captureChanges(runner: Runner, options?: CaptureOptions): Runner {
  return changeCapture(options)(runner);
}

/** `captureChanges` for several runners, whose calls then share one chain of snapshots. */
export function changeCapture({
  exclude = [],
  isRecorded = false,
}: CaptureOptions & { isRecorded?: boolean } = {}): (runner: Runner) => Runner {
  const chains = perRun((run) => chainsOf(run ?? scopeOf().run, exclude, isRecorded));
  return (runner) => capturing(runner, chains);
}

/** The directory that the patch of a call in `cwd` covers, and is relative to. */
export function patchRoot({ run, worktree }: Scope, cwd: string): string {
  const roots = [worktree instanceof Worktree ? worktree.top : [], resolve(run.cwd)].flat();
  const dir = resolve(run.cwd, cwd);
  return roots.find((root) => isWithin(root, dir)) ?? dir;
}

type Chains = (dir: string, scope: Scope) => ChangeChain;

function capturing(runner: Runner, chains: () => Chains): Runner {
  const wrapped = (request: AgentRequest): Observable<RunnerEvent> => {
    if (!mayEdit(request)) return runner(request);
    return defer(() => {
      const scope = scopeOf();
      const chain = chains()(patchRoot(scope, request.cwd), scope);
      return captured(
        defer(() => runner(request)),
        chain,
        scope,
      );
    });
  };
  return Object.assign(wrapped, { narratorModel: runner.narratorModel });
}

/** A run's chain for each directory. They close with the run, but a worktree's snapshots are its own. */
function chainsOf(run: Run, exclude: readonly string[], isRecorded: boolean): Chains {
  const chains = new Map<string, ChangeChain>();
  const said = new Set<string>();
  const sayOnce = (message: string): void => {
    if (!said.has(message)) run.root.enter(() => status(message));
    said.add(message);
  };
  run.bus.events$.subscribe({ complete: () => chains.forEach((chain) => run.root.hold(chain.close())) });

  const ofWorktrees = new WeakMap<Worktree, ChangeChain>();

  return (dir, { worktree }) => {
    if (worktree instanceof Worktree && worktree.top === dir) {
      const chain =
        ofWorktrees.get(worktree) ??
        new ChangeChain(dir, async () => worktree.snapshots as Snapshots, sayOnce);
      ofWorktrees.set(worktree, chain);
      return chain;
    }
    const open = async (): Promise<Snapshots> =>
      (await openSnapshots(dir, exclude, { run: isRecorded ? run : undefined })).snapshots;
    const chain = chains.get(dir) ?? new ChangeChain(dir, open, sayOnce);
    chains.set(dir, chain);
    return chain;
  };
}

function captured(call$: Observable<RunnerEvent>, chain: ChangeChain, scope: Scope): Observable<RunnerEvent> {
  return new Observable((subscriber) => {
    let usage: Usage | undefined;
    // A resume rebuilds a worktree from its patches, so there a call without one must not count as finished.
    const failIfUncaptured = (): void => {
      const cause = scope.worktree && chain.failure;
      if (!cause) return;
      const message = `The changes in a worktree cannot be recorded: ${cause.message}. Check the temporary folder and its disk, then resume.`;
      const code = codeOf(cause);
      subscriber.error(
        code === 'SNAPSHOT_MISMATCH' || code === 'CHANGES_TOO_LARGE'
          ? new HarnessError(code, cause.message, { cause, usage })
          : new HarnessError('GIT_FAILED', message, { cause, usage }),
      );
    };

    const watch = (link: Link): void => {
      let ending: (() => void)[] | undefined;
      let delivered = false;
      // The call's last notifications wait here for its patch.
      const afterPatch = (notify: () => void): void => {
        if (delivered) return notify();
        if (ending) return void ending.push(notify);
        ending = [notify];
        chain.finish(link, (patches) => {
          delivered = true;
          failIfUncaptured();
          for (const patch of patches) subscriber.next({ kind: 'changes', patch });
          ending?.forEach((waiting) => waiting());
        });
      };

      subscriber.add(() => chain.leave(link));
      subscriber.add(
        call$.subscribe({
          next(event) {
            if (event.kind === 'session_end') usage = event.usage;
            if (event.kind === 'changes') link.reported.push(event.patch);
            else if (event.kind === 'session_end') afterPatch(() => subscriber.next(event));
            else subscriber.next(event);
          },
          error: (error: unknown) => afterPatch(() => subscriber.error(error)),
          complete: () => afterPatch(() => subscriber.complete()),
        }),
      );
    };

    chain.join(
      () => subscriber.closed,
      (link) =>
        scope.enter(() => {
          if (link) return watch(link);
          failIfUncaptured();
          if (!subscriber.closed) call$.subscribe(subscriber);
        }),
    );
  });
}
