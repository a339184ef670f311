import { mkdtempSync, rmSync } from 'node:fs';
import { lastValueFrom } from 'rxjs';
import { HarnessError } from '../events/HarnessError';
import type { Change } from '../git/trees';
import { tempPrefix } from '../process/paths';
import { awaited, fromBody, type Work } from '../scope/body';
import { status } from '../scope/publish';
import type { Scope, ScopeOptions } from '../scope/Scope';
import { scoped } from '../scope/scoped';
import { enclosingWorktree } from '../steps/files';
import { memo } from '../steps/Memo';
import { copyLocalSettings } from './claudeSettings';
import { keepChanges } from './keepPatch';
import { type Conflict, inTurn, mergeBack, undoMerge } from './mergeBack';
import { Project } from './Project';
import { Worktree } from './Worktree';

export interface WorktreeOptions<T> {
  /** A line of shell that prepares each worktree, such as `npm ci`. Ignored files are not in one. */
  setup?: string;
  /** For `setup`. Default 30 minutes. */
  timeoutMs?: number;
  /** Files whose changes are never merged back. */
  exclude?: readonly string[];
  /** Runs on the merged files, while no other merge does. If it throws, the merge is undone. */
  verify?: (result: T) => unknown;
  /** Runs before the merge, in its turn. If it throws, nothing is merged. @internal */
  beforeMerge?: () => unknown;
  /** Runs after `verify`, and like it can undo the merge. @internal */
  confirm?: (change: Change) => unknown;
  /** Runs after that, still before any other merge. @internal */
  onMerged?: (change: Change) => unknown;
}

/** What the body of `inWorktree` is given. */
export interface WorktreeContext {
  cwd: string;
  signal: AbortSignal;
  /** When it is being redone: the files in which its last changes collided with others. */
  conflicts?: string[];
}

/** Conflicts that no other task caused may never end, and each costs a task's work. */
const MAX_OUTSIDE_CONFLICTS = 3;

type Body<T> = (context: WorktreeContext) => Work<T>;

/** Runs `body` in a worktree and merges its changes back, in as many rounds as conflicts call for. */
export async function inWorktree<T>(body: Body<T>, options: WorktreeOptions<T> = {}): Promise<T> {
  let outside = 0;
  const onOutsideConflict = ({ conflicts }: Conflict): void => {
    if (++outside < MAX_OUTSIDE_CONFLICTS) return;
    throw new HarnessError(
      'TASK_FAILED',
      `Its changes conflicted ${outside} times with edits from outside the run, in ${conflicts.join(', ') || 'the files'}. Stop what writes there, or have git ignore it, and resume.`,
    );
  };

  for (let conflicts: string[] | undefined; ;) {
    // The group's name is part of the ids of the steps in it, and so is stored format.
    const round = await group({ name: 'worktree' }, (scope) => {
      const finished = runRound(
        scope,
        (context) => body({ ...context, conflicts }),
        options,
        onOutsideConflict,
      );
      // Held whole: a cancelled body is waited for only briefly, and no worktree may be left.
      scope.hold(finished);
      return finished;
    });
    if ('result' in round) return round.result;
    ({ conflicts } = round);
    status(
      `Its changes conflict with others in ${conflicts.join(', ') || 'the files'}, so it is redone on the merged files.`,
    );
  }
}

async function runRound<T>(
  scope: Scope,
  body: Body<T>,
  options: WorktreeOptions<T>,
  onOutsideConflict: (conflict: Conflict) => void,
): Promise<{ result: T } | Conflict> {
  const project = Project.current();
  const { merges } = project;
  const takeBase = (): Promise<string> => memo<string>('base').run(() => project.take());
  const base = await (memo('base').earlier === undefined ? inTurn('base', takeBase) : takeBase());
  if (options.setup) status(`Preparing a worktree: ${options.setup}`);

  // Once its merge is recorded, a round only repeats its events, and needs no files.
  const worktree = memo('merge').action === 'perform' ? new Worktree(await project.open()) : undefined;
  const cwd = worktree?.cwd ?? mkdtempSync(`${tempPrefix()}worktree-`);
  try {
    await worktree?.startFrom(base, options.exclude);
    if (options.setup) await worktree?.setUp(options.setup, options.timeoutMs);
    if (worktree) copyLocalSettings(worktree.project.repository, worktree);
    const result = await group({ cwd }, (inner) => {
      inner.set(enclosingWorktree, worktree ?? { hasFiles: false });
      return body({ cwd, signal: inner.signal });
    });
    const patch = (await worktree?.changes()) ?? '';
    await worktree?.checkMergeable(patch);

    return await inTurn('merge', async () => {
      if (worktree) await options.beforeMerge?.();
      const merged = await mergeBack(patch);
      if ('conflicts' in merged) {
        if (await memo('outside').run(() => project.merges === merges)) onOutsideConflict(merged);
        return merged;
      }
      project.merges++;
      try {
        await group({}, () => options.verify?.(result));
        await options.confirm?.(merged);
      } catch (error) {
        // When the run is stopping, the merge stays for a resumed run to verify.
        if (!scope.closed) await undoMerge(merged);
        throw error;
      }
      await options.onMerged?.(merged);
      return { result };
    });
  } catch (error) {
    if (worktree && !scope.closed)
      await keepChanges(() => worktree.changes().catch(() => worktree.changesWithoutIndex()));
    throw error;
  } finally {
    if (worktree) await lastValueFrom(scope.run.filesReleased$()).then(() => worktree.remove());
    else rmSync(cwd, { recursive: true, force: true });
  }
}

function group<T>(options: Omit<ScopeOptions, 'kind'>, body: (scope: Scope) => Work<T>): Promise<T> {
  return awaited(
    scoped(undefined, { kind: 'group', ...options }, { work: (scope) => fromBody(body, scope) }),
  );
}
