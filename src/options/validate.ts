// Validates the options of every API. Each keeps a table of rules beside its own type.
// A schema library would be loaded at every start, and each rule would still need a hand-written test and message:
// many accept a value of another type that can mean only one thing, such as '5' from an environment variable.
import { inspect } from 'node:util';
import { HarnessError } from '../events/HarnessError';

/** What a value must be: in words that follow "Make it", and as a test. */
export interface Rule {
  expected: string;
  test(value: unknown): boolean;
}

export function rule(expected: string, test: Rule['test']): Rule {
  return { expected, test };
}

/** A rule that also accepts what passes `test`. */
export function orElse(base: Rule, test: Rule['test']): Rule {
  return rule(base.expected, (value) => test(value) || base.test(value));
}

/** Refuses the value of an option. */
export function refuse(option: string, value: unknown, expected: string): never {
  throw new HarnessError('INVALID_USAGE', `The option ${option} is ${inspect(value)}. Make it ${expected}.`);
}

/** Refuses each option that breaks its rule. `undefined` counts as not given. `prefix` is as in `'budget.'`. */
export function validate(options: object, rules: Record<string, Rule>, prefix = ''): void {
  for (const key in rules) {
    const [value, { expected, test }] = [(options as Record<string, unknown>)[key], rules[key] as Rule];
    if (value !== undefined && !test(value)) refuse(prefix + key, value, expected);
  }
}

/** Refuses a key that has no rule, and so would be ignored in silence, as `check` for `checks` would. */
export function refuseUnknown(keys: readonly string[], rules: Record<string, Rule>): void {
  const unknown = keys.find((key) => !Object.hasOwn(rules, key));
  if (unknown === undefined) return;
  throw new HarnessError(
    'INVALID_USAGE',
    `There is no option "${unknown}". There are: ${Object.keys(rules).sort().join(', ')}.`,
  );
}

/** Refuses a value that stands where an object of options belongs. `owner` is as in `'a call'`. */
export function refuseUnlessOptions(owner: string, options: unknown, example: string): void {
  if (options === undefined || options === false || options === '' || isKeyed(options)) return;
  // `concatMap(check$)` passes an index here. A larger number was meant as milliseconds.
  if (Number.isInteger(options) && Number(options) < 1000) return;
  throw new HarnessError(
    'INVALID_USAGE',
    `The options of ${owner} are ${inspect(options)}. Make them an object, such as ${example}.`,
  );
}

/** Whether a value holds options by key. A Map, a promise or a list does not. */
export function isKeyed(value: unknown): value is Record<string, unknown> {
  if (Array.isArray(value)) return value.length === 0;
  return typeof value === 'object' && value !== null && !('then' in value) && !(Symbol.iterator in value);
}
