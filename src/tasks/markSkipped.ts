import { findSections, type Layout } from './markdown/findLayout';
import type { ParsedTask } from './ParsedTask';
import { SKIPPED_WORD } from './statusWords';

const { raw } = String;

/** Every form has one of these. Most tasks have none, which keeps a long list quick. */
const HINT = new RegExp(`${SKIPPED_WORD}|skip|~~`, 'i');

/** With nothing more said, "(cancelled)" or "(dropped)" is as often about the product as about the task. */
const SURE_WORD = raw`(?:skipped|skip|deferred|postponed|descoped|won['’]?t ?(?:do|fix)|not needed|out of scope|n/a)`;
const REASON = raw`(?: ?:| [–—-] | ?[–—]| (?:until|because|for now|per|in favou?r|as (?:not|per|it|the))\b|(?<=deferred|postponed) (?:to|for)\b|(?<=superseded) by\b|(?<=skipped) (?:due to|since|by (?:the )?user|for (?:the )?(?:mvp|v\d|this))|(?<=skipped|needed),)`;
/** The tags, emoji and label that may stand before a task's first word. */
const START = raw`^(?:\[[^\]]{1,30}\] ?|[^\p{L}\p{N}[(]|task: ){0,12}`;
const AFTER_BREAK = raw`(?:\. | [–—-] | ?[–—] ?|\p{Extended_Pictographic}\uFE0F? ?|\bstatus: )`;

const MARKER = new RegExp(
  [
    raw`\[(?:${SKIPPED_WORD}|skip)(?:\](?!\()|${REASON})`,
    raw`[(\[](?:${SURE_WORD}|superseded|obsolete|no longer needed|not applicable)${REASON}|\(${SKIPPED_WORD}(?::| because)`,
    raw`${START}\(${SURE_WORD}\)|(?<!(?:→|->) ?\S{1,40} )\(${SURE_WORD}\)(?:\P{L}{0,4}$| ?[(:–—-])`,
    raw`${START}(?:${SKIPPED_WORD}$|(?!skip\b)${SURE_WORD}${REASON})`,
    raw`${AFTER_BREAK}(?:${SURE_WORD}(?:\.?$| \()|(?!skip\b)${SURE_WORD}${REASON}|superseded by\b)`,
  ].join('|'),
  'iu',
);
/** A word in capitals needs less around it, unless it is a value, as in "Set the state to SKIPPED". */
const SHOUTED = '(?:SKIPPED|DEFERRED|POSTPONED|CANCELL?ED|DROPPED|DESCOPED|OBSOLETE|WONTFIX)';
const LOUD_MARKER = new RegExp(
  [
    raw`${START}${SHOUTED}(?: \p{Lu}\p{Ll}|${REASON})|${START}SKIP:|${AFTER_BREAK}${SHOUTED}(?:$|[.,]| \(|${REASON})|[(\[]${SHOUTED}(?:[)\]]\P{L}{0,4}$| (?!or |and |if |when ))`,
    raw`(?<!(?:\b(?:to|as|is|are|be|of|for|or|and|on|in|with|when|if|status|state|value|constant|enum|flag|label|option|mode|returns?|marks?|marked)|^(?:\S+)|[,:/|=>→]) )(?<= )(?:SKIPPED|DEFERRED)(?:\.?$| \(|${REASON}| to (?:an? |the )?(?:later|next|future|phase|v\d))`,
  ].join('|'),
  'u',
);
const STRUCK = /^(?:\[[^\]]{1,30}\] ?){0,4}~~(?:\S+~~|[^~]+~~(?! ?\p{L}\p{Ll}+ ))(?! ?\p{Ll})/u;
/** In bold, or as the first of the details. Otherwise "status: cancelled" is more likely about the product. */
const FIELD = new RegExp(
  raw`(?:^(?:- )?Status:|(?:^|\n)(?:- )?\*\*[Ss]tatus(?:\*\*:|:\*\*)) ?\P{L}{0,6}(?<word>[\w'’ /]{1,20})(?![\w ]*[|,])`,
  'u',
);
const SKIPPED_STATUS = new RegExp(raw`^${SKIPPED_WORD}\b(?! ?/)`, 'i');

/** Whether a task's own line, or a step's, says to leave it out. */
export function saysSkipped(text: string): boolean {
  if (!HINT.test(text)) return false;
  // Code and quotations mention a marker without making it.
  const plain = text.replace(/`[^`]*`|"[^"]*"/g, 'code').replace(/\*|\b_|_\b/g, '');
  return MARKER.test(plain) || LOUD_MARKER.test(plain) || STRUCK.test(plain);
}

/** Sets `skipped` on the open tasks that their words, their headings or their parents say to leave out. */
export function markSkipped(tasks: ParsedTask[], layout: Layout): void {
  const sections = findSections(layout, ({ title, level }) => level > 1 && saysSkipped(title));
  const subtasks = new Map<number | undefined, ParsedTask[]>();
  tasks.forEach((task, at) => {
    if (!task.optional && !subtasks.get(task.parent)?.push(task)) subtasks.set(task.parent, [task]);
    task.skipped =
      task.status === 'pending' &&
      (task.skipped ||
        sections.has(layout.sectionOf[at]!) ||
        tasks[task.parent ?? -1]?.skipped ||
        saysSkipped(task.description) ||
        (HINT.test(task.details) && SKIPPED_STATUS.test(FIELD.exec(task.details)?.groups!.word ?? '')));
  });
  for (let at = tasks.length - 1; at >= 0; at--) {
    const task = tasks[at]!;
    if (task.status === 'pending' && subtasks.get(at)?.every(({ skipped }) => skipped)) task.skipped = true;
  }
}
