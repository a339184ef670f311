export { otelSink, type OtelSinkOptions } from './sinks/otel/otelSink';
