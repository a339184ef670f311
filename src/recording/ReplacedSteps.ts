import type { HarnessEvent } from '../events/HarnessEvent';
import type { Selected } from '../events/Selector';
import { CalledWorkflows } from './CalledWorkflows';
import type { EarlierStep } from './earlierRuns';
import { type Call, FailedCalls } from './FailedCalls';
import { isCallEnd, isResult } from './RecordedCalls';

/** Follows a resumed run, and finds the earlier steps that `RecordedCalls` will pass over for a step of this run. */
export class ReplacedSteps {
  private readonly reusable: Set<string>;
  /** By span. */
  private readonly openCalls = new Map<string, Call>();
  private readonly calledWorkflows = new CalledWorkflows();
  private readonly failedCalls = new FailedCalls(this.calledWorkflows);

  constructor(steps: readonly EarlierStep[]) {
    this.reusable = new Set(
      steps.flatMap(({ events, isReusable }) => (isReusable ? stepKey(events[0]) : [])),
    );
  }

  /** Returns the keys of the steps that this event replaces, if there are such steps. */
  observe(event: HarnessEvent): string[] {
    const { spanId } = event.metadata;
    const replacing: HarnessEvent[] = [];
    if (event.topic === 'agent:session_start') {
      this.openCalls.set(spanId, { start: event, isReusable: false });
      if (!this.reusable.has(stepKey(event))) replacing.push(event);
    }
    const call = this.openCalls.get(spanId);
    if (call && isCallEnd(event)) [call.end, call.isReusable] = [event, !event.error];
    if (call && event.topic === 'agent:session_end') {
      this.openCalls.delete(spanId);
      if (call.isReusable) replacing.push(call.start);
    }
    // A failure of this run's own stays reusable only if it does not end the run.
    for (const { start } of this.failedCalls.observe(event, call)) if (start.reused) replacing.push(start);
    this.calledWorkflows.observe(event);
    if (isResult(event) || (isAboutQuestion(event) && !('cancelled' in event && event.cancelled)))
      replacing.push(event);
    return replacing.map(stepKey);
  }
}

/** Identifies a step by its first event. Calls, results and questions are looked up apart, so their ids may be equal. */
export function stepKey(event: HarnessEvent): string {
  const kind = event.type === 'agent' ? 'call' : isAboutQuestion(event) ? 'question' : 'result';
  return `${kind} ${(event as Selected<'harness:memo'>).callId}`;
}

function isAboutQuestion({ type, topic }: HarnessEvent): boolean {
  return type === 'harness' && (topic === 'harness:question' || topic === 'harness:answer');
}
