import { join } from 'node:path';
import { check, CodingAgent, defineHarness } from '@openharness/sdk';
import { concat, defer, delay, of, throwError } from 'rxjs';
import { readEvents } from '../../src/recording/readEvents';
import { RunOverview } from '../../src/sinks/overview/RunOverview';
import { marbles } from '../operators/marbles';
import { folder } from '../support/folders';

/** T1's call takes 14 s and costs $1. Each call of T2 takes 5 s and costs $2, even if it fails. */
function runPart(options, { fails }) {
  const usage = (costUsd) => ({ inputTokens: 1, outputTokens: 1, costUsd });
  const reply = (costUsd) => of({ kind: 'session_end' as const, output: 'ok', usage: usage(costUsd) });
  const broken$ = defer(() => throwError(() => Object.assign(new Error('broken'), { usage: usage(2) })));
  const Workflow = defineHarness({
    agents: { coder: CodingAgent },
    run: ({ agents, task }) =>
      concat(agents.coder.ask$('one').pipe(task('T1')), agents.coder.ask$('two').pipe(task('T2'))),
  });
  const runner = ({ taskId }) =>
    taskId === 'T1'
      ? reply(1).pipe(delay(14_000))
      : concat(of({ kind: 'text' as const, text: '' }).pipe(delay(5000)), fails ? broken$ : reply(2));
  const [run, events] = [new RunOverview(), []];
  marbles(() => {
    Workflow.stream(undefined, { runner, narrator: reply.bind(0, 0), ...options }).subscribe({
      next: (event) => (run.add(event), events.push(event)),
      error: () => {},
    });
  });
  return { run, events, tookMs: events.flatMap((event) => event.tookMs ?? []) };
}

describe('after two resumes', () => {
  const cwd = folder({});
  const file = join(cwd, 'run.jsonl');
  let last: ReturnType<typeof runPart>;
  beforeAll(() => {
    for (const fails of [true, true, false]) last = runPart({ record: file, resume: file }, { fails });
  });

  it('gives each task and the run the time and cost of all parts, with the calls that were not reused', () => {
    expect(last.run.tasks.map(({ id, ms, used }) => [id, ms, used.costUsd])).toEqual([
      ['T1', 14_000, 1],
      ['T2', 15_000, 6],
    ]);
    expect([last.run.timeAt(), last.run.used.costUsd]).toEqual([29_000, 7]);
  });

  it('says how long a reused call took', () => expect(last.tookMs).toEqual([14_000]));

  it('leaves all that out of a replay', () => {
    const { events, tookMs } = runPart({ mode: 'replay', recording: file }, { fails: false });
    expect([events[0].earlier, tookMs, events.at(-1).topic]).toEqual([undefined, [], 'harness:complete']);
  });
});

it('says how long a reused check took when it ran', async () => {
  const cwd = folder({});
  const file = join(cwd, 'run.jsonl');
  const Workflow = defineHarness({
    agents: {},
    run: () => check('sleep 0.05').then(() => Promise.reject(new Error('stop'))),
  });
  const runAgain = async () => {
    await expect(Workflow.create(undefined, { cwd, record: file, resume: file }).run()).rejects.toThrow(
      'stop',
    );
    return [...readEvents(file)].filter((event) => event.type === 'validation');
  };
  const [start, end] = await runAgain();
  await runAgain();
  expect(await runAgain()).toMatchObject([
    { reused: true },
    { reused: true, tookMs: +end.timestamp - +start.timestamp },
  ]);
});
