import type { CodingAgent } from '../agents/CodingAgent';
import type { ReviewAgent } from '../agents/ReviewAgent';
import type { Context } from '../harness/Context';
import type { Selection } from './TaskTree';

/** How the tasks of a list are done. */
export interface CodingSettings extends Selection {
  /** How often a task that is not accepted goes back to the Coder. Default 2. */
  retries?: number;
  /** `false` takes the Coder's word. */
  review?: boolean;
  /** Lines of shell that must pass after the Coder, before the Reviewer is asked. */
  checks?: readonly string[];
  /** Goes on after a task has failed. The run still fails in the end. */
  keepGoing?: boolean;
  /** Makes one commit for each task that passes. */
  commit?: boolean;
  /** Above 1, this many neighbouring `[P]` tasks run at once, each in a worktree. */
  parallel?: number;
  /** A line of shell that prepares each worktree. */
  setup?: string;
  /** For each check, and for `setup`. Default 30 minutes; 0 is no limit. */
  timeoutMs?: number;
}

export interface CodingInput extends CodingSettings {
  /** Relative to the run's directory. */
  tasksPath: string;
  /** Told to the Coder and the Reviewer with every task. */
  background?: string;
}

export type CodingContext = Pick<
  Context<{ coder: typeof CodingAgent; reviewer: typeof ReviewAgent }>,
  'agents' | 'emit' | 'task'
>;
