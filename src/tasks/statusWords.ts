const { raw } = String;

/** What a status says of a task. One that is `waiting` is in review, or blocked by something outside the list. */
export type State = 'done' | 'skipped' | 'waiting' | 'open';

export const TICK = raw`(?:[✅✔✓☑]\uFE0F?|:white_check_mark:)`;
export const DONE_WORD = raw`(?:already )?(?:done|completed?|finished|implemented|fixed|shipped|merged|resolved|closed|satisfied|pass(?:ed)?)`;
export const SKIPPED_WORD = raw`(?:skipped|deferred|cancell?ed|postponed|parked|dropped|descoped|obsolete|superseded|won['’]?t[ _-]?(?:do|fix)|not (?:needed|applicable)|no longer needed|out of scope|n/a)`;
export const WAITING_WORD = raw`(?:blocked|on[ _-]hold|(?:in[ _-]|ready for |needs )?review)`;
export const OPEN_WORD = raw`(?:pending|to[ _-]?do|open|not (?:yet )?(?:started|done|completed?|implemented)|incomplete|in[ _-]progress|planned|backlog|ready(?: to \w{1,12})?|needs \w{1,20}|partial(?:ly \w{1,12})?)`;

const STATES = Object.entries({ done: DONE_WORD, skipped: SKIPPED_WORD, waiting: WAITING_WORD }).map(
  ([state, word]) => [state as State, new RegExp(raw`^\P{L}{0,8}${word}\P{L}{0,8}$`, 'iu')] as const,
);

/** Reads a status that stands alone in a field. One that is not known is open. */
export function toState(status: string): State {
  return STATES.find(([, pattern]) => pattern.test(status))?.[0] ?? 'open';
}
