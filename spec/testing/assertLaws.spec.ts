import { assertLaws } from '../../src/testing/assertLaws';
import { ran } from '../harness/runs';

describe('assertLaws', () => {
  let run;
  beforeAll(async () => {
    const { events } = await ran(({ agents, phase, task }) =>
      phase('P', () => task('T', () => agents.echo.ask('hi'))),
    );
    const [start, P, T, call, callEnd, TEnd, PEnd, end] = events;
    const failed = { ...TEnd, topic: 'task:failed', status: 'failed' };
    run = {
      ...{ start, P, T, call, callEnd, TEnd, PEnd, end, failed },
      foreign: { ...P, metadata: { ...P.metadata, runId: 'other' } },
      endsP: { ...TEnd, metadata: P.metadata },
      cancelledWell: { ...TEnd, cancelled: true },
      cancelledCall: { ...callEnd, cancelled: true },
      cancelled: { ...failed, cancelled: true, error: new Error('stop') },
      error: { ...end, type: 'error', topic: 'harness:error' },
    };
  });
  const check = (names) => () => assertLaws(names.match(/\w+/g)?.map((name) => run[name]) ?? []);

  it.each(['start end', 'start P T call callEnd TEnd PEnd end', 'start P T cancelled PEnd error'])(
    'accepts %s',
    (names) => expect(check(names)).not.toThrow(),
  );

  it.each([
    ['', 'Law 1 is broken: there are no events'],
    ['P PEnd end', 'Law 1 is broken at event 0 (phase:start P): a run opens with harness:start.'],
    ['start start end', /Law 1 .* event 1 .* already opened/],
    ['start', /Law 1 .* event 0 .* a run closes with/],
    ['start P PEnd', /Law 1 .* event 2 .* a run closes with/],
    ['start end error', /Law 1 .* event 1 .* events follow/],
    ['start foreign end', /Law 1 .* event 1 .* another run/],
    ['start P end', /Law 2 .* event 2 .* \(phase:start P\) is still open/],
    ['start P T PEnd TEnd end', /Law 2 .* event 3 .* \(task:start T\) is still open/],
    ['start P T call TEnd PEnd end', /Law 2 .* event 4 .* \(agent:session_start Echo\) is still open/],
    ['start P PEnd PEnd end', /Law 2 .* event 3 .* already closed/],
    ['start PEnd end', /Law 2 .* event 1 .* never started/],
    ['start P PEnd P PEnd end', /Law 2 .* event 3 .* already started/],
    ['start P PEnd T TEnd end', /Law 2 .* event 3 .* parent is not open/],
    ['start P endsP end', /Law 2 .* event 2 .* started as phase:start P/],
    ['start P T failed PEnd end', /Law 2 .* event 3 .* no error/],
    ['start P T cancelledWell PEnd end', /Law 2 .* event 3 .* must close as failed/],
    ['start P T call cancelledCall TEnd PEnd end', /Law 2 .* event 4 .* no error/],
  ])('refuses "%s"', (names, message) => expect(check(names)).toThrow(message));
});
