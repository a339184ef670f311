import { codeOf, isCancelByCommand } from '../events/errorCodes';
import type { HarnessEvent } from '../events/HarnessEvent';

/** For a task or phase that a command, an open question, Ctrl-C or the budget has ended, which is no failure. */
export function whyStopped(event: HarnessEvent): 'skipped' | 'waiting' | 'stopped' | undefined {
  if (event.topic !== 'task:failed' && event.topic !== 'phase:failed') return undefined;
  const code = codeOf(event.error);
  if (code === 'BUDGET_REACHED') return 'stopped';
  if (!event.cancelled) return undefined;
  if (code === 'ABORTED') return 'stopped';
  if (code === 'AWAITING_INPUT') return 'waiting';
  return isCancelByCommand(event.error) ? 'skipped' : undefined;
}
