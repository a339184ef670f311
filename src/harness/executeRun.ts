import { resolve } from 'node:path';
import {
  catchError,
  concat,
  concatWith,
  defer,
  fromEvent,
  identity,
  ignoreElements,
  lastValueFrom,
  type MonoTypeOperatorFunction,
  Observable,
  Subscription,
  throwError,
} from 'rxjs';
import { carryOut } from '../control/commands';
import { Deadline, deadlineKey } from '../control/Deadline';
import { parkWhenIdle } from '../control/parkWhenIdle';
import { codeOf, HarnessError } from '../events/HarnessError';
import type { Command, Draft, EarlierParts } from '../events/HarnessEvent';
import { NOTHING_USED } from '../events/Tally';
import type { RecordedCalls } from '../recording/RecordedCalls';
import { budgetGate } from '../runners/budgetGate';
import { type CallSettings, callSettingsKey } from '../runners/callSettings';
import { defaultRunner, isRehearsalKey, outerRunKey } from '../runners/defaultRunner';
import { realFolders } from '../runners/realFolders';
import { fromBody, type Work } from '../scope/body';
import type { Run } from '../scope/Run';
import { currentScope, type Lifecycle, type Outcome, type Scope } from '../scope/Scope';
import { cancelOn } from '../scope/scoped';
import { commitBranchKey } from '../steps/files';
import { pendingWorkKey } from '../steps/PendingWork';
import { recordingPathsKey, sourceRecordingKey } from '../steps/Recording';
import type { RunOptions } from './HarnessOptions';

/** What reaches a run from its harness. */
interface Outside {
  aborted$: Observable<Error>;
  commands$: Observable<Command>;
  sinks: readonly Observable<never>[];
}

/** The key of the operator that a run's commands pass through. The test kit delays them with it. */
export const interceptCommandsKey = (): MonoTypeOperatorFunction<Command> => identity;

/** A whole run: its opening event, its body, its closing event, and the wait until nothing is left. */
export function executeRun<Result>(
  run: Run,
  options: RunOptions,
  { aborted$, commands$, sinks }: Outside,
  body: () => Work<Result>,
): Observable<Result> {
  const { name } = options;
  const listeners = new Subscription();
  let sandboxWorks$: Observable<never> | undefined;
  const lifecycle: Lifecycle<Result> = {
    start(root) {
      let failure: unknown;
      let earlier: EarlierParts | undefined;
      try {
        earlier = prepareRun(run, options)?.parts;
        sandboxWorks$ = confine(run, options);
      } catch (error) {
        failure = error;
      }
      root.publish({ type: 'harness', topic: 'harness:start', name, ...(earlier && { earlier }) });
      if (failure) root.cancel(failure as Error);
      listeners.add(aborted$.subscribe((reason) => root.cancel(reason)));
      if (options.signal) listeners.add(cancelOn(options.signal, root));
      const intercept = run.get(interceptCommandsKey);
      listeners.add(intercept(commands$).subscribe((command) => carryOut(run, command)));
    },
    // What a killed run left running must be gone before this one touches a file.
    work(root) {
      const body$ = fromBody(() => body(), root);
      const ready$ = sandboxWorks$ ? concat(sandboxWorks$, body$) : body$;
      return options.resume ? concat(run.teardownEnded$(), ready$) : ready$;
    },
    end(root, outcome) {
      listeners.unsubscribe();
      root.publish(closingEvent(name, outcome));
    },
  };

  const settled$ = defer(() =>
    concat(run.bus.events$.pipe(ignoreElements()), ...sinks, run.teardownEnded$()),
  );
  return new Observable<Result>((subscriber) => {
    const outer = currentScope();
    if (outer) listeners.add(nestIn(outer, run, settled$));
    run.root.start(lifecycle, subscriber);
  }).pipe(
    catchError((error: unknown) =>
      concat(
        settled$,
        throwError(() => error),
      ),
    ),
    concatWith(settled$),
  );
}

