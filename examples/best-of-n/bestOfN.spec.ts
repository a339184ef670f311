import { expectRun, explore, fakeRunner, reply, type Reply } from '@openharness/sdk/testing';
import { BestOfN } from './bestOfN';

const input = { problem: 'Search is slow.', goals: ['fastest', 'simplest'] };
const simplest = reply('Add an index.', { delay: 2000 });

function bestOf(proposals: Record<string, Reply>) {
  const runner = fakeRunner({
    Designer: ({ taskId }) => (taskId ? proposals[taskId] : reply('It reads every row.', { delay: 1000 })),
  });
  const judge = fakeRunner({ Judge: reply({ best: 1, reason: 'Short.' }, { delay: 500 }) });
  return { runner, judge, harness: BestOfN.create(input, { runner, runners: { judge } }) };
}

it('proposes in parallel after one study, and judges once the slowest has ended', async () => {
  const { harness, runner, judge } = bestOf({ fastest: reply('Cache it.', { delay: 5000 }), simplest });
  const { result } = await expectRun(harness, 'agent:session_end').toBe('1s s 1999ms a 2999ms b 499ms (j|)', {
    s: { output: 'It reads every row.' },
    a: { metadata: { taskId: 'simplest' } },
    b: { metadata: { taskId: 'fastest' } },
    j: { agent: 'Judge' },
  });
  expect(result).toEqual({ proposal: 'Add an index.', reason: 'Short.' });
  expect(runner.requests[2].prompt).toContain('It reads every row.');
  expect(judge.requests[0].prompt).toContain('1. Add an index.\n2. Cache it.');
});

it('judges the rest when a proposal fails', async () => {
  const { harness } = bestOf({ fastest: new Error('Overloaded'), simplest });
  await expectRun(harness, 'task:failed', 'harness:complete').toBe('1s f 2499ms (c|)', {
    f: { id: 'fastest' },
    c: { result: { proposal: 'Add an index.' } },
  });
});

it('never asks the judge to choose among nothing', async () => {
  const { runs, failedRuns } = await explore(
    () => bestOf({ fastest: 'Cache it.', simplest }).harness,
    ({ events }) => {
      const hasProposal = events.some(({ topic }) => topic === 'task:complete');
      expect(events.some(({ source }) => source === 'Judge')).toBe(hasProposal);
    },
    { seeds: 30, failureRate: 0.4 },
  );
  expect(failedRuns).toBeLessThan(runs);
});
