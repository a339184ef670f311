// The rules that the options of a harness, a call, a check and a runner have in common.
import { refuseUnlessOptions, rule, validate } from './validate';

/** Whether a value is a number, 0 or more, or text that spells one. */
export function isAmount(value: unknown): boolean {
  return (
    (typeof value === 'number' || (typeof value === 'string' && value.trim() !== '')) && Number(value) >= 0
  );
}

/** The longest delay that a timer can hold. Node fires a longer one at once. */
export const MAX_TIMER_MS = 2 ** 31 - 1;

export const ANY = rule('anything', () => true);
export const BOOLEAN = rule('true or false', (value) => typeof value === 'boolean');
export const TEXT = rule('text', (value) => typeof value === 'string');
export const FOLDER = rule("a folder's path, or leave it out", TEXT.test);
export const MODEL = rule("a model's name, or leave it out", (value) => value === null || TEXT.test(value));
export const RUNNER = rule(
  "a runner, such as shellRunner('claude')",
  (value) => value === null || typeof value === 'function',
);
export const NON_NEGATIVE = rule('a number, 0 or more', (value) => typeof value === 'number' && value >= 0);

export const TOOLS = rule(
  "an array of tool names, such as ['Bash(npm test *)']",
  (value) => Array.isArray(value) && value.flat().every((tool) => !tool || TEXT.test(tool)),
);

// Recognised by its methods, since polyfills and emitters serve too.
export const SIGNAL = rule(
  'an AbortSignal, such as controller.signal',
  (value) => !value || 'addEventListener' in Object(value) || 'addListener' in Object(value),
);

// The text '0' is truthy, and so would be a limit that has run out at once.
const TIME_LIMIT = rule(
  'a number of milliseconds, or 0 for no limit',
  (value) => [0, null, false, ''].includes(value as never) || (isAmount(value) && Number(value) > 0),
);

/** Refuses time limits that would be misread. `owner` names what was given them. */
export function validateTimeLimits(limits: object, owner = 'a runner'): void {
  refuseUnlessOptions(owner, limits, '{ timeoutMs: 60_000 }');
  validate(limits, { timeoutMs: TIME_LIMIT, idleTimeoutMs: TIME_LIMIT, backgroundTimeoutMs: TIME_LIMIT });
}

/** A wildcard needs two more labels, since `*.com` would open nearly everything. */
export const HOST = rule(
  'a host, such as registry.npmjs.org, *.github.com or localhost:5432',
  (text) =>
    typeof text === 'string' &&
    /^(localhost|\[[\da-f:]+\]|(\*\.)?([\w-]+\.)+[\w-]+)(:[1-9]\d{0,4})?$/i.test(text),
);
