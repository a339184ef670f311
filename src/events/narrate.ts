import type { EventMetadata, NarrativeEvent } from './HarnessEvent';
import type { Scope } from './Scope';

/** Publishes a narrative, labelled as the call that it tells of was. */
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
