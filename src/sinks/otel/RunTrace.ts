import type { Attributes, Context, Span as OtelSpan, Tracer } from '@opentelemetry/api';
import type { HarnessEvent } from '../../events/HarnessEvent';
import type { Selected } from '../../events/Selector';
import { addToTally, NOTHING_USED } from '../../events/Tally';
import type { Span } from '../../operators/spans';
import { clip, contentOf } from './contentOf';
import { errorTypeOf, type Named, noteOf, openingOf, runOpeningOf, usageOf } from './conventions';

export type Api = typeof import('@opentelemetry/api');

interface Open {
  span: OtelSpan;
  /** In which its children start. */
  context: Context;
  reused: boolean;
  /** The ids of the reused calls directly under it. */
}

type Ending = Pick<Span, 'outcome' | 'error'> & Partial<Pick<Span, 'kind'>>;

/** The spans of one run. It holds only those that are open. */
export class RunTrace {
  /** By the ids that `spans()` gives. */
  private readonly open = new Map<string, Open>();
  private root?: Open;
  private ending: Ending = { outcome: 'unfinished' };
  private spent = NOTHING_USED;
  private now = new Date(0);

  constructor(
    private readonly api: Api,
    private readonly tracer: Tracer,
    private readonly outer: Context,
    private readonly captureContent: boolean,
  ) {}

  /** Starts the span that the event opens, or adds to the one that it is in. */
  see(event: HarnessEvent): void {
    this.now = event.timestamp;
    const root = (this.root ??= this.start(runOpeningOf(event), this.outer, false));
    const [id, parentId = ''] = idsOf(event);

    const opening = openingOf(event);
    if (opening) {
      // An agent that starts over within one call numbers its tools anew.
      this.end({ spanId: id, outcome: 'cancelled' });
      const parent = this.open.get(parentId) ?? root;
      const reused = event.topic === 'agent:session_start' ? event.reused === true : parent.reused;
      this.open.set(id, this.start(opening, parent.context, reused));
    }

    const own = this.open.get(id);
    const { span, reused } = own ?? root;
    const note = noteOf(event);
    const content = this.captureContent && span.isRecording() ? contentOf(event) : undefined;
    if (!note) {
      if (content) own?.span.setAttributes(content);
    } else if (!reused && (content || event.type !== 'narrative')) {
      span.addEvent(note.name, { ...note.attributes, ...content }, this.now);
    }

    if (event.topic === 'agent:session_end' && own && !reused) {
      span.setAttributes(usageOf(event));
      this.spent = addToTally(this.spent, event);
    }
    if (event.topic === 'harness:complete') this.ending = { outcome: 'complete' };
    if (event.topic === 'harness:error') this.ending = failureOf(event);
  }

  end(ended: Ending & Pick<Span, 'spanId'>): void {
    const open = this.open.get(ended.spanId);
    this.open.delete(ended.spanId);
    if (open) this.close(open, ended);
  }

  /** Ends the run's span, and any that an error or an unsubscribe left open. */
  endAll(): void {
    for (const spanId of [...this.open.keys()].reverse()) this.end({ spanId, outcome: 'unfinished' });
    if (!this.root) return;
    // Under names of our own, or a backend that sums the calls' would count everything twice.
    this.root.span.setAttributes({
      'openharness.total.input_tokens': this.spent.inputTokens,
      'openharness.total.output_tokens': this.spent.outputTokens,
      'openharness.total.cost_usd': this.spent.costUsd,
    });
    this.close(this.root, this.ending);
  }

  private start({ name, attributes }: Named, parent: Context, reused: boolean): Open {
    const all: Attributes = reused ? { ...attributes, 'openharness.reused': true } : attributes;
    const span = this.tracer.startSpan(name, { attributes: all, startTime: this.now }, parent);
    return { span, context: this.api.trace.setSpan(parent, span), reused };
  }

  private close({ span }: Open, ending: Ending): void {
    const { outcome, error } = ending;
    span.setAttribute('openharness.outcome', outcome);
    if (outcome === 'failed' || outcome === 'unfinished') {
      const type = errorTypeOf(ending);
      const message = this.captureContent && error ? clip(error.message) : type;
      span.setAttribute('error.type', type).setStatus({ code: this.api.SpanStatusCode.ERROR, message });
    }
    span.end(this.now);
  }
}

function idsOf(event: HarnessEvent): [id: string, parentId?: string] {
  const { spanId, parentSpanId } = event.metadata;
  const isTool = event.topic === 'agent:tool_call' || event.topic === 'agent:tool_result';
  return isTool ? [`${spanId}/${event.id}`, spanId] : [spanId, parentSpanId];
}

function failureOf({ code, message }: Selected<'harness:error'>): Ending {
  const outcome = code === 'ABORTED' || code === 'CANCELLED' ? 'cancelled' : 'failed';
  return { outcome, error: Object.assign(new Error(message), { code }) };
}
