import { findSections, type Layout } from './markdown/findLayout';
import type { ParsedTask } from './ParsedTask';
import { anyOf, dropOpening, toPlain } from './wording';

const { raw } = String;

/** Every form has one of these words. Most tasks have none, which keeps a long list quick. */
const HINT = /manual|human|by hand|\bask|user|owner|operator|approval|sign-? ?off|visually/i;

const PERSON = '(?:user|human|owner|operator|maintainer|stakeholder|product owner|team)s?';
const CHECK = raw`(?:(?:re)?test(?:s|ing)?|verifications?|verify|validations?|qa|checks?|checklist|review|smoke|acceptance|walk-?through|inspection|sign-?off|confirmation|e2e|uat|steps?|tasks?|actions?)`;
const VERB = '(?:(?:re-?|smoke[- ])?test|verify|validate|check|confirm|review|inspect|exercise|walk|try|qa)';
const BY_PERSON = raw`(?:manual|human)(?:[ /](?!and |or |for |to |of )[\w/-]{1,15}){0,2}?[ -]${CHECK}\b`;
const ONLY = raw`(?:(?:humans?|manual)[ -]only|(?:human|manual|user|operator|owner) (?:action|step|intervention) (?:required|needed)|(?:requires|needs) (?:an? )?human(?: \w{1,15})?|human required)`;
const END = raw` ?(?:$|[:.,;!()[\]–—]|- |[^\0-\x7F])`;
/** As in "Add a gearbox type (manual) to the model". */
const VALUE = raw`(?<=\b(?:type|mode|enum|kind|option|variant)s? )\(\w+\) (?:to|in|for)\b`;
/** Further on, the text shows that it is the product that asks. */
const IN_PRODUCT = raw`.{0,120}\b(?:dialog|modal|pop-?up|wizard|prompt|state machine|before \w+ing an?|(?:on|at) (?:first|each|every|start-?up|launch|login)|whenever|each time|in (?:src|lib|app)/\w+)\b`;

/** A mark anywhere in the text: "[MANUAL]", "(manual testing required)", "HUMAN ONLY". */
const MARK = anyOf(
  raw`(?!${VALUE})[[(](?:manual(?:ly)?|human|by hand|(?:user|owner|operator) action|(?:requires |needs )?(?:manual|human)[ -]${CHECK}(?: required| needed| only)?)(?:\](?!\()|\)|[:;,] (?!(?:auto\w*|ai|bot|computer|scheduled)\b)| [–—-] )`,
  raw`(?:^|[[(:.,;–—-] ?)${ONLY}\b${END}`,
  raw`\bhuman only\b${END}`,
  raw`[–—-] (?:manual|requires manual ${CHECK})\.?$`,
);

/** How a person's task begins. */
const START = anyOf(
  raw`^(?:manual|human|(?:user|owner|operator) action)(?: ?[:–—]| - )|^human only\b|^${ONLY}${END}`,
  raw`^(?:(?:run|perform|do|execute|conduct|complete) (?:(?!and |the user)[\w.-]{1,20} ){0,2}|final |quick |full )?(?:user )?${BY_PERSON}(?![/_-]| (?:scripts?|docs?|documentation|guide|buttons?|queue|endpoint|mode|page|screen|component|api|form|flag|field|creation|editor)\b)`,
  raw`^(?:\w{1,20} [–—-] )?user manual ${CHECK}\b`,
  raw`^(?:manually|visually)(?: and \w{1,15})? ${VERB}\b`,
  raw`^manually (?:run|open|trigger|click|deploy|publish|approve|upload|install|configure|set up)\b`,
  // Not "Verify that a user can refresh manually", where it is the product's user who acts.
  raw`^(?:${VERB}|run)\b(?:(?!\b(?:can|that|when|able|users?|to be|is|are|or|not)\b)[^.;]){0,120}? (?:manually|by hand)(?:${END}| (?:in|on|with|using|via|against|per|and|that|by|to)\b)`,
  raw`^${VERB} manually\b`,
  raw`^(?:(?:stop|pause),? and )?(?:ask|confirm with|check with) (?:the |an? )?${PERSON}\b(?! if (?:any )?(?:questions|needed|unclear|unsure))(?!${IN_PRODUCT})`,
  raw`^(?:get|obtain|await|wait for|request) (?:the |final |explicit )?(?:${PERSON}(?:'s)? (?:approval|sign-? ?off)|sign-? ?off|approval from)\b(?!${IN_PRODUCT})`,
);

/** A heading must say no more than that, since "Manual review queue" names a feature. */
const HEADING = anyOf(
  raw`^(?:final |user )?${BY_PERSON}(?:(?: and | & | ?/ ?| )${CHECK}){0,2}(?: required| scenarios)?(?:${END}| (?:for|of|on|in|after|before)\b)`,
  raw`^(?:manual|human)(?:$|:$| \()|^${ONLY}${END}`,
);

/** Under "Manual", such a task is about a book. */
const WRITES_MANUAL =
  /^(?:write|draft|update|translate|add|document)\b.{0,120}\b(?:the|user) manual(?:$|[.,:;]| (?:in|for|with|to)\b)/i;

/** A line of the details that is about the whole task. A step such as "Manual test: …" is not. */
const FIELD = new RegExp(
  raw`^[ >+-]{0,20}(?:(?:type|mode|owner|assignee|executor): ?(?:manual|human)\.?$|manual: ?(?:yes|true)\b|\[(?:manual|human)\]$|[^\w\n]{0,6}human[ -]only${END})`,
  'm',
);

/** Sets `manual` on the tasks that their words, their headings, their parents or `isStated` give to a person. */
export function markManual(tasks: ParsedTask[], layout: Layout, isStated?: (index: number) => boolean): void {
  const sections = findSections(layout, ({ title }) => says(title, HEADING));
  let isIntroduced = false;
  tasks.forEach((task, at) => {
    const leadIn = layout.leadIns[at];
    if (leadIn !== layout.leadIns[at - 1]) {
      isIntroduced =
        leadIn?.kind === 'text' &&
        /^[^:.]{1,60}(?::[*_]*|\*\*)$/.test(leadIn.text) &&
        says(leadIn.text, HEADING);
    }
    task.manual =
      isStated?.(at) ||
      isIntroduced ||
      (sections.has(layout.sectionOf[at]!) && !WRITES_MANUAL.test(task.description)) ||
      (task.parent !== undefined && tasks[task.parent]!.manual) ||
      says(task.description, START) ||
      (HINT.test(task.details) && FIELD.test(toPlain(task.details)));
  });
}

function says(text: string, start: RegExp): boolean {
  if (!HINT.test(text)) return false;
  // Code and quotations mention a mark without making it, unless they open the text.
  const plain = toPlain(text.replace(/`[^`]*`|"[^"]*"/g, (quote, at) => (at === 0 ? quote : 'code')));
  return MARK.test(plain) || start.test(dropOpening(plain));
}
