import { ClaudeDecoder } from '../../../src/runners/decoders/ClaudeDecoder';
import { Run } from '../../../src/scope/Run';
import { INIT, result, says } from '../scripts';

function decode(...messages) {
  const decoder = new ClaudeDecoder();
  const events = messages.flatMap((message) => decoder.decode(message));
  return { events, outcome: decoder.outcome, progress: decoder.progress, usage: decoder.usage };
}

const limit = (info) => ({ type: 'rate_limit_event', rate_limit_info: info });
const REFUSED = { type: 'system', subtype: 'api_retry', error_status: 401 };

it('never takes a rejected limit for a success', () => {
  expect(decode(limit({ status: 'rejected', resetsAt: 1_900_000_000 }), result()).outcome).toMatchObject({
    code: 'AGENT_RATE_LIMITED',
    until: new Date(1_900_000_000_000),
  });
});

it.each([{ status: 'allowed_warning' }, { status: 'rejected', isUsingOverage: true }])(
  'carries on at %j',
  (info) => {
    expect(decode(limit(info), result()).outcome).toMatchObject({ output: 'Done' });
  },
);

it.each([
  "You've hit your limit · resets 3pm (UTC)",
  '5-hour limit reached ∙ resets 2am',
  'Claude usage limit reached. Your limit will reset at 5pm.',
])('takes the reply %j for a limit', (text) => {
  expect(decode(says(text), result({ result: text }))).toMatchObject({
    events: [],
    outcome: { code: 'AGENT_RATE_LIMITED' },
  });
});

it('gives a login one chance to renew itself', () => {
  expect(decode(REFUSED, says('Hello'), REFUSED).progress).toBe('working');
  expect(decode(REFUSED, REFUSED)).toMatchObject({ progress: 'failed', outcome: { code: 'AGENT_LOGIN' } });
});

it('waits again when a new turn follows a result', () => {
  expect(decode(result(), INIT)).toMatchObject({ progress: 'working', outcome: undefined });
  expect(decode(result(), result({ result: 'Later' })).outcome).toMatchObject({ output: 'Later' });
});

it('counts each turn once, cached input included, when no result comes', () => {
  const usage = { input_tokens: 1, cache_read_input_tokens: 10, output_tokens: 2 };
  const turn = (id) => ({ type: 'assistant', message: { id, usage, content: [] } });
  expect(decode(turn('a'), turn('a'), turn('b')).usage).toEqual({ inputTokens: 22, outputTokens: 4 });
});

it('tells of a tool that is still running', () => {
  const message = { type: 'tool_progress', tool_use_id: 't', tool_name: 'Bash', elapsed_time_seconds: 30 };
  expect(decode(message).events).toEqual([{ kind: 'tool_progress', id: 't', text: 'Bash has run for 30 s' }]);
});

it.each([
  ['the structured output', [says('Prose')], { structured_output: { passed: true } }, '{"passed":true}'],
  ['the last message', [says('First'), says('Last')], {}, 'Last'],
  [
    "the last message that is no subagent's",
    [says('Own'), { ...says('Sub'), parent_tool_use_id: 't' }],
    {},
    'Own',
  ],
])('takes %s for the reply when the result is empty', (_, turns, fields, output) => {
  expect(decode(...turns, result({ result: '\n', ...fields })).outcome).toMatchObject({ output });
});

it("takes a Stop hook's refusal to go on for no failure, since the agent had finished", () => {
  expect(decode(result({ terminal_reason: 'stop_hook_prevented' })).outcome).toMatchObject({
    output: 'Done',
  });
});

it('waits for no watcher that Claude Code itself keeps in the background', () => {
  const running = (task) => ({ type: 'system', subtype: 'background_tasks_changed', tasks: [task] });
  expect(decode(running({ ambient: true }), result()).progress).toBe('finished');
  expect(decode(running({}), result()).progress).toBe('background');
});

it('keeps a verdict in front of what the agent says once a background command has ended', () => {
  const verdict = '{"success":false,"summary":"No"}';
  expect(
    decode(result({ result: verdict }), INIT, result({ result: 'It has ended.' })).outcome,
  ).toMatchObject({
    output: `${verdict}\n\nIt has ended.`,
  });
});

it.each([
  ['2.1.99', 1],
  ['2.1.248', 0],
  ['2.10.0', 0],
])('warns of Claude Code %s %i times in a run', (claude_code_version, times) => {
  const [run, said] = [new Run('.'), [] as unknown[]];
  run.bus.events$.subscribe((event) => said.push(event));
  run.root.enter(() => [1, 2].map(() => decode({ ...INIT, claude_code_version })));
  expect(said).toHaveLength(times);
});
