/** `T001`, `1.2` and `AUTH-3`. */
export type IdKind = 'task' | 'number' | 'key';

/** What looks like an id at the start of a text. */
export interface LeadingId {
  id: string;
  kind: IdKind;
  /** False where the id could be a word of the text, as in "2.5 seconds" or "UTF-8 support". */
  isCertain: boolean;
  /** Written after the word "Task". */
  labelled: boolean;
  /** The text without the id. */
  rest: string;
}

const TASK = String.raw`(?:T-?\d|t\d\d|TASK[-_]?\d)\d{0,9}[a-zA-Z]{0,3}\d{0,3}(?:[._-][a-zA-Z\d]{1,12}){0,6}`;
const NUMBER = String.raw`\d{1,9}[a-z]?(?:\.(?:\d{1,9}[a-zA-Z]?|[a-zA-Z])){0,9}`;
const KEY = String.raw`[A-Z]{1,12}(?:-[A-Z]{1,12}){0,2}[-_.]?\d{1,9}[a-z]?(?:[.-][A-Z]{0,3}\d{1,9}[a-z]?){0,4}`;
const ID = new RegExp(
  String.raw`^(?<before>(?:(?:\[P\]|\p{Extended_Pictographic}\uFE0F?) ?){0,3})` +
    String.raw`(?<open>[*_~\x60]{0,4})(?<bracket>\[)?(?<label>(?:[Tt]ask|TASK) #?)?` +
    `(?:(?<task>${TASK})|(?<number>${NUMBER})|(?<key>${KEY}))` +
    String.raw`(?<link>\](?:\([^\s)]{0,300}\))?)?(?<close>[.:)*_~\x60]{0,6})(?= |$|[^\0-\x7F])`,
  'u',
);

/** The id that a text starts with: plain, bold, in backticks or brackets, or after the word "Task". */
export function parseLeadingId(text: string): LeadingId | undefined {
  const match = ID.exec(text);
  if (!match) return undefined;
  const { before = '', open = '', bracket, label, task, number, key, link, close = '' } = match.groups!;
  const id = (task ?? number ?? key)!;
  const punctuated = /[.:)]/.test(close);
  if (Boolean(bracket) !== Boolean(link)) return undefined;
  if (number && !number.includes('.') && !label && !/[.)]/.test(close)) return undefined;

  let rest = text.slice(match[0].length);
  // "2.5 seconds" and "1.5倍" continue as a sentence does. 1.1 always counts, since lists start with it.
  const runsOn = /^(?: \p{Ll}|[^ ：])/u.test(rest) && !/^(?:1\.1|T1|\D+\d\d.*)$/.test(id);
  const wrapped = open !== '' && /[*_~`]/.test(close);
  // The emphasis may end after the title: "**T001 Title**: more".
  if (open && !wrapped) rest = rest.replace([...open].reverse().join(''), '');
  return {
    id,
    kind: classifyId(id),
    isCertain: !key && (punctuated || wrapped || Boolean(label) || !runsOn),
    labelled: Boolean(label),
    rest: before + rest.replace(/^ ?(?:[:：]|[-–—·|] )? ?/, ''),
  };
}

export function classifyId(id: string): IdKind {
  if (/^\d/.test(id)) return 'number';
  return /^T(?:ASK)?[-_]?\d/i.test(id) ? 'task' : 'key';
}
