import { CodingAgent, defineHarness } from '@openharness/sdk';
import { catchError, concat, defer, delay, EMPTY, merge, of, retry, throwError, toArray } from 'rxjs';
import { summary } from '../../src/sinks/summary';
import { marbles } from '../operators/marbles';

it('gives time, attempts, tokens and cost for each task, and counts those that did not run', () =>
  marbles(({ expectObservable }) => {
    const usage = { inputTokens: 1200, outputTokens: 34, costUsd: 0.25 };
    const Workflow = defineHarness({
      agents: { coder: CodingAgent },
      runner: () => of({ kind: 'session_end', output: 'ok', usage }).pipe(delay(40_000)),
      run({ agents, task, emit }) {
        emit('harness:plan', { tasks: ['T1', 'T2', 'T3'] });
        const call$ = agents.coder.execute$('x');
        const again$ = defer(() => (emit('harness:status', { message: 'again', attempt: 2 }), call$));
        return concat(
          concat(
            call$,
            throwError(() => new Error('no')),
          ).pipe(
            task('T1'),
            catchError(() => EMPTY),
          ),
          concat(call$, again$).pipe(task('T2')),
        );
      },
    });
    expectObservable(Workflow.stream().pipe(summary(), toArray())).toBe('120s (a|)', {
      a: [
        expect.stringContaining('═'),
        '    task     time  attempts  tokens   cost',
        '  ✗ T1        40s         1   1,234  $0.25',
        '  ● T2     1m 20s         2   2,468  $0.50',
        '    total                     3,702  $0.75',
        '  Summary: 1/3 passed, 1 failed, 1 not run',
      ],
    });
  }));

it('gives tasks that share an id a row each, and a retried task one, aligned by width', () =>
  marbles(({ expectObservable }) => {
    const usage = { inputTokens: 1, outputTokens: 0, costUsd: 0.25 };
    const Workflow = defineHarness({
      agents: { coder: CodingAgent },
      runner: () => of({ kind: 'session_end', output: 'ok', usage }).pipe(delay(10_000)),
      run({ agents, task, phase }) {
        const call$ = agents.coder.execute$('x');
        const failing$ = concat(
          call$,
          throwError(() => new Error('no')),
        );
        return merge(
          call$.pipe(task('T1')),
          concat(call$, call$).pipe(phase('Inner'), task('T1')),
          failing$.pipe(
            task('漢字漢'),
            retry(2),
            catchError(() => EMPTY),
          ),
        );
      },
    });
    expectObservable(Workflow.stream().pipe(summary(), toArray())).toBe('30s (a|)', {
      a: [
        expect.stringContaining('═'),
        '    task    time  attempts  tokens   cost',
        '  ● T1       10s         1       1  $0.25',
        '  ● T1       20s         1       2  $0.50',
        '  ✗ 漢字漢   30s         3       3  $0.75',
        '    total                        6  $1.50',
        '  Summary: 2/3 passed, 1 failed',
      ],
    });
  }));

it.each([
  [{ costUsd: 0.49 }, { costUsd: 0.01 }, '  Narration: $0.01, 2.0% of the cost'],
  [{}, { costUsd: 0.01 }, '  Narration: 1,000 tokens, 1.0% of the tokens'],
])("gives narration's share of work that reports %j", (workCost, narrationCost, line) =>
  marbles(({ expectObservable }) => {
    const using = (inputTokens, cost) => () =>
      of({ kind: 'session_end' as const, output: 'ok', usage: { inputTokens, outputTokens: 0, ...cost } });
    const Workflow = defineHarness({
      agents: { coder: CodingAgent },
      run: ({ agents, task }) => agents.coder.execute$('x').pipe(task('T1')),
    });
    const options = { runner: using(99_000, workCost), narrator: using(1000, narrationCost) };
    expectObservable(Workflow.stream(undefined, options).pipe(summary(), toArray())).toBe('(a|)', {
      a: expect.arrayContaining([line]),
    });
  }),
);

it('counts no rejection of a task inside another', () =>
  marbles(({ expectObservable }) => {
    const Workflow = defineHarness({
      agents: {},
      run: ({ task, phase }) =>
        concat(of({ passed: false }).pipe(task('inner'), phase('Try')), of('fine')).pipe(task('outer')),
    });
    expectObservable(Workflow.stream().pipe(summary(), toArray())).toBe('(a|)', {
      a: [expect.stringContaining('═'), '  Summary: 1/1 passed, 0 failed'],
    });
  }));
