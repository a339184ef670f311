import { concatMap, EMPTY, filter, from, noop, type Observable, of, take, throwError } from 'rxjs';
import type { AgentEvent, Draft } from '../events/HarnessEvent';
import { narrate } from '../events/narrate';
import type { RunnerEvent } from '../events/RunnerEvent';
import { Scope } from '../events/Scope';
import { NARRATOR } from '../events/Tally';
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
  const sessionEnd$ = scope.run.bus.events$.pipe(
    filter(
      ({ topic, metadata }) => topic === 'agent:session_end' && metadata.spanId === scope.metadata.spanId,
    ),
    take(1),
  );
  const play = (event: AgentEvent): Observable<RunnerEvent> => {
    if (event === end) sessionEnd$.subscribe(() => events.slice(afterEnd).forEach(repeatNarration));
    const { type, topic, seq, timestamp, source, metadata, agent, ...own } = event;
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

// Each of the Narrator's calls gets a scope again, so that the event laws hold for it.
function narrationIn(parent: Scope): (event: Recorded) => void {
  const calls = new Map<string, Scope>();
  const publish = (call: Scope | undefined, draft: Draft): void => {
    if (!call || call.closed) return;
    if (draft.topic === 'agent:session_end') call.close();
    call.publish(draft, { source: NARRATOR });
  };
  const open = (): Scope => {
    const call = new Scope(parent.run, parent, { kind: 'call', name: NARRATOR });
    const ending = { type: 'agent', topic: 'agent:session_end', kind: 'session_end', output: '' } as const;
    call.cancel = (error) => publish(call, { ...ending, agent: NARRATOR, error, cancelled: true });
    return call;
  };
  return (event) => {
    if (parent.closed) return;
    if (event.type === 'narrative') {
      const { agent, text, callId } = event;
      return narrate(parent, { agent, text, callId }, event.metadata);
    }
    if (event.topic === 'agent:session_start') calls.set(event.metadata.spanId, open());
    const isReused = event.topic === 'agent:session_start' && !callSettings(parent.run).memory?.isReplay;
    publish(calls.get(event.metadata.spanId), isReused ? { ...event, reused: true } : event);
  };
}
