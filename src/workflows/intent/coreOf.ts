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

/** Peels politeness and other openings off a clause. */
export function coreOf(text: string): Core {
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
  const verbs = [
    words.ANSWER_VERBS,
    words.STUDY_VERBS,
    words.LOOK_VERBS,
    words.CHANGE_VERBS,
    words.CHANGE_VERBS_OR_NOUNS,
  ];
  const forms = [stem, `${stem}e`, stem.slice(0, -1)].map((verb) => verb + rest);
  return forms.find((form) => verbs.some((verb) => verb.test(form))) ?? text;
}
