import {
  concatMap,
  EMPTY,
  filter,
  first,
  from,
  noop,
  Observable,
  of,
  Subject,
  take,
  tap,
  throwError,
} from 'rxjs';
import type { AgentEvent, Draft } from '../events/HarnessEvent';
import type { RunnerEvent, SessionEnd } from '../events/RunnerEvent';
import { toSessionEnd } from '../runners/call';
import { callSettingsKey } from '../runners/callSettings';
import { narrate } from '../scope/publish';
import type { Outcome, Scope } from '../scope/Scope';
import { resumedRunIds } from '../steps/Recording';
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
  const isResume = resumedRunIds(scope.run).length > 0;
  const repeatNarration =
    scope.run.get(callSettingsKey).narrator === 'off' ? noop : narrationIn(scope.parent as Scope, isResume);
  const isOwn = (event: Recorded): event is AgentEvent =>
    event.type === 'agent' && event.metadata.spanId === start.metadata.spanId;

  const afterEnd = events.indexOf(end as Recorded) + 1;
  const sessionEnd$ = scope.run.bus.events$.pipe(
    filter(
      ({ topic, metadata }) => topic === 'agent:session_end' && metadata.spanId === scope.metadata.spanId,
    ),
    take(1),
  );
  const play = (event: AgentEvent): Observable<RunnerEvent> => {
    if (event === end) sessionEnd$.subscribe(() => events.slice(afterEnd).forEach(repeatNarration));
    const { type, topic, seq, timestamp, source, metadata, agent, tookMs, ...own } = event as AgentEvent & {
      tookMs?: number;
    };
    return event === end && end.error ? throwError(() => end.error) : of(own as RunnerEvent);
  };

  return from(events.slice(0, afterEnd)).pipe(
    concatMap((event) => {
      if (event.type === 'harness') return (scope.publish(event), EMPTY);
      if (!isOwn(event)) return (repeatNarration(event), EMPTY);
      return (prepare(event) ?? of(null)).pipe(concatMap(() => play(event)));
    }),
  );
}

/** Repeats narratives, and the calls that made them. Each such call gets a scope again, so that the event laws hold for it. */
function narrationIn(parent: Scope, isResume: boolean): (event: Recorded) => void {
  const calls = new Map<string, Subject<AgentEvent>>();
  return (event) => {
    if (parent.closed) return;
    if (event.type === 'narrative') {
      const { agent, text, callId } = event;
      narrate(parent, { agent, text, callId }, event.metadata);
    } else if (event.topic === 'agent:session_start') {
      const events$ = new Subject<AgentEvent>();
      calls.set(event.metadata.spanId, events$);
      repeatInChild(parent, isResume ? { ...event, reused: true } : event, events$).subscribe({
        error: noop,
      });
    } else calls.get(event.metadata.spanId)?.next(event as AgentEvent);
  };
}

function repeatInChild(
  parent: Scope,
  start: AgentEvent,
  events$: Observable<AgentEvent>,
): Observable<AgentEvent> {
  const { agent } = start;
  const publish = (scope: Scope, draft: Draft): void => scope.publish(draft, { source: agent });
  return new Observable((subscriber) =>
    parent.startChild<AgentEvent>(
      { kind: 'call', name: agent },
      {
        start: (scope) => publish(scope, start),
        work: (scope) =>
          events$.pipe(
            tap((event) => event.kind === 'session_end' || publish(scope, event)),
            first((event) => event.kind === 'session_end'),
          ),
        end: (scope, outcome) =>
          publish(scope, {
            ...toSessionEnd(outcome as Outcome<SessionEnd>),
            type: 'agent',
            topic: 'agent:session_end',
            agent,
          }),
      },
      subscriber,
    ),
  );
}
