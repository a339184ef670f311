import { codeOf, isCancelByCommand } from '../events/HarnessError';
import type { HarnessEvent } from '../events/HarnessEvent';

/** For a task or phase that a command or an open question has ended, which is no failure. */
export function whyStopped(event: HarnessEvent): 'cancelled' | 'waiting' | undefined {
  if ((event.topic !== 'task:failed' && event.topic !== 'phase:failed') || !event.cancelled) return undefined;
  if (codeOf(event.error) === 'AWAITING_INPUT') return 'waiting';
  return isCancelByCommand(event.error) ? 'cancelled' : undefined;
}
