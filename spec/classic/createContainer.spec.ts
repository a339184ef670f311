import { join } from 'node:path';
import { CodingAgent, createContainer, defineHarness, IEventBusToken, inject } from '@openharness/sdk';
import { of } from 'rxjs';
import { folder } from '../support/folders';

const runner = () => of({ kind: 'text', text: 'hm' }, { kind: 'session_end', output: 'ok' });

function listening(eventTypes?, options = {}) {
  const container = createContainer({ mode: 'live', runner, ...options });
  const bus = container.get(IEventBusToken);
  const heard = [];
  const unsubscribe = bus.subscribe((event) => heard.push(event), { eventTypes });
  return { container, bus, heard, unsubscribe };
}

it.each([
  [['agent:text'], ['agent:text']],
  [['session_end'], ['agent:session_end']],
  [['monologue'], ['agent:narrative']],
  [['task:narrative', 'monologue'], ['agent:narrative']],
  [['agent:*'], ['agent:session_start', 'agent:text', 'agent:session_end', 'agent:narrative']],
  [['task:*'], []],
])('the filter %j hears %j', async (eventTypes, expected) => {
  const { container, heard } = listening(eventTypes);
  await container.get(CodingAgent).execute('x');
  expect(heard.map(({ type }) => type)).toEqual(expected);
});

it('shows a narrative as a unified event, until unsubscribed', async () => {
  const { container, heard, unsubscribe } = listening(['monologue']);
  await container.get(CodingAgent).execute('x', 'session-1');
  unsubscribe();
  await container.get(CodingAgent).execute('y');
  expect(heard).toMatchObject([
    {
      source: 'Coder',
      timestamp: expect.any(Date),
      agent_name: 'Coder',
      content: "I'm done: ok",
      payload: { text: "I'm done: ok" },
      metadata: { sessionId: 'session-1' },
    },
  ]);
});

it('passes on whatever is published, and outlives the closing events of a run', () => {
  const { bus, heard } = listening();
  bus.publish({ type: 'harness:complete', source: 'Mine', payload: 7 });
  bus.publish({ type: 'harness:status', message: 'still here' });
  expect(heard).toMatchObject([
    { type: 'harness:complete', source: 'Mine', payload: 7 },
    { type: 'harness:status', message: 'still here', payload: { message: 'still here' } },
  ]);
});

it('gives one instance of a class, with its dependencies on the same bus', async () => {
  class Lead {
    constructor(@inject(CodingAgent) readonly coder) {}
  }
  const { container, heard } = listening(['agent:text']);
  await container.get(Lead).coder.execute('x');
  expect(container.get(Lead).coder).toBe(container.get(CodingAgent));
  expect(heard).toHaveLength(1);
});

it('shares nothing with a fluent run beside it', async () => {
  const { container, heard } = listening(['agent:text']);
  const run = async ({ agents }) => [
    await agents.coder.execute('x'),
    await container.get(CodingAgent).execute('y'),
  ];
  const { events } = await defineHarness({ agents: { coder: CodingAgent }, runner, run })
    .create()
    .run();
  expect([heard.length, events.filter(({ topic }) => topic === 'agent:text').length]).toEqual([1, 1]);
});

it('records, and replays, whatever was published meanwhile', async () => {
  const recording = join(folder(), 'run.jsonl');
  const live = createContainer({ runner, record: recording, cwd: folder() });
  await live.get(CodingAgent).execute('x');
  live.get(IEventBusToken).publish({ type: 'agent:narrative', content: 'Mine' });
  await live.close();
  const replayed = await createContainer({ mode: 'replay', recording }).get(CodingAgent).execute('x');
  expect(replayed).toEqual({ success: true, summary: 'ok' });
});
