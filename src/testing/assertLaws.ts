import type { HarnessEvent } from '../events/HarnessEvent';
import { ENDINGS, OPENINGS } from '../events/Selector';

const RUN_END = /^harness:(complete|error)$/;

/**
 * Throws unless these are the events of one whole run: it opens and closes once (law 1), and each
 * phase, task and call closes once, before its parent (law 2).
 */
export function assertLaws(events: readonly HarnessEvent[]): void {
  if (events.length === 0) throw new Error('Law 1 is broken: there are no events, not even harness:start.');
  const spans = new Spans();
  events.forEach((event, index) => {
    const assertLaw = (law: number, violation: string | undefined): void => {
      if (violation)
        throw new Error(`Law ${law} is broken at event ${index} (${label(event)}): ${violation}.`);
    };
    assertLaw(1, runViolation(events, event, index));
    if (index === 0 || OPENINGS.has(event.topic)) assertLaw(2, spans.open(event));
    else if (ENDINGS.has(event.topic)) assertLaw(2, spans.close(event) ?? outcomeViolation(event));
    else if (RUN_END.test(event.topic)) assertLaw(2, spans.close(event));
  });
}

function runViolation(
  events: readonly HarnessEvent[],
  event: HarnessEvent,
  index: number,
): string | undefined {
  const isLast = index === events.length - 1;
  if (index === 0 && event.topic !== 'harness:start') return 'a run opens with harness:start';
  if (index > 0 && event.topic === 'harness:start') return 'the run has already opened';
  if (event.metadata.runId !== events[0]?.metadata.runId) return 'it belongs to another run';
  if (RUN_END.test(event.topic) === isLast) return undefined;
  return isLast ? 'a run closes with harness:complete or harness:error' : 'events follow the end of the run';
}

function outcomeViolation(event: HarnessEvent): string | undefined {
  const { status, error, cancelled } = event as { status?: string; error?: unknown; cancelled?: boolean };
  if (cancelled && status === 'complete') return 'it was cancelled, so it must close as failed';
  return (cancelled || status === 'failed') && !error ? 'it failed, and has no error' : undefined;
}

type OpenSpan = { start: HarnessEvent; children: Set<HarnessEvent> };

/** The open spans of a run. Each method returns the violation, if there is one. */
class Spans {
  private readonly seen = new Set<string>();
  private readonly opened = new Map<string | undefined, OpenSpan>();

  open(start: HarnessEvent): string | undefined {
    const { spanId, parentSpanId } = start.metadata;
    const parent = this.opened.get(parentSpanId);
    if (this.seen.has(spanId)) return 'it has already started';
    if (!parent && this.seen.size > 0) return 'its parent is not open';
    parent?.children.add(start);
    this.seen.add(spanId);
    this.opened.set(spanId, { start, children: new Set() });
    return undefined;
  }

  close({ type, metadata: { spanId } }: HarnessEvent): string | undefined {
    const span = this.opened.get(spanId);
    if (!span) return this.seen.has(spanId) ? 'it has already closed' : 'it never started';
    const { start, children } = span;
    if (start.type !== (type === 'error' ? 'harness' : type)) return `it started as ${label(start)}`;
    const [child] = children;
    if (child) return `its child (${label(child)}) is still open`;
    this.opened.get(start.metadata.parentSpanId)?.children.delete(start);
    this.opened.delete(spanId);
    return undefined;
  }
}

function label(event: HarnessEvent): string {
  const { agent, id, name } = event as { agent?: unknown; id?: unknown; name?: unknown };
  const subject = agent ?? id ?? name;
  return typeof subject === 'string' ? `${event.topic} ${subject}` : event.topic;
}
