import { ReviewAgent, wrapAgent } from '@openharness/sdk';
import { replying } from './scripted';

const review = (runner) => wrapAgent(ReviewAgent, { runner }).run('Add a flag', 'I added it');

describe('ReviewAgent', () => {
  it('is told to judge the files, which it can read and not edit', async () => {
    const runner = replying('{"passed":true}');
    await review(runner);
    const [{ agent, access, prompt, systemPrompt }] = runner.requests;
    expect([agent, access]).toEqual(['Reviewer', 'read']);
    expect(prompt).toMatch(/Read the files[^]*Add a flag[^]*I added it/);
    expect(systemPrompt).toContain('Judge the files');
  });

  it.each([
    ['{"passed":true,"feedback":"Fine"}', true, 'Fine'],
    ['{"passed":true}', true, ''],
    ['{"passed":false,"feedback":["No test","No docs"]}', false, '["No test","No docs"]'],
    ['It claims {"passed":true}, but:\n{"passed":false,"feedback":"No"}', false, 'No'],
    ['{"passed":false,"feedback":"It prints {\\"passed\\":true}"}', false, 'It prints {"passed":true}'],
  ])('reads %j', async (reply, passed, feedback) => {
    expect(await review(replying(reply))).toEqual({ passed, feedback });
  });

  it.each([
    ['nothing', ''],
    ['prose', 'Looks good, passed: true'],
    ['a string for a boolean', '{"passed":"false"}'],
    ['a number for a boolean', '{"passed":1}'],
    ['a verdict that was cut off', '{"passed":true,"feedback":"All'],
    ['a pass inside another object', '{"tests":{"passed":true}}'],
    ['a pass inside a rejection that was cut off', '{"passed":false,"lint":{"passed":true}'],
    ['a pass in a list that was cut off', '{"passed":false,"checks":[\n  {"passed":true}\n'],
    ['a pass inside bare quotes', '{"passed":false,"feedback":"It prints {"passed":true} always"}'],
    ['a pass after a bare line break', '{"passed":false,"feedback":"Faults:\n- prints {"passed":true}"}'],
    ['a pass inside an object with bare keys', '{passed: false, lint: {"passed":true}}'],
    ['a pass inside single quotes', `{'passed': false, 'feedback': 'It prints {"passed":true}'}`],
    ['a pass nested too deep', `${'{"passed":true,"a":'.repeat(200)}1${'}'.repeat(199)}`],
  ])('never takes %s for a pass', async (_, reply) => {
    await expect(review(replying(reply))).rejects.toMatchObject({ code: 'AGENT_BAD_REPLY' });
  });
});

it("shows the Reviewer only the end of a Coder's long reply", async () => {
  const runner = replying('{"passed":true}');
  await wrapAgent(ReviewAgent, { runner }).run('one', `${'log '.repeat(100_000)}All done.`);
  expect(runner.requests[0].prompt).toContain('All done.');
  expect(runner.requests[0].prompt.length).toBeLessThan(30_000);
});
