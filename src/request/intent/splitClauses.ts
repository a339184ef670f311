import { NOT_MISTYPED, OFTEN_MISTYPED, SHORTHAND } from './vocabulary';

/** People put their request before or after what they paste, so only this much of each end is read. */
const MAX_END_LENGTH = 4000;

const union = (flags: string, ...patterns: RegExp[]): RegExp =>
  new RegExp(patterns.map(({ source }) => source).join('|'), flags);

const PASTED_LINE = union(
  '',
  /^\s*(?:>|\$ |\/\/|\/\*|@@|\+|\d+ \|)/, // a quotation, a prompt, a comment, a diff
  /^\s+at \S|^\s*File "|^npm (?:ERR|WARN|error|warn)/, // a stack trace
  /^\W?\d{4}-\d\d-\d\d|^\W?(?:INFO|WARN|DEBUG|TRACE)\b\W\W/, // a log
  /^(?=[a-f]*\d)[\da-f]{7,40} /, // a list of commits
  /[{}]\s*$|\);\s*$|^import .* from ['"]/, // code
);

const QUOTED = union(
  'g',
  /`[^`\n]*`|"[^"\n]*"|“[^”\n]*”|(?<!\w)['‘][^'’\n]*['’](?!\w)/,
  /\bhttps?:\/\/\S+|(?<!\S)--?[a-z][\w-]*|\b[\w.]+\([^()\n]*\)/, // an address, a flag, a call
  /\b(?:DELETE|PATCH|PUT) \/\S*|\b(?:DELETE FROM|INSERT INTO|UPDATE \w+ SET|(?:CREATE|DROP|ALTER) (?:TABLE|INDEX))\b/,
);

const isPasted = (line: string): boolean =>
  PASTED_LINE.test(line) && !/^(?:can|could|please|add|fix|change|make|what|why|how) /i.test(line);

function keepEnds(text: string): string {
  if (text.length <= 2 * MAX_END_LENGTH) return text;
  const tail = text.slice(-MAX_END_LENGTH);
  // A line that has lost its start no longer looks pasted, so it goes too.
  return `${text.slice(0, MAX_END_LENGTH)}\n${tail.includes('\n') ? tail.slice(tail.indexOf('\n')) : ''}`;
}

/** What the person wrote themselves: pasted lines are left out, and quoted text or code becomes `_`. */
function extractProse(text: string): string {
  const unfenced = text
    .trim()
    .split(/```|~~~/)
    .filter((_, at) => at % 2 === 0)
    .join('_');
  return keepEnds(unfenced)
    .normalize('NFKC')
    .replace(/[^\S\r\n]+/g, ' ')
    .split(/[\r\n]+/)
    .filter((line) => !isPasted(line))
    .map((line) => line.replace(/^\s*(?:[-*•]|\d+[.)])\s+(?:\[.\] )?/, '').replace(QUOTED, '_'))
    .join('\n')
    .replace(/\bwe['’](re|ll)\b/gi, (_, verb) => (verb === 're' ? 'we are' : 'we will')) // not "were" and "well"
    .replace(/['’]/g, '');
}

const KEYBOARD = 'qwertyuiop asdfghjkl zxcvbnm';

/** The ways to mistype a word once: two letters swapped, one doubled, one dropped or a neighbouring key hit. */
function listTypos(word: string): string[] {
  return [...word].flatMap((letter, at) => {
    const [before, after] = [word.slice(0, at), word.slice(at + 1)];
    const key = KEYBOARD.indexOf(letter);
    const neighbours = [KEYBOARD.charAt(key - 1), KEYBOARD.charAt(key + 1)].filter((near) => near.trim());
    // Dropping or changing a letter of a short word mostly makes another word.
    const others = word.length > 4 ? ['', ...neighbours] : [];
    return [
      before + after.charAt(0) + letter + after.slice(1),
      ...[letter + letter, ...others].map((typed) => before + typed + after),
    ];
  });
}

const CORRECTIONS = new Map([
  ...OFTEN_MISTYPED.flatMap((word) => listTypos(word).map((typo) => [typo, word] as const)),
  ...NOT_MISTYPED.map((word) => [word, word] as const),
  ...SHORTHAND,
]);

/** The words of a clause, one space apart, in lower case, with shorthand spelled out and typos corrected. */
function normalizeWords(clause: string): string {
  const words = clause.toLowerCase().match(/[\p{L}\p{N}_]+(?:[-./]+[\p{L}\p{N}_]+)*/gu) ?? [];
  return words.map((word) => CORRECTIONS.get(word) ?? word).join(' ');
}

/** Words with at most one main verb. `joint` is what joins the clause to the one before. */
export interface Clause {
  words: string;
  joint: 'line' | 'sentence' | 'colon' | 'comma' | 'and';
  /** Whether its sentence ends in a question mark. */
  asked: boolean;
  endsSentence: boolean;
}

const SENTENCE_END = /(?<=[.!?;])\s+/;
const JOINT = /(,? (?:and then|and|then|&) |:(?: |$)|,| [-–]+ |—|[()]| but | so (?!much|far))/i;
/** A request that follows other words with no punctuation: "its broken pls fix". */
const RUN_ON =
  /(?<!\b(?:you|u|we|i|to|and|then|not|dont|what|how|why|where|when|which|will|would|that|can|could|should)) (?=(?:please|pls|plz|(?:can|could) (?:you|u)) \w(?!.* mean\W*$)|(?:just )?fix (?:it|this)\W*$)/gi;

function classifyJoint(separator: string): Clause['joint'] {
  if (separator.startsWith(':')) return 'colon';
  return /and|then|&/i.test(separator) ? 'and' : 'comma';
}

function splitSentence(sentence: string, opening: Clause['joint']): Clause[] {
  const asked = /\?[?!\s]*$/.test(sentence);
  const parts = sentence.replace(RUN_ON, ',').split(JOINT);
  // The odd parts are the separators.
  return parts.flatMap((part, at) => {
    if (at % 2) return [];
    const joint = at ? classifyJoint(parts[at - 1] ?? '') : opening;
    return { words: normalizeWords(part), joint, asked, endsSentence: at === parts.length - 1 };
  });
}

export function splitClauses(text: string): Clause[] {
  const splitLine = (line: string): Clause[] =>
    line.split(SENTENCE_END).flatMap((sentence, at) => splitSentence(sentence, at ? 'sentence' : 'line'));
  return extractProse(text)
    .split('\n')
    .flatMap(splitLine)
    .filter(({ words }) => words);
}
