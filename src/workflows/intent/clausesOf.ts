import { wordsOf } from './wordsOf';

/** A stretch of words with at most one main verb, and how it hangs on the one before. */
export interface Clause {
  words: string;
  joint: 'line' | 'sentence' | 'colon' | 'comma' | 'and';
  /** Whether its sentence ends in a question mark. */
  asked: boolean;
  /** Whether it ends its sentence. */
  last: boolean;
}

const SENTENCE_END = /(?<=[.!?;])\s+/;
const JOINT = /(,? (?:and then|and|then|&) |:(?: |$)|,| [-–]+ |—|[()]| but | so (?!much|far))/i;
/** A request that follows other words with no punctuation: "its broken pls fix". */
const RUN_ON =
  /(?<!\b(?:you|u|we|i|to|and|then|not|dont|what|how|why|where|when|which|will|would|that|can|could|should)) (?=(?:please|pls|plz|(?:can|could) (?:you|u)) \w(?!.* mean\W*$)|(?:just )?fix (?:it|this)\W*$)/gi;

function jointOf(separator: string): Clause['joint'] {
  if (separator.startsWith(':')) return 'colon';
  return /and|then|&/i.test(separator) ? 'and' : 'comma';
}

function clausesOfSentence(sentence: string, opening: Clause['joint']): Clause[] {
  const asked = /\?[?!\s]*$/.test(sentence);
  const parts = sentence.replace(RUN_ON, ',').split(JOINT);
  return parts.flatMap((part, at) =>
    at % 2
      ? []
      : {
          words: wordsOf(part),
          joint: at ? jointOf(parts[at - 1] ?? '') : opening,
          asked,
          last: at === parts.length - 1,
        },
  );
}

/** Splits prose into clauses. */
export function clausesOf(prose: string): Clause[] {
  return prose
    .split('\n')
    .flatMap((line) =>
      line
        .split(SENTENCE_END)
        .flatMap((sentence, at) => clausesOfSentence(sentence, at ? 'sentence' : 'line')),
    )
    .filter(({ words }) => words);
}
