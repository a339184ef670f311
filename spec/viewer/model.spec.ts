import { map, of, throwError, timer } from 'rxjs';
import { Agent, askUser, defineHarness, type Runner } from '../../src';
import { clusterItems } from '../../src/viewer/browser/model/clusterItems';
import { listFailures } from '../../src/viewer/browser/model/failures';
import { axisTicks, clampPeriod, zoomPeriod } from '../../src/viewer/browser/model/Period';
import { parseQuery, Rows } from '../../src/viewer/browser/model/Rows';
import { Timeline } from '../../src/viewer/browser/model/Timeline';
import { runState, toViews } from '../../src/viewer/browser/model/View';
import { folder } from '../support/folders';
import { recorder } from './recordings';

class Worker extends Agent {
  go = (prompt) => this.ask(prompt);
}
const usage = { inputTokens: 1, outputTokens: 1, costUsd: 1 };
const runner: Runner = ({ prompt }) =>
  prompt === 'fail'
    ? throwError(() => new Error('It broke.'))
    : (prompt === 'slow' ? timer(1) : of(0)).pipe(map(() => ({ kind: 'session_end', output: '', usage })));

async function timelineOf(run) {
  const timeline = new Timeline();
  await defineHarness({ name: 'run', agents: { worker: Worker }, run })
    .create(undefined, { runner, cwd: folder() })
    .on('*', (event) => timeline.add(event))
    .run()
    .catch(() => undefined);
  return timeline;
}
const rowsOf = (timeline, text = '') =>
  new Rows(timeline, parseQuery(text, timeline.taskIds, timeline.topics));
const namesOf = (rows) => rows.tracks.map(({ lane }) => lane.name);
const failures = (timeline) => listFailures(timeline).map(({ bar, isSurvived }) => [bar.name, isSurvived]);

it('keeps no text delta, and takes a parked run for no failure', async () => {
  const timeline = new Timeline();
  const streaming: Runner = () =>
    of({ kind: 'text_delta', text: 'a' } as const, { kind: 'session_end', output: 'a' } as const);
  const topics = [];
  const parked = defineHarness({
    agents: { worker: Worker },
    run: ({ agents, task }) =>
      task('A', () => agents.worker.go('x').then(() => askUser('go', { text: 'Go?' }))),
  })
    .create(undefined, { runner: streaming, deltas: true, unanswered: 'park' })
    .on('*', (event) => (topics.push(event.topic), timeline.add(event)));
  await expect(parked.run()).rejects.toThrow('waits for an answer');
  expect(topics).toContain('agent:text_delta');
  expect([...timeline.topics]).toEqual([...new Set(topics)].filter((topic) => topic !== 'agent:text_delta'));
  expect([timeline.run.outcome, failures(timeline)]).toEqual(['cancelled', []]);
});

it('counts the tasks of a dead run as stopped, and as running again if its process turns out to live', () => {
  const line = recorder();
  const lines = [line('harness:start', { name: 'run' }), line('task:start', { id: 'A' }, { spanId: '1' })];
  const seen = [];
  of(
    { kind: 'events', events: lines.map((text) => JSON.parse(text)) } as const,
    { kind: 'standing', alive: false } as const,
    { kind: 'standing', alive: true } as const,
  )
    .pipe(toViews(false))
    .subscribe((view) => seen.push([runState(view), view.timeline.overview.tasks[0].state]));

  expect(seen.slice(1)).toEqual([
    ['dead', 'stopped'],
    ['running', 'running'],
  ]);
});

