import { findMentions, PREDICATE, type Reference } from './findMentions';
import type { TaskIds } from './TaskIds';
import { anyOf } from './wording';

const { raw } = String;

/** Some tasks wait for others. `undefined` stands for the task whose text says so. */
export interface Statement {
  waiting: Reference[] | undefined;
  needed: Reference[] | undefined;
  /** Each of `waiting` waits for the one before it, as in "T001–T004 are sequential". */
  isChain?: true;
}

/** Whether a sentence's subject waits for its object, or its object for its subject. */
type Relation = 'needs' | 'blocks';

/** Any text that states a dependency has one of these. Most have none, which keeps a long list quick. */
export const HINT =
  /dep|after|before|block|requir|need|prereq|wait|until|once|prior|preced|follow|then|sequen|builds|[→←⟶⇒➜➔▶►]|[-=─]>|<-/i;

// Words that mean a dependency wherever they stand, so that other words may come before the id.
const NEEDS = raw`depend(?:s|ing|ent)? (?:\w+ly |only )?(?:on|upon)|depends-on|depends_on|depends|dependency on|blocked[ -]by|requires?|wait(?:s|ing)? (?:for|on|until)|blocked (?:on|until)|(?:dependenc(?:y|ies)|deps?|prereq(?:uisite)?s?|blockers?) ?:`;
const BLOCKS = '(?:prerequisite|dependency|blocker) (?:for|of|to)|(?:required|needed) (?:by|before)';
// In a task these count only right before an id: "Show a note after saving (T003)" states nothing.
const LOOSE_NEEDS = 'after|needs?|once|must follow|builds on|dep|prereq';
const LOOSE_BLOCKS = '(?:un)?blocks|before|prior to|precedes?';
const NOT_UNTIL = raw`(?:not|n't|cannot|never) (?:be )?(?:start|begin|run|do|merge|land|proceed)\w* (?:this )?(?:before|until)`;
const FILLER = raw`(?:[\w'./-]{1,40} ){0,6}?`;
const TIGHT = '(?:(?:both|only|all of|completing|finishing|starting|completion of) )?';

const toPattern = (needs: string, blocks: string, filler: string): RegExp =>
  new RegExp(
    raw`(?:(?<needs>${NOT_UNTIL}|\b(?:${needs}))|\b(?:${blocks}))(?![\w-]):? ?(?<filler>${filler})\(?#?$`,
  );
const IN_TASK = [
  toPattern(`${NEEDS}|${LOOSE_NEEDS}`, `${BLOCKS}|${LOOSE_BLOCKS}`, TIGHT),
  toPattern(NEEDS, BLOCKS, FILLER),
];
const IN_ORDER = [TIGHT, FILLER].map((filler) =>
  toPattern(
    `${NEEDS}|${LOOSE_NEEDS}|follows?`,
    `${BLOCKS}|${LOOSE_BLOCKS}|block|enables?|then|followed by`,
    filler,
  ),
);

const NEGATED = /(?:\b(?:no|not|never|without|nor|neither|cannot)|n't) (?:[\w-]{1,20} ){0,3}$|\bnon-$/;
const UNRELATED =
  /\b(?:no|not|none|nothing|n\/a|see|parallel|independent(?:ly)?|alongside|unlike|like|as|but|except)\b/;
const SENTENCE_END = /[;。；]|[.!?] /g;
const ARROW = anyOf(raw`(?<left>←|<-)[ -]{0,9}$`, raw`(?:[→⟶⇒➜➔▶►]|[-=─]>) ?(?:[\w-]{1,30} ){0,3}\(?$`);
/** Leads to one more object of the same verb, as in "depends on T1 models and T2 services". */
const GOES_ON = /^(?:'s)?(?: [\w./-]{1,30}){0,3}\)?(?:,|,? and| \+) (?:on )?(?:the )?(?:[\w-]{1,30} \()?$/;
const CHAINS = /^ (?:before|after) $|^,? (?:then|which \w+(?: on)?) $/;
const PREPOSITION = /\b(?:with|of|alongside|on|from|in|by|as) \(?$/;
const SEQUENTIAL =
  /^\)?:? ?(?:(?:are|is|must|should|be|run|done|all|strictly) ){0,4}\(?(?:sequential|in (?:order|sequence))/;

/** The dependencies that a text states. In a task, what has no other subject is about that task. */
export function readStatements(text: string, ids: TaskIds, isTask: boolean): Statement[] {
  const { mentions, rest } = findMentions(text, ids, !isTask);
  const statements: Statement[] = [];
  let subject: Reference[] | undefined;
  let relation: Relation | undefined;

  mentions.forEach(({ gap, references }, at) => {
    const sentences = gap.split(SENTENCE_END);
    // Only the last words bear on the ids, and a bound keeps the patterns linear.
    const words = sentences.at(-1)!.slice(-200);
    const previous = sentences.length === 1 ? mentions[at - 1]?.references : undefined;
    const next = mentions[at + 1]?.gap ?? rest;
    if (!previous) [subject, relation] = [undefined, undefined];
    const arrow = previous && (subject ?? !isTask) ? ARROW.exec(words) : null;

    if (arrow) {
      const [waiting, needed] = arrow.groups!.left ? [previous, references] : [references, previous];
      statements.push({ waiting, needed });
      [subject, relation] = [references, undefined];
      return;
    }
    // "T1 before T2 before T3" and "T1, then T2, then T3" move on to a new subject.
    if (subject && relation && CHAINS.test(words)) subject = previous;
    const goesOn = relation && GOES_ON.test(words) && !UNRELATED.test(words) && !PREDICATE.test(next);
    const opensAside = words.endsWith('(') && PREDICATE.test(next);
    relation = opensAside ? undefined : (findRelation(words, isTask) ?? (goesOn ? relation : undefined));

    if (relation && (subject ?? isTask)) {
      const [waiting, needed] = relation === 'needs' ? [subject, references] : [references, subject];
      statements.push({ waiting, needed });
      return;
    }
    // A task mentions others in passing, so there an id is a subject only if a statement plainly starts with it.
    const isSubject = isTask
      ? /(?:^|[(:]) ?$/.test(words) && (PREDICATE.test(next) || /^ ?(?:[→←]|-+>)/.test(next))
      : !(subject && PREPOSITION.test(words));
    if (!isSubject) return;
    [subject, relation] = [references, undefined];
    if (SEQUENTIAL.test(next)) statements.push({ waiting: references, needed: [], isChain: true });
  });
  return statements;
}

function findRelation(words: string, isTask: boolean): Relation | undefined {
  for (const pattern of isTask ? IN_TASK : IN_ORDER) {
    const match = pattern.exec(words);
    if (!match) continue;
    if (NEGATED.test(words.slice(0, match.index)) || UNRELATED.test(match.groups!.filler!)) return undefined;
    return match.groups!.needs ? 'needs' : 'blocks';
  }
  return undefined;
}
