import type { Observable, ObservableInput } from 'rxjs';
import type { HarnessEvent } from '../events/HarnessEvent';

/**
 * A consumer of a run's events. `run()` waits until what it returns has ended.
 *
 * @example
 * const save: Sink = (events$) => events$.pipe(bufferCount(100), concatMap(insertRows));
 */
export type Sink = (events$: Observable<HarnessEvent>) => ObservableInput<unknown>;