describe('the lanes', () => {
  it('nest, keep tasks with the same id apart, and end with those to come', async () => {
    const timeline = await timelineOf(async ({ phase, task, emit, agents }) => {
      emit('harness:plan', { tasks: ['A', 'A', 'A', 'B'] });
      await phase('P', () => task('A', () => task('inner', () => agents.worker.go('x'))));
      await task('A', () => agents.worker.go('x').then(() => agents.worker.go('x')));
    });
    const { tracks } = rowsOf(timeline);

    expect(tracks.map(({ lane }) => `${lane.name} $${lane.tally.costUsd} ${lane.outcome}`)).toEqual([
      'run $3 complete',
      'P $1 complete',
      'A $1 complete',
      'inner $1 complete',
      'A $2 complete',
      'A $0 undefined',
      'B $0 undefined',
    ]);
  });

  it('give calls that overlap a row each, and use those rows again', async () => {
    const timeline = await timelineOf(async ({ agents }) => {
      await Promise.all([1, 2, 3].map(() => agents.worker.go('slow')));
      await Promise.all([1, 2].map(() => agents.worker.go('slow')));
    });
    expect(rowsOf(timeline).tracks.map(({ bars }) => bars.length)).toEqual([2, 2, 1]);
  });

  it.each([true, false])('split a task into attempts (the first announced: %s)', async (announced) => {
    const timeline = await timelineOf(({ task, emit, agents }) =>
      task('A', async () => {
        if (announced) emit('harness:status', { message: 'Begins.', attempt: 1 });
        await agents.worker.go('x');
        await agents.worker.go('x');
        emit('harness:status', { message: 'Rejected.', attempt: 2 });
        await agents.worker.go('x');
      }),
    );
    expect(timeline.run.lanes[0].attempts).toMatchObject([
      { name: 'Attempt 1', outcome: 'failed', error: 'Rejected.', tally: { costUsd: 2 } },
      { name: 'Attempt 2', outcome: 'complete', tally: { costUsd: 1 } },
    ]);
  });
});

describe('the failures', () => {
  it('name a failure once, however far it rose, and before those that were survived', async () => {
    const timeline = await timelineOf(async ({ phase, task, agents }) => {
      await task('A', () => agents.worker.go('fail').catch(() => 'carried on'));
      await phase('P', () => task('B', () => agents.worker.go('fail')));
    });
    expect(failures(timeline)).toEqual([
      ['B', false],
      ['Worker', true],
    ]);
  });

  it('name the run when nothing in it failed', async () => {
    expect(failures(await timelineOf(() => Promise.reject(new Error('No.'))))).toEqual([['run', false]]);
  });
});

describe('the selector box', () => {
  it.each([
    ['task:complete', 2, ['T1', 'two words']],
    ['TASK:complete', 2, ['T1', 'two words']],
    ['agent:*', 2, ['T1']],
    ['Deployed agent:session_end', 2, ['T1', 'two words']],
    ['t1', 0, ['T1']],
    ['two words, task', 2, ['two words']],
    ['T1 t1 task', 2, ['T1']],
    ['nothing', 0, []],
  ])('given "%s" leaves %i marbles, in %j', async (text, matches, names) => {
    const timeline = await timelineOf(async ({ task, emit, agents }) => {
      await task('T1', () => agents.worker.go('x'));
      await task('two words', () => emit('Deployed'));
    });
    const rows = rowsOf(timeline, text);
    expect([rows.matches, namesOf(rows)]).toEqual([matches, names]);
  });
});

describe('clusterItems', () => {
  it('draws no more than fits, and keeps the highest rank of each cluster', () => {
    const items = Array.from({ length: 10_000 }, (_, index) => index / 10);
    const at = (x) => x;
    const drawn = clusterItems(items, {
      left: at,
      right: at,
      rank: (x) => Number(x === 55.5),
      width: 100,
      minWidth: 10,
    });

    expect(drawn.map(({ item }) => item)).toEqual([0, 10, 20, 30, 40, 55.5, 60, 70, 80, 90, 100, 110]);
    expect(drawn[0].count).toBe(100);
  });
});

describe('a period', () => {
  it('zooms around a moment, and stays inside the whole', () => {
    const whole = { from: 0, to: 1000 };
    expect(zoomPeriod(whole, 2, 200)).toEqual({ from: 100, to: 600 });
    expect(clampPeriod(whole, { from: 900, to: 1400 })).toEqual({ from: 500, to: 1000 });
    expect(clampPeriod(whole, { from: -5, to: 1400 })).toBeUndefined();
  });

  it('has round ticks at any scale', () => {
    const labels = (from, to) => axisTicks({ from, to }, 0, 4).map(({ label }) => label);
    expect(labels(-10, 3_500_000)).toEqual(['0s', '15m', '30m', '45m']);
    expect(labels(61_000, 61_700)).toEqual(['1m 1s', '1m 1.2s', '1m 1.4s', '1m 1.6s']);
  });
});
