import { types } from 'node:util';
import { ANY, FOLDER, HOST, isAmount, MODEL, NON_NEGATIVE, RUNNER, SIGNAL, TOOLS } from '../options/rules';
import {
  isKeyed,
  orElse,
  refuse,
  refuseUnknown,
  refuseUnlessOptions,
  type Rule,
  rule,
  validate,
} from '../options/validate';
import type { EventHandlers, HarnessOptions } from './HarnessOptions';

const isFunction = (value: unknown): boolean => typeof value === 'function';
const isPath = (value: unknown): boolean => typeof value === 'string' && value !== '';
// 'true' from an environment variable must not be taken for the name of a file.
const isFile = (value: unknown): boolean => isPath(value) && value !== 'true' && value !== 'false';
/** Whether a value clearly says yes. All other text is truthy too, such as 'false' and '0'. */
const isYes = (value: unknown): boolean =>
  typeof value === 'string'
    ? /^(true|yes|y|on|1)$/i.test(value.trim())
    : value === true || (typeof value === 'number' && value > 0);

const YES_OR_NO = rule('true or false', (value) => !value || isYes(value));
const FILE = "a file's path, such as './run.jsonl'";
const BUDGET = '{ usd, tokens, calls, until }';

const OPTIONS: Record<keyof HarnessOptions, Rule> = {
  name: rule('text', (value) => Object(value) !== value && typeof value !== 'symbol'),
  mode: rule("'live' or 'replay'", (value) => value === 'live' || value === 'replay'),
  recording: ANY, // Only a replay reads it.
  record: rule(`${FILE}, or an array of them`, (value) => value === null || [value].flat().every(isFile)),
  resume: rule(`${FILE}, or leave it out`, isFile),
  budget: rule(
    BUDGET,
    (value) => value === null || (isKeyed(value) && Object.keys(value).every((key) => key in LIMITS)),
  ),
  runner: RUNNER,
  runners: rule(
    'an object of runners, by the keys of the agents',
    (value) => value === null || isKeyed(value),
  ),
  waitOutOutages: YES_OR_NO,
  deltas: YES_OR_NO,
  commitBranch: ANY,
  workflowFile: ANY,
  isWorker: ANY,
  sandbox: rule(
    'true, false or { allowHosts }',
    (value) =>
      typeof value === 'boolean' || (isKeyed(value) && Object.keys(value).every((key) => key in SANDBOX)),
  ),
  unanswered: rule("'wait' or 'park'", (value) => value === 'wait' || value === 'park'),
  model: MODEL,
  cwd: FOLDER,
  allowAll: YES_OR_NO,
  allowedTools: TOOLS,
  addDirs: rule(
    'an array of folder paths',
    (value) => value === null || (Array.isArray(value) && value.every(isPath)),
  ),
  narrator: rule(
    "'model', 'plain', 'off' or a runner",
    (value) => isFunction(value) || value === 'model' || value === 'plain' || value === 'off',
  ),
  overrides: rule(
    'an object of stand-ins, by the keys of the agents',
    (value) => isKeyed(value) || isOnOrOff(value),
  ),
  history: rule('true, false or a count', (value) => value === null || isOnOrOff(value) || isAmount(value)),
  events: rule(
    'an object of handlers, such as { onTask }',
    (value) => !value || value === true || isKeyed(value),
  ),
  signal: SIGNAL,
};

/** A replay reads a recording, and calls no runner. */
const REPLAY_OPTIONS: typeof OPTIONS = {
  ...OPTIONS,
  recording: rule(FILE, (value) => value === null || isPath(value)),
  resume: rule('undefined in a replay', () => false),
  runner: orElse(OPTIONS.runner, (value) => !value),
  model: orElse(MODEL, (value) => !value),
};

const LIMITS = {
  usd: NON_NEGATIVE,
  tokens: NON_NEGATIVE,
  calls: NON_NEGATIVE,
  until: rule('a valid Date', (value) => types.isDate(value) && !Number.isNaN(+value)),
};

const SANDBOX = {
  allowHosts: rule(
    `an array, each item ${HOST.expected}`,
    (value) => Array.isArray(value) && value.every(HOST.test),
  ),
};

const HANDLER = rule('a function, true or false', (value) => !value || isFunction(value) || isYes(value));
const HANDLERS: Record<keyof EventHandlers, Rule> = {
  // Only `false` turns narration off, and narration can cost money.
  onNarrative: rule(HANDLER.expected, (value) => value !== 0 && HANDLER.test(value)),
  onPhase: HANDLER,
  onTask: HANDLER,
  onStep: HANDLER,
  onError: HANDLER,
};

const STAND_IN = rule("an object with the agent's methods, such as an instance of its class", (value) =>
  typeof value === 'function' ? hasStatics(value) : typeof value === 'object' && !(value instanceof Promise),
);

/** Refuses an option that would otherwise be misread, such as a mistyped `mode` that would run live. */
export function validateOptions(options: HarnessOptions): void {
  const { mode, budget, overrides, runners, sandbox } = options;
  refuseUnknown(Object.keys(options), OPTIONS);
  validate(options, mode === 'replay' ? REPLAY_OPTIONS : OPTIONS);
  if (budget) validate(budget, LIMITS, 'budget.');
  if (isKeyed(sandbox)) validate(sandbox, SANDBOX, 'sandbox.');
  for (const key in runners) validate(runners, { [key]: RUNNER }, 'runners.');
  for (const key in overrides) validate(overrides, { [key]: STAND_IN }, 'overrides.');
}

/** Refuses what merging two sets of options would drop in silence, and so hide from `validateOptions`. */
export function validateBeforeMerge(options: HarnessOptions | undefined): void {
  refuseUnlessOptions('a harness', options, '{ runner }');
  const events = options?.events;
  validate({ events }, { events: OPTIONS.events });
  if (!isKeyed(events)) return;
  validate(events, HANDLERS, 'events.');

  const keys = Object.keys(events);
  const inherited = Object.keys(HANDLERS).find((key) => events[key] && !keys.includes(key));
  if (inherited)
    refuse(`events.${inherited}`, events[inherited], 'a property of the object itself, not of its class');
  // An object that has handlers may also keep data of its own.
  const hasHandler = keys.some((key) => Object.hasOwn(HANDLERS, key));
  const handlerKeys = keys.filter((key) => !hasHandler || /^on[A-Z]/.test(key));
  refuseUnknown(handlerKeys, HANDLERS);
}

function isOnOrOff(value: unknown): boolean {
  return typeof value === 'boolean' || value === '' || value === 0;
}

/** A class with static methods can stand in for an agent. Any other function was meant to be called first. */
function hasStatics(type: object): boolean {
  const builtIn = ['length', 'name', 'prototype', 'arguments', 'caller'];
  return Object.getOwnPropertyNames(type).some((key) => !builtIn.includes(key));
}
