import type { HarnessEvent } from '../events/HarnessEvent';
import type { Selected } from '../events/Selector';
import { parentId } from '../steps/stepIds';
import type { CalledWorkflows } from './CalledWorkflows';

export interface Call {
  start: Selected<'agent:session_start'>;
  end?: Selected<'agent:session_end'>;
  isReusable: boolean;
}

/** Marks a failed call as reusable once another step starts in the same scope: the workflow went on from the failure. */
export class FailedCalls {
  private readonly waiting = new Map<string, Call[]>();
  private all: Call[] = [];

  constructor(private readonly calledWorkflows: CalledWorkflows) {}

  /** Returns the calls that this event makes reusable. */
  observe(event: HarnessEvent, call: Call | undefined): readonly Call[] {
    // A retry of the whole task is numbered anew, and still counts as the same scope. A workflow with another input does not.
    const scopeKey = (callId: string): string =>
      [parentId(callId).replace(/#\d+/g, ''), ...this.calledWorkflows.inputsAround(callId)].join(' ');
    if (event.topic === 'harness:start') {
      this.waiting.clear();
      this.all = [];
    } else if (event.topic === 'harness:error') {
      // To reuse the failure that ended the run would only end it again. A failure that was reused ended no run.
      for (const failed of this.all)
        if (failed.end?.error?.message === event.message && !failed.start.reused) failed.isReusable = false;
    } else if (call?.end === event && !call.isReusable) {
      const key = scopeKey(call.start.callId);
      this.waiting.set(key, [...(this.waiting.get(key) ?? []), call]);
      this.all.push(call);
    } else if (
      event.topic === 'agent:session_start' ||
      event.topic === 'validation:start' ||
      event.topic === 'harness:memo' ||
      (event.type === 'harness' &&
        (event.topic === 'harness:question' || (event.topic === 'harness:answer' && !event.error)))
    ) {
      if (this.waiting.size === 0) return [];
      const wentOn = this.waiting.get(scopeKey(event.callId)) ?? [];
      for (const failed of wentOn) failed.isReusable = true;
      this.waiting.delete(scopeKey(event.callId));
      return wentOn;
    }
    return [];
  }
}
