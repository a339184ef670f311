import { refuse, refuseUnknown } from '../events/refusals';
import type { HarnessOptions } from './HarnessOptions';

const OPTIONS: Record<keyof HarnessOptions, true> = {
  name: true,
  mode: true,
  recording: true,
  record: true,
  resume: true,
  budget: true,
  runner: true,
  model: true,
  cwd: true,
  allowAll: true,
  allowedTools: true,
  addDirs: true,
  narrator: true,
  overrides: true,
  history: true,
  events: true,
  signal: true,
};

/** Refuses an option that would otherwise be misread, such as a mistyped `mode` that would run live. */
export function checkOptions(options: HarnessOptions): void {
  const { mode = 'live', narrator = 'off', history = true, runner, allowedTools = [], budget = {} } = options;
  refuseUnknown(options, OPTIONS);
  if (mode !== 'live' && mode !== 'replay') refuse('mode', mode, "'live' or 'replay'");
  if (typeof narrator !== 'function' && !['model', 'plain', 'off'].includes(narrator)) {
    refuse('narrator', narrator, "'model', 'plain', 'off' or a runner");
  }
  if (runner && typeof runner !== 'function')
    refuse('runner', runner, "a runner, such as shellRunner('claude')");
  if (mode === 'replay' && options.resume !== undefined)
    refuse('resume', options.resume, 'undefined in a replay');
  if (typeof budget !== 'object') refuse('budget', budget, '{ usd, tokens, calls }');
  for (const [key, limit] of Object.entries(budget ?? {}) as [string, number | undefined][]) {
    if (!['usd', 'tokens', 'calls'].includes(key)) refuse('budget', budget, '{ usd, tokens, calls }');
    if (limit !== undefined && !(typeof limit === 'number' && limit >= 0))
      refuse(`budget.${key}`, limit, 'a number, 0 or more');
  }
  if (!Array.isArray(allowedTools)) refuse('allowedTools', allowedTools, 'an array of tool names');
  const addDirs: unknown = options.addDirs ?? [];
  if (!Array.isArray(addDirs) || !addDirs.every((dir) => typeof dir === 'string' && dir !== ''))
    refuse('addDirs', addDirs, 'an array of folder paths');
  if (typeof history !== 'boolean' && !(history >= 0)) refuse('history', history, 'true, false or a count');
}
