import type { CodingAgent } from '../agents/CodingAgent';
import type { ReviewAgent } from '../agents/ReviewAgent';
import type { Context } from '../harness/Context';
import { NON_NEGATIVE } from '../options/rules';
import { refuseUnknown, type Rule, rule, validate } from '../options/validate';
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

const isText = (value: unknown): boolean => typeof value === 'string' && value.trim() !== '';
const areTexts = (value: unknown): boolean => Array.isArray(value) && value.every(isText);
const atLeast = (least: number): Rule =>
  rule(`a whole number, ${least} or more`, (value) => Number.isInteger(value) && Number(value) >= least);
const FLAG = rule('true or false', (value) => typeof value === 'boolean');

const SETTINGS: Record<keyof CodingSettings, Rule> = {
  only: rule('an array of task ids', areTexts),
  limit: atLeast(0),
  retries: atLeast(0),
  review: FLAG,
  checks: rule("an array of lines of shell, such as ['npm test']", areTexts),
  keepGoing: FLAG,
  commit: FLAG,
  parallel: rule('a number, 1 or more', (value) => typeof value === 'number' && value >= 1),
  setup: rule("a line of shell, such as 'npm ci'", isText),
  timeoutMs: NON_NEGATIVE,
};

/** Refuses input that would be misread, such as a check that could only pass. `own` is for a workflow's other keys. */
export function validateInput(input: CodingSettings, own: Record<string, Rule>): void {
  const rules: Record<string, Rule> = { ...SETTINGS, ...own };
  refuseUnknown(Object.keys(input), rules);
  validate(input, rules);
}
