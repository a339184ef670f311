import { join } from 'node:path';
import { Agent, defineHarness, HarnessError, task, waitOutLimits } from '@openharness/sdk';
import { fakeRunner } from '@openharness/sdk/testing';
import { asyncScheduler, concat, concatMap, from, map, mergeMap, of, retry, throwError, timer } from 'rxjs';
import { runVirtually } from '../../src/testing/runVirtually';
import { folder } from '../support/folders';

const HOUR = 3_600_000;
const takes = (hours) =>
  timer(hours * HOUR).pipe(map(() => ({ kind: 'session_end', output: 'done' }) as const));
const limit = (hours) =>
  throwError(
    () =>
      new HarnessError('AGENT_RATE_LIMITED', 'limit', {
        until: new Date(asyncScheduler.now() + hours * HOUR),
      }),
  );
const flow = (body) => defineHarness({ agents: { agent: Agent }, run: ({ agents }) => body(agents.agent) });
const twoCalls = (agent, id) => concat(agent.ask$(`${id} code`), agent.ask$(`${id} review`)).pipe(task(id));
const Tasks = (ids, atOnce = 1) =>
  flow((agent) => from(ids).pipe(mergeMap((id) => twoCalls(agent, id), atOnce)));

/** Runs on a virtual clock. Gives the tasks' events and the run's end, each with its hour. */
async function runUntil(hours, Workflow, replies, control?) {
  const start = Date.now();
  const runner = waitOutLimits(fakeRunner({ Agent: replies }));
  const harness = Workflow.create(undefined, { runner, budget: { until: new Date(start + hours * HOUR) } });
  if (control) harness.control(control);
  const seen = watch(harness, ({ timestamp }) => ` ${+((+timestamp - start) / HOUR).toFixed(1)}`);
  await runVirtually(harness);
  return seen;
}

function watch(harness, more = (_) => '') {
  const seen = [];
  harness.on('task', (event) => seen.push(`${event.id} ${event.status}${more(event)}`));
  harness.on('harness:error', (event) => seen.push(`${event.code}${more(event)}`));
  return seen;
}

it('starts no task after the time, and lets those in flight finish all their calls', async () => {
  const replies = ({ prompt }) => takes(prompt.startsWith('a') ? 1 : 2);
  expect(await runUntil(0.5, Tasks(['a', 'b', 'c'], 2), replies)).toEqual([
    ...['a start 0', 'b start 0', 'a complete 2', 'b complete 4'],
    'BUDGET_REACHED 4',
  ]);
});

it('ends as usual if no task is left', async () => {
  expect(await runUntil(3, Tasks(['a', 'b']), takes(1))).toEqual([
    'a start 0',
    'a complete 2',
    'b start 2',
    'b complete 4',
  ]);
});

it('lets a task in flight start its inner tasks, and be retried as a whole', async () => {
  const Nested = flow((agent) =>
    concat(agent.ask$('plan'), twoCalls(agent, 'inner')).pipe(task('a'), retry(1)),
  );
  const fails = timer(2 * HOUR).pipe(concatMap(() => throwError(() => new Error('no'))));
  expect(await runUntil(1, Nested, [fails, 'done', 'done', 'done'])).toEqual([
    ...['a start 0', 'a failed 2', 'a start 2'],
    ...['inner start 2', 'inner complete 2', 'a complete 2'],
  ]);
});

it.each([
  [2.5, ['b start 2.5', 'b complete 2.5']],
  [4, ['BUDGET_REACHED 4']],
])('decides on a task only when a pause ends, at hour %s', async (hour, rest) => {
  const commands = () =>
    concat(
      timer(HOUR).pipe(map(() => ({ kind: 'pause' }))),
      timer((hour - 1) * HOUR).pipe(map(() => ({ kind: 'continue' }))),
    );
  const seen = await runUntil(3, Tasks(['a', 'b']), ['done', takes(2), 'done', 'done'], commands);
  expect(seen).toEqual(['a start 0', 'a complete 2', ...rest]);
});

it.each([
  ['stops a task that has done nothing', [limit(5)], ['a failed 1', 'BUDGET_REACHED 1']],
  ['goes on for a task that has had a reply', ['done', limit(5), 'done'], ['a complete 5']],
  [
    'goes on for a task that has used a tool',
    [concat(of({ kind: 'tool_call', id: '1', name: 'Edit', input: {} }), limit(5)), 'done', 'done'],
    ['a complete 5'],
  ],
])('in a wait for a usage limit, %s', async (_, replies, rest) => {
  expect(await runUntil(1, Tasks(['a']), replies)).toEqual(['a start 0', ...rest]);
});

it('lets the other tasks finish before it stops those that wait', async () => {
  const replies = ({ prompt }) => (prompt.startsWith('a') ? takes(1) : limit(5));
  const seen = await runUntil(0.5, Tasks(['a', 'b', 'c'], 3), replies);
  expect(seen.slice(3)).toEqual(['a complete 2', 'b failed 2', 'c failed 2', 'BUDGET_REACHED 2']);
});

it('repeats the tasks that were begun in a late resume, and replays the refusal with no budget', async () => {
  const [cwd, Workflow] = [folder(), Tasks(['a', 'b', 'c'])];
  const record = join(folder(), 'run.jsonl');
  const run = async (options) => {
    const harness = Workflow.create(undefined, { runner: fakeRunner({ Agent: 'done' }), cwd, ...options });
    const seen = watch(harness);
    await harness.run().catch(() => undefined);
    return seen;
  };
  await run({ record, budget: { calls: 3 } });
  const late = ['a start', 'a complete', 'b start', 'b complete', 'BUDGET_REACHED'];
  expect(await run({ record, resume: record, budget: { until: new Date(0) } })).toEqual(late);
  expect(await run({ mode: 'replay', recording: record })).toEqual(late);
  expect((await run({ record, resume: record })).at(-1)).toBe('c complete');
});

it.each(['07:00', new Date(NaN)])('refuses the time %s', (until) => {
  expect(() => Tasks([]).create(undefined, { budget: { until } as never })).toThrow('budget.until');
});
