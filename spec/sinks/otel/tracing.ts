import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-node';

/** The real SDK, exporting to memory. */
export function tracing() {
  const exporter = new InMemorySpanExporter();
  const started = [];
  const starts = {
    onStart: (span) => started.push(span),
    onEnd() {},
    async forceFlush() {},
    async shutdown() {},
  };
  const tracerProvider = new NodeTracerProvider({
    spanProcessors: [starts, new SimpleSpanProcessor(exporter)],
  });
  const ended = () => exporter.getFinishedSpans();
  const parentOf = (span) =>
    started.find((each) => each.spanContext().spanId === span.parentSpanContext?.spanId);
  const pathOf = (span) => (parentOf(span) ? `${pathOf(parentOf(span))} > ${span.name}` : span.name);
  return {
    tracerProvider,
    started,
    ended,
    parentOf,
    paths: () => ended().map(pathOf),
    named: (name) => ended().find((span) => span.name === name),
    /** All that a backend would get, less the random ids. */
    shown: () =>
      ended().map((span) => {
        const { attributes, events, status, startTime, endTime } = span;
        return { path: pathOf(span), attributes, events, status, startTime, endTime };
      }),
  };
}

export const ms = ([seconds, nanos]) => Math.round(seconds * 1000 + nanos / 1e6);
