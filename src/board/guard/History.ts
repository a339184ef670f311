import type { FileChange } from '../../git/trees';
import { requireScope } from '../../scope/findScope';
import { memo } from '../../steps/Memo';

/** The user's folder at one moment: a snapshot, and the commit at HEAD. */
export interface State {
  tree: string;
  head: string;
}

/** A task that passed, and what it changed apart from its tick. */
export interface FinishedTask {
  index: number;
  changes: FileChange[];
  /** HEAD as the task began. */
  head: string;
  isCommitDue: boolean;
  commit?: string;
  branch?: string;
}

/** Changes that have gone from the files, and the message that reports them. */
export interface Loss {
  /** The name of the ref that restores them. */
  name: string;
  message: string;
  changes: FileChange[];
}

/** The value of one 'guard history' memo, and so stored format. Paths are in latin1. */
interface HistoryEntry {
  state?: State;
  /** The run ended normally here, so no agent made the changes that follow. */
  isFinal?: boolean;
  /** The first change that tasks made to each of these files. */
  touched?: FileChange[];
  /** Files that leave `touched`: they were committed, or changed while no task was running. */
  released?: string[];
  task?: FinishedTask;
  loss?: Loss;
  /** The run stopped for lost work, and offered to restore these files. */
  stoppedFor?: string[];
}

/** What the guard has seen, in this run and in those that it resumes. */
export class History {
  first?: State;
  last?: State;
  isFinal = false;
  /** The run has stopped for lost work, and recorded no state since. */
  isStopped = false;
  readonly tasks = new Map<number, FinishedTask>();
  readonly losses: Loss[] = [];
  /** The files that the user has been told how to restore. */
  readonly offered = new Set<string>();
  /** The files that tasks have changed since they were committed. `before` is the user's own version. */
  readonly touched = new Map<string, FileChange>();
  entryCount = 0;
  private readonly scope = requireScope();
  private readonly step = memo<HistoryEntry>('guard history');

  constructor() {
    while (this.step.recorded) this.add(this.step.recorded);
  }

  add(entry: HistoryEntry): void {
    const { state, isFinal = false, touched = [], released = [], task, loss, stoppedFor } = entry;
    this.scope.enter(() => this.step.runSync(() => entry));
    this.entryCount++;
    if (state) [this.last, this.isFinal, this.isStopped] = [state, isFinal, false];
    this.first ??= state;
    if (stoppedFor) this.isStopped = true;
    for (const path of released) this.touched.delete(path);
    for (const change of touched) this.touched.set(change.path, change);
    if (task) this.tasks.set(task.index, task);
    if (loss) this.losses.push(loss);
    for (const path of stoppedFor ?? loss?.changes.map((change) => change.path) ?? []) this.offered.add(path);
  }
}
