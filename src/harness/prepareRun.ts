import { resolve } from 'node:path';
import { HarnessError } from '../events/HarnessError';
import type { Run } from '../events/Scope';
import { NOTHING_USED } from '../events/Tally';
import { budgetGate } from '../runners/budgetGate';
import { type CallSettings, configureCalls } from '../runners/CallSettings';
import { realFolders } from '../runners/realFolders';
import type { Runner } from '../runners/Runner';
import { shellRunner } from '../runners/shellRunner';
import type { RunOptions } from './HarnessOptions';

/** Builds the one runner of a run from its options, and starts its recording. */
export function prepareRun(run: Run, options: RunOptions): void {
  const { mode, model, allowAll, allowedTools, budget } = options;
  const live = options.runner ?? shellRunner('claude');
  const ownFiles = [...new Set([options.record ?? []].flat().map((path) => resolve(path)))];
  const leavesFilesAlone = mode === 'replay' && options.cwd === undefined;
  const settings: CallSettings = {
    runner: live,
    narrator: narratorOf(options, live),
    model,
    allowAll,
    allowedTools,
    addDirs: mode === 'replay' ? undefined : realFolders(options.addDirs ?? [], run.cwd),
    ownFiles,
    leavesFilesAlone,
  };
  configureCalls(run, settings);

  if (mode === 'replay') {
    const recording = resolve(options.recording ?? `recordings/${options.name}.jsonl`);
    if (ownFiles.includes(recording)) {
      throw new HarnessError(
        'INVALID_USAGE',
        `A replay cannot record over ${recording}, which it reads. Record to another file.`,
      );
    }
    Object.assign(settings, recordings().replay(recording));
  } else {
    if (ownFiles.length > 0)
      settings.capture = recordings().changeCapture({
        exclude: ownFiles.flatMap((path) => [path, `${path}.earlier`]),
        isRecorded: true,
      });
    settings.runner = settings.capture?.(live) ?? live;
    const earlier =
      options.resume === undefined
        ? undefined
        : recordings().readEarlier(resolve(options.resume), ownFiles[0]);
    settings.admit = budget && budgetGate(run, budget, earlier?.spent ?? NOTHING_USED);
    if (earlier) Object.assign(settings, recordings().resume(run, earlier, settings));
  }
  if (ownFiles.length > 0) recordings().record(run, ownFiles, options.resume !== undefined);
}

// Loaded on first use, with all the git code: most runs neither record nor replay.
function recordings(): typeof import('../recording') {
  return require('../recording') as typeof import('../recording');
}

function narratorOf({ narrator, events }: RunOptions, live: Runner): CallSettings['narrator'] {
  if (events?.onNarrative === false) return 'off';
  const chosen = narrator ?? (live.narratorModel ? 'model' : 'plain');
  return chosen === 'model' ? live : chosen;
}
