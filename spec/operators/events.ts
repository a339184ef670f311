/** An event with just the fields that an operator reads. */
export function event(
  topic,
  { spanId = '0', parentSpanId = undefined, taskId = undefined, at = 0, ...fields } = {},
) {
  const type = topic.split(':')[0];
  return {
    type,
    topic,
    timestamp: new Date(at),
    metadata: { runId: 'r', spanId, parentSpanId, taskId },
    ...fields,
  };
}
