import { InvalidArgumentError } from 'commander';
import { COMMIT_TEMPLATE } from '../board/commitMessage';
import { HOST } from '../options/rules';
import { findStopTime, STOP_TIME } from './stopTime';

/** The JSON Schema of a flag's value in `harness.config.json`. A parser has one as its `schema`, unless it reads any text. */
export interface ValueSchema {
  type?: string | string[];
  items?: ValueSchema;
  minimum?: number;
}

const TEXTS: ValueSchema = { type: ['array', 'string'], items: { type: 'string' } };

export function count(least: number): (text: string) => number {
  const parse = (text: string): number => {
    if (/^\d+$/.test(text) && Number(text) >= least) return Number(text);
    throw new InvalidArgumentError(`Give a whole number, ${least} or more.`);
  };
  return Object.assign(parse, { schema: { type: 'integer', minimum: least } });
}

/** Reads `A,B`, adding to an earlier use of the flag. A comma in brackets, as in `Bash(a,b)`, stays. */
export function list(text: string, earlier?: string[] | false): string[] {
  const items = (text.match(/(?:\([^)]*\)|[^,])+/g) ?? []).map((item) => item.trim()).filter(Boolean);
  if (items.length === 0) throw new InvalidArgumentError('Give one or more names, with commas between them.');
  return [...(earlier || []), ...items];
}
list.schema = { ...TEXTS, items: { type: ['string', 'number'] } };

export const folders = paths('folder');
export const files = paths('file');

/** Adds a path to an earlier use of the flag. An empty one, as an unset shell variable gives, is refused. */
function paths(kind: string): (text: string, earlier?: string[] | false) => string[] {
  const parse = (text: string, earlier?: string[] | false): string[] => {
    if (text !== '') return [...(earlier || []), text];
    throw new InvalidArgumentError(`Give the path of a ${kind}.`);
  };
  return Object.assign(parse, { schema: TEXTS });
}

/** Adds `A,B` to an earlier use of the flag. */
export function hosts(text: string, earlier?: string[] | false): string[] {
  const all = list(text.toLowerCase(), earlier);
  if (all.every(HOST.test)) return all;
  throw new InvalidArgumentError(`Give ${HOST.expected}.`);
}
hosts.schema = TEXTS;

export function commitTemplate(text: string): string {
  if (COMMIT_TEMPLATE.test(text)) return text;
  throw new InvalidArgumentError(`Give ${COMMIT_TEMPLATE.expected}.`);
}

/** Reads `5`, `0.50` or `$5`. */
export function dollars(text: string): number {
  const amount = /^\$?(\d+\.?\d*|\.\d+)$/.exec(text)?.[1];
  if (amount) return Number(amount);
  throw new InvalidArgumentError('Give an amount in US dollars, such as 5 or 0.50.');
}
dollars.schema = { type: 'number', minimum: 0 };

const UNITS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
const PART = /(\d+(?:\.\d+)?)(ms|s|m|h|d|$)/g;

/** Reads `90s`, `30m` or `1h30m` as milliseconds. A bare number is seconds. */
export function duration(text: string): number {
  const given = text.toLowerCase();
  const ms = [...given.matchAll(PART)].reduce(
    (sum, [, n, unit]) => sum + Number(n) * (UNITS[unit ?? ''] ?? 1000),
    0,
  );
  const isWhole = given !== '' && given.replace(PART, '') === '' && !/[a-z].*\d$/.test(given);
  if (isWhole && ms <= 24 * 86_400_000) return Math.ceil(ms);
  throw new InvalidArgumentError('Give a time of up to 24 days, such as 90s, 30m or 1h30m.');
}
duration.schema = { type: ['string', 'number'] };

/** Keeps `07:00` as text, since each launch of a run resolves it anew. */
export function stopTime(text: string): string {
  if (findStopTime(text)) return text;
  throw new InvalidArgumentError(`Give ${STOP_TIME}.`);
}

/** Refuses an empty command, as an unset shell variable gives: it would be a check that always passes. */
export function commandLine(text: string): string {
  if (text.trim() !== '') return text;
  throw new InvalidArgumentError('Give a line of shell, such as "npm test".');
}

/** Adds a check to an earlier use of the flag, which is `false` after `--no-check`. */
export function checks(text: string, earlier?: string[] | false): string[] {
  return [...(earlier || []), commandLine(text)];
}
checks.schema = TEXTS;

export function json(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    throw new InvalidArgumentError(`Give JSON, such as '{"version":"2.1"}', or '"text"' with its quotes.`);
  }
}
json.schema = {};

/** Git judges the name. This refuses what git would take for a flag. */
export function branch(text: string): string {
  if (/^[^-]/.test(text)) return text;
  throw new InvalidArgumentError('Give the name of a branch, such as night.');
}

/** The text of a command that takes all its remaining arguments as words, even those that look like flags. */
export function joinWords(words: readonly string[]): string {
  return words.slice(words[0] === '--' ? 1 : 0).join(' ');
}
