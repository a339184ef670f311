import { expectRun, fakeRunner, reply } from '@openharness/sdk/testing';
import { map, timer } from 'rxjs';
import { Backlog, cancelAfter, pauseAt } from './watchdog';

const MINUTE = 60_000;
const usage = { inputTokens: 9000, outputTokens: 400, costUsd: 0.6 };
const runner = fakeRunner({
  Coder: ({ taskId }) => reply('Done', { usage, delay: (taskId === 'rewrite' ? 90 : 10) * MINUTE }),
});
const backlog = () => Backlog.create(['typo', 'rewrite', 'dates'], { runner });

// pipe() shows the commands that a control would send, and sends none: each run here takes its full 110 minutes.
it('cancels only the task that takes over an hour', async () => {
  await expectRun(backlog())
    .pipe(cancelAfter(60 * MINUTE))
    .toBe('70m c 39m 59999ms |', { c: { kind: 'cancel', taskId: 'rewrite' } });
});

it('pauses once, at the call that reaches the cost', async () => {
  await expectRun(backlog())
    .pipe(pauseAt(1))
    .toBe('100m (p|)', { p: { kind: 'pause' } });
});

it('waits out a long pause, and only then gives the slow task its hour', async () => {
  const harness = backlog()
    .control(cancelAfter(60 * MINUTE))
    .control(pauseAt(0.5))
    .control(() => timer(120 * MINUTE).pipe(map(() => ({ kind: 'continue' }) as const)));

  const { result } = await expectRun(harness, 'agent:session_start')
    .pipe(map(({ taskId }) => taskId))
    .toBe('t 119m 59999ms r 59m 59999ms d 9m 59999ms |', { t: 'typo', r: 'rewrite', d: 'dates' });
  expect(result).toEqual(['typo', 'dates']);
});
