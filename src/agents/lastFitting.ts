import type { StandardSchemaV1 } from '@standard-schema/spec';
import { concatMap, from, map, type Observable, of, takeWhile, toArray } from 'rxjs';
import { isPromiseLike } from '../events/guarded';
import { jsonObjects } from './jsonObjects';

export type Fit<T> = { value: T } | { problem: string };

/** The last JSON object of a reply that fits the schema, or what is wrong with the very last one. */
export function lastFitting<T>(reply: string, schema: StandardSchemaV1<unknown, T>): Observable<Fit<T>> {
  let isAsync = false;
  return from(jsonObjects(reply).reverse()).pipe(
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
      const issues = results[0]?.issues?.slice(0, 10);
      return { problem: issues?.map(describe).join('; ') ?? 'it holds no JSON object' };
    }),
  );
}

function describe({ message, path = [] }: StandardSchemaV1.Issue): string {
  const keys = path.map((part) => String(typeof part === 'object' ? part.key : part));
  return keys.length > 0 ? `${keys.join('.')}: ${message}` : message;
}

/** A schema from a function that gives the value, or `undefined` when the object is not as `expected`. */
export function shape<T>(
  expected: string,
  read: (fields: Record<string, unknown>) => T | undefined,
): StandardSchemaV1<unknown, T> {
  const validate = (input: unknown): StandardSchemaV1.Result<T> => {
    const value = read(input as Record<string, unknown>);
    return value === undefined ? { issues: [{ message: `expected ${expected}` }] } : { value };
  };
  return { '~standard': { version: 1, vendor: 'openharness', validate } };
}
