import { callKind } from '../events/callKinds';
import type { CommandEvent, HarnessEvent, QuestionEvent } from '../events/HarnessEvent';
import { ENDINGS, OPENINGS } from '../events/Selector';

const RUN_END = /^harness:(complete|error)$/;
/** A cancelled task closes at once, but a real clock moves on meanwhile. */
const MAX_CANCEL_MS = 1000;

/**
 * Throws unless these are the events of one whole run: it opens and closes once (law 1), each phase, task and call
 * closes once, before its parent (law 2), each question is closed once (law 7), and commands take effect (law 8).
 * A replay only shows a pause, and its events do not say that it is one. So a pause is held to law 8 only with `isLive`.
 */
export function assertLaws(events: readonly HarnessEvent[], { isLive = false } = {}): void {
  if (events.length === 0) throw new Error('Law 1 is broken: there are no events, not even harness:start.');
  const spans = new Spans();
  const questions = new Questions();
  const commands = new Commands(spans, isLive);
  events.forEach((event, index) => {
    const assertLaw = (law: number, violation: string | undefined): void => {
      if (violation)
        throw new Error(`Law ${law} is broken at event ${index} (${label(event)}): ${violation}.`);
    };
    assertLaw(1, runViolation(events, event, index));
    if (index === 0 || OPENINGS.has(event.topic)) assertLaw(2, spans.open(event));
    else if (ENDINGS.has(event.topic)) assertLaw(2, spans.close(event) ?? outcomeViolation(event));
    else if (RUN_END.test(event.topic)) assertLaw(2, spans.close(event));
    assertLaw(7, questions.observe(event));
    assertLaw(8, commands.observe(event));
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

/** The open spans of a run. `open` and `close` return the violation, if there is one. */
class Spans {
  private readonly seen = new Set<string>();
  private readonly opened = new Map<string | undefined, OpenSpan>();

  /** The first events of the open tasks that have this id. */
  tasks(id: string): HarnessEvent[] {
    return [...this.opened.values()].flatMap(({ start }) =>
      start.type === 'task' && start.id === id ? start : [],
    );
  }

  /** The id of a span, and those of the open spans around it. */
  lineage(spanId: string | undefined): string[] {
    if (spanId === undefined) return [];
    return [spanId, ...this.lineage(this.opened.get(spanId)?.start.metadata.parentSpanId)];
  }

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

/** Law 7. `observe` returns the violation, if there is one. */
class Questions {
  private readonly open = new Map<string, QuestionEvent>();
  private readonly closed = new Set<string>();

  observe(event: HarnessEvent): string | undefined {
    if (event.topic === 'harness:question') {
      if (this.open.has(event.callId) || this.closed.has(event.callId)) return 'it has already been asked';
      this.open.set(event.callId, event);
    } else if (event.topic === 'harness:answer') {
      // It need not be open: a resume publishes a reused answer with no question.
      if (this.closed.has(event.callId)) return 'the question has already closed';
      this.open.delete(event.callId);
      this.closed.add(event.callId);
    } else if (event.topic === 'harness:command' && event.kind === 'answer') {
      const isOpen = [...this.open.values()].some(({ id, key }) => [id, key].includes(event.id));
      if (!isOpen) return 'it names no open question';
    } else if (ENDINGS.has(event.topic) || RUN_END.test(event.topic)) {
      const left = [...this.open.values()].find(
        ({ metadata }) => RUN_END.test(event.topic) || metadata.spanId === event.metadata.spanId,
      );
      if (left) return `its question "${left.id}" is still open`;
    }
    return undefined;
  }
}

/** Law 8. `observe` returns the violation, if there is one. */
class Commands {
  /** The command that cancelled a task, by the task's span. */
  private readonly cancelled = new Map<string, CommandEvent>();
  private isPaused = false;

  constructor(
    private readonly spans: Spans,
    private readonly isLive: boolean,
  ) {}

  observe(event: HarnessEvent): string | undefined {
    const { topic, timestamp, metadata } = event;
    if (event.topic === 'harness:command') {
      if (event.kind === 'pause' || event.kind === 'continue')
        this.isPaused = event.kind === 'pause' && this.isLive;
      if (event.kind === 'cancel')
        for (const task of this.spans.tasks(event.taskId)) this.cancelled.set(task.metadata.spanId, event);
    }
    if (event.type === 'agent' && !callKind(event).isWork) return undefined;
    if (event.topic === 'agent:session_start' && this.isPaused && !event.reused) return 'the run is paused';

    const isStart = OPENINGS.has(topic) || topic === 'validation:start' || topic === 'harness:question';
    if (isStart && this.cancelled.size > 0) {
      const around = [metadata.spanId, ...this.spans.lineage(metadata.parentSpanId)];
      // A command from a handler takes effect only after the other handlers of that event.
      const commands = around.flatMap((spanId) => this.cancelled.get(spanId) ?? []);
      if (commands.some(({ inReplyTo }) => inReplyTo === undefined))
        return 'it starts in a task that a command has cancelled';
    }
    const command = event.type === 'task' && this.cancelled.get(metadata.spanId);
    return command && +timestamp - +command.timestamp > MAX_CANCEL_MS
      ? 'it stayed open after a command had cancelled it'
      : undefined;
  }
}

function label(event: HarnessEvent): string {
  const { agent, id, name } = event as { agent?: unknown; id?: unknown; name?: unknown };
  const subject = agent ?? id ?? name;
  return typeof subject === 'string' ? `${event.topic} ${subject}` : event.topic;
}
