// JSON.stringify gives `{}` for an Error, so an event that may hold one gets a toJSON of its own.
import { types } from 'node:util';
import { codeOf, type HarnessError } from './HarnessError';

type Fields = Record<string, unknown>;

/** Not enumerable, so that the event still compares, clones and prints as a plain object. */
const TO_JSON: PropertyDescriptor = { value: toJSON, writable: true, configurable: true };

/** Makes `JSON.stringify(event)` describe each error in the event. The errors themselves stay as they are. */
export function keepErrorsInJson<E extends object>(event: E): E {
  return Object.hasOwn(event, 'toJSON') ? event : Object.defineProperty(event, 'toJSON', TO_JSON);
}

/** Whether a value has been through `keepErrorsInJson`. */
export function keepsErrorsInJson(value: unknown): boolean {
  return isObject(value) && value.toJSON === toJSON;
}

/** An error as JSON. Its stack and its other fields stay out: they hold this machine's paths, and may hold secrets. */
export function describeError(error: Error): object {
  const { name, message, until, usage } = error as HarnessError;
  return { name, message, code: codeOf(error), ...(name === 'HarnessError' && { until, usage }) };
}

/** Whether a value is an Error, of this realm or another. */
export function isError(value: unknown): value is Error {
  return isObject(value) && (value instanceof Error || types.isNativeError(value));
}

/** Whether a value can be an error, or hold one. */
export function isObject(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null;
}

function toJSON(this: object): unknown {
  return describeErrorsIn(this, new Map());
}

// Changes nothing but errors: cycles, bigints and Maps are left to the caller's replacer.
function describeErrorsIn(value: unknown, copies: Map<object, object>): unknown {
  if (!isObject(value)) return value;
  if (isError(value)) return describeError(value);
  if (copies.has(value)) return copies.get(value);
  if (typeof value.toJSON === 'function' && !keepsErrorsInJson(value)) return value;
  const nested = Object.entries(value).filter(([, field]) => isObject(field));
  if (nested.length === 0) return value;

  const copy = (Array.isArray(value) ? [...value] : { ...value }) as Fields;
  copies.set(value, copy);
  for (const [key, field] of nested) copy[key] = describeErrorsIn(field, copies);
  return copy;
}
