import { task } from '@openharness/sdk';
import { of } from 'rxjs';
import { ran, withTopic } from '../harness/runs';
import { behavesAsAScope } from './scopeOperator';

describe('task', () => {
  behavesAsAScope('task', task);

  it.each([
    ['an operator', () => of(1).pipe(task('T1', { description: 'Add login' }))],
    ['awaited', () => task('T1', () => 1, { description: 'Add login' })],
  ])('carries its id and description on both events, as %s', async (_, run) => {
    const { events } = await ran(run);
    const labels = { id: 'T1', description: 'Add login', metadata: { taskId: 'T1' } };
    expect(events.slice(1, -1)).toMatchObject([labels, labels]);
  });

  it('keeps the calls of tasks apart when their ids repeat or look like paths', async () => {
    const { events } = await ran(async ({ agents }) => {
      const ask = () => agents.echo.ask('hi');
      for (const id of ['a', 'a', 'a#2', 'a/b']) await task(id, ask);
      await task('c', () => task('d', () => ask().then(ask)));
    });
    expect(withTopic(events, 'agent:session_start').map(({ callId }) => callId)).toEqual([
      'a/Echo',
      'a#2/Echo',
      'a%232/Echo',
      'a%2Fb/Echo',
      'c/d/Echo',
      'c/d/Echo#2',
    ]);
  });

  it('takes a number as its id, as a plan read from JSON may have', async () => {
    const { result, events } = await ran(({ agents }) => task(7, () => agents.echo.ask('hi')));
    expect(result).toBe('hi');
    expect(events[2].callId).toBe('7/Echo');
  });
});

it.each([
  ['no name', [() => 1]],
  ['a promise for a body', ['T1', Promise.resolve(1)]],
  ['an Observable for a body', ['T1', of(1)]],
  ['options before the body', ['T1', { description: 'One' }, () => 1]],
])('refuses %s, which would skip the task in silence', async (_, args) => {
  const { error } = await ran(async () => void (await task(...args)));
  expect(error).toMatchObject({
    code: 'INVALID_USAGE',
    message: expect.stringContaining('a name, then a function'),
  });
});

it('takes a number as its id in text', async () => {
  expect((await ran(() => task(7, () => 1))).events[1]).toMatchObject({ id: '7', metadata: { taskId: '7' } });
});
