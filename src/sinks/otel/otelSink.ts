import type { Tracer, TracerProvider } from '@opentelemetry/api';
import {
  defer,
  finalize,
  groupBy,
  ignoreElements,
  mergeMap,
  type Observable,
  type OperatorFunction,
  tap,
} from 'rxjs';
import { HarnessError } from '../../events/HarnessError';
import type { HarnessEvent } from '../../events/HarnessEvent';
import { ofType } from '../../operators/ofType';
import { spans } from '../../operators/spans';
import { requirePeer } from '../../options/requirePeer';
import { type Api, RunTrace } from './RunTrace';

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
  validateOptions(options);
  const api = requirePeer(() => require('@opentelemetry/api') as Api, 'otelSink()', '@opentelemetry/api@1.9');
  const { tracerProvider = api.trace, captureContent = false } = options;

  return (events$) =>
    defer(() => {
      const tracer = options.tracer ?? tracerProvider.getTracer('@openharness/sdk');
      const atPipeTo = api.context.active();
      return events$.pipe(
        groupBy(({ metadata }) => metadata.runId, { duration: ofType('harness:complete', 'harness:error') }),
        mergeMap((run$) => {
          const atRun = api.context.active();
          const outer = api.trace.getSpan(atRun) ? atRun : atPipeTo;
          return traced(run$, new RunTrace(api, tracer, outer, captureContent));
        }),
      );
    });
}

function traced(run$: Observable<HarnessEvent>, trace: RunTrace): Observable<never> {
  return run$.pipe(
    tap((event) => trace.see(event)),
    spans(),
    tap((span) => trace.end(span)),
    finalize(() => trace.endAll()),
    ignoreElements(),
  );
}

function validateOptions(options: OtelSinkOptions): void {
  const problem = problemWith(options);
  if (problem) throw new HarnessError('INVALID_USAGE', `otelSink() ${problem}`);
}

function problemWith(options: OtelSinkOptions): string | undefined {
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
