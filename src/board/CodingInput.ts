import { BOOLEAN, NON_NEGATIVE, TEXT } from '../options/rules';
import { refuse, refuseUnknown, type Rule, rule, validate } from '../options/validate';
import { COMMIT_TEMPLATE } from './commitMessage';

export interface Selection {
  /** Only these tasks and those under them. Nothing else hands an optional, skipped or person's task to an agent. */
  only?: readonly string[];
  /** Not these tasks, nor those under them. */
  skip?: readonly string[];
  /** At most this many. */
  limit?: number;
}

/** How the tasks of a task file are done. */
export interface CodingSettings extends Selection {
  /** Does the tasks under one parent, or one heading, with one call, review and commit. */
  group?: 'parent' | 'heading';
  /** How often a task that is not accepted goes back to the Coder. Default 2. */
  retries?: number;
  /** The Coder's model for its last attempt at a task. With no retries, that is the only one. */
  escalateModel?: string;
  /** `false` skips the Reviewer. */
  review?: boolean;
  /** The Reviewer's model. Default: the run's, or with a runner of its own, that runner's default. */
  reviewModel?: string;
  /** Shell commands that must pass after the Coder, before the Reviewer is asked. */
  checks?: readonly string[];
  /** Files that the Coder and the Reviewer are told to read, beside the documents next to the list. */
  context?: readonly string[];
  /** Sets a failed task's changes aside, and goes on. The run still fails in the end. */
  keepGoing?: boolean;
  /** Keeps going, but starts no task once this many have failed. */
  maxFailures?: number;
  /** Makes one commit for each task that passes. */
  commit?: boolean;
  /** A template with `{id}`, `{title}` and `{phase}`. Default `'{id} {title}'`. */
  commitMessage?: string;
  /** Above 1, this many neighbouring `[P]` tasks run at once, each in a worktree. */
  parallel?: number;
  /** A shell command that prepares each worktree. */
  setup?: string;
  /** Ignored files or folders, such as `.env`, to copy into each worktree. */
  copy?: readonly string[];
  /** For each check, and for `setup`. Default 30 minutes; 0 is no limit. */
  timeoutMs?: number;
}

export interface CodingInput extends CodingSettings {
  /** A task file, or a folder that holds one list. Relative to the run's directory. */
  tasksPath: string;
  /** Given to the Coder and the Reviewer with every task. */
  background?: string;
}

/** The ids of the tasks that a run took on, by how they ended. */
export interface TasksDone {
  passed: string[];
  /** Those that a `cancel` command left open. Absent if there are none. */
  skipped?: string[];
  /** The tasks for a person, and those that depend on one. Absent if there are none. */
  waiting?: string[];
  /** Those that had left the list when they were to start. Absent if there are none. */
  deleted?: string[];
}

const isText = (value: unknown): boolean => typeof value === 'string' && value.trim() !== '';
const isTextArray = (value: unknown): boolean => Array.isArray(value) && value.every(isText);
const atLeast = (least: number): Rule =>
  rule(`a whole number, ${least} or more`, (value) => Number.isInteger(value) && Number(value) >= least);

const MODEL_NAME = rule("a model's name, or leave it out", isText);

const SETTINGS: Record<keyof CodingSettings, Rule> = {
  only: rule('an array of task ids', isTextArray),
  skip: rule('an array of task ids', isTextArray),
  limit: atLeast(0),
  group: rule("'parent' or 'heading'", (value) => value === 'parent' || value === 'heading'),
  retries: atLeast(0),
  escalateModel: MODEL_NAME,
  review: BOOLEAN,
  reviewModel: MODEL_NAME,
  checks: rule("an array of lines of shell, such as ['npm test']", isTextArray),
  context: rule('an array of paths', isTextArray),
  keepGoing: BOOLEAN,
  maxFailures: atLeast(1),
  commit: BOOLEAN,
  commitMessage: COMMIT_TEMPLATE,
  parallel: rule('a number, 1 or more', (value) => typeof value === 'number' && value >= 1),
  setup: rule("a line of shell, such as 'npm ci'", isText),
  copy: rule("an array of paths, such as ['.env']", isTextArray),
  timeoutMs: NON_NEGATIVE,
};

/** Refuses input that would be misread, such as an empty check or an unknown key. */
export function validateCodingInput(input: CodingInput): void {
  if (!input?.tasksPath)
    refuse('tasksPath', input?.tasksPath, "a path, as in create({ tasksPath: 'tasks.md' })");
  validateSettings(input, { tasksPath: TEXT, background: TEXT });
}

/** `extraRules` cover a workflow's other keys. */
export function validateSettings(input: CodingSettings, extraRules: Record<string, Rule>): void {
  const rules: Record<string, Rule> = { ...SETTINGS, ...extraRules };
  refuseUnknown(Object.keys(input), rules);
  validate(input, rules);
}
