import { setTimeout as sleep } from 'node:timers/promises';
import { callbackSink, defineHarness } from '@openharness/sdk';

const Workflow = defineHarness({
  agents: {},
  async run({ task, emit }) {
    for (const id of ['T1', 'T2'])
      await task(id, () => (emit('narrative', { text: `at ${id}` }), id.toLowerCase()));
  },
});

it('calls each callback with its event, in the order of the run', async () => {
  const calls = [];
  const sink = callbackSink({
    onTaskStart: ({ id }) => calls.push(id),
    onNarrative: ({ text }) => calls.push(text),
    onTaskComplete: (_, result) => calls.push(result),
  });
  await Workflow.create().pipeTo(sink).run();
  expect(calls).toEqual(['T1', 'at T1', 't1', 'T2', 'at T2', 't2']);
});

it('is waited for, and goes on after a callback has failed', async () => {
  const logged = jest.spyOn(console, 'error').mockImplementation(() => {});
  const done = [];
  const onTaskComplete = async ({ id }) => {
    await sleep(5);
    if (id === 'T1') throw new Error('no');
    done.push(id);
  };
  await Workflow.create().pipeTo(callbackSink({ onTaskComplete })).run();
  expect([done, logged.mock.calls.length]).toEqual([['T2'], 1]);
  logged.mockRestore();
});

it('refuses a mistyped callback', () => {
  expect(() => callbackSink({ onTaskDone() {} })).toThrow(/onTaskDone.*onTaskComplete/);
});

it('calls an async callback only once the one before has ended', async () => {
  const order = [];
  const onStart = () => new Promise((resolve) => setImmediate(() => resolve(order.push('start'))));
  const sink = callbackSink({ onStart, onComplete: () => order.push('complete') });
  await defineHarness({ agents: {}, run: () => 1 })
    .create()
    .pipeTo(sink)
    .run();
  expect(order).toEqual(['start', 'complete']);
});
