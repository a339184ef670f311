import { codeOf } from '../events/HarnessError';
import type { HarnessEvent } from '../events/HarnessEvent';

/** For a task or phase that a command or an open question has ended, which is no failure. */
export function whyStopped(event: HarnessEvent): 'cancelled' | 'waiting' | undefined {
  if ((event.topic !== 'task:failed' && event.topic !== 'phase:failed') || !event.cancelled) return undefined;
  if (codeOf(event.error) === 'AWAITING_INPUT') return 'waiting';
  // Other cancellations, such as a timeout's, have the same code. A recording keeps no class to tell them apart by.
  return event.error?.message.endsWith(' was cancelled by a command.') ? 'cancelled' : undefined;
}
