import { CodexDecoder } from '../../../src/runners/decoders/CodexDecoder';

const completed = (item) => ({ type: 'item.completed', item: { id: 'i', ...item } });
const DONE = completed({ type: 'agent_message', text: 'Done' });
const END = { type: 'turn.completed' };

function decode(...messages) {
  const decoder = new CodexDecoder();
  return { events: messages.flatMap((message) => decoder.decode(message)), outcome: decoder.outcome };
}

it('has no result until the turn completes', () => {
  expect(decode(DONE).outcome).toBeUndefined();
  expect(decode(DONE, END, { type: 'turn.started' }).outcome).toBeUndefined();
});

it('takes an error item for a warning', () => {
  expect(decode(DONE, completed({ type: 'error', message: 'Careful' }), END)).toEqual({
    events: [{ kind: 'text', text: 'Done' }],
    outcome: { kind: 'session_end', output: 'Done' },
  });
});

it('tells of a tool whose start it never saw', () => {
  const result = { content: [{ type: 'text', text: 'Found' }] };
  const item = { type: 'mcp_tool_call', server: 'docs', tool: 'find', arguments: { q: 1 }, result };
  expect(decode(completed(item)).events).toEqual([
    { kind: 'tool_call', id: 'i', name: 'mcp__docs__find', input: { q: 1 } },
    { kind: 'tool_result', id: 'i', output: 'Found', isError: false },
  ]);
});

it('lists a declined command as denied', () => {
  expect(decode(completed({ type: 'command_execution', status: 'declined' }), END)).toMatchObject({
    events: [{ kind: 'tool_call' }, { isError: true }],
    outcome: { deniedTools: ['command_execution'] },
  });
});
