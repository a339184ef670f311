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
  /** Its commit is still to be made. */
  isCommitDue: boolean;
  commit?: string;
  /** The branch that it was made on. */
  branch?: string;
}

/** Changes that have gone from the files, and what the user is told of them. */
export interface Loss {
  /** Of the ref that restores them. */
  name: string;
  message: string;
  changes: FileChange[];
}

/** What one memo adds to the history. Paths are in latin1. */
interface Addition {
  state?: State;
  /** The run ended in order here, so what changed afterwards was no agent's doing. */
  isFinal?: boolean;
  /** The first change that tasks made to each of these files. */
  touched?: FileChange[];
  /** Files that were committed, or that changed while no task was at work. */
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
  /** The last thing that happened was a stop for lost work. */
  isStopped = false;
  readonly tasks = new Map<number, FinishedTask>();
  readonly losses: Loss[] = [];
  /** The files that the user has been told how to restore. */
  readonly offered = new Set<string>();
  /** The files that tasks have changed since they were committed. `before` is the user's own version. */
  readonly touched = new Map<string, FileChange>();
  /** How many additions it has. */
  length = 0;
  private readonly scope = requireScope();
  private readonly step = memo<Addition>('guard history');

  constructor() {
    while (this.step.earlier) this.add(this.step.earlier);
  }

  add(addition: Addition): void {
    const { state, isFinal = false, touched = [], released = [], task, loss, stoppedFor } = addition;
    this.scope.enter(() => this.step.runSync(() => addition));
    this.length++;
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
