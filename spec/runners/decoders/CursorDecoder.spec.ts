// The messages have the shapes that Cursor documents. None comes from the real program.
import { AgentOutput } from '../../../src/runners/decoders/AgentOutput';
import { INIT, jsonl, result, says } from '../scripts';

const START = { ...INIT, apiKeySource: 'login', model: 'm', permissionMode: 'default' };
const tool = (subtype, tool_call) => ({ type: 'tool_call', subtype, call_id: 'c', tool_call });

function decode(...messages) {
  const output = new AgentOutput({ name: 'It' });
  return { events: output.write(Buffer.from(jsonl(...messages))), outcome: output.outcome };
}

it.each([START, INIT])('tells of each step, and replies with the last message (%#)', (init) => {
  const args = { path: 'a.txt' };
  expect(
    decode(
      init,
      { type: 'user', message: { content: [{ type: 'text', text: 'The prompt' }] } },
      ...['H', 'm'].map((text) => ({ type: 'thinking', subtype: 'delta', text })),
      { type: 'thinking', subtype: 'completed' },
      says('Reading'),
      tool('started', { toolCallId: 'c', readToolCall: { args } }),
      tool('completed', { readToolCall: { args, result: { success: { content: 'A', totalLines: 1 } } } }),
      says('Done'),
      result({ result: 'ReadingDone', usage: { inputTokens: 1, outputTokens: 2, cacheReadTokens: 10 } }),
    ),
  ).toEqual({
    events: [
      { kind: 'thinking', text: 'Hm' },
      { kind: 'text', text: 'Reading' },
      { kind: 'tool_call', id: 'c', name: 'read', input: args },
      { kind: 'tool_result', id: 'c', output: 'A', isError: false },
      { kind: 'text', text: 'Done' },
    ],
    outcome: { kind: 'session_end', output: 'Done', usage: { inputTokens: 11, outputTokens: 2 } },
  });
});

it.each([
  [{ isBackground: false, success: { exitCode: 0, stdout: 'a', stderr: 'b' } }, 'ab', false, undefined],
  [{ success: { exitCode: 1, stdout: '' } }, '', true, undefined],
  [{ success: { linesCreated: 3 } }, '{"linesCreated":3}', false, undefined],
  [{ error: { errorMessage: 'Gone' } }, 'Gone', true, undefined],
  [{ rejected: { reason: 'Not allowed' } }, 'Not allowed', true, ['shell']],
])('reads the tool result %j', (ended, output, isError, deniedTools) => {
  expect(decode(START, tool('completed', { shellToolCall: { result: ended } }), result())).toEqual({
    events: [{ kind: 'tool_result', id: 'c', output, isError }],
    outcome: { kind: 'session_end', output: 'Done', deniedTools },
  });
});

it('names a tool that has no form of its own', () => {
  expect(decode(START, tool('started', { function: { name: 'docs', arguments: '{}' } })).events).toEqual([
    { kind: 'tool_call', id: 'c', name: 'docs', input: '{}' },
  ]);
});

it('does not repeat what was streamed in pieces', () => {
  const pieces = ['Do', 'ne'].map((text) => ({ ...says(text), timestamp_ms: 1 }));
  expect(decode(START, ...pieces, says('Done'), result())).toMatchObject({
    events: [{ text: 'Do' }, { text: 'ne' }],
    outcome: { output: 'Done' },
  });
});

it.each([
  [START, /^Cursor .*agent login/],
  [{ ...INIT, apiKeySource: 'none', uuid: 'u' }, /^Claude Code .*claude auth login/],
])('names the right program in a failure (%#)', (init, message) => {
  expect(decode(init, result({ is_error: true, result: 'Not logged in' })).outcome).toMatchObject({
    code: 'AGENT_LOGIN',
    message: expect.stringMatching(message),
  });
});
