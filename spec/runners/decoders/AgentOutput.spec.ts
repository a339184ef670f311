import fc from 'fast-check';
import { AgentOutput } from '../../../src/runners/decoders/AgentOutput';
import { MAX_REPLY } from '../../../src/runners/decoders/Decoder';
import { INIT, jsonl, result, says } from '../scripts';

function decode(text, size = 65_536) {
  const output = new AgentOutput({ name: 'It' });
  const bytes = Buffer.from(text);
  const batches: unknown[][] = [];
  for (let at = 0; at < bytes.length; at += size) batches.push(output.write(bytes.subarray(at, at + size)));
  return { events: [...batches.flat(), ...output.flush()], outcome: output.outcome };
}

it('decodes alike wherever the chunks are cut', () => {
  const stream = `\ufeff${jsonl(INIT, { type: 'novel' }, says('é😀'))}warning\n${jsonl(result())}`;
  for (let size = 1; size < 40; size++) {
    expect(decode(stream.replaceAll('\n', '\r\n').trimEnd(), size)).toEqual({
      events: [{ kind: 'text', text: 'é😀' }],
      outcome: { kind: 'session_end', output: 'Done' },
    });
  }
});

it.each([
  '{"passed":true,"feedback":"fine"}',
  '{"type":"result","result":"x"}',
  '{"type":"error","message":"x"}\n{"type":"turn.started"}',
  '[{"type":"result","id":1},{"id":2}]',
  '{"type":"note","text":"it breaks o',
  '{"type":"system"}\nnull\n[1]',
  `The log has:\n${jsonl(result({ is_error: true }))}That is all.`,
  `It prints:\n\`\`\`\n${jsonl(INIT)}\`\`\``,
  "You've hit your rate limit handling on the head, and the tests pass.",
])('leaves plain text plain: %j', (output) => {
  expect(decode(`${output}\n`)).toEqual({
    events: output.split('\n').map((text) => ({ kind: 'text', text })),
    outcome: { kind: 'session_end', output },
  });
});

it("recognises a format after a wrapper's banner, and a result on its own", () => {
  expect(decode(`Starting\n${jsonl(INIT, result())}`).outcome).toMatchObject({ output: 'Done' });
  expect(decode(jsonl(result())).outcome).toMatchObject({ output: 'Done' });
});

it.each([jsonl(INIT), jsonl(result()), JSON.stringify([INIT])])(
  'has no reply when the first message is cut off: %j',
  (line) => expect(decode(line.slice(0, -5))).toEqual({ events: [], outcome: undefined }),
);

it('sees a usage limit that comes before all else', () => {
  const limit = { type: 'rate_limit_event', rate_limit_info: { status: 'rejected' }, session_id: 's' };
  expect(decode(jsonl(limit)).outcome).toMatchObject({ code: 'AGENT_RATE_LIMITED' });
});

it('keeps the end of a flood, and stops making events of it', () => {
  const flood = `${'0123456789\n'.repeat(2_000_000)}the end`;
  const { events, outcome } = decode(flood);
  expect(events).toHaveLength(10_000);
  expect(outcome).toEqual({ kind: 'session_end', output: flood.slice(-MAX_REPLY), truncated: true });
});

it.each([
  ['many events', 60_000, 1, 50_000],
  ['large events', 20, 2 ** 20, 16],
])('stops showing a structured flood of %s, and still gives its result', (_, count, size, shown) => {
  const { events, outcome } = decode(
    jsonl(INIT) + jsonl(says('x'.repeat(size))).repeat(count) + jsonl(result()),
  );
  expect([events.length, outcome]).toEqual([shown, { kind: 'session_end', output: 'Done' }]);
});

it('takes a line of 33 MiB', () => {
  const { outcome } = decode(jsonl(INIT, result({ result: 'x'.repeat(33 * 2 ** 20) })));
  expect(outcome).toEqual({ kind: 'session_end', output: 'x'.repeat(MAX_REPLY), truncated: true });
});

it.each([
  [
    'Claude Code and Cursor',
    [INIT, result()],
    'assistant user system result rate_limit_event tool_progress tool_call thinking',
    'message result errors usage modelUsage rate_limit_info permission_denials error tool_call text',
  ],
  [
    'Codex',
    [
      { type: 'thread.started', thread_id: 't' },
      { type: 'item.completed', item: { type: 'agent_message', text: 'Done' } },
      { type: 'turn.completed' },
    ],
    'item.started item.completed turn.started turn.completed turn.failed error',
    'item usage error message',
  ],
])('survives messages of any shape from %s', (_, [first, ...last], types, fields) => {
  const message = fc.record(
    {
      type: fc.constantFrom(...types.split(' ')),
      subtype: fc.constantFrom('started', 'completed', 'delta'),
      ...Object.fromEntries(fields.split(' ').map((field) => [field, fc.jsonValue({ maxDepth: 2 })])),
    },
    { requiredKeys: ['type'] },
  );
  const endsWell = (messages) => {
    expect(decode(jsonl(first, ...messages, ...last)).outcome).toMatchObject({ output: 'Done' });
  };
  fc.assert(fc.property(fc.array(message), endsWell), { seed: 1 });
});
