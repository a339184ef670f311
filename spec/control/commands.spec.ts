import { defineHarness, remember, steering } from '@openharness/sdk';
import { fakeRunner, reply } from '@openharness/sdk/testing';
import { map, mergeMap, Observable, of, take, throwError } from 'rxjs';
import { newFile } from '../recording/recordings';
import { answer, at, cancel, code, on, play, sleep, steer } from './runs';

const [pause, goOn] = [{ kind: 'pause' }, { kind: 'continue' }];

/** Plans the tasks, and does each one's calls in turn. A failure gives its code. */
const inTurn =
  (tasks) =>
  async ({ agents, emit, task }) => {
    emit('harness:plan', { tasks: Object.keys(tasks) });
    const said = [];
    for (const [id, prompts] of Object.entries(tasks)) {
      await task(id, async () => {
        said.push(id);
        for (const prompt of prompts) said.push(await agents.echo.ask(prompt));
      }).catch((error) => said.push(error.code));
    }
    return said.join(' ');
  };

afterEach(() => jest.restoreAllMocks());

describe('send', () => {
  it.each([
    undefined,
    'pause',
    { kind: 'stop' },
    { kind: 'toString' },
    cancel(1),
    steer('T', ' '),
    answer(1, ''),
  ])('refuses %p', (command) => {
    const harness = defineHarness({ agents: {}, run: () => 1 }).create();
    expect(() => harness.send(command)).toThrow(/is no command: /);
  });

  it.each([
    [cancel('A'), 'no task "A" is open or planned'],
    [steer('Z', 'hurry'), 'no task "Z" is open or planned'],
    [answer(1), 'no question "go" is open'],
  ])('reports %p, and changes nothing', async (command, why) => {
    const { result, statuses, all } = await play(inTurn({ A: ['1'], B: ['10'] }), {
      controls: [at(5, command)],
    });
    expect([result, all('harness:command')]).toEqual(['A 1 B 10', []]);
    expect(statuses).toEqual([`The command "${command.kind}" changed nothing: ${why}.`]);
  });

  it('does nothing once the run has ended', async () => {
    const harness = defineHarness({ agents: {}, run: () => 1 }).create();
    const { events } = await harness.run();
    harness.send(pause);
    expect(events).toHaveLength(2);
  });
});

describe('control', () => {
  it.each([
    ['throws', () => JSON.parse('{')],
    ['errors', () => throwError(() => new Error('broken'))],
    ['returns nothing', () => undefined],
    ['gives what is no command', () => of('pause')],
  ])('is logged if it %s, and the run and other controls go on', async (_, control) => {
    const logged = jest.spyOn(console, 'error').mockImplementation(() => {});
    const { result } = await play(inTurn({ A: ['9'], B: ['1'] }), {
      controls: [control, at(5, cancel('A'))],
    });
    expect(result).toBe('A CANCELLED B 1');
    expect(logged.mock.calls).toEqual([[expect.stringContaining('A control failed'), expect.anything()]]);
  });

  it.each([pause, cancel('Z')])('may send %p on every event', async (command) => {
    expect((await play(() => 1, { controls: [on('*', command)] })).result).toBe(1);
  });

  it('is unsubscribed when the run ends', async () => {
    const left = jest.fn();
    await play(() => 1, { controls: [() => new Observable(() => left)] });
    expect(left).toHaveBeenCalledTimes(1);
  });
});

