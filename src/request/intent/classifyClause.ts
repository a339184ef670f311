import type { Clause } from './splitClauses';
import * as words from './vocabulary';

/** A clause from its main verb on, and the kinds of opening that came before that. */
export interface Core {
  text: string;
  requested: boolean;
  /** The speaker names an aim of their own. */
  own: boolean;
  proposed: boolean;
  social: boolean;
}

const OPENINGS = [
  [words.REQUESTS, { requested: true }],
  [words.AIMS, { requested: true, own: true }],
  [words.PROPOSALS, { proposed: true }],
  [words.PLEASANTRIES, { social: true }],
  [words.FILLERS, {}],
] as const;

/** More openings than anyone types; the limit bounds the work. */
const MAX_OPENINGS = 12;

export function stripOpenings(text: string): Core {
  let core: Core = { text, requested: false, own: false, proposed: false, social: false };
  for (let count = 0; count < MAX_OPENINGS; count++) {
    const opening = OPENINGS.find(([pattern]) => pattern.test(core.text));
    if (!opening) break;
    core = { ...core, ...opening[1], text: core.text.replace(opening[0], '') };
  }
  return core.requested || core.proposed ? { ...core, text: withPlainVerb(core.text) } : core;
}

/** "updating the docs" and "updated the docs" become "update the docs". */
function withPlainVerb(text: string): string {
  const [, stem, rest = ''] = /^(\w+)(?:ing|ed)( .*)?$/.exec(text) ?? [];
  if (!stem) return text;
  const forms = [stem, `${stem}e`, stem.slice(0, -1)].map((verb) => verb + rest);
  return forms.find((form) => words.VERBS.some((verb) => verb.test(form))) ?? text;
}

/** The speech act of a clause: what the speaker does by saying it. */
export type Act =
  | 'order' // "remove the flag"
  | 'hint' // "delete cascade": an order, or perhaps a name
  | 'aim' // "I want to add a page": an order, unless it leads up to a question
  | 'proposal' // "how about we split it"
  | 'consent' // "go ahead"
  | 'question' // "where is it", "list the routes"
  | 'doubt' // "would that work": a question that puts an earlier order in doubt
  | 'open question' // "any ideas"
  | 'look' // "review it"
  | 'study' // "explain it"
  | 'prohibition' // "change nothing"
  | 'retraction' // "never mind"
  | 'skip' // "skip the workflow"
  | 'pleasantry' // "thanks"
  | 'remark' // "it is slow"
  | 'nothing'; // "okay"

export const CHANGE_ACTS: readonly Act[] = ['order', 'hint', 'aim'];
export const QUESTION_ACTS: readonly Act[] = ['question', 'doubt'];

/** Whether the first word is the subject of a later verb: "delete button does nothing". */
function isSubject(text: string): boolean {
  if (words.COMPOUND_NOUNS.test(text)) return true;
  const rest = text.split(' ').slice(1);
  if (words.NOT_AN_OBJECT.test(rest.join(' '))) return true;
  const verbAt = rest.slice(0, 5).findIndex((_, at) => words.AFTER_A_NOUN.test(rest.slice(at).join(' ')));
  if (verbAt < 0) return false;
  const between = rest.slice(0, verbAt).join(' ');
  return !words.SUBORDINATORS.test(between) && !(verbAt > 0 && words.TAKES_A_CLAUSE.test(text));
}

/** Whether it opens like an order or a statement, and turns out to ask: "update hook fires twice why". */
function endsAsQuestion(text: string): boolean {
  if (words.ALTERNATIVES.test(text)) return true;
  if (!words.TRAILING_QUESTIONS.test(text) && !words.OR_NOT.test(text)) return false;
  const [, object = '', ...rest] = text.split(' ');
  // After a clear object, the question is part of what is ordered: "add a toggle to cache or not".
  if (words.CLEAR_OBJECTS.test(object)) return rest.length <= 2;
  return !words.SUBORDINATORS.test(rest.slice(0, -2).join(' '));
}

function classifyChange({ text, requested, own }: Core): Act | undefined {
  const plain = words.CHANGE_VERBS.exec(text);
  const verb = plain ?? words.CHANGE_VERBS_OR_NOUNS.exec(text);
  if (!verb) return undefined;
  const object = text.slice(verb[0].length);
  if (!requested && words.NAMED.test(text)) return undefined;
  if (requested) return own ? 'aim' : 'order';
  if (words.CLEAR_OBJECTS.test(object)) return plain ? 'order' : 'hint';
  if (object.startsWith('of ')) return undefined;
  if (!object) return words.REPAIRS.test(text) ? 'hint' : undefined;
  if (isSubject(text)) return undefined;
  return plain || words.COMPLEMENTS.test(object) ? 'hint' : undefined;
}

/** Judges one clause by its mood and its main verb. */
export function classifyClause(clause: Clause, core: Core): Act {
  const { text, requested, proposed } = core;
  const matches = (pattern: RegExp): boolean => pattern.test(clause.words) || pattern.test(text);
  const commands = (verbs: RegExp): boolean => {
    const verb = verbs.exec(text)?.[0].trim();
    return verb !== undefined && (requested || verb.includes(' ') || !isSubject(text));
  };

  if (matches(words.SKIPS)) return 'skip';
  if (matches(words.PROHIBITIONS)) return 'prohibition';
  if (matches(words.RETRACTIONS)) return 'retraction';
  if (matches(words.CONSENT)) return 'consent';
  if (clause.asked && words.TAGS.test(clause.words)) return 'question';
  if (clause.endsSentence && clause.joint === 'comma' && clause.words === 'right') return 'doubt';
  if (matches(words.FEASIBILITY)) return 'question';
  if (!text) return core.social ? 'pleasantry' : 'nothing';
  if (words.OPEN_QUESTIONS.test(text)) return 'open question';
  if (words.DOUBTS.test(text)) return 'doubt';
  if (commands(words.ANSWER_VERBS)) {
    return words.CHANGE_VERBS.test(text) && words.INTO_A_FILE.test(text) ? 'hint' : 'question';
  }
  if (words.STUDY_VERBS.test(text)) return 'study';
  if (commands(words.LOOK_VERBS)) return 'look';
  if (proposed && !words.QUESTIONS.test(text)) return 'proposal';

  if (!requested && !proposed && endsAsQuestion(text)) return 'question';

  const change = classifyChange(core);
  if (change) {
    const tentative = clause.asked && !requested && clause.joint !== 'and' && !words.REPAIRS_IT.test(text);
    return tentative || words.POSTPONEMENTS.test(text) ? 'proposal' : change;
  }
  if (words.QUESTIONS.test(text) && (!requested || words.EMBEDDED_QUESTIONS.test(text))) {
    return clause.asked || !words.SUBORDINATE_CLAUSES.test(text) ? 'question' : 'remark';
  }
  if (clause.asked)
    return !requested && clause.endsSentence && words.QUESTION_MARKERS.test(text) ? 'question' : 'remark';
  if (words.RUN_ON_QUESTIONS.test(text)) return 'question';
  return words.DEMANDS.test(clause.words) ? 'hint' : 'remark';
}
