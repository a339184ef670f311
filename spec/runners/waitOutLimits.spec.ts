import { CodingAgent, defineHarness, HarnessError, ReviewAgent, waitOutLimits } from '@openharness/sdk';
import { expectRun, fakeRunner } from '@openharness/sdk/testing';
import { asyncScheduler, defer, of, throwError } from 'rxjs';

const HOUR = 3_600_000;
const limit = (ms) =>
  throwError(
    () => new HarnessError('AGENT_RATE_LIMITED', 'limit', { until: new Date(asyncScheduler.now() + ms) }),
  );
const overload = new HarnessError('AGENT_OVERLOADED', 'overloaded');
const Work = defineHarness({
  agents: { coder: CodingAgent, reviewer: ReviewAgent },
  narrator: 'off',
  run: ({ agents, task }) =>
    task('T1', async () => agents.reviewer.review('one', (await agents.coder.execute('one')).summary)),
});
const SELECTORS = ['harness:status', 'task:complete', 'task:failed'] as const;
const waiting = (script, options = {}) =>
  Work.create(undefined, { runner: waitOutLimits(fakeRunner(script)), ...options });
const values = {
  w: 'harness:status',
  c: { topic: 'task:complete', data: { passed: true } },
  f: 'task:failed',
};

it('waits until the end that the agent names, in any step, and takes no limit for a review', async () => {
  const harness = waiting({ Coder: [limit(HOUR), 'done'], Reviewer: [limit(HOUR), { passed: true }] });
  const waits = [];
  harness.on('harness:status', ({ until, timestamp }) => waits.push(+until - +timestamp));
  await expectRun(harness, SELECTORS).toBe('w 3599999ms w 3599999ms (c|)', values);
  expect(waits).toEqual([HOUR, HOUR]);
});

it('doubles its wait when no end is named, or one that has passed', async () => {
  const harness = waiting({ Coder: [overload, limit(-1), overload, 'done'], Reviewer: { passed: true } });
  await expectRun(harness, SELECTORS).toBe('w 4999ms w 9999ms w 19999ms (c|)', values);
});

it('counts as one call', async () => {
  const harness = waiting(
    { Coder: [overload, 'done'], Reviewer: { passed: true } },
    { budget: { calls: 2 } },
  );
  await expectRun(harness, SELECTORS).toBe('w 4999ms (c|)', values);
});

it('lets any other failure through', async () => {
  await expectRun(waiting({ Coder: new HarnessError('AGENT_LOGIN', 'log in') }), SELECTORS).toBe(
    '(f|)',
    values,
  );
});

it('counts what a refused try had cost, and hands on only the rest', async () => {
  const usage = { inputTokens: 1, outputTokens: 1, costUsd: 0.25 };
  const caps = [];
  const runner = (request) =>
    defer(() =>
      caps.push(request.maxCostUsd) === 1
        ? throwError(() => new HarnessError('AGENT_OVERLOADED', 'overloaded', { usage }))
        : of({ kind: 'session_end', output: '{"passed":true}', usage } as const),
    );
  const harness = Work.create(undefined, { runner: waitOutLimits(runner), budget: { usd: 1 } });
  await expectRun(harness, SELECTORS).toBe('w 4999ms (c|)', values);
  expect(caps).toEqual([1, 0.75, 0.5]);
});

it('tries no more once refused tries have spent the budget', async () => {
  const usage = { inputTokens: 1, outputTokens: 1, costUsd: 0.6 };
  const refused = new HarnessError('AGENT_OVERLOADED', 'overloaded', { usage });
  const harness = waiting({ Coder: [refused, refused, 'done'] }, { budget: { usd: 1 } });
  const f = { topic: 'task:failed', error: { code: 'BUDGET_REACHED' } };
  await expectRun(harness, SELECTORS).toBe('w 4999ms (f|)', { ...values, f });
});

describe('its patience', () => {
  const outage = new HarnessError('AGENT_UNREACHABLE', 'No route');
  const f = { topic: 'task:failed', error: { code: 'AGENT_UNAVAILABLE' } };
  const patient = (Coder) =>
    Work.create(undefined, { runner: waitOutLimits(fakeRunner({ Coder }), { patienceMs: 20_000 }) });

  it('ends with a last try', async () => {
    await expectRun(patient(outage), SELECTORS).toBe('w 4999ms w 9999ms w 4999ms (f|)', { ...values, f });
  });

  it('does not count a wait with a named end, and begins anew after it', async () => {
    const harness = patient([outage, limit(HOUR), outage, outage, outage, outage]);
    await expectRun(harness, SELECTORS).toBe('w 4999ms w 3599999ms w 4999ms w 9999ms w 4999ms (f|)', {
      ...values,
      f,
    });
  });

  it('is six hours by default', async () => {
    await expectRun(waiting({ Coder: outage }), ['task:failed']).toBe('360m (f|)', { f });
  });
});
