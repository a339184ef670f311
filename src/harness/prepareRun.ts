import { resolve } from 'node:path';
import { HarnessError } from '../events/HarnessError';
import { NOTHING_USED } from '../events/Tally';
import { budgetGate } from '../runners/budgetGate';
import { type CallSettings, callSettings } from '../runners/call';
import { realFolders } from '../runners/realFolders';
import type { Runner } from '../runners/Runner';
import { shellRunner } from '../runners/shellRunner';
import type { Run } from '../scope/Run';
import { recordingPaths, sourceRecording } from '../steps/Recording';
import type { RunOptions } from './HarnessOptions';

/** Gives a run what its options ask for: its call settings, a recording to take steps from, and files to record to. */
export function prepareRun(run: Run, options: RunOptions): void {
  const { mode, model, allowAll, allowedTools, budget, resume } = options;
  const runner = options.runner ?? shellRunner('claude');
  const recordTo = [...new Set([options.record ?? []].flat().map((path) => resolve(path)))];
  const settings: CallSettings = {
    runner,
    narrator: narratorOf(options, runner),
    model,
    allowAll,
    allowedTools,
  };
  run.set(callSettings, settings);
  run.set(recordingPaths, recordTo);

  if (mode === 'replay') {
    const path = resolve(options.recording ?? `recordings/${options.name}.jsonl`);
    if (recordTo.includes(path)) {
      throw new HarnessError(
        'INVALID_USAGE',
        `A replay cannot record over ${path}, which it reads. Record to another file.`,
      );
    }
    run.set(sourceRecording, recordings().openForReplay(path, options.cwd !== undefined));
  } else {
    settings.addDirs = realFolders(options.addDirs ?? [], run.cwd);
    const earlier = resume === undefined ? undefined : recordings().readEarlier(resolve(resume), recordTo[0]);
    settings.admit = budget && budgetGate(run, budget, earlier?.spent ?? NOTHING_USED);
    if (earlier) run.set(sourceRecording, recordings().openForResume(run, earlier));
  }
  if (recordTo.length > 0) recordings().record(run, recordTo, resume !== undefined);
}

// Loaded on first use, with all the git code: most runs neither record nor replay.
function recordings(): typeof import('../recording') {
  return require('../recording') as typeof import('../recording');
}

function narratorOf({ narrator, events }: RunOptions, runner: Runner): CallSettings['narrator'] {
  if (events?.onNarrative === false) return 'off';
  const chosen = narrator ?? (runner.narratorModel ? 'model' : 'plain');
  return chosen === 'model' ? runner : chosen;
}
