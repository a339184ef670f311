import type { Attributes, Context, Span as OtelSpan, Tracer, TracerProvider } from '@opentelemetry/api';
import { defer, finalize, groupBy, ignoreElements, mergeMap, type OperatorFunction, tap } from 'rxjs';
import { HarnessError } from '../../events/HarnessError';
import type { HarnessEvent } from '../../events/HarnessEvent';
import { addToTally, NOTHING_USED } from '../../events/Tally';
import { ofType } from '../../operators/ofType';
import { type Span, spans } from '../../operators/spans';
import { requirePeer } from '../../options/requirePeer';
import { clipMiddle, contentAttributes } from './content';
import { errorType, type SpanData, toRunSpan, toSpan, toSpanEvent, usageAttributes } from './conventions';

export interface OtelSinkOptions {
  /** Makes the spans. Default: one from `tracerProvider`. */
  tracer?: Tracer;
  /** Default: the global one. */
  tracerProvider?: TracerProvider;
  /** Also sends prompts, replies, tool arguments and results, commands, messages and other text. Default false. */
  captureContent?: boolean;
}

/**
 * Traces a run, live or recorded, with a span for it and for each phase, task, call, tool use and check.
 *
 * @example
 * await Workflow.create(input).pipeTo(otelSink()).run();
 */
export function otelSink(options: OtelSinkOptions = {}): OperatorFunction<HarnessEvent, never> {
  const problem = findOptionProblem(options);
  if (problem) throw new HarnessError('INVALID_USAGE', `otelSink() ${problem}`);
  const api = requirePeer(() => require('@opentelemetry/api') as Api, 'otelSink()', '@opentelemetry/api@1.9');
  return traceRuns(api, options);
}

/** `otelSink`, for a caller that has loaded the API itself, and may know the context of the run's span. @internal */
export function traceRuns(
  api: Api,
  options: OtelSinkOptions,
  parent?: Context,
): OperatorFunction<HarnessEvent, never> {
  const { tracerProvider = api.trace, captureContent = false } = options;
  return (events$) =>
    defer(() => {
      const tracer = options.tracer ?? tracerProvider.getTracer('@openharness/sdk');
      const atPipeTo = api.context.active();
      return events$.pipe(
        groupBy(({ metadata }) => metadata.runId, { duration: ofType('harness:complete', 'harness:error') }),
        mergeMap((run$) => {
          const atRun = api.context.active();
          const outer = parent ?? (api.trace.getSpan(atRun) ? atRun : atPipeTo);
          const trace = new RunTrace(api, tracer, outer, captureContent);
          return run$.pipe(
            tap((event) => trace.add(event)),
            spans(),
            tap((span) => trace.end(span)),
            finalize(() => trace.endAll()),
          );
        }),
        ignoreElements(),
      );
    });
}

function findOptionProblem(options: OtelSinkOptions): string | undefined {
  if (typeof options !== 'object' || !options) return 'takes an object of options.';
  if ('subscribe' in options) return 'makes the sink. Call it first, as in pipeTo(otelSink()).';
  const { tracer, tracerProvider, captureContent = false, ...unknown } = options;
  if (Object.keys(unknown).length > 0)
    return `has no option ${Object.keys(unknown)[0]}. Choose from tracer, tracerProvider and captureContent.`;
  if (tracer && tracerProvider) return 'takes a tracer or a tracerProvider. Leave one out.';
  if (tracer !== undefined && typeof tracer?.startSpan !== 'function')
    return 'got a tracer that is none. Pass what getTracer() returns.';
  if (tracerProvider !== undefined && typeof tracerProvider?.getTracer !== 'function')
    return 'got a tracerProvider that is none. Pass a NodeTracerProvider, for one.';
  // An environment variable's "false" must not turn it on.
  if (typeof captureContent !== 'boolean') return 'takes true or false for captureContent.';
  return undefined;
}

type Api = typeof import('@opentelemetry/api');

