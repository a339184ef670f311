// The events that any layer may publish in a scope.
import { HarnessError } from '../events/HarnessError';
import type { EventMetadata, NarrativeEvent, StatusEvent, Step } from '../events/HarnessEvent';
import { currentScope, type Scope } from './Scope';

/** Tells the user something, as `harness:status`. The summary repeats what is `critical`. Outside a run it does nothing. */
export function status(
  message: string,
  {
    importance,
    ...details
  }: Pick<StatusEvent, 'attempt' | 'until' | 'refused' | 'task'> & Pick<EventMetadata, 'importance'> = {},
): void {
  currentScope()?.nearestOpen.publish(
    { type: 'harness', topic: 'harness:status', message, ...details },
    { labels: importance && { importance } },
  );
}

/** Publishes an `agent:narrative`, with the labels of the call that it describes. */
export function narrate(
  scope: Scope,
  narrative: Pick<NarrativeEvent, 'agent' | 'text' | 'callId'>,
  { sessionId, importance }: Pick<EventMetadata, 'sessionId' | 'importance'> = {},
): void {
  scope.nearestOpen.publish(
    { type: 'narrative', topic: 'agent:narrative', ...narrative },
    {
      source: narrative.agent,
      labels: { ...(sessionId && { sessionId }), ...(importance && { importance }) },
    },
  );
}

/** Publishes a `step` event, which only reports progress. It has nothing to do with the steps that a resume reuses. */
export function publishStepEvent(scope: Scope, given: Step | undefined): void {
  if (typeof given?.step !== 'string') {
    throw new HarnessError(
      'INVALID_USAGE',
      "A step needs a name. Give it as { step: 'name', input, output }.",
    );
  }
  const { step, input, output } = given;
  scope.nearestOpen.publish({ type: 'step', topic: 'step', step, input, output });
}
