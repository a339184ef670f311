import { inspect } from 'node:util';
import { HarnessError } from './HarnessError';

/** Refuses the value of an option. */
export function refuse(option: string, value: unknown, expected: string): never {
  throw new HarnessError('INVALID_USAGE', `The option ${option} is ${inspect(value)}. Make it ${expected}.`);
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
