import { filter, type MonoTypeOperatorFunction } from 'rxjs';
import type { BaseEvent } from '../events/HarnessEvent';

/**
 * Keeps the events of one task: its own, and those of the calls and narration inside it.
 *
 * @example
 * events$.pipe(forTask('T001'), ofType('narrative'))
 */
export function forTask<E extends BaseEvent>(id: string): MonoTypeOperatorFunction<E> {
  return filter((event) => event.metadata.taskId === id);
}
