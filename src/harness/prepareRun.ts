import { resolve } from 'node:path';
import { HarnessError } from '../events/HarnessError';
import type { Run } from '../events/Scope';
import { record } from '../recording/record';
import { type CallSettings, configureCalls } from '../runners/CallSettings';
import type { Runner } from '../runners/Runner';
import { shellRunner } from '../runners/shellRunner';
import type { RunOptions } from './HarnessOptions';

/** Builds the one runner of a run from its options, and starts its recording. */
export function prepareRun(run: Run, options: RunOptions): void {
  const { mode = 'live', model, allowAll, allowedTools } = options;
  const live = options.runner ?? shellRunner('claude');
  const recording = resolve(options.recording ?? `recordings/${options.name}.jsonl`);
  const recordTo = options.record === undefined ? undefined : resolve(options.record);
  const leavesFilesAlone = mode === 'replay' && options.cwd === undefined;
  if (mode === 'replay' && recordTo === recording) {
    throw new HarnessError(
      'INVALID_USAGE',
      `A replay cannot record over ${recording}, which it reads. Record to another file.`,
    );
  }

  let runner = live;
  if (mode === 'replay') {
    const { replayRunner } =
      require('../recording/replayRunner') as typeof import('../recording/replayRunner');
    runner = replayRunner(recording);
  } else if (recordTo) {
    const { captureChanges } =
      require('../workspace/captureChanges') as typeof import('../workspace/captureChanges');
    runner = captureChanges(live, { exclude: [recordTo] });
  }
  configureCalls(run, {
    runner,
    narrator: narratorOf(options, live),
    model,
    allowAll,
    allowedTools,
    leavesFilesAlone,
  });
  if (recordTo) record(run, recordTo);
}

/** Refuses an option that would otherwise be misread, such as a mistyped `mode` that would run live. */
export function checkOptions(options: RunOptions): void {
  const { mode = 'live', narrator = 'off', history = true, runner, allowedTools = [] } = options;
  const refuse = (option: string, value: unknown, expected: string): never => {
    throw new HarnessError('INVALID_USAGE', `The option ${option} is ${String(value)}. Make it ${expected}.`);
  };
  if (mode !== 'live' && mode !== 'replay') refuse('mode', mode, "'live' or 'replay'");
  if (typeof narrator !== 'function' && !['model', 'plain', 'off'].includes(narrator)) {
    refuse('narrator', narrator, "'model', 'plain', 'off' or a runner");
  }
  if (runner && typeof runner !== 'function')
    refuse('runner', runner, "a runner, such as shellRunner('claude')");
  if (!Array.isArray(allowedTools)) refuse('allowedTools', allowedTools, 'an array of tool names');
  if (typeof history !== 'boolean' && !(history >= 0)) refuse('history', history, 'true, false or a count');
}

function narratorOf({ narrator, events }: RunOptions, live: Runner): CallSettings['narrator'] {
  if (events?.onNarrative === false) return 'off';
  const chosen = narrator ?? (live.narratorModel ? 'model' : 'plain');
  return chosen === 'model' ? live : chosen;
}
