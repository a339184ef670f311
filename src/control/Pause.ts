import { first, ignoreElements, mergeWith, type Observable, Subject } from 'rxjs';
import type { Run } from '../scope/Run';
import { scoped } from '../scope/scoped';
import { accept, type CommandOf } from './accept';
import { keepAlive$ } from './keepAlive';

/** Whether a run is paused, and so starts no call. */
export class Pause {
  isOn = false;
  private readonly changed$ = new Subject<void>();

  constructor(private readonly run: Run) {}

  /** Returns why the command cannot be accepted, if it cannot. */
  set(command: CommandOf<'pause' | 'continue'>): string | undefined {
    const isOn = command.kind === 'pause';
    if (isOn === this.isOn) return isOn ? 'the run is paused already' : 'the run is not paused';
    this.isOn = isOn;
    accept(this.run.root, command, () => this.changed$.next());
    return undefined;
  }

  /** Completes at the next `continue`. It waits in a scope, so that it fails when the work around it is cancelled. */
  get ended$(): Observable<never> {
    const continued$ = this.changed$.pipe(
      mergeWith(keepAlive$),
      first(() => !this.isOn),
      ignoreElements(),
    );
    return scoped(this.run, { kind: 'group' }, { work: () => continued$ });
  }
}

export const pauseKey = (run: Run): Pause => new Pause(run);
