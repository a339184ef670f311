import { findSections, type Layout } from './markdown/findLayout';
import type { ParsedTask } from './ParsedTask';
import { SKIPPED_WORD } from './statusWords';

const { raw } = String;

/** Every form has one of these. Most tasks have none, which keeps a long list quick. */
const HINT = new RegExp(`${SKIPPED_WORD}|skip|~~`, 'i');

/** With nothing more said, "(cancelled)" or "(dropped)" is as often about the product as about the task. */
const SURE_WORD = raw`(?:skipped|skip|deferred|postponed|descoped|won['’]?t ?(?:do|fix)|not needed|n/a)`;
const REASON = raw`(?: ?:| [–—-] | ?[–—]| (?:until|because|for now|per|in favou?r|as (?:not|per|it|the))\b|(?<=deferred|postponed) (?:to|for)\b|(?<=superseded) by\b|(?<=skipped|needed),)`;
/** The tags, emoji and label that may stand before a task's first word. */
const START = raw`^(?:\[[^\]]{1,30}\] ?|[^\p{L}\p{N}[(]|task: ){0,12}`;
const AFTER_BREAK = raw`(?:\. | [–—-] | ?[–—] ?|\p{Extended_Pictographic}\uFE0F? ?|\bstatus: )`;

const MARKER = new RegExp(
  [
    raw`\[(?:${SKIPPED_WORD}|skip)(?:\](?!\()|${REASON})`,
    raw`\(${SKIPPED_WORD}${REASON}`,
    raw`${START}\(${SURE_WORD}\)|(?<!(?:→|->) ?\S{1,40} )\(${SURE_WORD}\)(?:\P{L}{0,4}$| ?[(:–—-])`,
    raw`${START}${SKIPPED_WORD}(?:$|${REASON})`,
    raw`${AFTER_BREAK}(?:${SURE_WORD}(?:\.?$| \()|${SKIPPED_WORD}${REASON})`,
  ].join('|'),
  'iu',
);
/** A word in capitals needs less around it, unless it is a value, as in "Set the state to SKIPPED". */
const SHOUTED = '(?:SKIPPED|DEFERRED|POSTPONED|CANCELL?ED|DROPPED|DESCOPED|OBSOLETE|WONTFIX)';
const LOUD_MARKER = new RegExp(
  [
    raw`${START}${SHOUTED} \p{Lu}\p{Ll}|${AFTER_BREAK}${SHOUTED}(?:$|[.,]| \()`,
    raw`(?<!(?:\b(?:to|as|is|are|be|of|for|or|and|on|in|with|when|if|status|state|returns?|marks?|marked|handle|add|shows?)|[,:/|=>→]) )(?<= )(?:SKIPPED|DEFERRED)(?:\.?$| \(|${REASON}| (?:to|for) )`,
  ].join('|'),
  'u',
);
const STRUCK = /^(?:\[[^\]]{1,30}\] ?){0,4}~~[^~]+~~(?! ?\p{Ll})/u;
const FIELD = new RegExp(raw`^[ \t>+-]{0,20}status: ?\P{L}{0,4}${SKIPPED_WORD}\b(?! ?[|/,])`, 'imu');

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
        (HINT.test(task.details) && FIELD.test(task.details.replaceAll('*', ''))));
  });
  for (let at = tasks.length - 1; at >= 0; at--) {
    const task = tasks[at]!;
    if (task.status === 'pending' && subtasks.get(at)?.every(({ skipped }) => skipped)) task.skipped = true;
  }
}
