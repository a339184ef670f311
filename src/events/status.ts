import type { EventMetadata, StatusEvent } from './HarnessEvent';
import { currentScope } from './Scope';

/**
 * Says something in the third person, as `harness:status`. Outside a run it does nothing. The
 * summary repeats what is `critical`.
 */
export function status(
  message: string,
  { importance, ...details }: Pick<StatusEvent, 'attempt' | 'until'> & Pick<EventMetadata, 'importance'> = {},
): void {
  currentScope()?.nearestOpen.publish(
    { type: 'harness', topic: 'harness:status', message, ...details },
    { labels: importance && { importance } },
  );
}
