import { expectRun, explore, fakeRunner, reply, type RunOutcome } from '@openharness/sdk/testing';
import { Changelog, FixedChangelog } from './changelog';

const tickets = ['typo', 'feature'];
const runner = fakeRunner({
  Coder: ({ taskId }) => reply('Done', { delay: taskId === 'typo' ? 1000 : 5000 }),
  Writer: ({ taskId }) => `Did the ${taskId}`,
});

function logsEveryTicket({ state, error }: RunOutcome<{ changelog: string[] }, unknown>) {
  if (!error) expect([...state.changelog].sort()).toEqual(['Did the feature', 'Did the typo']);
}

it('passes an ordinary test, which tries one order of events', async () => {
  const outcome = await expectRun(Changelog.create(tickets, { runner }), 'task:complete').toBe(
    '1s c 3999ms (c|)',
    { c: 'task:complete' },
  );
  logsEveryTicket(outcome);
});

it('loses an update in another order, which explore finds', async () => {
  const exploration = explore(() => Changelog.create(tickets, { runner }), logsEveryTicket);
  await expect(exploration).rejects.toThrow(/^Seed \d+ fails[^]*Did the/);
});

it('holds under every seed once it is fixed', async () => {
  await explore(() => FixedChangelog.create(tickets, { runner }), logsEveryTicket);
});
