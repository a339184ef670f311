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
    const inT = (topic, fields) => ({ ...T, type: 'harness', topic, ...fields });
    const command = (kind, fields?) => inT('harness:command', { kind, ...fields });
    const question = { id: 'go', callId: 'P/T/question go', key: '1f3a' };
    const narrator = { agent: 'Narrator' };
    run = {
      question: inT('harness:question', question),
      answer: inT('harness:answer', question),
      sendAnswer: command('answer', { id: 'go' }),
      sendAnswerByKey: command('answer', { id: question.key }),
      pause: command('pause'),
      goOn: command('continue'),
      cancel: command('cancel', { taskId: 'T' }),
      cancelInHandler: command('cancel', { taskId: 'T', inReplyTo: 2 }),
      cancelOther: command('cancel', { taskId: 'U' }),
      lateEnd: { ...TEnd, timestamp: new Date(+T.timestamp + 60_000) },
      reused: { ...call, reused: true },
      narration: { ...call, ...narrator },
      narrationEnd: { ...callEnd, ...narrator },
      ...{ start, P, T, call, callEnd, TEnd, PEnd, end, failed },
      foreign: { ...P, metadata: { ...P.metadata, runId: 'other' } },
      endsP: { ...TEnd, metadata: P.metadata },
      cancelledWell: { ...TEnd, cancelled: true },
      cancelledCall: { ...callEnd, cancelled: true },
      cancelled: { ...failed, cancelled: true, error: new Error('stop') },
      error: { ...end, type: 'error', topic: 'harness:error' },
    };
  });
  const check = (names) => () =>
    assertLaws(names.match(/\w+/g)?.map((name) => run[name]) ?? [], { isLive: true });

  it.each(['start end', 'start P T call callEnd TEnd PEnd end', 'start P T cancelled PEnd error'])(
    'accepts %s',
    (names) => expect(check(names)).not.toThrow(),
  );

  const inTask = (names) => `start P T ${names} PEnd end`;

  it.each([
    'question sendAnswer answer TEnd',
    'question sendAnswerByKey answer TEnd',
    'answer TEnd',
    'call pause callEnd TEnd',
    'pause goOn call callEnd TEnd',
    'pause reused callEnd TEnd',
    'pause narration narrationEnd TEnd',
    'call cancel callEnd cancelled',
    'cancelInHandler call callEnd cancelled',
    'cancelOther call callEnd lateEnd',
  ])('accepts %s in a task', (names) => expect(check(inTask(names))).not.toThrow());

  it.each([
    ['question TEnd answer', /Law 7 .* event 4 .* "go" is still open/],
    ['question question answer TEnd', /Law 7 .* event 4 .* already been asked/],
    ['question answer answer TEnd', /Law 7 .* event 5 .* already closed/],
    ['sendAnswer question answer TEnd', /Law 7 .* event 3 .* no open question/],
    ['question answer sendAnswer TEnd', /Law 7 .* event 5 .* no open question/],
    ['pause call callEnd TEnd', /Law 8 .* event 4 .* paused/],
    ['cancel call callEnd cancelled', /Law 8 .* event 4 .* starts in a task/],
    ['cancel question answer cancelled', /Law 8 .* event 4 .* starts in a task/],
    ['cancelInHandler lateEnd', /Law 8 .* event 4 .* stayed open/],
  ])('refuses "%s" in a task', (names, message) => expect(check(inTask(names))).toThrow(message));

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
