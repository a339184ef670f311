import { isDeepStrictEqual, types } from 'node:util';
import type { HarnessEvent } from '../events/HarnessEvent';
import { matcher } from '../events/Selector';
import type { MarbleValues } from './parseMarbles';

/** Whether a marble's value stands for this event. */
export function fits(event: HarnessEvent, value: MarbleValues[string]): boolean {
  return typeof value === 'string' ? matcher(value)(event) : differences(event, value).length === 0;
}

export interface Difference {
  /** Such as `data.passed`. */
  path: string;
  actual: unknown;
  expected: unknown;
}

/** Where `actual` is not as `expected` says. An object says nothing of the fields that it leaves out. */
export function differences(actual: unknown, expected: unknown, path: string[] = []): Difference[] {
  const unless = (same: boolean): Difference[] => (same ? [] : [{ path: path.join('.'), actual, expected }]);
  if (!isObject(expected)) return unless(Object.is(actual, expected));
  // expect.any() and its kin, in jest, vitest and jasmine alike.
  if (typeof expected.asymmetricMatch === 'function') return unless(!!expected.asymmetricMatch(actual));
  if (types.isRegExp(expected)) return unless(typeof actual === 'string' && actual.search(expected) >= 0);
  if (!isObject(actual)) return unless(false);
  if (types.isDate(expected)) return unless(types.isDate(actual) && +actual === +expected);
  if (types.isMap(expected) || types.isSet(expected)) return unless(isDeepStrictEqual(actual, expected));
  if (Array.isArray(expected) && !(Array.isArray(actual) && actual.length === expected.length))
    return unless(false);

  const keys = [...(types.isNativeError(expected) ? ['name', 'message'] : []), ...Object.keys(expected)];
  return actual === expected
    ? []
    : keys.flatMap((key) => differences(actual[key], expected[key], [...path, key]));
}

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null;
}
