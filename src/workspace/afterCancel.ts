// A `cancel` command closes its task at once, and the run goes on. What the task was doing to the user's files must
// then be finished or undone, and recorded, before other work meets it.
import { resolve } from 'node:path';
import { EMPTY, lastValueFrom, NEVER, noop, Observable, type Subscriber } from 'rxjs';
import { TaskCancelledError } from '../events/HarnessError';
import { requireScope } from '../scope/findScope';
import { cancellation, type Lifecycle, Scope, type ScopeOptions } from '../scope/Scope';
import { withChanges } from '../steps/files';
import { memo } from '../steps/Memo';
import { sourceRecordingKey } from '../steps/Recording';
import { patchRoot } from './captureChanges';

const LEFTOVERS = memo<true>('leftovers');

/** Whether a `cancel` command has closed this scope. */
export function isCancelled(scope: Scope): boolean {
  return scope.reason instanceof TaskCancelledError;
}

/**
 * Whether `recordLeftovers` is due. A replay can get here before it has repeated the cancel, and goes by the recording.
 */
export function hasLeftovers(scope: Scope): boolean {
  const isReplay = scope.run.get(sourceRecordingKey)?.mode === 'replay';
  return isCancelled(scope) || (isReplay && LEFTOVERS.recorded === true);
}

/** For the last point at which a cancel can stop some work. */
export function stopIfCancelled(scope: Scope): void {
  if (hasLeftovers(scope)) throw scope.reason ?? cancellation('the recorded run cancelled its task');
}

/** Runs work that a `cancel` command must not cut short. Its steps keep their ids, and stopping the run still ends it. */
export function despiteCancel<T>(work: () => T): T {
  return new Shield(requireScope()).enter(work);
}

/** Runs `work` in a scope that is cancelled from the start and has no events, to reach the steps recorded under it. */
export function inCancelledScope<T>(options: ScopeOptions, reason: Error, work: (scope: Scope) => T): T {
  const parent = requireScope();
  const scope = new Scope(parent.run, parent, options);
  new Observable((subscriber) => scope.start({ work: () => NEVER }, subscriber)).subscribe({ error: noop });
  scope.cancel(reason);
  return scope.enter(() => work(scope));
}

/** Waits until the stopped programs are gone, and records what they changed, since a cancelled step gets no patch. */
export async function recordLeftovers(): Promise<void> {
  const scope = requireScope();
  await lastValueFrom(scope.run.stoppedProgramsGone$());
  // A memo's patch is for the run's directory.
  const changes$ = patchRoot(scope) === resolve(scope.run.cwd) ? withChanges(scope, EMPTY) : EMPTY;
  await LEFTOVERS.run(async (attachPatch) => {
    await changes$.forEach(({ patch }) => attachPatch(patch));
    return true as const;
  });
}

/** Stands in for a scope, and counts as open where only a `cancel` command has closed that. */
class Shield extends Scope {
  constructor(private readonly inner: Scope) {
    super(inner.run, inner, { kind: 'group' });
  }

  override get started(): boolean {
    return true;
  }

  override get closed(): boolean {
    return this.outside(isCancelled).closed;
  }

  override get reason(): Error | undefined {
    return this.outside(isCancelled).reason;
  }

  override get nearestOpen(): Scope {
    return this.inner.nearestOpen;
  }

  override startChild<T>(options: ScopeOptions, lifecycle: Lifecycle<T>, subscriber: Subscriber<T>): void {
    const parent = this.closed ? this.inner : this.outside(({ metadata }) => metadata.taskId !== undefined);
    parent.startChild(options, lifecycle, subscriber);
  }

  /** The nearest scope that does not match. */
  private outside(matches: (scope: Scope) => boolean): Scope {
    let scope = this.inner;
    while (scope.parent && matches(scope)) scope = scope.parent;
    return scope;
  }
}
