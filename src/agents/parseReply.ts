import type { StandardSchemaV1 } from '@standard-schema/spec';
import { concatMap, from, map, type Observable, of, takeWhile, toArray } from 'rxjs';
import { isPromiseLike } from '../events/guarded';
import { formatIssues } from '../options/formatIssues';

type Parsed<T> = { value: T } | { problem: string; reply: string };

/** The last JSON object of a reply that fits the schema, or what is wrong with the very last one. */
export function parseReply<T>(reply: string, schema: StandardSchemaV1<unknown, T>): Observable<Parsed<T>> {
  let isAsync = false;
  return from(findJsonObjects(reply).reverse()).pipe(
    concatMap(({ value }) => {
      const result = schema['~standard'].validate(value);
      // Synchronous results that queue behind a promise would overflow the stack of concatMap.
      isAsync ||= isPromiseLike(result);
      return isAsync ? Promise.resolve(result) : of(result as StandardSchemaV1.Result<T>);
    }),
    takeWhile((result) => result.issues !== undefined, true),
    toArray(),
    map((results) => {
      const last = results.at(-1);
      if (last && !last.issues) return { value: last.value };
      const issues = results[0]?.issues;
      return { problem: issues ? formatIssues(issues) : 'it holds no JSON object', reply };
    }),
  );
}

/** A schema from a function that gives the value, or `undefined` when the object is not as `expected`. */
export function defineSchema<T>(
  expected: string,
  read: (fields: Record<string, unknown>) => T | undefined,
): StandardSchemaV1<unknown, T> {
  const validate = (input: unknown): StandardSchemaV1.Result<T> => {
    const value = read(input as Record<string, unknown>);
    return value === undefined ? { issues: [{ message: `expected ${expected}` }] } : { value };
  };
  return { '~standard': { version: 1, vendor: 'openharness', validate } };
}

const MAX_DEPTH = 64;

/** A JSON object in a text, the index of its opening brace, and the index after its closing brace. */
type JsonMatch = { value: unknown; start: number; end: number };

/** The outermost JSON objects in a reply, in order, whatever prose or fences surround them. */
export function findJsonObjects(text: string): JsonMatch[] {
  const found: JsonMatch[] = [];
  const opening = /\{\s*(?:["'}]|\w+:)/g;
  let afterUnclosed = false;
  for (let match = opening.exec(text); match; match = opening.exec(text)) {
    const end = findObjectEnd(text, match.index);
    afterUnclosed ||= end === undefined;
    if (end === undefined) continue;
    opening.lastIndex = end;
    if (afterUnclosed && !standsAlone(text, match.index, end)) continue;
    try {
      found.push({ value: JSON.parse(text.slice(match.index, end)), start: match.index, end });
    } catch {
      // Braces that match but hold no JSON, such as code. An object inside them is no answer either.
    }
  }
  return found;
}

/** Whether only the end of a fence or a sentence follows. */
export function isAtEnd(text: string, end: number): boolean {
  return /^[\s`.]*$/.test(text.slice(end));
}

// A piece of a broken reply is no answer: `{"passed": false, "lint": {"passed": true}` is not a pass.
function standsAlone(text: string, start: number, end: number): boolean {
  const isMember = /(["']:|[[,])$/.test(text.slice(Math.max(0, start - 200), start).trimEnd());
  return text[start - 1] === '\n' || (!isMember && isAtEnd(text, end));
}

// The limit on depth, and the end of the search at a broken string, keep the whole scan linear.
function findObjectEnd(text: string, start: number): number | undefined {
  let depth = 0;
  let inString = false;
  for (let at = start; at < text.length && depth <= MAX_DEPTH; at++) {
    const char = text[at];
    if (char === '"') inString = !inString;
    else if (inString && char === '\\') at++;
    else if (inString ? char === '\n' : char === '\\') return undefined;
    else if (!inString && char === '{') depth++;
    else if (!inString && char === '}' && --depth === 0) return at + 1;
  }
  return undefined;
}
