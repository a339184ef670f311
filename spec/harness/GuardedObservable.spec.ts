import { spans } from '@openharness/sdk';
import * as rx from 'rxjs';
import { harnessOf, muteErrors } from '../harness/runs';

const failure = new Error('no');
const fail = () => {
  throw failure;
};
const oneTask = () => harnessOf(({ task }) => task('T1', () => 'done'));

describe('events$', () => {
  it.each([
    ['a handler that throws', (events$) => events$.subscribe(fail), 4],
    ['a handler that rejects', (events$) => events$.subscribe(async () => fail()), 4],
    ['a complete that throws', (events$) => events$.subscribe({ complete: fail }), 1],
    ['a handler after operators', (events$) => events$.pipe(spans()).pipe(rx.take(1)).subscribe(fail), 1],
    ['an error that nobody handles', (events$) => events$.pipe(rx.map(fail)).subscribe(), 1],
  ])('logs %s, and the run goes on', async (_, listen, times) => {
    const logged = muteErrors();
    const harness = oneTask();
    listen(harness.events$);
    expect((await harness.run()).result).toBe('done');
    expect(logged.mock.calls.map(([, error]) => error)).toEqual(Array(times).fill(failure));
  });

  it('logs the handler of a sink that subscribes for itself', async () => {
    const logged = muteErrors();
    await oneTask()
      .pipeTo((events$) => events$.subscribe(fail))
      .run();
    expect(logged).toHaveBeenCalledTimes(4);
  });

  it('is otherwise plain RxJS: errors reach their handler, and unsubscribing and connecting work', async () => {
    const harness = oneTask();
    const [left, connected] = [jest.fn(), jest.fn()];
    const last = rx.lastValueFrom(harness.events$.pipe(rx.map(fail))).catch(rx.identity);
    harness.events$.pipe(rx.tap(left)).subscribe().unsubscribe();
    harness.events$.pipe(rx.tap(connected), rx.publish()).connect();
    await harness.run();
    expect([await last, left.mock.calls.length, connected.mock.calls.length]).toEqual([failure, 0, 4]);
  });
});
