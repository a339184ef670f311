import { concatMap, concatWith, defer, type OperatorFunction } from 'rxjs';
import type { HarnessEvent } from '../events/HarnessEvent';
import type { Usage } from '../events/RunnerEvent';

/** A piece of work, from its first event to its last. */
export interface Span {
  kind: 'phase' | 'task' | 'call' | 'tool' | 'check';
  /** The phase's name, the task's id, the agent, the tool or the command. */
  name: string;
  spanId: string;
  parentSpanId?: string;
  phase?: string;
  taskId?: string;
  start: Date;
  end: Date;
  /** In milliseconds. */
  duration: number;
  /** `unfinished`: the events stop first, as in the recording of a run that was killed. */
  outcome: 'complete' | 'failed' | 'cancelled' | 'unfinished';
  /** What a phase or task completed with. */
  data?: unknown;
  error?: Error;
  /** What a call used. */
  usage?: Usage;
}

type Opened = Omit<Span, 'end' | 'duration' | 'outcome'>;
type Ending = Pick<Span, 'outcome' | 'data' | 'error' | 'usage'>;

/**
 * Gives each phase, task, call, tool use and check as one value, when it ends: children come first.
 *
 * @example
 * events$.pipe(spans(), filter(({ kind, duration }) => kind === 'tool' && duration > 60_000))
 */
export function spans(): OperatorFunction<HarnessEvent, Span> {
  return (events$) =>
    defer(() => {
      const open = new Map<string, Opened>();
      const toolsByCall = new Map<string, Set<string>>();
      let now = new Date(0);

      const close = (key: string, ending: Ending): Span[] => {
        const span = open.get(key);
        open.delete(key);
        return span ? [{ ...span, end: now, duration: +now - +span.start, ...ending }] : [];
      };
      const closeAll = (keys: Iterable<string>, outcome: Span['outcome']): Span[] =>
        [...keys].reverse().flatMap((key) => close(key, { outcome }));

      return events$.pipe(
        concatMap((event) => {
          now = event.timestamp;
          const { runId, spanId, parentSpanId, phase, taskId } = event.metadata;
          // A tool use has no span of its own on the bus, so it gets one under its call's.
          const isTool = event.topic === 'agent:tool_call' || event.topic === 'agent:tool_result';
          const ids = isTool
            ? { spanId: `${spanId}/${event.id}`, parentSpanId: spanId }
            : { spanId, parentSpanId };
          const key = `${runId}/${ids.spanId}`;

          const opening = spanOpenedBy(event);
          if (opening) open.set(key, { ...opening, ...ids, phase, taskId, start: now });
          const call = `${runId}/${spanId}`;
          if (event.topic === 'agent:tool_call')
            toolsByCall.set(call, (toolsByCall.get(call) ?? new Set<string>()).add(key));
          if (event.topic === 'agent:tool_result') toolsByCall.get(call)?.delete(key);

          const ending = spanEndedBy(event);
          if (!ending) return [];
          const unanswered = closeAll(toolsByCall.get(key) ?? [], 'cancelled');
          toolsByCall.delete(key);
          return [...unanswered, ...close(key, ending)];
        }),
        concatWith(defer(() => closeAll(open.keys(), 'unfinished'))),
      );
    });
}

function spanOpenedBy(event: HarnessEvent): Pick<Span, 'kind' | 'name'> | undefined {
  if (event.topic === 'phase:start') return { kind: 'phase', name: event.name };
  if (event.topic === 'task:start') return { kind: 'task', name: event.id };
  if (event.topic === 'agent:session_start') return { kind: 'call', name: event.agent };
  if (event.topic === 'agent:tool_call') return { kind: 'tool', name: event.name };
  if (event.topic === 'validation:start') return { kind: 'check', name: event.command };
  return undefined;
}

function spanEndedBy(event: HarnessEvent): Ending | undefined {
  switch (event.topic) {
    case 'phase:complete':
    case 'task:complete':
      return { outcome: 'complete', data: event.data };
    case 'phase:failed':
    case 'task:failed':
      return { outcome: event.cancelled ? 'cancelled' : 'failed', error: event.error };
    case 'agent:session_end': {
      const { error, cancelled, usage } = event;
      return { outcome: cancelled ? 'cancelled' : error ? 'failed' : 'complete', error, usage };
    }
    case 'agent:tool_result':
      return { outcome: event.isError ? 'failed' : 'complete' };
    case 'validation:complete':
      return { outcome: event.cancelled ? 'cancelled' : event.passed ? 'complete' : 'failed' };
    default:
      return undefined;
  }
}
