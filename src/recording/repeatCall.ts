import {
  concatAll,
  concatMap,
  EMPTY,
  first,
  from,
  noop,
  type Observable,
  of,
  Subject,
  type Subscription,
  throwError,
} from 'rxjs';
import type { AgentEvent } from '../events/HarnessEvent';
import { narrate } from '../events/narrate';
import type { RunnerEvent } from '../events/RunnerEvent';
import type { Scope } from '../events/Scope';
import { call } from '../runners/call';
import { callSettings } from '../runners/CallSettings';
import type { RecordedCall } from './RecordedCalls';

type Recorded = RecordedCall['events'][number];

/**
 * Plays a finished call again in `scope`, at once. Its narration is repeated rather than made anew,
 * since how events were batched depended on timing. `prepare` runs ahead of each of its own events.
 */
export function repeatCall(
  scope: Scope,
  { start, events, end }: RecordedCall,
  prepare: (event: AgentEvent) => Observable<unknown> | undefined = () => undefined,
): Observable<RunnerEvent> {
  scope.replayed = true;
  const repeatNarration =
    callSettings(scope.run).narrator === 'off' ? noop : narrationIn(scope.parent as Scope);
  const isOwn = (event: Recorded): event is AgentEvent =>
    event.type === 'agent' && event.metadata.spanId === start.metadata.spanId;

  const afterEnd = events.indexOf(end as Recorded) + 1;
  scope.run.bus.events$
    .pipe(
      first(
        (event) => event.topic === 'agent:session_end' && event.metadata.spanId === scope.metadata.spanId,
        null,
      ),
    )
    .subscribe(() => events.slice(afterEnd).forEach(repeatNarration));

  return from(events.slice(0, afterEnd)).pipe(
    concatMap((event) => {
      if (event.type === 'harness') return (scope.publish(event), EMPTY);
      if (!isOwn(event)) return (repeatNarration(event), EMPTY);
      return (prepare(event) ?? of(null)).pipe(concatMap(() => played(event)));
    }),
  );
}

function played(event: AgentEvent): Observable<RunnerEvent> {
  if (event.kind === 'session_end' && event.error) return throwError(() => event.error);
  return of(ownFields(event) as RunnerEvent);
}

function ownFields<E extends AgentEvent>(event: E): object {
  const { type, topic, seq, timestamp, source, metadata, agent, ...own } = event;
  return own;
}

// The Narrator's calls are made again too, fed from the recording, so that the event laws hold for them.
function narrationIn(scope: Scope): (event: Recorded) => void {
  const calls = new Map<string, { feed: Subject<Observable<RunnerEvent>>; subscription: Subscription }>();
  return (event) => {
    if (event.type === 'narrative') {
      const { agent, text, callId } = event;
      return narrate(scope, { agent, text, callId }, event.metadata);
    }
    if (event.type === 'harness') return;
    if (event.kind === 'session_start') {
      const feed = new Subject<Observable<RunnerEvent>>();
      const { agent, callId, prompt, systemPrompt, model, access } = event;
      const call$ = call(scope.run, { agent, callId, prompt, systemPrompt, model, access }, () =>
        feed.pipe(concatAll()),
      );
      calls.set(event.metadata.spanId, {
        feed,
        subscription: scope.enter(() => call$.subscribe({ error: noop })),
      });
    } else if (event.kind === 'session_end' && event.cancelled) {
      calls.get(event.metadata.spanId)?.subscription.unsubscribe();
    } else {
      calls.get(event.metadata.spanId)?.feed.next(played(event));
    }
  };
}
