import { resolve } from 'node:path';
import { concatMap, from, last, map, type Observable, of, takeWhile } from 'rxjs';
import { toGitPath } from '../git/gitPaths';
import { splitPatch } from '../git/splitPatch';
import { changesBetween } from '../git/trees';
import { requireScope } from '../scope/findScope';
import { status } from '../scope/publish';
import type { Scope } from '../scope/Scope';
import { type Changes, withChanges } from '../steps/files';
import { affectsSetup } from './manifests';
import { Project } from './Project';
import { type CheckResult, runShell, runUnrecorded } from './runShell';
import type { Pass, Worktree } from './Worktree';
import { removeWorktree, type WorktreePool } from './WorktreePool';
import type { WorktreeSettings } from './WorktreeSettings';

/** Work that has passed in its worktree, and waits for its merge. */
export interface Waiting {
  readonly scope: Scope;
  readonly patch: string;
  /** The checks that passed there, by their commands. */
  readonly passes: ReadonlyMap<string, Pass>;
  /** The batch in which it has been checked, and the snapshot that the batch expects its merge to give. */
  checked?: { batch: Batch; tree: string };
}

/** Several merges that were checked as one. */
interface Batch {
  readonly members: readonly Waiting[];
  readonly passed: Map<string, CheckResult>;
}

/** A batch, and the worktree in which it is being checked. */
interface Trial {
  batch: Batch;
  worktree: Worktree;
  /** False while a check runs there. */
  isUsable: boolean;
}

/** What the merges of one task list share. */
export interface MergeQueue {
  readonly pool: WorktreePool;
  /** In the order of their merges. */
  readonly waiting: Set<Waiting>;
  /** The last member of each batch that failed. A batch that ends there is not tried again. */
  readonly failed: WeakSet<Waiting>;
}

interface Check {
  command: string;
  timeoutMs?: number;
}

/** The key of the checks of the merge that a scope verifies. */
export function mergeChecksKey({ parent }: Scope): MergeChecks | undefined {
  return parent?.get(mergeChecksKey);
}

/**
 * Finds, for the checks of one merge, a pass that makes it needless to run them in the user's folder: on the same files
 * in the work's own worktree, or in a batch with the merges that wait. Batches are checked in a worktree, so the
 * user's folder still gets one merge at a time, and nothing here needs to be recorded. Call `close()` afterwards.
 */
export class MergeChecks {
  /** The checks so far, while none has had to run in the user's folder. */
  private spared: Check[] | undefined = [];
  private finding?: Promise<CheckResult | undefined>;
  private trial?: Trial;

  constructor(
    private readonly own: Waiting,
    private readonly queue: MergeQueue,
    private readonly settings: WorktreeSettings,
  ) {}

  /** Where a check must run in the user's folder, so do those before it, since it may need what they build. */
  run$(scope: Scope, check: Check): Observable<CheckResult | Changes> {
    const checks = [...(this.spared ?? []), check];
    this.finding =
      this.spared && scope.enter(() => this.findPass(checks, check.command)).catch(() => undefined);
    return from(Promise.resolve(this.finding)).pipe(
      concatMap((pass) => {
        this.spared = pass && checks;
        return pass ? of(pass) : withChanges(scope, runInTurn$(checks, scope.cwd));
      }),
    );
  }

  async close(): Promise<void> {
    // A cancel ends the check at once, while its worktree may still be in the making.
    await this.finding;
    const { trial } = this;
    if (trial?.isUsable) await this.queue.pool.giveBack(trial.worktree);
    else if (trial) await removeWorktree(this.own.scope, trial.worktree);
  }

  private async findPass(checks: Check[], command: string): Promise<CheckResult | undefined> {
    const { own, queue } = this;
    const { snapshots } = await Project.current().open();
    const alone = own.passes.get(command);
    // A worktree lacks the files of submodules.
    if (!alone || !this.canBeBatched(own, command) || snapshots.omitted.has('submodules')) return undefined;
    const now = await snapshots.take({ isConfirmed: false, protectsIgnored: false });
    if (alone.tree && (await this.haveSameFiles(alone.tree, now))) {
      status(`\`${command}\` has just passed on these same files, so it is not run again.`);
      return alone.result;
    }

    const { batch, tree = now } = own.checked ?? {};
    const isWhole = batch?.members
      .slice(batch.members.indexOf(own))
      .every((one) => queue.waiting.has(one) && !one.scope.closed);
    if (batch?.passed.has(command) && isWhole && (await this.haveSameFiles(tree, now)))
      return batch.passed.get(command);

    let others = this.trial?.batch.members.slice(1) ?? this.findOthers(command);
    for (; others.length > 0; others = others.slice(0, Math.floor((others.length - 1) / 2))) {
      this.trial ??= await this.startTrial(now, others);
      if (!this.trial) return undefined;
      const pass = await this.checkTogether(this.trial, checks);
      if (pass) return pass;
    }
    return undefined;
  }

