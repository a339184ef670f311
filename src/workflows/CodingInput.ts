import type { CodingAgent } from '../agents/CodingAgent';
import type { ReviewAgent } from '../agents/ReviewAgent';
import type { Context } from '../harness/Context';
import { NON_NEGATIVE } from '../options/rules';
import { refuseUnknown, type Rule, rule, validate } from '../options/validate';
import type { Selection } from './TaskTree';

/** How the tasks of a task file are done. */
export interface CodingSettings extends Selection {
  /** How often a task that is not accepted goes back to the Coder. Default 2. */
  retries?: number;
  /** `false` skips the Reviewer. */
  review?: boolean;
  /** Shell commands that must pass after the Coder, before the Reviewer is asked. */
  checks?: readonly string[];
  /** Goes on after a task has failed. The run still fails in the end. */
  keepGoing?: boolean;
  /** Makes one commit for each task that passes. */
  commit?: boolean;
  /** Above 1, this many neighbouring `[P]` tasks run at once, each in a worktree. */
  parallel?: number;
  /** A shell command that prepares each worktree. */
  setup?: string;
  /** For each check, and for `setup`. Default 30 minutes; 0 is no limit. */
  timeoutMs?: number;
}

export interface CodingInput extends CodingSettings {
  /** Relative to the run's directory. */
  tasksPath: string;
  /** Given to the Coder and the Reviewer with every task. */
  background?: string;
}

/** The ids of the tasks that a run took on, by how they ended. */
export interface TasksDone {
  passed: string[];
  /** Those that a `cancel` command left open. Absent if there are none. */
  skipped?: string[];
}

export type CodingContext = Pick<
  Context<{ coder: typeof CodingAgent; reviewer: typeof ReviewAgent }>,
  'agents' | 'emit' | 'task'
>;

const isText = (value: unknown): boolean => typeof value === 'string' && value.trim() !== '';
const isTextArray = (value: unknown): boolean => Array.isArray(value) && value.every(isText);
const atLeast = (least: number): Rule =>
  rule(`a whole number, ${least} or more`, (value) => Number.isInteger(value) && Number(value) >= least);
const FLAG = rule('true or false', (value) => typeof value === 'boolean');

const SETTINGS: Record<keyof CodingSettings, Rule> = {
  only: rule('an array of task ids', isTextArray),
  limit: atLeast(0),
  retries: atLeast(0),
  review: FLAG,
  checks: rule("an array of lines of shell, such as ['npm test']", isTextArray),
  keepGoing: FLAG,
  commit: FLAG,
  parallel: rule('a number, 1 or more', (value) => typeof value === 'number' && value >= 1),
  setup: rule("a line of shell, such as 'npm ci'", isText),
  timeoutMs: NON_NEGATIVE,
};

/** Refuses input that would be misread, such as an empty check. `extraRules` cover a workflow's other keys. */
export function validateInput(input: CodingSettings, extraRules: Record<string, Rule>): void {
  const rules: Record<string, Rule> = { ...SETTINGS, ...extraRules };
  refuseUnknown(Object.keys(input), rules);
  validate(input, rules);
}