describe('cancel', () => {
  it('closes that one task, and stops its call', async () => {
    const run = ({ agents, task }) =>
      Promise.all(['50', '60'].map((id) => task(id, () => agents.echo.ask(id)).catch(code)));
    const { result, events } = await play(run, { controls: [at(5, cancel('50'))] });
    expect(result).toEqual(['CANCELLED', '60']);
    expect(events.filter(({ metadata }) => metadata.taskId === '50').slice(2)).toMatchObject([
      { topic: 'harness:command', kind: 'cancel', taskId: '50' },
      { topic: 'agent:session_end', cancelled: true },
      { topic: 'task:failed', cancelled: true },
    ]);
  });

  const cases = [
    ['during a call', at(15, cancel('B')), 'A 10 B CANCELLED C 1'],
    ['during a later call', at(25, cancel('B')), 'A 10 B 11 CANCELLED C 1'],
    ['while it is only planned', at(5, cancel('B')), 'A 10 CANCELLED C 1'],
    ['as it starts', on('task:start', cancel('B'), ({ id }) => id === 'B'), 'A 10 CANCELLED C 1'],
    [
      'as a call ends',
      on('agent:session_end', cancel('B'), (e) => e.output === '11'),
      'A 10 B CANCELLED C 1',
    ],
  ];
  it.each(cases)('%s is replayed, and a resume tries the task again', async (_, control, expected) => {
    const [record, run] = [newFile(), inTurn({ A: ['10'], B: ['11', '12'], C: ['1'] })];
    const live = await play(run, { record, controls: [control] });
    expect(live.result).toBe(expected);
    expect(live.all('task:failed')).toMatchObject([{ id: 'B', cancelled: true }]);
    for (const controls of [[], [control]]) {
      const replay = await play(run, { mode: 'replay', recording: record, controls });
      expect([replay.result, replay.topics.toSorted()]).toEqual([expected, live.topics.toSorted()]);
    }
    const finished = live.all('agent:session_end').map(({ output }) => output);
    expect(await play(run, { resume: record })).toMatchObject({
      result: 'A 10 B 11 12 C 1',
      prompts: ['11', '12'].filter((prompt) => !finished.includes(prompt)),
    });
  });

  it('in reply to an event of the workflow is replayed at that very event', async () => {
    const record = newFile();
    const run = async ({ emit, task }) => {
      let reached = 0;
      await task('T', async ({ signal }) => {
        while (!signal.aborted && reached < 5) emit('tick', { count: ++reached });
      }).catch(code);
      return reached;
    };
    await play(run, { record, controls: [on('tick', cancel('T'), ({ count }) => count === 2)] });
    expect((await play(run, { mode: 'replay', recording: record })).result).toBe(2);
  });

  it.each([
    ['sleeps', () => sleep(1e6)],
    ['is in a remember', () => remember('slow', () => sleep(1e6))],
    ['waits in a pause', (agents) => sleep(5).then(() => agents.echo.ask('1'))],
  ])('is replayed for a task that %s', async (_, body) => {
    const record = newFile();
    const run = async ({ agents, task }) => {
      const [seen, slow] = [[], () => (seen.push('began'), body(agents))];
      const other = agents.echo.ask('20').then((said) => seen.push(said));
      await Promise.all([other, task('T', slow).catch((error) => seen.push(error.code))]);
      return seen;
    };
    const { result } = await play(run, { record, controls: [at(1, pause), at(10, cancel('T'))] });
    expect(result).toEqual(['began', 'CANCELLED', '20']);
    expect(await play(run, { mode: 'replay', recording: record })).toMatchObject({ result, duration: 0 });
  });
});

describe('pause', () => {
  const run = inTurn({ A: ['10', '11'] });

  it('lets the call in flight end, and starts no other until continue', async () => {
    const { frames } = await play(run, { controls: [at(5, pause), at(100, goOn)] });
    expect([frames('agent:session_start'), frames('agent:session_end')]).toEqual([
      [0, 100],
      [10, 111],
    ]);
  });

  it('holds the very next call, when a control sends it or it is sent before the start', async () => {
    const first = (events$) => on('agent:session_end', pause)(events$).pipe(take(1));
    const controls = [first, at(50, goOn), at(100, goOn)];
    expect((await play(run, { controls, send: [pause] })).frames('agent:session_start')).toEqual([50, 100]);
  });

  it('holds the calls again if it follows continue at once', async () => {
    const both = (events$) => on('task:start', 0)(events$).pipe(mergeMap(() => [pause, goOn, pause]));
    expect((await play(run, { controls: [both, at(7, goOn)] })).frames('agent:session_start')).toEqual([
      7, 17,
    ]);
  });

  it('lets a task be cancelled while its call waits', async () => {
    const outcome = await play(run, { send: [pause], controls: [at(5, cancel('A'))] });
    expect(outcome).toMatchObject({ result: 'A CANCELLED', prompts: [] });
  });

  it('lets the signal of a waiting call abort it', async () => {
    const aborted = ({ agents }) => agents.echo.ask('1', { signal: AbortSignal.timeout(5) });
    expect(await play(aborted, { send: [pause] })).toMatchObject({
      error: expect.anything(),
      prompts: [],
      duration: 5,
    });
  });

  it('is shown by a replay, and does not hold a resume', async () => {
    const record = newFile();
    const stop = new AbortController();
    const controls = [at(5, pause), () => at(50, 0)().pipe(map(() => (stop.abort(), goOn)))];
    await play(run, { record, controls, signal: stop.signal });
    const replay = await play(run, { mode: 'replay', recording: record });
    expect(replay.all('harness:command')).toMatchObject([pause]);
    const resumed = await play(run, { resume: record });
    expect([resumed.result, resumed.prompts, resumed.all('harness:command')]).toEqual([
      'A 10 11',
      ['11'],
      [],
    ]);
  });

  it('does not hold the calls that a resume reuses', async () => {
    const record = newFile();
    await play(run, { record });
    expect((await play(run, { resume: record, send: [pause] })).result).toBe('A 10 11');
  });
});

