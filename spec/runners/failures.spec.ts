import { findCause, failureKind } from '../../src/runners/failures';
import { INIT, prints, result, says, script } from './scripts';

// The programs' own words, from Claude Code 2.1, Codex 0.177 and Cursor's docs.
it.each([
  ['temporary', 'API Error: Unable to connect to API (ECONNRESET)'],
  ['temporary', 'API Error: Connection error.'],
  ['temporary', 'API Error: Request timed out.'],
  ['temporary', 'API Error: 500 {"type":"error","error":{"type":"api_error"}}'],
  ['temporary', 'API Error: 529 Overloaded'],
  ['temporary', 'unexpected status 502 Bad Gateway: no upstream'],
  ['temporary', 'exceeded retry limit, last status: 429 Too Many Requests'],
  ['temporary', 'stream disconnected before completion: error sending request'],
  ['temporary', "You've hit your 5-hour limit · resets 7am (UTC)"],
  ['temporary', "You're out of usage credits · resets 7am (UTC)"],
  [
    'temporary',
    'You’ve hit your usage limit. To get more access now, purchase more credits or try again at 7:06 AM.',
  ],
  ['temporary', "You've hit your org's monthly spend limit · your 5-hour limit resets 1:23pm (UTC)"],
  ['lasting', '--dangerously-skip-permissions cannot be used with root/sudo privileges for security reasons'],
  ['lasting', 'Credit balance is too low'],
  ['lasting', "You're out of usage credits"],
  ['lasting', 'API Error: Usage credits required for 1M context'],
  [
    'lasting',
    'API Error: 400 You have reached your specified API usage limits. You will regain access on 2027-01-01.',
  ],
  ['lasting', "You've hit your org's monthly spend limit · ask your admin to raise it"],
  ['lasting', 'You hit your spend cap set by the owner of your workspace.'],
  ['lasting', 'Quota exceeded. Check your plan and billing details.'],
  ['lasting', 'Your usage allocation has been disabled by your admin · ask your admin for a higher limit'],
  ['lasting', 'Your ANTHROPIC_API_KEY belongs to a disabled organization'],
  [
    'lasting',
    "There's an issue with the selected model (x). It may not exist or you may not have access to it.",
  ],
  ['lasting', "The 'x' model is not supported when using Codex with a ChatGPT account."],
  ['lasting', 'Not logged in · Please run /login'],
  ['task', 'Prompt is too long'],
  ['task', 'API Error: 400 messages.3: unexpected tool_use_id'],
  ['task', 'TypeError: x is not a function at server.js:502'],
  ['task', 'Segmentation fault'],
  // What a project's own code may print.
  ['task', 'Error: connect ECONNREFUSED 127.0.0.1:5432'],
  ['task', 'I could not finish the spending limit form.'],
  ['task', 'AssertionError: expected invalid model to be rejected'],
  ['task', 'expected 200, got 500 Internal Server Error'],
  ['task', 'Error: unexpected status 404'],
])('sorts as %s: %s', (kind, text) => {
  expect(failureKind(findCause(text))).toBe(kind);
});

const limit = (info) => ({
  type: 'rate_limit_event',
  session_id: 's',
  rate_limit_info: { status: 'rejected', ...info },
});
const REFUSED = result({ is_error: true, result: 'Refused', api_error_status: 429 });

it.each([
  [{ overageDisabledReason: 'member_zero_credit_limit' }, 'AGENT_NO_CREDIT'],
  [{ overageDisabledReason: 'seat_tier_level_disabled' }, 'AGENT_ACCOUNT_DISABLED'],
  [{ overageDisabledReason: 'out_of_credits', resetsAt: 4e9 }, 'AGENT_RATE_LIMITED'],
  [{ overageDisabledReason: 'overage_not_provisioned' }, 'AGENT_RATE_LIMITED'],
])("takes a subscription's limit %j for %s", async (info, code) => {
  expect((await script(prints(INIT, limit(info), REFUSED)).call()).error.code).toBe(code);
});

it('takes a lasting notice that comes as the reply for a failure, and talk of credit for a reply', async () => {
  expect((await script('echo Credit balance is too low').call()).error.code).toBe('AGENT_NO_CREDIT');
  const talk = 'Credit balance is too low now shows on the checkout page.';
  expect((await script(prints(INIT, says(talk), result({ result: talk }))).call()).end.output).toBe(talk);
});

it('takes a timeout during an outage for the outage, and one after it for a timeout', async () => {
  const retry = { type: 'system', subtype: 'api_retry', error_status: null, error: 'unknown', attempt: 1 };
  const hangs = (...messages) =>
    script(`${prints(INIT, ...messages)}\nsleep 300`, { idleTimeoutMs: 500 }).call();
  const ends = await Promise.all([hangs(retry), hangs(retry, says('Back'))]);
  expect(ends.map(({ error }) => error.code)).toEqual(['AGENT_UNREACHABLE', 'AGENT_IDLE']);
});

it('keeps a finished reply and its usage after an error of no turns, whatever the exit code', async () => {
  const finished = result({ num_turns: 2, usage: { input_tokens: 7, output_tokens: 1 } });
  const late = result({ num_turns: 0, is_error: true, subtype: 'error_during_execution', usage: {} });
  const { end } = await script(`${prints(INIT, finished, INIT, late)}\nexit 1`).call();
  expect(end).toEqual({ kind: 'session_end', output: 'Done', usage: { inputTokens: 7, outputTokens: 1 } });
});

it('fails when a later turn really fails', async () => {
  const late = result({ num_turns: 1, is_error: true, result: 'It broke' });
  expect((await script(prints(INIT, result(), INIT, late)).call()).error.message).toContain('It broke');
});
