import { CodingAgent, defineHarness } from '@openharness/sdk';
import { of } from 'rxjs';

const usage = { inputTokens: 60, outputTokens: 40, costUsd: 0.1 };

async function callsWithin(budget, options = {}) {
  const requests = [];
  const runner = (request) => {
    requests.push(request);
    return of(
      { kind: 'tool_call', id: '1', name: 'Read', input: {} } as const,
      { kind: 'session_end', output: 'I read.', usage } as const,
    );
  };
  const Endless = defineHarness({
    agents: { coder: CodingAgent },
    async run({ agents }) {
      for (;;) await agents.coder.execute('more');
    },
  });
  await expect(Endless.create(undefined, { runner, budget, ...options }).run()).rejects.toMatchObject({
    code: 'BUDGET_REACHED',
  });
  return requests.filter(({ agent }) => agent === 'Coder');
}

it.each([
  [{ calls: 3 }, 3],
  [{ calls: 0 }, 0],
  [{ tokens: 250 }, 3],
  [{ usd: 1 }, 10],
])('starts no call once %j is reached', async (budget, count) => {
  expect(await callsWithin(budget)).toHaveLength(count);
});

it('tells each call how many dollars are left', async () => {
  expect((await callsWithin({ usd: 0.3 })).map(({ maxCostUsd }) => maxCostUsd)).toEqual([0.3, 0.2, 0.1]);
});

it('counts narration as cost, and not as a call', async () => {
  expect(await callsWithin({ calls: 4 }, { narrator: 'model' })).toHaveLength(4);
  // The first call to the Narrator costs as much as the Coder's, so there is no second.
  expect(await callsWithin({ usd: 0.6 }, { narrator: 'model' })).toHaveLength(5);
});

it.each([{ usd: NaN }, { calls: -1 }, { dollars: 1 }])('refuses the budget %j', (budget) => {
  const Idle = defineHarness({ agents: {}, run: () => 1 });
  expect(() => Idle.create(undefined, { budget })).toThrow('The option budget');
});