interface OpenSpan {
  span: OtelSpan;
  /** The context in which child spans start. */
  context: Context;
  reused: boolean;
}

type Ending = Pick<Span, 'outcome' | 'error'> & Partial<Pick<Span, 'kind'>>;

/** The spans of one run. Keeps only the open ones in memory. */
class RunTrace {
  /** Keyed by the ids that `spans()` gives. */
  private readonly open = new Map<string, OpenSpan>();
  private root?: OpenSpan;
  private ending: Ending = { outcome: 'unfinished' };
  private spent = NOTHING_USED;
  private now = new Date(0);

  constructor(
    private readonly api: Api,
    private readonly tracer: Tracer,
    private readonly outer: Context,
    private readonly captureContent: boolean,
  ) {}

  /** Starts the span that the event opens, or adds the event to its enclosing span. */
  add(event: HarnessEvent): void {
    this.now = event.timestamp;
    const root = (this.root ??= this.start(toRunSpan(event), this.outer, false));
    const [id, parentId = ''] = spanIds(event);

    const opening = toSpan(event);
    if (opening) {
      // An agent that restarts within one call reuses its tool ids.
      this.end({ spanId: id, outcome: 'cancelled' });
      const parent = this.open.get(parentId) ?? root;
      const reused = event.topic === 'agent:session_start' ? event.reused === true : parent.reused;
      this.open.set(id, this.start(opening, parent.context, reused));
    }

    const own = this.open.get(id);
    const { span, reused } = own ?? root;
    const spanEvent = toSpanEvent(event);
    const content = this.captureContent && span.isRecording() ? contentAttributes(event) : undefined;
    if (!spanEvent) {
      if (content) own?.span.setAttributes(content);
    } else if (!reused && (content || event.type !== 'narrative')) {
      span.addEvent(spanEvent.name, { ...spanEvent.attributes, ...content }, this.now);
    }

    if (event.topic === 'agent:session_end' && own && !reused) {
      span.setAttributes(usageAttributes(event));
      this.spent = addToTally(this.spent, event);
    }
    if (event.topic === 'harness:complete') this.ending = { outcome: 'complete' };
    if (event.topic === 'harness:error') {
      const { code, message } = event;
      const outcome = ['ABORTED', 'CANCELLED', 'AWAITING_INPUT'].includes(code) ? 'cancelled' : 'failed';
      this.ending = { outcome, error: Object.assign(new Error(message), { code }) };
    }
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
    // Not the gen_ai names: a backend that sums those over all spans would count everything twice.
    this.root.span.setAttributes({
      'openharness.total.input_tokens': this.spent.inputTokens,
      'openharness.total.output_tokens': this.spent.outputTokens,
      'openharness.total.cost_usd': this.spent.costUsd,
    });
    this.close(this.root, this.ending);
  }

  private start({ name, attributes }: SpanData, parent: Context, reused: boolean): OpenSpan {
    const all: Attributes = reused ? { ...attributes, 'openharness.reused': true } : attributes;
    const span = this.tracer.startSpan(name, { attributes: all, startTime: this.now }, parent);
    return { span, context: this.api.trace.setSpan(parent, span), reused };
  }

  private close({ span }: OpenSpan, ending: Ending): void {
    const { outcome, error } = ending;
    span.setAttribute('openharness.outcome', outcome);
    if (outcome === 'failed' || outcome === 'unfinished') {
      const type = errorType(ending);
      const message = this.captureContent && error ? clipMiddle(error.message) : type;
      span.setAttribute('error.type', type).setStatus({ code: this.api.SpanStatusCode.ERROR, message });
    }
    span.end(this.now);
  }
}

function spanIds(event: HarnessEvent): [id: string, parentId?: string] {
  const { spanId, parentSpanId } = event.metadata;
  const isTool = event.topic === 'agent:tool_call' || event.topic === 'agent:tool_result';
  return isTool ? [`${spanId}/${event.id}`, spanId] : [spanId, parentSpanId];
}
