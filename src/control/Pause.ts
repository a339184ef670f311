import { first, ignoreElements, mergeWith, type Observable, Subject, using } from 'rxjs';
import type { Run } from '../scope/Run';
import type { Scope } from '../scope/Scope';
import { cancelOn, scoped } from '../scope/scoped';
import { accept, type CommandOf } from './accept';
import { keepAlive$ } from './keepAlive';

/** Whether a run is paused, and so starts no call. */
export class Pause {
  isOn = false;
  private readonly changed$ = new Subject<void>();

  constructor(private readonly run: Run) {}

  /** A command that is already in force is passed over in silence, since a control may well repeat it. */
  set(command: CommandOf<'pause' | 'continue'>): undefined {
    const isOn = command.kind === 'pause';
    if (isOn === this.isOn) return;
    this.isOn = isOn;
    accept(this.run.root, command, () => this.changed$.next());
  }

  /** Completes at the next `continue`. It waits in a scope, so that it fails when the work around it is cancelled. */
  untilEnded(signal: AbortSignal | undefined): Observable<never> {
    const continued$ = this.changed$.pipe(
      mergeWith(keepAlive$),
      first(() => !this.isOn),
      ignoreElements(),
    );
    const work = (scope: Scope): Observable<never> =>
      using(
        () => cancelOn(signal, scope),
        () => continued$,
      );
    return scoped(this.run, { kind: 'group' }, { work });
  }
}

export const pauseKey = (run: Run): Pause => new Pause(run);