  /** The merges that follow this one, up to one that needs its own checks. */
  private findOthers(command: string): Waiting[] {
    const others = [...this.queue.waiting].filter((one) => one !== this.own && !one.scope.closed);
    const end = others.findIndex((one) => !this.canBeBatched(one, command) || this.queue.failed.has(one));
    return end < 0 ? others : others.slice(0, end);
  }

  /** After a change of a manifest, the checks must show whether the user's own folder needs the setup. */
  private canBeBatched({ patch, passes }: Waiting, command: string): boolean {
    const paths = splitPatch(patch).map(({ path }) => path);
    return passes.has(command) && !affectsSetup(this.settings.setup, paths);
  }

  private async checkTogether(trial: Trial, checks: Check[]): Promise<CheckResult | undefined> {
    const { batch, worktree } = trial;
    const names = batch.members.map(({ scope }) => scope.metadata.taskId).join(', ');
    let result: CheckResult | undefined;
    for (const { command, timeoutMs } of checks.filter(({ command }) => !batch.passed.has(command))) {
      status(`${names} are checked together: ${command}`);
      trial.isUsable = false;
      result = await runUnrecorded(command, worktree.cwd, { timeoutMs });
      trial.isUsable = true;
      // What a check writes, as a generator does, belongs in the user's files.
      if (!result.passed || (await worktree.changes()) !== '') {
        status(
          `${names} are checked in smaller sets, as that ${result.passed ? 'changed files' : 'failed'}.`,
        );
        for (const member of batch.members) member.checked = undefined;
        this.queue.failed.add(batch.members.at(-1) as Waiting);
        this.trial = undefined;
        return void (await this.queue.pool.giveBack(worktree));
      }
      batch.passed.set(command, result);
    }
    return result;
  }

  /** Leaves out work that conflicts, since its own merge will change no file. */
  private async startTrial(now: string, others: Waiting[]): Promise<Trial | undefined> {
    const { snapshots } = await Project.current().open();
    const trees = new Map([[this.own, now]]);
    let tree = now;
    for (const other of others) {
      const merged = await snapshots.merge(tree, other.patch);
      if (typeof merged === 'string') trees.set(other, (tree = merged));
    }
    if (trees.size === 1) return undefined;
    const batch: Batch = { members: [...trees.keys()], passed: new Map() };
    const worktree = await this.queue.pool.takeIfUsed(requireScope(), tree, this.settings);
    if (!worktree) return undefined;
    // The check would see files that the user never gets.
    if (await worktree.hasSetupEdits()) return void (await this.queue.pool.giveBack(worktree));
    for (const [member, tree] of trees) member.checked = { batch, tree };
    return { batch, worktree, isUsable: true };
  }

  /** Ticks do not count. */
  private async haveSameFiles(one: string, other: string): Promise<boolean> {
    const { repository, snapshots } = await Project.current().open();
    const excluded = this.settings.exclude?.map((path) =>
      toGitPath(repository.top, resolve(this.own.scope.run.cwd, path)),
    );
    const changes = await changesBetween(snapshots.git.runWithoutIndex, one, other);
    return changes.every(({ path }) => excluded?.includes(path));
  }
}

/** The result of the last check, or of the first that fails. */
function runInTurn$(checks: readonly Check[], cwd: string): Observable<CheckResult> {
  const run$ = (check: Check): Observable<CheckResult> =>
    runShell(check.command, cwd, check).pipe(
      map((result) =>
        check === checks.at(-1)
          ? result
          : { ...result, output: `\`${check.command}\` ran first, and failed:\n${result.output}` },
      ),
    );
  return from(checks).pipe(
    concatMap(run$),
    takeWhile(({ passed }) => passed, true),
    last(),
  );
}
