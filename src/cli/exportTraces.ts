// Sends the trace of a run to an OpenTelemetry collector, as the standard OTEL_* variables say.
import { setMaxListeners } from 'node:events';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import type { SpanExporter } from '@opentelemetry/sdk-trace-node';
import { catchError, concatWith, defer, EMPTY, finalize, timeout } from 'rxjs';
import { codeOf, HarnessError, toError } from '../events/HarnessError';
import { requirePeer } from '../options/requirePeer';
import { traceRuns } from '../sinks/otel/otelSink';
import type { Sink } from '../sinks/Sink';
import { say } from './say';

const EXPORTERS = new Map([
  ['http/protobuf', '@opentelemetry/exporter-trace-otlp-proto'],
  ['http/json', '@opentelemetry/exporter-trace-otlp-http'],
  ['grpc', '@opentelemetry/exporter-trace-otlp-grpc'],
]);
/** The last versions that work on Node 20. */
const SDK =
  '@opentelemetry/api@1.9 @opentelemetry/core@2 @opentelemetry/resources@2 @opentelemetry/sdk-trace-node@2';
const EXPORTER_VERSION = '0.223';

/** For each request, and for the last flush. The SDK's 10 s would be a long wait after Ctrl-C. */
const TIMEOUT_MS = 3000;
/** A resume repeats the spans of a whole night at once, and the SDK drops those beyond 2,048. */
const MAX_QUEUE_SIZE = 10_000;

interface Packages {
  api: typeof import('@opentelemetry/api');
  core: typeof import('@opentelemetry/core');
  resources: typeof import('@opentelemetry/resources');
  sdk: typeof import('@opentelemetry/sdk-trace-node');
  /** The exporter of each protocol has this shape. */
  otlp:
    | typeof import('@opentelemetry/exporter-trace-otlp-proto')
    | typeof import('@opentelemetry/exporter-trace-otlp-http');
}

/** The sink behind `--otel`, for one run. Throws at once if a package is missing, or a variable cannot be followed. */
export function exportTraces(cwd: string): Sink {
  if (isTurnedOff()) return () => EMPTY;
  const { api, core, resources, sdk, otlp } = loadPackages(cwd);
  const timeoutMillis = Number(otlpVariable('TIMEOUT')) > 0 ? Number(otlpVariable('TIMEOUT')) : TIMEOUT_MS;
  const connections = new AbortController();
  setMaxListeners(0, connections.signal);
  const report = reportOnce();

  // The exporter's timeout does not cover a connection that never opens, or a reply that never ends, so the signal
  // closes those. Options for the agent would replace the certificates that the variables name.
  const hasCertificate = otlpVariable('CERTIFICATE') ?? otlpVariable('CLIENT_CERTIFICATE');
  const httpAgentOptions = hasCertificate ? undefined : { keepAlive: true, signal: connections.signal };
  const exporter = new otlp.OTLPTraceExporter({ timeoutMillis, httpAgentOptions });
  const maxQueueSize = variable('OTEL_BSP_MAX_QUEUE_SIZE') ? undefined : MAX_QUEUE_SIZE;
  const tracerProvider = new sdk.NodeTracerProvider({
    resource: resources
      .defaultResource()
      .merge(resources.resourceFromAttributes({ 'service.name': 'harness' }))
      .merge(resources.detectResources({ detectors: [resources.envDetector] })),
    spanProcessors: [new sdk.BatchSpanProcessor(reportingFailures(exporter, report), { maxQueueSize })],
  });
  const carrier = { traceparent: variable('TRACEPARENT'), tracestate: variable('TRACESTATE') };
  const parent = new core.W3CTraceContextPropagator().extract(
    api.ROOT_CONTEXT,
    carrier,
    api.defaultTextMapGetter,
  );

  const flush$ = defer(() => tracerProvider.shutdown()).pipe(
    timeout({ first: timeoutMillis, with: () => (report('the collector did not answer in time'), EMPTY) }),
    catchError((error: unknown) => (report(describe(error)), EMPTY)),
    finalize(() => connections.abort()),
  );
  return (events$) => events$.pipe(traceRuns(api, { tracerProvider }, parent), concatWith(flush$));
}

function isTurnedOff(): boolean {
  const exporters = (variable('OTEL_TRACES_EXPORTER') ?? 'otlp').toLowerCase().split(/\s*,\s*/);
  if (variable('OTEL_SDK_DISABLED')?.toLowerCase() === 'true' || exporters.includes('none')) return true;
  if (exporters.includes('otlp')) return false;
  const message = `OTEL_TRACES_EXPORTER is "${exporters.join()}", but --otel exports only by OTLP. Make it otlp or none.`;
  throw new HarnessError('INVALID_USAGE', message);
}

function loadPackages(cwd: string): Packages {
  const protocol = otlpVariable('PROTOCOL') ?? 'http/protobuf';
  const exporter = EXPORTERS.get(protocol);
  if (!exporter) {
    const message = `There is no OTLP protocol "${protocol}". Set OTEL_EXPORTER_OTLP_PROTOCOL to one of ${[...EXPORTERS.keys()].join(', ')}.`;
    throw new HarnessError('INVALID_USAGE', message);
  }
  const loadAll = (load: NodeJS.Require): Packages => ({
    api: load('@opentelemetry/api') as Packages['api'],
    core: load('@opentelemetry/core') as Packages['core'],
    resources: load('@opentelemetry/resources') as Packages['resources'],
    sdk: load('@opentelemetry/sdk-trace-node') as Packages['sdk'],
    otlp: load(exporter) as Packages['otlp'],
  });
  // All come from one place, so that their versions fit. A global `harness` finds none beside itself.
  const loadFromHereOrProject = (): Packages => {
    try {
      return loadAll(require);
    } catch {
      return loadAll(createRequire(join(cwd, 'package.json')));
    }
  };
  return requirePeer(loadFromHereOrProject, '--otel', `${SDK} ${exporter}@${EXPORTER_VERSION}`);
}

/** The SDK tells of a failed batch only through global handlers, which a user's workflow may have set. */
function reportingFailures(exporter: SpanExporter, report: (why: string) => void): SpanExporter {
  return {
    export: (spans, done) =>
      exporter.export(spans, (result) => {
        if (result.error) report(describe(result.error));
        done(result);
      }),
    shutdown: () => exporter.shutdown(),
  };
}

function reportOnce(): (why: string) => void {
  let hasReported = false;
  return (why) => {
    if (hasReported) return;
    hasReported = true;
    const message = `Traces could not be exported (${why}). Check the collector and OTEL_EXPORTER_OTLP_ENDPOINT.`;
    say(message);
  };
}

// A refused connection to a name with several addresses has a code, but no message.
function describe(error: unknown): string {
  return toError(error).message || (codeOf(error) ?? 'no reason was given');
}

function otlpVariable(name: string): string | undefined {
  return variable(`OTEL_EXPORTER_OTLP_TRACES_${name}`) ?? variable(`OTEL_EXPORTER_OTLP_${name}`);
}

/** An empty variable counts as not set. */
function variable(name: string): string | undefined {
  return process.env[name]?.trim() || undefined;
}
