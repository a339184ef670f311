// The rules that the options of a harness, a call and a runner have in common. Options often come from
// environment variables or from `condition && value`, so a value of another type passes where it can mean one thing only.
import { inspect } from 'node:util';
import { HarnessError } from './HarnessError';
import type { Rule } from './refusals';

/** Whether a value holds options by key, as a Map, a promise or a list does not. */
export function isKeyed(value: unknown): value is Record<string, unknown> {
  if (Array.isArray(value)) return value.length === 0;
  return typeof value === 'object' && value !== null && !('then' in value) && !(Symbol.iterator in value);
}

/** Whether a value is a number, 0 or more, or text that spells one. */
export function isAmount(value: unknown): boolean {
  return (
    (typeof value === 'number' || (typeof value === 'string' && value.trim() !== '')) && Number(value) >= 0
  );
}

/** Refuses what stands in the place of an object of options, but is something else. */
export function validateOptionsObject(of: string, options: unknown, example: string): void {
  if (options === undefined || options === false || options === '' || isKeyed(options)) return;
  // `concatMap(check$)` passes an index here. A larger number was meant as milliseconds.
  if (Number.isInteger(options) && Number(options) < 1000) return;
  throw new HarnessError(
    'INVALID_USAGE',
    `The options of ${of} are ${inspect(options)}. Make them an object, such as ${example}.`,
  );
}

export const FOLDER: Rule = ["a folder's path, or leave it out", (value) => typeof value === 'string'];

export const MODEL: Rule = [
  "a model's name, or leave it out",
  (value) => value === null || typeof value === 'string',
];

export const TOOLS: Rule = [
  "an array of tool names, such as ['Bash(npm test *)']",
  (value) => Array.isArray(value) && value.flat().every((tool) => !tool || typeof tool === 'string'),
];

export const SIGNAL: Rule = [
  'an AbortSignal, such as controller.signal',
  // Told by its methods, since polyfills and emitters serve too.
  (value) => !value || 'addEventListener' in Object(value) || 'addListener' in Object(value),
];
