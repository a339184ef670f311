import { HEADER } from '../../src/recording/format';

const START = Date.parse('2026-01-05T09:00:00Z');

/** Writes the lines of a recording by hand, for files that no run would leave at just that point. */
export function recorder(runId = 'run-a') {
  let seq = 0;
  return (topic, fields = {}, metadata = {}, ms = seq * 1000) =>
    `${JSON.stringify({
      type: topic.split(':')[0],
      topic,
      seq: seq++,
      timestamp: new Date(START + ms),
      source: 'Harness',
      metadata: { runId, spanId: '0', ...metadata },
      ...fields,
    })}\n`;
}

/** The recording of an unfinished run with this many status lines. */
export function chatter(count, runId?, message = 'tick') {
  const line = recorder(runId);
  const lines = Array.from({ length: count }, () => line('harness:status', { message }));
  return { line, text: HEADER + lines.join('') };
}

/** A finished run whose tasks each make one call. Every thousandth fails. */
export function largeRun({ tasks, toolsPerTask }) {
  const line = recorder();
  const lines = [HEADER, line('harness:start', { name: 'large' }, {}, 0)];
  let ms = 0;
  for (let index = 0; index < tasks; index++) {
    const id = `T${index + 1}`;
    const task = { spanId: `t${index}`, parentSpanId: '0', taskId: id };
    const call = { spanId: `c${index}`, parentSpanId: task.spanId, taskId: id };
    const agent = (kind, fields) =>
      line(`agent:${kind}`, { agent: 'Coder', kind, ...fields }, call, (ms += 200));
    lines.push(line('task:start', { id, description: `Step ${index + 1} of the migration` }, task, ms));
    lines.push(agent('session_start', { callId: `${id}/Coder`, prompt: `Do ${id}.`, cwd: '.' }));
    for (let tool = 0; tool < toolsPerTask; tool++) {
      lines.push(
        agent('tool_call', { id: `u${tool}`, name: 'Read', input: { file_path: `src/${tool}.ts` } }),
      );
      lines.push(agent('tool_result', { id: `u${tool}`, output: 'export {};\n'.repeat(20), isError: false }));
    }
    lines.push(
      agent('session_end', { output: 'Done.', usage: { inputTokens: 900, outputTokens: 80, costUsd: 0.01 } }),
    );
    const error = index % 1000 === 999 && { message: `${id} broke.` };
    lines.push(
      error ? line('task:failed', { id, error }, task, ms) : line('task:complete', { id }, task, ms),
    );
  }
  lines.push(line('harness:complete', { name: 'large' }, {}, ms));
  return lines.join('');
}