describe('steer', () => {
  const run = inTurn({ A: ['10', '11'], B: ['12'] });
  const advised = (prompts, text = 'Use tabs') => prompts.map((prompt) => prompt.includes(text));

  it('makes the call again with the text, which later calls of that task get too', async () => {
    const { result, prompts, all } = await play(run, { controls: [at(5, steer('A', 'Use tabs'))] });
    expect([result, advised(prompts)]).toEqual(['A 10 11 B 12', [false, true, true, false]]);
    expect(all('agent:session_start').map(({ prompt }) => prompt)).toEqual(prompts);
    expect(all('agent:session_end')[0]).toMatchObject({ cancelled: true, error: { code: 'STEERED' } });
  });

  it('reaches a runner that listens in mid-turn, also behind a wrapper', async () => {
    const listening = fakeRunner({
      Echo: (request) => steering(request).pipe(map((output) => ({ kind: 'session_end', output }))),
    });
    const runner = (request) => listening({ ...request, model: 'other' });
    const { result } = await play(inTurn({ A: ['x'] }), {
      runner,
      controls: [at(5, steer('A', 'Use tabs'))],
    });
    expect([result, listening.requests.length]).toEqual(['A Use tabs', 1]);
  });

  it('stops no call whose runner has not started, or whose prompt has that text', async () => {
    const { prompts } = await play(run, {
      controls: [on('agent:session_start', steer('A', 'Use tabs')), at(5, steer('A', 'Use tabs'))],
    });
    expect(advised(prompts)).toEqual([true, true, false]);
  });

  it('waits for a planned task, and keeps its text as text', async () => {
    const text = '{{prompt}} <b>&';
    const { prompts } = await play(run, { controls: [at(5, steer('B', text))] });
    expect(advised(prompts, text)).toEqual([false, false, true]);
  });

  it('holds for inner tasks and for a retry, but not for a later task of that id', async () => {
    const again = async ({ agents, task }) => {
      const ask = () => task('inner', () => agents.echo.ask('10'));
      await task('A', () => sleep(9).then(() => Promise.reject(new Error('failed')))).catch(() =>
        task('A', ask),
      );
      await task('A', ask);
    };
    const { prompts } = await play(again, { controls: [at(5, steer('A', 'Use tabs'))] });
    expect(advised(prompts)).toEqual([true, false]);
  });

  it('does not pass from a failed task to one of that id in another phase', async () => {
    const two = async ({ agents, phase, task }) => {
      await phase('one', () => task('A', () => sleep(9).then(() => JSON.parse('{')))).catch(code);
      await phase('two', () => task('A', () => agents.echo.ask('1')));
    };
    expect((await play(two, { controls: [at(5, steer('A', 'Use tabs'))] })).prompts).toEqual(['1']);
  });

  it('is replayed', async () => {
    const record = newFile();
    const { result } = await play(run, { record, controls: [at(5, steer('A', 'Use tabs'))] });
    const replay = await play(run, { mode: 'replay', recording: record });
    expect([replay.result, replay.all('harness:command')]).toMatchObject([result, [steer('A', 'Use tabs')]]);
  });

  it('is replayed with a later cancel, which spares a task of that id that had ended', async () => {
    const record = newFile();
    const two = ({ agents, task }) =>
      Promise.all(['10', '90'].map((ms) => task('A', () => agents.echo.ask(ms)).catch(code)));
    const controls = [at(20, steer('A', 'Use tabs')), at(30, cancel('A'))];
    await play(two, { record, controls });
    expect((await play(two, { mode: 'replay', recording: record })).result).toEqual(['10', 'CANCELLED']);
  });

  it('reaches, once, the calls that each resume makes', async () => {
    const record = newFile();
    const failing = () => fakeRunner({ Echo: reply(new Error('down'), { delay: 10 }) });
    const one = ({ agents, task }) => task('A', () => agents.echo.ask('10'));
    await play(one, { record, runner: failing(), controls: [at(5, steer('A', 'Use tabs'))] });
    await play(one, { record, resume: record, runner: failing() });
    const { result, prompts, all } = await play(one, { record, resume: record });
    expect([result, prompts.join().split('Use tabs').length - 1, all('harness:command').length]).toEqual([
      '10',
      1,
      1,
    ]);
  });
});
