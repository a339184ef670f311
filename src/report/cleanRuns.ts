import { existsSync, lstatSync, realpathSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { codeOf, HarnessError } from '../events/HarnessError';
import { findRepository } from '../git/repository';
import { FolderLock } from '../process/FolderLock';
import { isRunAlive } from '../process/isRunAlive';
import { tryRead } from '../process/tryRead';
import { runsPath } from '../process/paths';
import { Journal } from '../recording/Journal';
import type { Outcome } from '../sinks/overview/outcome';
import { listStores, type StoredSnapshots } from '../workspace/StoredSnapshots';
import { isLive, OUTCOME_PHRASES, readRun } from './readRun';
import { PatchMentions, SavedPatches } from './SavedPatches';

export interface CleanOptions {
  /** How many of the latest runs stay, however they ended. */
  keep: number;
  /** In milliseconds. What was active more recently stays. */
  olderThan?: number;
  /** Also removes unfinished runs, and patches and snapshots whose work is nowhere else. */
  unfinished?: boolean;
  dryRun?: boolean;
}

interface Candidate {
  journal: Journal;
  outcome: Outcome | 'unreadable';
  /** In milliseconds since 1970. Unknown for an unreadable run. */
  startedAt?: number;
  activeAt: number;
  patches: PatchMentions;
  /** Why it stays, if it does. */
  reason?: string;
}

const ASK = '--unfinished removes it';

/** Removes old journals with their snapshots and patches. Gives a line for each thing that it removes or keeps. */
export async function* cleanRuns(cwd: string, options: CleanOptions): AsyncGenerator<string> {
  const runs = runsPath(cwd);
  if (!existsSync(runs)) return;
  if (realpathSync(runs) !== runsPath(realpathSync(cwd))) {
    const message = `${runs} leads through a symbolic link to ${realpathSync(runs)}, so nothing is removed. Delete old journals there by hand.`;
    throw new HarnessError('INVALID_USAGE', message);
  }
  // Only an unfinished run can be resumed, so only its removal needs to keep a resume out.
  const needsLock = options.unfinished && !options.dryRun;
  const lock = needsLock ? await FolderLock.take(cwd).catch(unlessInProgress) : undefined;
  try {
    const isBusy = needsLock && !lock;
    if (isBusy) yield 'A run is at work here, so --unfinished has no effect. Try again when it has ended.';
    yield* new Cleaning(cwd, { ...options, unfinished: options.unfinished && !isBusy }).carryOut();
  } finally {
    lock?.release();
  }
}

function unlessInProgress(error: unknown): undefined {
  if (codeOf(error) !== 'RUN_IN_PROGRESS') throw error;
}

/** One pass over a folder's journals. It decides about all of them before it removes any. */
class Cleaning {
  private readonly runs: Candidate[];
  private readonly cutoff: number;
  private readonly removed: string;

  constructor(
    private readonly cwd: string,
    private readonly options: CleanOptions,
  ) {
    this.runs = Journal.list(cwd).map(toCandidate);
    this.cutoff = options.olderThan === undefined ? Infinity : Date.now() - options.olderThan;
    this.removed = options.dryRun ? 'Would remove' : 'Removed';
  }

  async *carryOut(): AsyncGenerator<string> {
    const repository = await findRepository(this.cwd).catch(() => undefined);
    const patches = new SavedPatches(this.cwd, repository);
    for (const [at, run] of this.runs.entries())
      run.reason = await this.findReasonToKeep(run, this.runs.length - at, patches);
    for (const run of this.runs) if (run.reason && run.outcome !== 'complete') this.keepSuccessorOf(run);

    const folder = realpathSync(runsPath(this.cwd));
    const stores = (repository ? listStores(repository) : []).filter(
      ({ recording }) => dirname(dirname(recording)) === folder,
    );
    const storesOf = ({ id }: Journal): StoredSnapshots[] =>
      stores.filter(({ recording }) => basename(dirname(recording)) === id);
    for (const store of stores)
      if (store.isDetached && !existsSync(store.recording)) yield* this.cleanDetached(store);
    for (const run of this.runs) {
      if (run.reason) yield `Kept ${run.journal.id}: ${run.reason}.`;
      else yield* this.removeRun(run, storesOf(run.journal));
    }
    yield* this.cleanPatches(patches);
  }

  /** `place` is 1 for the latest run. */
  private async findReasonToKeep(
    run: Candidate,
    place: number,
    patches: SavedPatches,
  ): Promise<string | undefined> {
    const { journal, outcome } = run;
    const { keep, unfinished } = this.options;
    if (outcome === 'running' || isLive(journal, outcome === 'unreadable' ? isRunAlive : undefined))
      return 'it is at work';
    if (lstatSync(journal.folder).isSymbolicLink()) return 'its folder is a symbolic link';
    if (place <= keep) return keep === 1 ? 'it is the latest' : `it is one of the latest ${keep}`;
    if (run.activeAt > this.cutoff) return 'it is not old enough';
    if (unfinished) return undefined;
    if (outcome !== 'complete')
      return `it ${outcome === 'unreadable' ? 'cannot be read' : OUTCOME_PHRASES[outcome]} (${ASK})`;
    for (const name of run.patches.unreplaced)
      if (await patches.holdsWork(name))
        return `its patch ${name} holds work that is not in your files (${ASK})`;
    return undefined;
  }

  /** A later run of the same list is what forbids a resume, which would undo that run's ticks. */
  private keepSuccessorOf({ journal }: Candidate): void {
    if (tryRead(() => journal.load().command) !== 'run') return;
    for (const later of this.runs.filter((run) => run.journal.id > journal.id).reverse()) {
      const supersedes = tryRead(() => later.journal.supersedes(journal));
      if (supersedes !== false)
        later.reason ??= `without it, the outdated run ${journal.id} could be resumed`;
      if (supersedes) return;
    }
  }

  private async *removeRun(
    { journal, outcome }: Candidate,
    stores: StoredSnapshots[],
  ): AsyncGenerator<string> {
    const { unfinished, dryRun } = this.options;
    const keptRefs: string[] = [];
    const spent: StoredSnapshots[] = [];
    for (const store of stores) {
      const refs = unfinished ? [] : await store.listRestoreRefs();
      keptRefs.push(...refs);
      if (refs.length === 0) spent.push(store);
      else if (!dryRun) await store.detach();
    }
    if (!dryRun) {
      // The journal goes first: if this is cut short, no run is left that lacks its snapshots.
      journal.discard();
      for (const store of spent) await store.remove();
    }
    yield `${this.removed} ${journal.id} (${outcome}).`;
    yield* keptRefs.map(describeKeptRef);
  }

  private async *cleanDetached(store: StoredSnapshots): AsyncGenerator<string> {
    const refs = await store.listRestoreRefs();
    const isDue = this.options.unfinished && store.createdAt <= this.cutoff;
    if ((isDue || refs.length === 0) && !this.options.dryRun) await store.remove();
    yield* refs.map((ref) => (isDue ? `${this.removed} ${ref}.` : describeKeptRef(ref)));
  }

  private async *cleanPatches(patches: SavedPatches): AsyncGenerator<string> {
    const [kept, gone] = [
      this.runs.filter(({ reason }) => reason),
      this.runs.filter(({ reason }) => !reason),
    ];
    const namedBy = (runs: Candidate[]): Set<string> => new Set(runs.flatMap((run) => run.patches.names));
    const [ofKept, ofGone] = [namedBy(kept), namedBy(gone)];
    // A resumed run does not name the patches of its earlier parts, so a newer patch may belong to a run that stays.
    const firstKeptAt = kept.reduce((first, { startedAt = 0 }) => Math.min(first, startedAt), this.cutoff);
    for (const [name, savedAt] of patches.savedAt) {
      if (ofKept.has(name)) continue;
      const isStray = !ofGone.has(name);
      if (isStray && savedAt >= firstKeptAt)
        yield `Kept the patch ${name}: it is recent, or may belong to a run that stays.`;
      else if (isStray && !this.options.unfinished && (await patches.holdsWork(name)))
        yield `Kept the patch ${name}: it holds work that is not in your files (${ASK}).`;
      else {
        if (!this.options.dryRun) patches.remove(name);
        yield `${this.removed} the patch ${name}.`;
      }
    }
  }
}

function toCandidate(journal: Journal): Candidate {
  const patches = new PatchMentions();
  try {
    const { outcome, startedAt, activeAt } = readRun(journal, (event, task) => patches.observe(event, task));
    return { journal, outcome, startedAt, activeAt, patches };
  } catch {
    const activeAt = (tryRead(() => lstatSync(journal.recording)) ?? lstatSync(journal.folder)).mtimeMs;
    return { journal, outcome: 'unreadable', activeAt, patches };
  }
}

function describeKeptRef(ref: string): string {
  return `Kept ${ref}: it holds files as you had them, uncommitted (${ASK}).`;
}
