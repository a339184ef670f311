import type { StatusEvent } from './HarnessEvent';
import { currentScope } from './Scope';

/** Says something in the third person, as `harness:status`. Outside a run it does nothing. */
export function status(message: string, details?: Pick<StatusEvent, 'attempt' | 'until'>): void {
  currentScope()?.nearestOpen.publish({ type: 'harness', topic: 'harness:status', message, ...details });
}
