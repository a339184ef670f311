// What the Coder and the Reviewer can be told beyond their task. Replay compares none of it.
import { BOOLEAN, TEXT } from '../options/rules';
import { type Rule, rule, validate } from '../options/validate';
import { escapeText, listWithin, shorten } from './promptText';

const MAX_BYTES = { context: 6000, notes: 12_000, documents: 4000 };

/** What both the Coder and the Reviewer can be told. The agent cuts what is too long. */
export interface Briefing {
  /** The list's preamble, and the prose under the task's heading. */
  notes?: string;
  /** The paths of files that are worth reading. */
  documents?: readonly string[];
  /** The task is to write tests that fail for now. */
  testFirst?: boolean;
}

export const PATHS = rule('an array of paths', (value) => Array.isArray(value) && value.every(TEXT.test));

const RULES: Record<keyof Briefing, Rule> = {
  notes: TEXT,
  documents: PATHS,
  testFirst: BOOLEAN,
};

/** The rule for an array of objects that have text under each of `keys`. */
export function arrayWith(...keys: string[]): Rule {
  const isItem = (item?: Record<string, unknown>): boolean => keys.every((key) => TEXT.test(item?.[key]));
  return rule(
    `an array of objects, each with text as its ${keys.join(' and ')}`,
    (value) => Array.isArray(value) && value.every(isItem),
  );
}

/** Validates a briefing, with `rules` for the options of one agent, and returns whether any of it is given. */
export function isBriefed(briefing: Briefing, rules: Record<string, Rule>): boolean {
  validate(briefing, { ...RULES, ...rules });
  return Object.values(briefing).some((value) => value !== undefined);
}

/** The values that both prompts have, escaped and bounded. The task is never cut. */
export function formatBriefing(
  task: string,
  context: string | undefined,
  { notes, documents, testFirst }: Briefing,
): Record<string, unknown> {
  return {
    task: escapeText(task),
    context: shorten(context, MAX_BYTES.context),
    notes: shorten(notes?.trim(), MAX_BYTES.notes),
    documents: listWithin(documents, MAX_BYTES.documents),
    testFirst,
  };
}

/** Adds whether the prompt must explain its escapes, lest a model take one for a fault in the files. */
export function withEscapeNote(values: Record<string, unknown>): Record<string, unknown> {
  return { ...values, hasEscapes: Object.values(values).some((value) => String(value).includes('<\\/')) };
}
