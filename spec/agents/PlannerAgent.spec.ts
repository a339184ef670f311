import { PlannerAgent, wrapAgent } from '@openharness/sdk';
import { replying } from './scripted';

describe('PlannerAgent', () => {
  it('turns requirements into tickets, and only reads', async () => {
    const runner = replying('{"tickets":[{"id":1,"title":"Flag","description":"Add it","size":"S"}]}');
    const plan = await wrapAgent(PlannerAgent, { runner }).run('A CLI', { feedback: 'Smaller steps' });
    expect(plan).toEqual({ tickets: [{ id: '1', title: 'Flag', description: 'Add it' }] });
    expect(runner.requests).toMatchObject([
      { agent: 'Planner', access: 'read', prompt: expect.stringMatching(/A CLI[^]*Smaller steps/) },
    ]);
  });

  it.each(['{"tickets":"none"}', '{"tickets":[null]}', '{"tickets":[{"id":"T1","title":"Flag"}]}'])(
    'refuses %s',
    async (reply) => {
      const planned = wrapAgent(PlannerAgent, { runner: replying(reply) }).run('A CLI');
      await expect(planned).rejects.toMatchObject({ code: 'AGENT_BAD_REPLY' });
    },
  );
});
