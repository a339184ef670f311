import { prefixOf, type TaskIds } from './TaskIds';
import { anyOf, toPlain } from './wording';

const { raw } = String;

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
const PREDICATE =
  /^ ?(?:all |both )?(?:depends?|requires?|needs?|blocks?|precedes?|follows?|can|may|must|should|before|after|waits?|(?:is|are) (?:blocked|independent|parallel))\b/;

/** A number is an id only among words like these, so that "version 2.1" and "2.5 seconds" are not. */
const BEFORE_NUMBER = anyOf(
  raw`(?:^|[:;,(|→>←[{]|\. |\b(?:on|upon|by|after|before|requires?|needs?|blocks?|until|once|then|precedes?|follows?|for|and) ) ?#?$`,
);
const AFTER_NUMBER =
  /^(?: ?(?:$|[,;:()[\]{}|/&→←⟶⇒─–—…]|\.(?!\w)|[-=]+>)|-\d| [+-] | (?:and|or|through|thru|to|is|are|has|have|being|complete[sd]?|done|lands?|first|then|but|all|both|depends?|requires?|needs?|blocks?|before|after|can|must|should|precedes?|follows?)\b)/;
/** A whole number needs more: "retry after 3" is no dependency. */
const BEFORE_INTEGER =
  /(?:\b(?:depends? on|blocked by):?|\b(?:dependenc(?:y|ies)|deps|depends|prerequisites?|blocks):) ?#?$/;

/** The lists of task ids in a text, and the text after the last. `isOrder` is set where the text is all about order. */
export function findMentions(
  markdown: string,
  ids: TaskIds,
  isOrder: boolean,
): { mentions: Mention[]; rest: string } {
  const text = markdown.replace(/[*`]|\[P\]|\b_{1,2}|_{1,2}\b|(?<=\])\([^\s()]{0,300}\)/gi, '');
  const mentions: Mention[] = [];
  let end = 0;
  let separators: string[] = [];

  const closeList = (next: string): void => {
    const list = mentions.at(-1);
    const at = Math.max(separators.lastIndexOf(','), 0) || separators.lastIndexOf('and');
    const isObject =
      list &&
      mentions.length > 1 &&
      /\b(?:on|by|after|before|requires?|needs?|blocks?|with):? $/.test(list.gap);
    if (isObject && at > 0 && PREDICATE.test(next))
      mentions.push({ gap: '; ', references: list.references.splice(at) });
    separators = [''];
  };

  for (const { 0: word, index } of text.matchAll(WORD)) {
    const near = toPlain(text.slice(Math.max(end, index - 80), index));
    const previous = mentions.at(-1)?.references.at(-1);
    const joint = previous && index - end <= 80 ? dropAsides(near) : undefined;
    const isNumber = prefixOf(word) === '';
    const endsRange =
      joint !== undefined &&
      !previous!.last &&
      RANGE.test(joint) &&
      (isNumber
        ? !joint.includes(' ') || prefixOf(previous!.first) === ''
        : prefixOf(word) === prefixOf(previous!.first));
    const continues = joint !== undefined && SEPARATOR.test(joint);

    if (isNumber && !endsRange && !LABEL.test(near)) {
      if (!AFTER_NUMBER.test(text.slice(index + word.length, index + word.length + 20).toLowerCase()))
        continue;
      const fits = continues
        ? prefixOf(previous!.first) === ''
        : ids.resembles(word) &&
          (word.includes('.') || isOrder ? BEFORE_NUMBER : BEFORE_INTEGER).test(near) &&
          !/\b(?:phases?|requirements?|versions?|steps?|sections?):? [\d., ]{0,60}(?:and )?$/.test(near);
      if (!fits) continue;
    } else if (!isNumber && !ids.resembles(word)) continue;

    if (endsRange) previous!.last = isNumber ? completeEnd(previous!.first, word) : word;
    else if (continues) {
      mentions.at(-1)!.references.push({ first: word });
      separators.push(joint.includes(',') ? ',' : joint.trim());
    } else {
      const gap = dropAsides(toPlain(text.slice(end, index)));
      closeList(gap);
      mentions.push({ gap: gap.replace(LABEL, ''), references: [{ first: word }] });
    }
    end = index + word.length;
  }
  const rest = mentions.length > 0 ? dropAsides(toPlain(text.slice(end))) : '';
  closeList(rest);
  return { mentions, rest };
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
