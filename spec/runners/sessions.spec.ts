import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { INIT, prints, result, script } from './scripts';

const SESSION = {
  program: 'claude',
  id: 'old',
  total: { inputTokens: 500, outputTokens: 20, costUsd: 0.01 },
};
const request = { prompt: 'Whole', conversation: { message: 'New "text"', session: SESSION } };
const CONTINUES = 'echo continuing >&"$KO_CHANNEL_FD"';

it('gives a script the message and the session, and removes the files afterwards', async () => {
  const body = `cat "$KO_PROMPT_FILE" "$KO_MESSAGE_FILE" "$KO_MESSAGE_JSON_FILE"; echo " $KO_SESSION_PROGRAM $KO_SESSION_ID"; echo "$KO_MESSAGE_FILE"`;
  const [given, file] = String((await script(body, { request }).call()).end.output).split('\n');
  expect(given).toBe('WholeNew "text""New \\"text\\"" claude old');
  expect(existsSync(file)).toBe(false);
});

it.each([
  ['goes on from the session', 1500, 70, 0.015],
  ['has started again', 1000, 50, 0.005],
])(
  "counts only a call's own usage when the program's total %s",
  async (_, inputTokens, outputTokens, cost) => {
    const end = result({
      usage: { input_tokens: 1000, output_tokens: 50 },
      modelUsage: { model: { inputTokens, outputTokens } },
      total_cost_usd: cost,
    });
    expect((await script(`${CONTINUES}\n${prints(INIT, end)}`, { request }).call()).end).toMatchObject({
      usage: { inputTokens: 1000, outputTokens: 50, costUsd: 0.005 },
      session: { program: 'claude', id: 's', total: { inputTokens, outputTokens, costUsd: cost } },
    });
  },
);

it('does not run a failed script again if it ignored the session', async () => {
  const { cwd, call } = script('echo ran >> log; exit 1', { request });
  expect((await call()).error.code).toBe('AGENT_FAILED');
  expect(readFileSync(join(cwd, 'log'), 'utf8')).toBe('ran\n');
});

it('gives no session and no deltas to a call that asked for neither', async () => {
  const delta = { type: 'stream_event', event: { delta: { type: 'text_delta', text: 'Do' } } };
  const { events } = await script(prints(INIT, delta, result())).call();
  expect(events).toEqual([{ kind: 'session_end', output: 'Done' }]);
});
