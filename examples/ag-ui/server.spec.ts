import type { Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { HttpAgent, type RunAgentParameters } from '@ag-ui/client';
import { Agent, askUser, defineHarness } from '@openharness/sdk';
import { fakeRunner, reply } from '@openharness/sdk/testing';
import { firstValueFrom, NEVER, Observable, Subject } from 'rxjs';
import { z } from 'zod';
import { Deploy } from '../approval/deploy';
import { serve } from './server';

let server: Server;
afterEach(() => {
  server.close();
  server.closeAllConnections();
});

async function connect(create: Parameters<typeof serve>[0]) {
  server = await serve(create);
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return new HttpAgent({ url, initialMessages: [{ id: 'request', role: 'user', content: 'v2.1' }] });
}

function deploy(version: string) {
  const plan = reply('The plan.', { tools: [{ name: 'Read', input: { path: 'a' }, output: 'A' }] });
  return Deploy.create(version, { runner: fakeRunner({ Releaser: [plan, 'Rolled out.'] }) });
}

const answers = (agent: HttpAgent, ...payloads: unknown[]): RunAgentParameters => ({
  resume: agent.pendingInterrupts.map(({ id }, index) => ({
    interruptId: id,
    status: 'resolved',
    payload: payloads[index],
  })),
});

it('asks the official client, asks again after an answer that does not fit, and goes on', async () => {
  const agent = await connect(deploy);
  await agent.runAgent();
  const asked = [{ message: 'Deploy v2.1?', metadata: { id: 'deploy', details: 'The plan.' } }];
  expect(agent.pendingInterrupts).toMatchObject(asked);

  await agent.runAgent(answers(agent, 'Sure!'));
  expect(agent.pendingInterrupts).toMatchObject(asked);

  const { result } = await agent.runAgent(answers(agent, { approved: true, by: 'Ada' }));
  expect(result).toBe('v2.1 is live, approved by Ada.');
  expect(agent.pendingInterrupts).toEqual([]);
  expect(agent.messages).toMatchObject([
    { role: 'user', content: 'v2.1' },
    { role: 'assistant', toolCalls: [{ function: { name: 'Read', arguments: '{"path":"a"}' } }] },
    { role: 'tool', content: 'A' },
    { role: 'assistant', name: 'Releaser', content: 'The plan.' },
    { role: 'activity', content: { message: expect.stringContaining('does not fit') } },
    { role: 'assistant', name: 'Releaser', content: 'Rolled out.' },
  ]);
});

it('takes two answers at once, and completes a message that was being written meanwhile', async () => {
  const writing$ = new Subject<object>();
  const Survey = defineHarness({
    agents: { writer: class Writer extends Agent {} },
    run: ({ agents, task }) =>
      Promise.all([
        task('write', () => agents.writer.ask('Write.')),
        ...['a', 'b'].map((id) => task(id, () => askUser('size', { text: id, schema: z.number() }))),
      ]),
  });
  const runner = fakeRunner({
    Writer: new Observable((subscriber) => {
      subscriber.next({ kind: 'text_delta', text: 'Hel' });
      return writing$.subscribe(subscriber);
    }),
  });
  const agent = await connect(() => Survey.create(undefined, { runner, deltas: true }));
  await agent.runAgent();
  expect(agent.messages.at(-1)).toMatchObject({ content: 'Hel' });

  writing$.next({ kind: 'text_delta', text: 'lo' });
  writing$.next({ kind: 'text', text: 'Hello' });
  writing$.next({ kind: 'session_end', output: 'Hello' });
  expect((await agent.runAgent(answers(agent, 1, 2))).result).toEqual(['Hello', 1, 2]);
  expect(agent.messages.map(({ content }) => content)).toEqual(['v2.1', 'Hello']);
});

it('cancels the run when the client declines to answer', async () => {
  const agent = await connect(deploy);
  await agent.runAgent();
  const onRunFinishedEvent = jest.fn();
  const resume = [{ interruptId: agent.pendingInterrupts[0].id, status: 'cancelled' as const }];
  await agent.runAgent({ resume, runId: 'second' }, { onRunFinishedEvent });
  expect(onRunFinishedEvent.mock.calls).toMatchObject([
    [{ event: { runId: 'second', outcome: { type: 'cancelled' } } }],
  ]);
});

it('goes on when the client cancels a question that is no longer open', async () => {
  const Twice = defineHarness({
    agents: {},
    run: async () => [await askUser('a', { text: 'A?' }), await askUser('b', { text: 'B?' })],
  });
  const harness = Twice.create();
  const agent = await connect(() => harness);
  await agent.runAgent();
  harness.send({ kind: 'answer', id: 'a', value: 'from elsewhere' });
  await agent.runAgent({ resume: [{ interruptId: agent.pendingInterrupts[0].id, status: 'cancelled' }] });
  expect(agent.pendingInterrupts).toMatchObject([{ message: 'B?' }]);
});

it('aborts the run when the client leaves', async () => {
  const codes$ = new Subject<string>();
  const runner = fakeRunner({ Releaser: NEVER });
  const agent = await connect((version) =>
    Deploy.create(version, { runner }).on('harness:error', ({ code }) => codes$.next(code)),
  );
  const code = firstValueFrom(codes$);
  await agent.runAgent({}, { onStepStartedEvent: () => agent.abortRun() });
  expect(await code).toBe('ABORTED');
});
