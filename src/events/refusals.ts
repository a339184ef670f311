import { inspect } from 'node:util';
import { HarnessError } from './HarnessError';

/** What a value must be: in words, and as a test. */
export type Rule = [expected: string, holds: (value: unknown) => boolean];

export const TEXT: Rule = ['text', (value) => typeof value === 'string'];

/** Refuses the value of an option. */
export function refuse(option: string, value: unknown, expected: string): never {
  throw new HarnessError('INVALID_USAGE', `The option ${option} is ${inspect(value)}. Make it ${expected}.`);
}

/** Refuses an option that breaks its rule. One that is `undefined` is not given. */
export function validate(option: string, value: unknown, rule: Rule): void {
  if (value !== undefined && !rule[1](value)) refuse(option, value, rule[0]);
}

/** Validates each option that has a rule. `prefix` names the object that they are in, as in `'budget.'`. */
export function validateEach(given: object, rules: Record<string, Rule>, prefix = ''): void {
  for (const key in rules)
    validate(prefix + key, (given as Record<string, unknown>)[key], rules[key] as Rule);
}

/** Refuses a key that would be passed over in silence, as `check` for `checks` would. */
export function refuseUnknown(given: object, known: object): void {
  const unknown = Object.keys(given).find((key) => !Object.hasOwn(known, key));
  if (unknown === undefined) return;
  throw new HarnessError(
    'INVALID_USAGE',
    `There is no option "${unknown}". There are: ${Object.keys(known).sort().join(', ')}.`,
  );
}
