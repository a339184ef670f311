import { prefixOf, type TaskIds } from './TaskIds';
import { toPlain } from './wording';

/** One id as written, or a range of them. */
export interface Reference {
  first: string;
  last?: string;
}

/** A list of references, such as "T001, T003–T005", and the plain text between it and the list before. */
export interface Mention {
  gap: string;
  references: Reference[];
}

// Not a part of a path, a file name or a longer word.
const WORD =
  /(?<![\p{sc=Latin}\d_§$@]|[a-z]{2}\/|\w\.)(?:[a-z]{1,12}(?:-[a-z]{1,12}){0,2}[-_.]?)?\d{1,9}[a-z]{0,3}\d{0,3}(?:\.(?:\d{1,9}[a-z]?|[a-z](?![a-z]))){0,9}(?![a-z\d%]|_[a-z\d]|\.[a-z]{2})/giu;
const RANGE = /^(?: ?(?:\.{2,3}|[…–~〜]) ?|[-—]| - | (?:through|thru|to) )(?:task )?$/;
const SEPARATOR = /^ ?(?:[,/+&、∥] ?(?:and |or )?|\|\| ?|and |or )(?:tasks? )?#?$/;
const LABEL = /\b(?:sub-?)?tasks? #?$/;
/** What shows that an id begins a new statement, as the third does in "T2 needs T1, T4 needs T3". */
export const PREDICATE =
  /^ ?(?:all |both )?(?:depends?|requires?|needs?|blocks?|precedes?|follows?|can|may|must|should|before|after|waits?|(?:is|are) (?:blocked|independent|parallel))\b/;

/** A number is an id only among words like these, so that "version 2.1" and "2.5 seconds" are not. */
const BEFORE_NUMBER =
  /(?:^|[:;,(|→>←[{]|\. |\b(?:on|upon|by|after|before|requires?|needs?|blocks?|until|once|then|precedes?|follows?|for|and) ) ?#?$/;
const AFTER_NUMBER =
  /^(?: ?(?:$|[,;:()[\]{}|/&→←⟶⇒─–—…]|\.(?!\w)|[-=]+>)|-\d| [+-] | (?:and|or|through|thru|to|is|are|has|have|being|complete[sd]?|done|lands?|first|then|but|all|both|depends?|requires?|needs?|blocks?|before|after|can|must|should|precedes?|follows?)\b)/;
/** A whole number needs more: "retry after 3" is no dependency. */
const BEFORE_INTEGER =
  /(?:\b(?:depends? on|blocked by):?|\b(?:dependenc(?:y|ies)|deps|depends|prerequisites?|blocks):) ?#?$/;

const OTHER_NUMBERS = /\b(?:phases?|requirements?|versions?|steps?|sections?):? [\d., ]{0,60}(?:and )?$/;
const VERB = /\b(?:on|by|after|before|requires?|needs?|blocks?|with):? $/;
const MARKUP = /[*`]|\[P\]|\b_{1,2}|_{1,2}\b|(?<=\])\([^\s()]{0,300}\)/gi;
/** How far back the words that bear on an id can stand. */
const REACH = 80;

/** The lists of task ids in a text, and the text after the last. `isOrder` is set where the text is all about order. */
export function findMentions(
  markdown: string,
  ids: TaskIds,
  isOrder: boolean,
): { mentions: Mention[]; rest: string } {
  const text = markdown.replace(MARKUP, '');
  const mentions: Mention[] = [];
  let end = 0;
  // What stands before each reference of the last list.
  let separators: string[] = [];

  const closeList = (next: string): void => {
    const list = mentions.at(-1);
    const at = separators.lastIndexOf(separators.includes(',') ? ',' : 'and');
    if (list && at > 0 && mentions.length > 1 && VERB.test(list.gap) && PREDICATE.test(next)) {
      mentions.push({ gap: '; ', references: list.references.splice(at) });
    }
    separators = [''];
  };

  for (const { 0: word, index } of text.matchAll(WORD)) {
    if (!isNumber(word) && !ids.resembles(word)) continue;
    const before = toPlain(text.slice(Math.max(end, index - REACH), index));
    const previous = index - end <= REACH ? mentions.at(-1)?.references.at(-1) : undefined;
    const joint = previous ? dropAsides(before) : '';

    if (previous && endsRange(previous, joint, word)) {
      previous.last = isNumber(word) ? completeEnd(previous.first, word) : word;
    } else {
      const continues = previous && SEPARATOR.test(joint);
      if (isNumber(word) && !LABEL.test(before)) {
        const after = text.slice(index + word.length, index + word.length + REACH).toLowerCase();
        const opener = word.includes('.') || isOrder ? BEFORE_NUMBER : BEFORE_INTEGER;
        const isId = continues
          ? isNumber(previous.first)
          : ids.resembles(word) && opener.test(before) && !OTHER_NUMBERS.test(before);
        if (!isId || !AFTER_NUMBER.test(after)) continue;
      }
      if (continues) {
        mentions.at(-1)!.references.push({ first: word });
        separators.push(joint.includes(',') ? ',' : joint.trim());
      } else {
        const gap = dropAsides(index - end <= REACH ? before : toPlain(text.slice(end, index)));
        closeList(gap);
        mentions.push({ gap: gap.replace(LABEL, ''), references: [{ first: word }] });
      }
    }
    end = index + word.length;
  }
  const rest = mentions.length > 0 ? dropAsides(toPlain(text.slice(end))) : '';
  closeList(rest);
  return { mentions, rest };
}

function isNumber(word: string): boolean {
  return /^\d/.test(word);
}

/** "T018-22" is a range, but "T018 - 22 files" is not. */
function endsRange({ first, last }: Reference, joint: string, word: string): boolean {
  if (last || !RANGE.test(joint)) return false;
  return prefixOf(word) === prefixOf(first) || (isNumber(word) && !joint.includes(' '));
}

/** Without remarks in brackets, as in "T001 (models), T002". */
function dropAsides(gap: string): string {
  return gap.replace(/ ?(?:\([^()]*\)|\[[^[\]]*\])/g, '').replace(/[[\]{}]/g, '');
}

/** The end of a range that is written short: T022 for "T018–22", and 2.4 for "2.1–4". */
function completeEnd(first: string, end: string): string {
  const [, stem = '', digits = ''] = /^(.*?)(\d+)[a-z]*$/i.exec(first) ?? [];
  return end.includes('.')
    ? first.slice(0, first.search(/\d/)) + end
    : stem + end.padStart(stem.endsWith('.') ? 0 : digits.length, '0');
}