/** A run inside another stays separate, but is aborted when the scope that started it is cancelled. */
function nestIn(outer: Scope, run: Run, settled$: Observable<never>): Subscription | undefined {
  if (!outer.run.root.closed) run.set(outerRunKey, outer.run);
  // A run that a handler or a `finally` block starts, as to report a failure, must outlive that failure.
  if (outer.closed || outer.run.bus.eventInDelivery) return undefined;
  const ended = outer.run
    .get(pendingWorkKey)
    .during(() => lastValueFrom(settled$, { defaultValue: undefined }));
  return fromEvent(outer.signal, 'abort').subscribe(() => {
    if (outer.outcome?.status !== 'failed' || !outer.outcome.cancelled) return;
    run.root.cancel(outer.outcome.error);
    outer.hold(ended);
  });
}

/** A replay starts nothing. A test is confined too, but must touch no promise, so it does not try the sandbox first. */
function confine(run: Run, options: RunOptions): Observable<never> | undefined {
  if (!options.sandbox || options.mode === 'replay') return undefined;
  const { openSandbox } = require('./openSandbox') as typeof import('./openSandbox');
  const works$ = openSandbox(run, options, run.get(callSettingsKey).addDirs ?? []);
  return run.get(isRehearsalKey) ? undefined : works$;
}

function closingEvent(name: string, outcome: Outcome<unknown>): Draft {
  if (outcome.status === 'complete')
    return { type: 'harness', topic: 'harness:complete', name, result: outcome.data };
  const { error } = outcome;
  const code = codeOf(error) ?? (outcome.cancelled ? 'ABORTED' : 'WORKFLOW_FAILED');
  return { type: 'error', topic: 'harness:error', message: error.message, code, cause: error };
}

/**
 * Gives a run what its options ask for: its call settings, a recording to take steps from, and files to record to.
 * Returns the recording that it resumes.
 */
function prepareRun(run: Run, options: RunOptions): RecordedCalls | undefined {
  const { mode, model, allowAll, allowedTools, budget, resume } = options;
  const runner = options.runner ?? defaultRunner();
  const recordTo = [...new Set([options.record ?? []].flat().map((path) => resolve(path)))];
  const settings: CallSettings = {
    runner,
    narrator: options.events?.onNarrative === false ? 'off' : options.narrator,
    model,
    allowAll,
    allowedTools,
    deltas: Boolean(options.deltas),
  };
  if (mode === 'replay' || [runner, ...Object.values(options.runners ?? {})].some((given) => given?.isFake))
    run.set(isRehearsalKey, true);
  if ((options.unanswered ?? (mode === 'replay' ? 'park' : 'wait')) === 'park') parkWhenIdle(run);
  run.set(callSettingsKey, settings);
  run.set(recordingPathsKey, recordTo);
  run.set(commitBranchKey, options.commitBranch);

  let resumed: RecordedCalls | undefined;
  if (mode === 'replay') {
    const path = resolve(options.recording ?? `recordings/${options.name}.jsonl`);
    if (recordTo.includes(path)) {
      throw new HarnessError(
        'INVALID_USAGE',
        `A replay cannot record over ${path}, which it reads. Record to another file.`,
      );
    }
    run.set(sourceRecordingKey, recordings().openForReplay(run, path, options.cwd !== undefined));
  } else {
    settings.addDirs = realFolders(options.addDirs ?? [], run.cwd);
    const path = resume && resolve(resume);
    resumed = path ? recordings().loadForResume(path, recordTo[0]) : undefined;
    settings.admit = budget && budgetGate(run, budget, resumed?.spent ?? NOTHING_USED);
    if (budget?.until) run.set(deadlineKey, new Deadline(run, budget.until));
    if (path && resumed) run.set(sourceRecordingKey, recordings().openForResume(run, path, resumed));
  }
  if (recordTo.length > 0) recordings().record(run, recordTo, resumed);
  return resumed;
}

// Loaded on first use, with all the git code: most runs neither record nor replay.
function recordings(): typeof import('../recording') {
  return require('../recording') as typeof import('../recording');
}
