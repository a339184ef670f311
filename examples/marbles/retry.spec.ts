import { ofType } from '@openharness/sdk';
import { expectRun, fakeRunner, reply } from '@openharness/sdk/testing';
import { map } from 'rxjs';
import { TestScheduler } from 'rxjs/testing';
import { AsyncRetry, Retry } from './retry';

const overloaded = new Error('Overloaded');
const thirdTimeLucky = () => fakeRunner({ Coder: [overloaded, overloaded, reply('Fixed', { delay: 5 })] });

// Each letter takes a frame of 1 ms, so 1199999ms is what remains of twenty minutes.
const diagram = 'a 1199999ms a 2399999ms a----(c|)';
const values = { a: 'agent:session_start', c: 'task:complete' };

it('backs off for an hour, under the TestScheduler of RxJS', () => {
  new TestScheduler((actual, expected) => expect(actual).toEqual(expected)).run(({ expectObservable }) => {
    const topics$ = Retry.stream('February is skipped', { runner: thirdTimeLucky() }).pipe(
      ofType('agent:session_start', 'task:complete'),
      map(({ topic }) => topic),
    );
    expectObservable(topics$).toBe(diagram, values);
  });
});

it('backs off for an hour, with promises', async () => {
  const harness = AsyncRetry.create('February is skipped', { runner: thirdTimeLucky() });
  await expectRun(harness, 'agent:session_start', 'task:complete').toBe(diagram, values);
});

it('gives up after the third failure', async () => {
  const runner = fakeRunner({ Coder: overloaded });
  await expectRun(AsyncRetry.create('February is skipped', { runner }), 'task').toBe('s 3599999ms (f|)', {
    s: 'task:start',
    f: { topic: 'task:failed', id: 'T1', error: { message: 'Overloaded' } },
  });
  expect(runner.requests).toHaveLength(3);
});
